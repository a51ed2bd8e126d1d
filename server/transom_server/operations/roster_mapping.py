"""The user's answers about a roster's columns, which are kept for the next sheet."""

from collections.abc import Mapping
from enum import StrEnum
from typing import TypeVar

from sqlalchemy import select

from transom_protocol.errors import UsageError
from transom_protocol.names import quoted
from transom_server.operations.actor import Actor
from transom_server.sheets.roster_columns import DateOrder, Role, RosterMapping, Status
from transom_server.sheets.table import plain
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import roster_mapping

Choice = TypeVar("Choice", bound=StrEnum)


def mapping_from(columns: Mapping[str, str], words: Mapping[str, str], dates: str | None) -> RosterMapping:
    return RosterMapping(
        {plain(heading): _chosen(Role, role) for heading, role in columns.items()},
        {plain(word): _chosen(Status, status) for word, status in words.items()},
        _chosen(DateOrder, dates) if dates else None,
    )


def pairs(typed: list[str]) -> dict[str, str]:
    """Each is `TEXT=MEANING`, and the text may hold `=` too."""
    if lacking := [pair for pair in typed if "=" not in pair]:
        raise UsageError(f"{quoted(lacking[0])} lacks its meaning: write it like 'Desk=ignore'")
    return {text: meaning for text, _, meaning in (pair.rpartition("=") for pair in typed)}


def kept_mapping(gallery: Gallery) -> RosterMapping:
    rows = gallery.database.rows(select(roster_mapping))
    columns, words, dates = (
        {text: meaning for its, text, meaning in rows if its == kind} for kind in ("column", "word", "dates")
    )
    return mapping_from(columns, words, dates.get(""))


def keep_mapping(actor: Actor, answers: RosterMapping) -> None:
    with actor.changing():
        mapping = kept_mapping(actor.gallery) | answers
        kinds: dict[str, Mapping[str, StrEnum | None]] = {
            "column": mapping.columns,
            "word": mapping.words,
            "dates": {"": mapping.dates},
        }
        actor.delete(roster_mapping)
        for kind, meanings in kinds.items():
            rows = ({"kind": kind, "text": text, "meaning": one} for text, one in meanings.items() if one)
            actor.insert(roster_mapping, *rows)


def _chosen(choices: type[Choice], typed: str) -> Choice:
    for choice in choices:
        if plain(choice) == plain(typed):
            return choice
    raise UsageError(f"{quoted(typed)} is not one of: {', '.join(choices)}")

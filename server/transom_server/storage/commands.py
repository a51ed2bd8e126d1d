"""Commands to the doors. Their ids are kept to know a repeat, and an unlock waits here for its server."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from sqlalchemy import delete, select, update

from transom_server.storage.database import Database
from transom_server.storage.schema import commands, now

REMEMBERED_FOR = timedelta(days=1)
TAKEN_WITHIN = timedelta(seconds=4)
"""Whoever gave it calls it off by then. This bounds the wait should they have died."""


class Stage(StrEnum):
    WAITING = "waiting"
    TAKEN = "taken"
    ENDED = "ended"


@dataclass
class Commands:
    _database: Database

    def known(self, command_ids: Collection[str]) -> list[str]:
        return self._database.values(select(commands.c.id).where(commands.c.id.in_(command_ids)))

    def add(self, door_ids: Mapping[str, str], stage: Stage) -> None:
        """They are by their command's id."""
        same = {"given_at": now(), "stage": stage.value}
        with self._database.writing() as connection:
            connection.execute(delete(commands).where(commands.c.given_at < now() - REMEMBERED_FOR))
            self._database.insert(
                commands, *({"id": key, "door_id": one, **same} for key, one in door_ids.items())
            )

    def waiting(self) -> dict[str, str]:
        """Their doors' ids, by their own."""
        is_recent = commands.c.given_at.between(now() - TAKEN_WITHIN, now() + TAKEN_WITHIN)
        query = select(*commands.c["id", "door_id"]).where(is_recent, commands.c.stage == Stage.WAITING.value)
        return dict(self._database.rows(query))

    def advance(self, command_id: str, start: Stage, stage: Stage, refusal: str | None = None) -> bool:
        """False if it is no longer at `start`. So only one of those who try can take it, or call it off."""
        step = update(commands).where(commands.c.id == command_id, commands.c.stage == start.value)
        return bool(self._database.write(step, {"stage": stage.value, "refusal": refusal}))

    def progress(self, command_id: str) -> tuple[Stage, str | None]:
        """With why it was refused, if it was."""
        (row,) = self._database.rows(select(commands).where(commands.c.id == command_id))
        return Stage(row.stage), row.refusal

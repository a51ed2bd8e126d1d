"""`withdrawn.txt`: what was erased, revoked, merged or restricted, should the database be lost."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from transom_server.storage.database import Database
from transom_server.storage.errors import StorageError
from transom_server.storage.restrictions import Restriction

FILE = "withdrawn.txt"
NOTHING = "-"


class WithdrawnFile:
    """Each line is `ID final`, `ID into ID` or `ID KIND SUBJECT TARGET VALUE restricted`.

    Lines are only ever added, and are on the disk before the database commits.
    """

    def __init__(self, folder: Path, database: Database) -> None:
        self._file, self._database = folder / FILE, database

    def ids(self) -> set[str]:
        return {words[0] for words in self._lines() if words[1:] == ["final"]}

    def merges(self) -> dict[str, str]:
        """By the id of each record that was merged, that of the one that was kept."""
        return {words[0]: words[2] for words in self._lines() if words[1:-1] == ["into"]}

    def restrictions(self) -> list[Restriction]:
        """Oldest first."""
        found = []
        for words in self._lines():
            if words[5:] == ["restricted"]:
                subject, target, value = (None if word == NOTHING else word for word in words[2:5])
                found.append(Restriction(words[1], subject, target, value, words[0]))
        return found

    def bare_ids(self) -> set[str]:
        """As schema 1 wrote them, of the expired and the withdrawn alike."""
        return {words[0] for words in self._lines() if len(words) == 1}

    def add(self, ids: Collection[str]) -> None:
        self._append([f"{withdrawn} final" for withdrawn in ids])

    def add_merges(self, merges: Mapping[str, str]) -> None:
        self._append([f"{merged} into {kept}" for merged, kept in merges.items()])

    def add_restrictions(self, added: Collection[Restriction]) -> None:
        lines = ((one.id, one.kind, one.subject, one.target, one.value, "restricted") for one in added)
        self._append([" ".join(word or NOTHING for word in words) for words in lines])

    def _append(self, lines: list[str]) -> None:
        if lines:
            with self._opened() as file:
                file.write("".join(f"\n{line}" for line in lines))
            self._database.before_commit(self._sync)

    def _sync(self) -> None:
        with self._opened() as file:
            os.fsync(file)

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        try:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(self._file, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                yield file
        except OSError as error:
            raise StorageError(f"{self._file}: {error.strerror}") from error

    def _lines(self) -> list[list[str]]:
        try:
            return [line.split() for line in self._file.read_text("utf-8-sig", "ignore").splitlines()]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise StorageError(f"{self._file}: {error.strerror}") from error

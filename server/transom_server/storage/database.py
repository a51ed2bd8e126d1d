"""Transactions on SQLite or PostgreSQL, and the few things that differ between the two."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Engine,
    Executable,
    Table,
    delete,
    exc,
    func,
    select,
    update,
)

from transom_server.storage import schema
from transom_server.storage.engines import JOURNAL_BYTES, postgresql_engine, sqlite_engine
from transom_server.storage.errors import StorageError
from transom_server.storage.folder_lock import locked

PATIENCE_S = 10
"""How long to wait for a lock or for a silent database server."""

RETRY_S = 0.05
BATCH = 500
TURN_S = 0.08
SHORTEST_REST_S = 0.03
"""A writer that waits for SQLite tries again after 25 ms, or after half as long as it has waited."""


T = TypeVar("T")


class _Open(threading.local):
    """One thread's transaction."""

    reader: Connection | None = None
    writer: Connection | None = None
    is_counted = False
    """The revision has been raised."""
    last_steps: set[Callable[[], object]]


class Database:
    """Safe to share between threads, and beside other processes.

    A transaction that begins inside another on the same thread is part of it, so operations can be combined.
    """

    def __init__(self, engine: Engine, label: str, file: Path | None = None) -> None:
        self._engine = engine
        self.label = label
        """For messages: holds no password."""
        self.file = file
        self._inode = _inode(file) if file else None
        self._open = _Open()

    @classmethod
    def sqlite(cls, file: Path) -> Self:
        """SQLite gives its journal the permissions of this file."""
        if not file.exists():
            file.touch(mode=0o600)
        return cls(sqlite_engine(file, PATIENCE_S), str(file), file)

    @classmethod
    def postgresql(cls, address: str) -> Self:
        engine = postgresql_engine(address, PATIENCE_S)
        return cls(
            engine, engine.url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        )

    @property
    def is_in_place(self) -> bool:
        """False once the file is removed or replaced. SQLite would go on using it, unseen by anyone else."""
        return not self.file or _inode(self.file) == self._inode

    def reopen(self) -> None:
        """Go on with the file that has this one's name now."""
        self._engine.dispose()
        self._inode = _inode(self.file) if self.file else None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view, which holds up no writer."""
        if joined := self._open.writer or self._open.reader:
            yield joined
            return
        with self._connect() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            self._open.reader = connection
            try:
                yield connection
            finally:
                self._open.reader = None

    def rows(self, query: Executable, **values: object) -> Sequence[Any]:
        """One statement is consistent by itself, and needs none of the set-up of `reading`."""
        if joined := self._open.writer or self._open.reader:
            return joined.execute(query, values).all()
        with self._connect() as connection:
            return connection.execute(query, values).all()

    def values(self, query: Executable, **values: object) -> list[Any]:
        """The first column."""
        return [row[0] for row in self.rows(query, **values)]

    def value(self, query: Executable, **values: object) -> Any:
        """That of the first row, or None."""
        return next(iter(self.values(query, **values)), None)

    def has(self, *which: ColumnElement[bool]) -> bool:
        return bool(self.rows(select(1).where(*which).limit(1)))

    def count(self, *which: ColumnElement[bool]) -> int:
        return int(self.value(select(func.count()).where(*which)))

    def insert(self, table: Table, *rows: Mapping[str, object]) -> None:
        if rows:
            with self.writing() as connection:
                connection.execute(_insert(table), rows)

    def write(self, statement: Executable, values: Mapping[str, object] | None = None) -> int:
        """Returns how many rows it changed."""
        with self.writing() as connection:
            return connection.execute(statement, values).rowcount

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        if self._open.writer:
            yield self._open.writer
            return
        inode = self._inode
        with self._connect() as connection, self._journal_lock(PATIENCE_S, alone=False):
            if self.file:
                # A reader that later turns writer would fail at once instead of waiting its turn.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            self._open.writer, self._open.is_counted, self._open.last_steps = connection, False, set()
            try:
                yield connection
            finally:
                self._open.writer = None
            for step in self._open.last_steps:
                step()
            self._check_file(inode)
            connection.commit()
        with suppress(OSError, StorageError):  # The change is safe in the journal, and the next tries again.
            if self.file and Path(f"{self.file}-wal").stat().st_size > JOURNAL_BYTES:
                with self._connect() as connection, self._journal_lock(0, alone=True):
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()

    def before_commit(self, step: Callable[[], object]) -> None:
        """Once, however often this transaction asks. Outside of any, at once."""
        if self._open.writer:
            self._open.last_steps.add(step)
        else:
            step()

    @contextmanager
    def changing(self, *, same_looks: bool = False) -> Iterator[Connection]:
        """A write that servers must notice. The revision's row lock runs these one at a time.

        `same_looks` promises that no look and no consent changes, which spares servers reading them all.
        """
        counts = schema.revision.c
        with self.writing() as connection:
            if not (same_looks and self._open.is_counted):
                of_looks = {} if same_looks else {"looks": counts.looks + 1, "only_person_id": None}
                connection.execute(update(schema.revision).values(number=counts.number + 1, **of_looks))
                self._open.is_counted = True
            yield connection

    def in_turns(self, work: Callable[[T], object], items: Iterable[T]) -> None:
        """Bulk work, in short transactions with rests between them, in which the doors store their events."""
        waiting, rest_s = iter(items), 0.0
        for first in waiting:
            time.sleep(rest_s)
            with self.writing():
                began_s = time.monotonic()
                for item in chain([first], waiting):
                    work(item)
                    if time.monotonic() - began_s > TURN_S:
                        break
            rest_s = max(SHORTEST_REST_S, (time.monotonic() - began_s) / 2)

    def delete_in_turns(self, key: Column[Any], which: ColumnElement[bool], at_once: int = BATCH) -> None:
        found = iter(lambda: self.values(select(key).where(which).limit(at_once)), [])
        self.in_turns(lambda keys: self.write(delete(key.table).where(key.in_(keys))), found)

    def use_write_ahead_log(self) -> None:
        """Let SQLite's readers and its writer work at once. The file remembers."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            try:
                with self._connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
                    return
            except StorageError:  # This statement does not wait for a lock by itself.
                if time.monotonic() > deadline:
                    raise
                time.sleep(RETRY_S)

    def empty_journal(self) -> bool:
        """Drop the old pages in SQLite's journal. False if a reader would not let go of them."""
        if not self.file:
            return True
        deadline = time.monotonic() + PATIENCE_S
        with self._connect() as connection:
            # A waiting checkpoint holds up writers, so it waits in short turns.
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {RETRY_S * 1000:.0f}")
            try:
                while not self._truncate_journal(connection):
                    if time.monotonic() > deadline:
                        return False
                    time.sleep(4 * RETRY_S)
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {PATIENCE_S * 1000:.0f}")
        return True

    def close(self) -> None:
        self._engine.dispose()

    def _truncate_journal(self, connection: Connection) -> bool:
        with suppress(StorageError), self._journal_lock(4 * RETRY_S, alone=True):
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        return False

    @contextmanager
    def _journal_lock(self, patience_s: float, *, alone: bool) -> Iterator[None]:
        """Writers share it and a checkpoint has it alone, across processes.

        Before SQLite 3.51.3, a checkpoint that meets a write can lose commits
        (sqlite.org/wal.html#walresetbug). The lock is on the folder, since closing a second handle to the
        file would drop SQLite's own locks.
        """
        with ExitStack() as stack:
            try:
                if self.file:
                    stack.enter_context(locked(self.file.parent, alone=alone, patience_s=patience_s))
            except BlockingIOError:
                raise StorageError(f"{self.label}: database is locked") from None
            except OSError as error:
                raise StorageError(f"{self.label}: {error.strerror}") from error
            yield

    def _check_file(self, inode: int | None) -> None:
        if self.file and _inode(self.file) != inode:
            raise StorageError(f"{self.label}: was removed or replaced while in use")

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        self._check_file(self._inode)
        try:
            with self._engine.connect() as connection:
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            # PostgreSQL's further lines may quote a row.
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StorageError(f"{self.label}: {cause}") from error


def batches(values: Collection[T], size: int = BATCH) -> list[list[T]]:
    """Both databases limit how many values a statement may have."""
    listed = list(values)
    return [listed[start : start + size] for start in range(0, len(listed), size)]


def older_than(row_id: str, at: Column[datetime]) -> ColumnElement[bool]:
    """For the next page of a table in order of `at` and then of id, newest first."""
    last, ids = at.table.alias(), at.table.c.id
    last_at = select(last.c[at.name]).where(last.c.id == row_id).scalar_subquery()
    return (at <= last_at) & ((at < last_at) | (ids < row_id))


@cache
def _insert(table: Table) -> Executable:
    """Building a statement takes longer than running it."""
    return table.insert()


def _inode(file: Path) -> int | None:
    try:
        return file.stat().st_ino
    except OSError:
        return None

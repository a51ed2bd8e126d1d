"""Who acts. Every operation takes one, and makes its change through it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Self, TypeAlias

from sqlalchemy import ColumnElement, Connection, Table, Update, bindparam, delete, update

from transom_server.storage.audit import Action, changes_between
from transom_server.storage.errors import Forbidden
from transom_server.storage.gallery import Gallery
from transom_server.storage.restrictions import Restricted, Restriction
from transom_server.storage.schema import restrictions
from transom_server.storage.tokens import Role, Token

Values: TypeAlias = Mapping[str, object] | None


@dataclass(frozen=True)
class Actor:
    gallery: Gallery
    token: Token | None = None
    """None for the server itself, and for whoever can open the data folder."""

    _is_cleared: bool = False

    def acts_as(self, role: Role, door_id: str | None = None) -> bool:
        return not self.token or self.token.acts_as(role, door_id)

    def require(self, role: Role, door_id: str | None = None) -> None:
        if not self.acts_as(role, door_id):
            other = "" if role is Role.ADMIN else f", or an {role}'s{' for this door' * bool(door_id)}"
            raise Forbidden(f"this needs an admin token{other}")

    def cleared_as(self, role: Role, door_id: str | None = None) -> Self:
        """Only an admin may change anything, unless the operation begins with this."""
        self.require(role, door_id)
        return replace(self, _is_cleared=True)

    def changing(self, *, looks: bool = False) -> AbstractContextManager[Connection]:
        """A transaction, which operations inside it join. With `looks`, a look or a consent may change."""
        if not self._is_cleared:
            self.require(Role.ADMIN)
        return self.gallery.database.changing(same_looks=not looks)

    @contextmanager
    def erasing(self, *, looks: bool = False) -> Iterator[None]:
        """A change that deletes faces, of which SQLite's journal then keeps no copy."""
        with self.changing(looks=looks):
            yield
        self.gallery.database.empty_journal()

    def insert(self, table: Table, *rows: Mapping[str, object]) -> None:
        if rows:
            with self.changing():
                self.gallery.database.insert(table, *rows)

    def update(self, table: Table, row_id: str, values: Mapping[str, object]) -> None:
        with self.changing() as connection:
            connection.execute(_update(table), {"row_id": row_id, **values})

    def delete(self, table: Table, *which: ColumnElement[bool]) -> bool:
        """Whether there was such a row."""
        with self.changing() as connection:
            return bool(connection.execute(delete(table).where(*which)).rowcount)

    def note(
        self,
        action: Action,
        subject: str | None = None,
        target: str | None = None,
        *,
        old: Values = None,
        new: Values = None,
    ) -> None:
        self.note_each(action, [subject], target, old=old, new=new)

    def note_each(
        self,
        action: Action,
        subjects: Collection[str | None],
        target: str | None = None,
        *,
        old: Values = None,
        new: Values = None,
    ) -> None:
        """What differs between `old` and `new` outlives an erasure, so it may not identify anyone."""
        self.gallery.audit.add(action, subjects, target, self._id, changes_between(old or {}, new or {}))

    def note_personal(self, action: Action, person_id: str, *, old: Values, new: Values) -> None:
        """For values such as a name, which are erased with the person."""
        self.gallery.audit.add_personal(action, person_id, self._id, changes_between(old or {}, new or {}))

    def withdraw(self, ids: Collection[str]) -> None:
        """List erased and revoked ids in a file too: a restore often follows the loss of the database."""
        self.gallery.withdrawals.file.add(ids)

    def restrict(
        self,
        kind: Restricted,
        subjects: Collection[str | None],
        target: str | None = None,
        value: str | None = None,
    ) -> None:
        """Record a change that may narrow access, in that file too, so that no restore undoes it."""
        if added := [Restriction(kind.value, subject, target, value) for subject in subjects]:
            with self.changing():
                self.insert(restrictions, *map(vars, added))
                self.gallery.withdrawals.file.add_restrictions(added)

    @property
    def _id(self) -> str | None:
        return self.token.id if self.token else None


@cache
def _update(table: Table) -> Update:
    return update(table).where(table.c.id == bindparam("row_id"))

"""Groups of people, so that one rule serves many."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, insert, select, update

from transom_server.storage import names
from transom_server.storage.audit import Action, Audit, note, note_each
from transom_server.storage.database import Database, batches
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.names import quoted
from transom_server.storage.people import require_people
from transom_server.storage.schema import allowed_groups, cameras, groups, members, new_id, people


@dataclass(frozen=True)
class Group:
    id: str
    name: str


class Groups:
    def __init__(self, database: Database, audit: Audit) -> None:
        self._database = database
        self._audit = audit

    def all(self) -> dict[Group, int]:
        """In order of name, each with how many members it has."""
        size = select(func.count()).where(members.c.group_id == groups.c.id).scalar_subquery()
        with self._database.reading() as connection:
            rows = connection.execute(select(groups.c.id, groups.c.name, size)).all()
        return {Group(*row[:2]): row[2] for row in sorted(rows, key=lambda row: names.folded(row.name))}

    def get(self, group_id: str) -> Group:
        with self._database.reading() as connection:
            return group_with_id(connection, group_id)

    def named(self, name: str) -> Group:
        with self._database.reading() as connection:
            if group := find_group(connection, name):
                return group
        raise NotFound(f"no group is called {quoted(name)}")

    def members(self, group_id: str) -> dict[str, str]:
        """Their names by id, in order of name."""
        query = select(people.c.id, people.c.name).join(members).where(members.c.group_id == group_id)
        with self._database.reading() as connection:
            group_with_id(connection, group_id)
            rows = connection.execute(query).all()
        return {row.id: row.name for row in sorted(rows, key=lambda row: names.folded(row.name))}

    def create(self, name: str) -> Group:
        with self._database.changing(same_looks=True) as connection:
            return create_group(connection, name)

    def rename(self, group_id: str, name: str) -> Group:
        with self._database.changing(same_looks=True) as connection:
            group_with_id(connection, group_id)
            columns = _free_name(connection, name, group_id)
            connection.execute(update(groups).where(groups.c.id == group_id), columns)
            note(connection, Action.RENAMED, group_id)
            return Group(group_id, columns["name"])

    def delete(self, group_id: str) -> None:
        """With its rules, for good. Its people stay."""
        doors = select(cameras.c.id).join(allowed_groups).where(allowed_groups.c.group_id == group_id)
        with self._database.changing(same_looks=True) as connection:
            group_with_id(connection, group_id)
            leaving = connection.scalars(select(members.c.person_id).where(members.c.group_id == group_id))
            note_each(connection, Action.GROUP_LEFT, leaving.all(), group_id)
            for door in connection.scalars(doors).all():
                note(connection, Action.ACCESS_LOST, group_id, door)
            connection.execute(delete(groups).where(groups.c.id == group_id))
            note(connection, Action.GROUP_DELETED, group_id)
            self._audit.keep_withdrawn([group_id])

    def add(self, group_id: str, person_ids: Collection[str]) -> None:
        with self._database.changing(same_looks=True) as connection:
            group_with_id(connection, group_id)
            require_people(connection, person_ids)
            add_members(connection, group_id, person_ids)

    def remove(self, group_id: str, person_ids: Collection[str]) -> None:
        with self._database.changing(same_looks=True) as connection:
            group_with_id(connection, group_id)
            remove_members(connection, group_id, person_ids)


def group_with_id(connection: Connection, group_id: str) -> Group:
    if name := connection.scalar(select(groups.c.name).where(groups.c.id == group_id)):
        return Group(group_id, name)
    raise NotFound("there is no such group; it may have been deleted")


def find_group(connection: Connection, name: str) -> Group | None:
    digest = names.digest(names.clean(name, "group's name"))
    row = connection.execute(select(*groups.c["id", "name"]).where(groups.c.name_digest == digest)).first()
    return Group(*row) if row else None


def create_group(connection: Connection, name: str) -> Group:
    columns = _free_name(connection, name, group_id := new_id())
    connection.execute(insert(groups), {"id": group_id, **columns})
    note(connection, Action.GROUP_CREATED, group_id)
    return Group(group_id, columns["name"])


def add_members(connection: Connection, group_id: str, person_ids: Collection[str]) -> None:
    for batch in batches(set(person_ids)):
        here = (members.c.group_id == group_id) & members.c.person_id.in_(batch)
        if joining := set(batch) - set(connection.scalars(select(members.c.person_id).where(here))):
            connection.execute(insert(members), [{"group_id": group_id, "person_id": one} for one in joining])
            note_each(connection, Action.GROUP_JOINED, joining, group_id)


def remove_members(connection: Connection, group_id: str, person_ids: Collection[str]) -> None:
    for batch in batches(person_ids):
        here = (members.c.group_id == group_id) & members.c.person_id.in_(batch)
        left = connection.scalars(delete(members).where(here).returning(members.c.person_id)).all()
        note_each(connection, Action.GROUP_LEFT, left, group_id)


def _free_name(connection: Connection, name: str, group_id: str) -> dict[str, str]:
    if (namesake := find_group(connection, name)) and namesake.id != group_id:
        raise Conflict(f"there is a group called {quoted(namesake.name)} already")
    return {"name": names.clean(name), "name_digest": names.digest(name)}

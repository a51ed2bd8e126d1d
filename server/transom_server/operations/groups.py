"""Groups and their members."""

from collections.abc import Collection

from sqlalchemy import delete, select

from transom_protocol import names
from transom_protocol.names import quoted
from transom_server.operations.actor import Actor
from transom_server.storage.audit import Action
from transom_server.storage.database import batches
from transom_server.storage.errors import Conflict
from transom_server.storage.groups import Group
from transom_server.storage.restrictions import Restricted
from transom_server.storage.schema import groups, members, new_id


def create_group(actor: Actor, name: str) -> Group:
    with actor.changing():
        columns = _free_name(actor, name, group_id := new_id())
        actor.insert(groups, {"id": group_id, **columns})
        actor.note(Action.GROUP_CREATED, group_id)
        return Group(group_id, columns["name"])


def rename_group(actor: Actor, group_id: str, name: str) -> Group:
    with actor.changing():
        group, columns = actor.gallery.groups.get(group_id), _free_name(actor, name, group_id)
        actor.update(groups, group_id, columns)
        actor.note(Action.RENAMED, group_id, old={"name": group.name}, new={"name": columns["name"]})
        return actor.gallery.groups.get(group_id)


def delete_group(actor: Actor, group_id: str) -> None:
    """With its rules, for good. Its people stay."""
    with actor.changing():
        group = actor.gallery.groups.get(group_id)
        remove_members(actor, group_id, actor.gallery.groups.members(group_id))
        for rule in actor.gallery.rules.of_group(group_id):
            actor.note(Action.ACCESS_LOST, group_id, rule.door_id)
        actor.delete(groups, groups.c.id == group_id)
        actor.note(Action.GROUP_DELETED, group_id, old={"name": group.name})
        actor.withdraw([group_id])


def add_members(actor: Actor, group_id: str, person_ids: Collection[str]) -> None:
    with actor.changing() as connection:
        actor.gallery.groups.get(group_id)
        actor.gallery.people.require(person_ids)
        for batch in batches(set(person_ids)):
            here = (members.c.group_id == group_id) & members.c.person_id.in_(batch)
            if joining := set(batch) - set(connection.scalars(select(members.c.person_id).where(here))):
                actor.insert(members, *({"group_id": group_id, "person_id": one} for one in joining))
                actor.note_each(Action.GROUP_JOINED, joining, group_id)


def remove_members(actor: Actor, group_id: str, person_ids: Collection[str]) -> None:
    with actor.changing() as connection:
        actor.gallery.groups.get(group_id)
        for batch in batches(person_ids):
            here = (members.c.group_id == group_id) & members.c.person_id.in_(batch)
            left = connection.scalars(delete(members).where(here).returning(members.c.person_id)).all()
            actor.note_each(Action.GROUP_LEFT, left, group_id)
            actor.restrict(Restricted.MEMBERSHIP, left, group_id)


def _free_name(actor: Actor, name: str, group_id: str) -> dict[str, str]:
    if (namesake := actor.gallery.groups.find(name)) and namesake.id != group_id:
        raise Conflict(f"there is a group called {quoted(namesake.name)} already")
    return {"name": names.clean(name), "name_digest": names.digest(name)}

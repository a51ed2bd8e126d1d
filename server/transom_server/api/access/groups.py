"""Groups and their members."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from transom_server.api.context import Acting, Context, Id, Renaming
from transom_server.operations import groups
from transom_server.storage.groups import Group
from transom_server.storage.rules import Rule

router = APIRouter(prefix="/groups", tags=["access"])


class Named(BaseModel):
    id: str
    name: str


class GroupSummary(Named):
    size: int = Field(description="How many members it has.")


class GroupDetail(Named):
    members: list[Named]
    rules: list[Rule]


@router.get("")
def list_groups(context: Context) -> list[GroupSummary]:
    return [GroupSummary(**vars(group), size=size) for group, size in context.gallery.groups.all().items()]


@router.post("", status_code=201)
def create_group(group: Renaming, actor: Acting) -> Group:
    return groups.create_group(actor, group.name)


@router.get("/{group_id}")
def get_group(group_id: Id, context: Context) -> GroupDetail:
    gallery = context.gallery
    return GroupDetail(
        **vars(gallery.groups.get(group_id)),
        members=[Named(id=member, name=name) for member, name in gallery.groups.members(group_id).items()],
        rules=gallery.rules.of_group(group_id),
    )


@router.patch("/{group_id}")
def rename_group(group_id: Id, group: Renaming, actor: Acting) -> Group:
    return groups.rename_group(actor, group_id, group.name)


@router.delete("/{group_id}", status_code=204)
def delete_group(group_id: Id, actor: Acting) -> None:
    """With its rules. Its people stay."""
    groups.delete_group(actor, group_id)


@router.put("/{group_id}/members/{person_id}", status_code=204)
def add_member(group_id: Id, person_id: Id, actor: Acting) -> None:
    groups.add_members(actor, group_id, [person_id])


@router.delete("/{group_id}/members/{person_id}", status_code=204)
def remove_member(group_id: Id, person_id: Id, actor: Acting) -> None:
    groups.remove_members(actor, group_id, [person_id])

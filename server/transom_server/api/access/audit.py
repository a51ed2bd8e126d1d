"""The audit, with the names that its ids have today."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from transom_server.api.authentication import ADMIN_ONLY
from transom_server.api.context import Context, Id, Paging, Timestamp
from transom_server.storage.audit import Action, AuditFilter, Entry

router = APIRouter(prefix="/audit", tags=["access"], dependencies=ADMIN_ONLY)


class AuditPaging(Paging):
    about: Id | None = Field(default=None, description="Only entries with this subject or target.")
    naming: list[Id] = Field([], max_length=100, description="Only those about or by any of these.")
    action: Action | None = None
    until: Timestamp | None = None
    before: Id | None = Field(default=None, description="The `next` of the page before.")


class AuditPage(BaseModel):
    entries: list[Entry] = Field(description="Newest first.")
    names: dict[str, str] = Field(description="By id. Whatever was erased or deleted has none.")
    next: str | None


@router.get("")
def read_audit(paging: Annotated[AuditPaging, Query()], context: Context) -> AuditPage:
    audit = context.gallery.audit
    only = AuditFilter(paging.naming, paging.action, paging.until)
    found = audit.page(paging.about, only=only, before=paging.before, limit=paging.limit + 1)
    page, before = paging.page(found, lambda last: last.id)
    return AuditPage(entries=page, names=audit.names(page), next=before)


@router.get("/actions")
def list_actions() -> list[Action]:
    """All that an entry can say."""
    return sorted(Action)

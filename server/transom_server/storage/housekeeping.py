"""Removes what may no longer be kept. A server calls `keep_house` when it starts, then every minute."""

import logging
from contextlib import suppress
from datetime import timedelta

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from transom_server.storage.audit import Action, note
from transom_server.storage.consent import WARNING
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import audit, now, people
from transom_server.storage.scratch import sweep_scratch
from transom_server.storage.upgrade import copies_before_upgrades

log = logging.getLogger(__name__)

HOUSEKEEPING_EVERY_S = 60
OUTBOX_TERM = timedelta(days=1)
UPGRADE_COPY_TERM = timedelta(days=7)
WARN_EVERY = timedelta(days=7)


class PrivacySettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    visit_days: float = Field(default=30, ge=0, le=36_500, description="0 turns the visit log off.")

    @property
    def keeps_visits(self) -> bool:
        return self.visit_days > 0


def keep_house(gallery: Gallery, privacy: PrivacySettings) -> None:
    """Logs hold ids and no names, since an erasure cannot reach them."""
    for person_id in gallery.people.erase_expired().person_ids:
        log.warning("erased person %s, whose consent had expired", person_id)
    _warn_of_expiry(gallery)
    gallery.visits.expire(now() - timedelta(days=privacy.visit_days))
    if abandoned := gallery.outbox.expire(now() - OUTBOX_TERM):
        log.warning("gave up on %d events that could not be delivered for a day", abandoned)
    for copy in copies_before_upgrades(gallery.folder):
        with suppress(FileNotFoundError):  # An erasure removes these too.
            if copy.stat().st_mtime < (now() - UPGRADE_COPY_TERM).timestamp():
                copy.unlink()
    sweep_scratch(gallery.folder)
    gallery.database.empty_journal()


def _warn_of_expiry(gallery: Gallery) -> None:
    expiring = select(people.c.id, people.c.expires_at).where(people.c.expires_at <= now() + WARNING)
    recent = select(audit.c.subject).where(
        audit.c.action == Action.EXPIRY_WARNED.value, audit.c.at > now() - WARN_EVERY
    )
    with gallery.database.writing() as connection:
        rows, warned = connection.execute(expiring).all(), set(connection.scalars(recent))
        for person_id, expires_at in rows:
            if person_id not in warned:
                note(connection, Action.EXPIRY_WARNED, person_id)
                log.warning(
                    "person %s will be erased on %s unless their consent is renewed: see `transom people`",
                    person_id,
                    expires_at.astimezone().date(),
                )

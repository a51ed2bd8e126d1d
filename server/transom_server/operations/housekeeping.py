"""Removes what may no longer be kept. A server calls `keep_house` when it starts, then every minute."""

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy import delete, insert, select

from transom_server.operations.actor import Actor
from transom_server.operations.erasure import erase_expired
from transom_server.operations.invitations import end_lapsed_invitations
from transom_server.operations.withdrawals import apply_withdrawals
from transom_server.settings import PrivacySettings
from transom_server.storage.audit import Action
from transom_server.storage.consent import GRACE, WARNING
from transom_server.storage.outbox import OUTBOX_TERM
from transom_server.storage.schema import audit, now, people, suspensions
from transom_server.storage.scratch import sweep_scratch
from transom_server.storage.upgrade import copies_before_upgrades

log = logging.getLogger(__name__)

HOUSEKEEPING_EVERY_S = 60
UPGRADE_COPY_TERM = timedelta(days=7)
WARN_EVERY = timedelta(days=7)
END_OF_TIME = datetime.max.replace(tzinfo=UTC)


def keep_house(actor: Actor, privacy: PrivacySettings) -> None:
    """Logs hold ids and no names, since an erasure cannot reach them."""
    gallery = actor.gallery
    sweep_scratch(gallery.folder)
    clock = gallery.clock.tick()
    apply_withdrawals(actor)
    end_lapsed_invitations(actor)
    _warn_of_expiry(actor)
    _note_suspensions(actor, clock.running_s)
    for person_id in erase_expired(actor, clock.running_s - GRACE.total_seconds()).person_ids:
        log.warning("erased person %s, whose consent had expired", person_id)
    oldest = clock.settled - timedelta(days=privacy.visit_days) if privacy.keeps_visits else END_OF_TIME
    gallery.visits.expire(oldest)
    gallery.door_events.expire(oldest)
    if abandoned := gallery.outbox.expire(clock.settled - OUTBOX_TERM):
        log.warning("gave up on %d events that could not be delivered for a day", abandoned)
    for copy in copies_before_upgrades(gallery.folder):
        with suppress(FileNotFoundError):  # An erasure removes these too.
            if copy.stat().st_mtime < (clock.settled - UPGRADE_COPY_TERM).timestamp():
                copy.unlink()
    gallery.database.empty_journal()


def _note_suspensions(actor: Actor, running_s: float) -> None:
    """Start the grace of the newly expired, and call it off where a corrected clock has undone the expiry."""
    expired = select(people.c.id).where(people.c.expires_at <= now())
    new = expired.where(people.c.id.not_in(select(suspensions.c.person_id)))
    with actor.gallery.database.writing() as connection:
        connection.execute(delete(suspensions).where(suspensions.c.person_id.not_in(expired)))
        if not connection.scalar(new.limit(1)):
            return
    with actor.changing(looks=True) as connection:  # One server at a time.
        for person_id in connection.scalars(new).all():
            connection.execute(insert(suspensions), {"person_id": person_id, "since_s": running_s})
            actor.note(Action.SUSPENDED, person_id)
            log.warning(
                "the consent of person %s has expired by this host's clock: "
                "renew it within %d days, or they are erased",
                person_id,
                GRACE.days,
            )


def _warn_of_expiry(actor: Actor) -> None:
    expiring = select(people.c.id, people.c.expires_at).where(
        people.c.expires_at.between(now(), now() + WARNING)
    )
    recent = select(audit.c.subject).where(
        audit.c.action == Action.EXPIRY_WARNED.value, audit.c.at.between(now() - WARN_EVERY, now())
    )
    with actor.gallery.database.writing() as connection:
        rows, warned = connection.execute(expiring).all(), set(connection.scalars(recent))
        for person_id, expires_at in rows:
            if person_id not in warned:
                actor.note(Action.EXPIRY_WARNED, person_id)
                log.warning(
                    "person %s will be suspended on %s unless their consent is renewed: see `transom people`",
                    person_id,
                    expires_at.astimezone().date(),
                )

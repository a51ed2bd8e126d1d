"""What has happened at a site: the visit log and the audit, by name and a page at a time."""

from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta

from transom.arguments import one_of
from transom_protocol.errors import UsageError
from transom_server.operations.actor import Actor
from transom_server.operations.visits import mark_visit
from transom_server.recognition.evidence.decision import Outcome
from transom_server.storage.audit import Action, AuditFilter, Entry
from transom_server.storage.tokens import Role
from transom_server.storage.visit_days import PersonDay, visit_days
from transom_server.storage.visits import StoredVisit, VisitFilter

MAX_PAGE = 1000


@dataclass(frozen=True)
class AuditEntry(Entry):
    names: dict[str, str] = field(default_factory=dict)
    """What its ids are called today. Whatever was erased or deleted has no name."""


class History:
    """Part of `Site`. A time with no zone is in the site's, or else in that of the gallery's host."""

    _actor: Actor

    def visits(
        self,
        *,
        door: str | None = None,
        camera: str | None = None,
        person: str | None = None,
        outcome: str | None = None,
        allowed: bool | None = None,
        misnamed: bool | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        before: int | None = None,
        limit: int = 100,
    ) -> list[StoredVisit]:
        """Newest first. For the next page, pass the last one's `number` as `before`."""
        gallery = self._actor.gallery
        only = VisitFilter(
            None if camera is None else gallery.cameras.named(camera).first_name,
            None if person is None else gallery.people.id_of(person),
            None if outcome is None else one_of(Outcome, "outcome", outcome),
            self._moment(since),
            self._moment(until),
            allowed=allowed,
            misnamed=misnamed,
            door_id=None if door is None else gallery.doors.named(door).id,
        )
        if before is not None and abs(before) >= 2**63:
            raise UsageError("`before` is the number of a visit")
        return gallery.visits.page(only, before=before, limit=_checked(limit))

    def attendance(self, day: date, *, door: str | None = None) -> list[PersonDay]:
        """Each person's first and last visit of one day."""
        gallery, start = self._actor.gallery, datetime.combine(day, time.min)
        only = VisitFilter(
            since=self._moment(start),
            until=self._moment(start + timedelta(days=1)),
            door_id=None if door is None else gallery.doors.named(door).id,
        )
        return next(visit_days(gallery.visits, only, gallery.calendar.time_zone()), [])

    def mark_misnamed(self, visit_id: str, *, misnamed: bool = True) -> StoredVisit:
        """Say that a visit got the wrong name, or take that back. Its event stays as it was sent."""
        return mark_visit(self._actor, visit_id, misnamed=misnamed)

    def audit(
        self,
        *,
        person: str | None = None,
        door: str | None = None,
        action: str | None = None,
        until: datetime | None = None,
        before: str | None = None,
        limit: int = 100,
    ) -> list[AuditEntry]:
        """Newest first. For the next page, pass the last one's `id` as `before`."""
        self._actor.require(Role.ADMIN)
        gallery = self._actor.gallery
        done = None if action is None else one_of(Action, "action", action)
        at_door = [] if door is None else [gallery.doors.named(door).id]
        entries = gallery.audit.page(
            None if person is None else gallery.people.id_of(person),
            only=AuditFilter(at_door, done, self._moment(until)),
            before=before,
            limit=_checked(limit),
        )
        names = gallery.audit.names(entries)
        return [
            AuditEntry(
                **vars(entry),
                names={key: names[key] for key in (entry.subject, entry.target, entry.actor) if key in names},
            )
            for entry in entries
        ]

    def _moment(self, moment: datetime | None) -> datetime | None:
        if moment is None or moment.tzinfo:
            return moment
        return moment.replace(tzinfo=self._actor.gallery.calendar.time_zone()).astimezone()


def _checked(limit: int) -> int:
    if not 1 <= limit <= MAX_PAGE:
        raise UsageError(f"the limit must be from 1 to {MAX_PAGE}; `before` gives the next page")
    return limit

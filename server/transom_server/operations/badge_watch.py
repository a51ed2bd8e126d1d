"""Gives each badge's face to its holder's invitation or learned look. No door waits for this."""

import logging
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from datetime import datetime, timedelta

from sqlalchemy import select

from transom_protocol.door.reason import AccessReason
from transom_protocol.errors import TransomError
from transom_server.enrolment.badge_visit import ALONE, BadgeVisit, RecentHeads
from transom_server.events.event import VisitEvent
from transom_server.operations.actor import Actor
from transom_server.operations.door_enrolment import add_visit
from transom_server.operations.refreshing import announce_learned, learn_from
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.gate.face import Admission
from transom_server.storage.errors import StorageError
from transom_server.storage.schema import now, people

log = logging.getLogger(__name__)

ANNOUNCE_EVERY = timedelta(minutes=10)
"""However many looks are learned, recognisers are built again no more often."""
MOST_WAITING = 256
NO_FAULT_OF_THE_BADGE = AccessReason.NOT_ENROLLED, AccessReason.REPORT_ONLY


class BadgeWatch:
    """Any thread may call `see` and `note`, which are quick. One thread calls `work`, again and again."""

    def __init__(
        self, actor: Actor, recogniser: Callable[[str], Recogniser], clock: Callable[[], datetime] = now
    ) -> None:
        """`recogniser` gives a camera's, up to date."""
        self._actor, self._recogniser, self._clock = actor, recogniser, clock
        self._lock = threading.Lock()
        self._heads = defaultdict[str, RecentHeads](RecentHeads)
        self._badges = deque[VisitEvent](maxlen=MOST_WAITING)
        self._revision: int | None = None
        self._invited = self._learning = frozenset[str]()
        self._has_learned = False
        self._announced_at: datetime | None = None

    def wants_faces(self) -> bool:
        return bool(self._invited or self._learning)

    def see(self, admission: Admission) -> None:
        if self.wants_faces() and not admission.replayed:
            with self._lock:
                self._heads[admission.camera].see(admission, self._clock())

    def note(self, event: VisitEvent) -> None:
        """Only a badge at a reader says that whoever has it is at the door."""
        is_wanted = event.badge_holder_id in self._invited or event.badge_holder_id in self._learning
        is_good = event.allowed or event.access in NO_FAULT_OF_THE_BADGE
        if is_wanted and is_good and event.badge == "reader" and not event.late:
            with self._lock:
                self._badges.append(event)

    def work(self) -> None:
        for visit in self._finished_visits():
            try:
                if visit.holder_id in self._invited:
                    add_visit(self._actor, visit, self._recogniser(visit.camera))
                else:
                    self._has_learned |= learn_from(self._actor, visit, self._recogniser(visit.camera))
            except StorageError:
                raise
            except TransomError:  # Its words may hold a name, which no log does.
                log.debug("a visit with the badge of person %s was not used", visit.holder_id)
            except Exception:  # One face must not close every door.
                log.exception("failed on a visit with the badge of person %s", visit.holder_id)
        at = self._clock()
        if self._has_learned and not (self._announced_at and abs(at - self._announced_at) < ANNOUNCE_EVERY):
            announce_learned(self._actor)
            self._has_learned, self._announced_at = False, at
        self._refresh()

    def _finished_visits(self) -> list[BadgeVisit]:
        visits, at = [], self._clock()
        with self._lock:
            for event in self._badges.copy():
                if (until := max(event.started_at + ALONE, event.decided_at)) <= at:
                    self._badges.remove(event)
                    holder_id, camera = str(event.badge_holder_id), event.camera
                    visits.append(self._heads[camera].visit(holder_id, camera, event.started_at, until))
            for heads in self._heads.values():
                heads.expire(at)
        return visits

    def _refresh(self) -> None:
        gallery = self._actor.gallery
        if (revision := gallery.revision()) != self._revision:
            self._invited = frozenset(gallery.invitations.invited())
            allowing = select(people.c.id).where(people.c.learning.is_not(None))
            self._learning, self._revision = frozenset(gallery.database.values(allowing)), revision

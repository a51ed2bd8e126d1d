"""What a site does with faces once they are found. For a connected site, this runs on the server."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from transom.calls import Heads
from transom.consent import Expiry
from transom.enrolment import request_for, with_ways_on
from transom.identification import Identification, Verification, VisitOutcome, named
from transom_protocol.errors import InputError
from transom_protocol.names import quoted
from transom_server.events.event import VisitEvent
from transom_server.operations.actor import Actor
from transom_server.operations.enrolment import Enrolment, EnrolmentRequest, enrol
from transom_server.pipeline.kiosk import Kiosk
from transom_server.recognition.evidence.decision import Decision
from transom_server.recognition.evidence.naming import judge_stills
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit import Visit
from transom_server.recognition.gate.face import Face
from transom_server.settings import ServerSettings
from transom_server.storage.errors import Conflict
from transom_server.storage.tokens import Role

MAX_OPEN_VISITS = 256
ABANDONED_AFTER_S = 60


@dataclass
class Memory:
    """What outlasts a call. On a server, whose callers may vanish, it `forgets` visits that are left open."""

    recogniser: Callable[[], Recogniser]
    forgets: bool = False
    kiosks: dict[str, Kiosk] = field(default_factory=dict)
    _visits: dict[object, tuple[Visit, float]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _is_forgetting: bool = False

    def take(self, track: object) -> Visit:
        with self._lock:
            if self.forgets and track not in self._visits and len(self._visits) >= MAX_OPEN_VISITS:
                raise InputError(f"this server is following {MAX_OPEN_VISITS} heads already")
            return self._visits.pop(track)[0] if track in self._visits else Visit()

    def keep(self, track: object, visit: Visit) -> None:
        with self._lock:
            self._visits[track] = visit, time.monotonic() + ABANDONED_AFTER_S
            if self.forgets and not self._is_forgetting:
                self._is_forgetting = True
                threading.Thread(target=self._forget, name="abandoned visits", daemon=True).start()

    def _forget(self) -> None:
        """Each visit when it is due, until none is left."""
        while True:
            with self._lock:
                now_s = time.monotonic()
                self._visits = {key: kept for key, kept in self._visits.items() if kept[1] > now_s}
                if not self._visits:
                    self._is_forgetting = False
                    return
                next_s = min(due_s for _, due_s in self._visits.values())
            time.sleep(next_s - now_s)


@dataclass(frozen=True)
class Faces:
    _actor: Actor
    _settings: ServerSettings
    _memory: Memory

    def enrolled_id(self, name: str, look: str, consent: str | None, expires: Expiry) -> str | None:
        """None for someone new. Refuses, before any frame is read, what no frame could mend."""
        self._actor.require(Role.ENROLLER)
        return request_for(self._actor.gallery, name, look, consent, expires).person_id

    def enrol(
        self,
        name: str,
        look: str,
        consent: str | None,
        expires: Expiry,
        person_id: str | None,
        faces: Heads,
        *,
        vouch: bool,
        twin: bool,
    ) -> Enrolment:
        """`person_id` is from before the frames were gathered, so that an erasure meanwhile stands."""
        self._actor.require(Role.ENROLLER)
        gallery = self._actor.gallery
        request = EnrolmentRequest(look) if person_id else request_for(gallery, name, look, consent, expires)
        request = replace(request, person_id=person_id, vouch=vouch, twin=twin)
        usable = [face for face in faces if isinstance(face, Face)]
        with with_ways_on():
            return enrol(self._actor, request, usable, self._memory.recogniser)

    def identify(self, heads: Heads) -> Identification:
        self._actor.require(Role.OPERATOR)
        return named(self._actor.gallery, judge_stills(heads, self._memory.recogniser()))

    def verify(self, name: str, heads: Heads) -> Verification:
        self._actor.require(Role.OPERATOR)
        if not (person := self._actor.gallery.people.named(name)).looks:
            raise Conflict(f"{quoted(person.name)} has no face to compare with: enrol them first")
        if person.has_expired:
            raise Conflict(f"the consent of {quoted(person.name)} has expired, so no face is compared")
        return Verification(**vars(named(self._actor.gallery, self._verified(person.id, heads))))

    def attempt(self, door: str, badge: str, pin: str | None, heads: Heads) -> VisitEvent:
        door_id = self._actor.gallery.doors.named(door).id
        return self._memory.kiosks.setdefault(door_id, Kiosk(door_id)).attempt(
            self._actor,
            badge,
            pin,
            lambda holder_id: self._verified(holder_id, heads),
            keep=self._settings.privacy.keeps_visits,
        )

    def follow(self, track: int, heads: Heads, time_s: float) -> tuple[VisitOutcome | None, bool]:
        """A track's next head, or with none its end. Returns any outcome, and whether fewer crops will do."""
        self._actor.require(Role.OPERATOR)
        key, head = (self._actor.token, track), next(iter(heads), None)
        visit, recogniser = self._memory.take(key), self._memory.recogniser()
        decision = visit.observe(head, time_s, recogniser) if head else visit.close(recogniser)
        if head:
            self._memory.keep(key, visit)
        found = named(self._actor.gallery, decision) if decision else None
        return VisitOutcome(**vars(found), time_s=time_s) if found else None, visit.decided

    def _verified(self, person_id: str, heads: Heads) -> Decision:
        return judge_stills(heads, self._memory.recogniser().narrowed_to(person_id))

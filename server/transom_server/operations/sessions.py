"""The enrolments in progress at this server's cameras. Their faces stay in memory until one is finished."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from queue import Empty, Full, Queue
from typing import Any

from transom_protocol.errors import InputError
from transom_protocol.names import quoted
from transom_server.enrolment.likeness import FaceCheck, Match, Objection
from transom_server.enrolment.posing import FACES_A_POSE, Guidance, Posing
from transom_server.events.feed import Feed
from transom_server.ingest.cameras import ConnectedCameras
from transom_server.operations.actor import Actor
from transom_server.operations.enrolment import Enrolment, EnrolmentRequest, enrol
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.gate.face import Admission, Refusal
from transom_server.storage.errors import Conflict, NotFound, StorageError
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import new_id

LIMIT_S = 300.0
ENDING_S = 30.0
"""This long before the limit, no further pose is asked for, so that there is time to store what there is."""
ABANDONED_AFTER_S = 60.0
YIELDS_AFTER_S = 5.0
"""One that no one has asked about for this long gives its camera up to the next."""
WAKE_EVERY_S = 0.2
WAITING_CROPS = 16
COMPARE_EVERY_S = 0.7
COMPARED_FACES = 12


def _ended() -> NotFound:
    return NotFound("no such enrolment is in progress: it has ended or timed out")


class EnrolmentSession:
    """One enrolment at one camera. Safe to share between threads."""

    def __init__(self, camera: str, request: EnrolmentRequest, check: FaceCheck) -> None:
        self.id, self.camera, self.request = new_id(), camera, request
        self.match: Match | None = None
        self.objection: Objection | None = None
        """What would refuse the faces kept so far."""
        self.is_collecting = True
        self._posing = Posing()
        self._check: FaceCheck | None = check
        self._lock, self._finishing, self._ending = threading.Lock(), threading.Lock(), threading.Lock()
        self._opened_s = self._attended_s = self._compared_s = time.monotonic()
        self._compared: tuple[int, Recogniser, int] | None = None
        self._enrolment: Enrolment | None = None

    @property
    def left_s(self) -> float:
        return self._opened_s + LIMIT_S - time.monotonic()

    @property
    def unattended_s(self) -> float:
        return 0 if self._finishing.locked() else time.monotonic() - self._attended_s

    @property
    def has_lapsed(self) -> bool:
        return self.left_s <= 0 or self.unattended_s > ABANDONED_AFTER_S

    def see(self, admission: Admission) -> None:
        with self._lock:
            if self.is_collecting:
                self._posing.see(admission, time.monotonic())

    def guidance(self) -> Guidance:
        with self._attending() as posing:
            return posing.guidance(time.monotonic(), is_ending=self.left_s < ENDING_S)

    def confirm(self, offer: int) -> None:
        with self._attending() as posing:
            posing.confirm(offer)

    def compare(self, recogniser: Recogniser, revision: int) -> None:
        """So that a wrong face is objected to after a few frames, and not after every pose."""
        with self._lock:
            faces, check = self._posing.faces, self._check
        is_due = time.monotonic() - self._compared_s >= COMPARE_EVERY_S
        state = len(faces), recogniser, revision
        if check and is_due and len(faces) >= FACES_A_POSE and self._compared != state:
            likeness = check.likeness(faces[:: len(faces) // COMPARED_FACES + 1], recogniser)
            self._compared, self._compared_s = state, time.monotonic()
            objection = likeness.objection
            self.match = likeness.match
            self.objection = None if objection and self.request.overrides(objection) else objection

    def finish(
        self, actor: Actor, request: EnrolmentRequest, recogniser: Callable[[], Recogniser]
    ) -> Enrolment:
        """Asked again, as when its answer was lost, it gives the same answer and stores nothing."""
        with self._finishing:
            if self._enrolment:
                actor.gallery.people.get(self._enrolment.person.id)  # They may have been erased since.
                return self._enrolment
            with self._attending() as posing:
                faces = posing.faces
            if not self.is_collecting:
                raise _ended()
            if not faces:
                raise InputError("no frame has been kept yet: confirm a face and follow the prompts")
            try:
                self._enrolment = enrol(actor, request, faces, recogniser, self._storing())
            except Objection as objection:
                self.objection = objection
                raise
            finally:
                self._attended_s = time.monotonic()
            return self._enrolment

    def abandon(self) -> None:
        """On return, it has been stored whole or never will be."""
        with self._ending:
            self._stop_collecting()

    @contextmanager
    def _storing(self) -> Iterator[None]:
        with self._ending:
            if not self.is_collecting:
                raise _ended()
            yield
            self._stop_collecting()

    def _stop_collecting(self) -> None:
        """Drops every face."""
        with self._lock:
            self.is_collecting, self._posing, self._check = False, Posing(), None

    @contextmanager
    def _attending(self) -> Iterator[Posing]:
        with self._lock:
            self._attended_s = time.monotonic()
            yield self._posing


class EnrolmentSessions:
    def __init__(
        self,
        gallery: Gallery,
        cameras: ConnectedCameras,
        admissions: Feed[Admission],
        recogniser: Callable[[], Recogniser],
    ) -> None:
        """`recogniser` gives the doors', up to date."""
        self._gallery, self._cameras, self._admissions = gallery, cameras, admissions
        self._recogniser = recogniser
        self._lock = threading.Lock()
        self._known: dict[str, EnrolmentSession] = {}
        """Those that have ended stay for a minute, for a `finish` that is repeated."""

    def open(self, camera: str, request: EnrolmentRequest) -> EnrolmentSession:
        person, paired = request.check(self._gallery), self._gallery.cameras.named(camera)
        if paired.revoked:
            raise InputError(f"the camera {quoted(paired.name)} has been revoked")
        session = EnrolmentSession(paired.name, request, FaceCheck(self._gallery, person))
        with self._lock:
            for other in self._known.values():
                if other.camera == paired.name and other.is_collecting:
                    if other.unattended_s < YIELDS_AFTER_S:
                        place = quoted(paired.name)
                        raise Conflict(f"someone is being enrolled at {place}: try again when that has ended")
                    other.abandon()
            self._known[session.id] = session
        threading.Thread(target=self._attend, args=(session,), name="enrolment", daemon=True).start()
        return session

    def get(self, session_id: str) -> EnrolmentSession:
        if (session := self._known.get(session_id)) and session.is_collecting:
            return session
        raise _ended()

    def finish(self, actor: Actor, session_id: str, **changes: Any) -> Enrolment:
        """Store the poses covered so far, under a request with these changes. Nothing else stores."""
        if session := self._known.get(session_id):
            return session.finish(actor, replace(session.request, **changes), self._recogniser)
        raise _ended()

    def abandon(self, session_id: str) -> None:
        if session := self._known.get(session_id):
            session.abandon()

    def _attend(self, session: EnrolmentSession) -> None:
        """Faces are compared on this thread, so that the doors' workers never wait for an enrolment."""
        waiting: Queue[Admission] = Queue(WAITING_CROPS)

        def take(admission: Admission) -> None:
            found = admission.admitted  # One that was under way as the session began has no points.
            if admission.camera == session.camera and (isinstance(found, Refusal) or len(found.points_mm)):
                with suppress(Full):
                    waiting.put_nowait(admission)

        try:
            with self._admissions.subscription(take), self._cameras.at_full_rate(session.camera):
                while session.is_collecting and not session.has_lapsed:
                    with suppress(Empty):
                        session.see(waiting.get(timeout=WAKE_EVERY_S))
                    with suppress(StorageError):  # The next turn compares again.
                        session.compare(self._recogniser(), self._gallery.revision())
        finally:
            session.abandon()
            forgetting = threading.Timer(ABANDONED_AFTER_S, self._forget, (session.id,))
            forgetting.daemon = True
            forgetting.start()

    def _forget(self, session_id: str) -> None:
        with self._lock:
            del self._known[session_id]

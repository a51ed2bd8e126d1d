"""The enrolments in progress at this server's cameras. Their faces stay in memory until one is finished."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, Full, Queue

from transom_protocol.errors import InputError
from transom_server.enrolment.enrol import Enrolment, EnrolmentRequest
from transom_server.enrolment.posing import Cue, Posing
from transom_server.events.feed import Feed
from transom_server.gate.face import Admission, Face
from transom_server.ingest.doors import Doors
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import new_id

LIMIT_S = 300.0
ABANDONED_AFTER_S = 60.0
WAKE_EVERY_S = 0.2
WAITING_CROPS = 16


class EnrolmentSession:
    """One enrolment at one camera. Safe to share between threads."""

    def __init__(self, camera: str, request: EnrolmentRequest) -> None:
        self.id, self.camera, self.request = new_id(), camera, request
        self._posing, self._lock = Posing(), threading.Lock()
        self._opened_s = self._attended_s = time.monotonic()

    @property
    def left_s(self) -> float:
        return self._opened_s + LIMIT_S - time.monotonic()

    @property
    def has_lapsed(self) -> bool:
        return self.left_s <= 0 or time.monotonic() - self._attended_s > ABANDONED_AFTER_S

    def see(self, admission: Admission) -> None:
        with self._lock:
            self._posing.see(admission, time.monotonic())

    def cue(self) -> Cue:
        with self._attending() as posing:
            return posing.cue(time.monotonic())

    def confirm(self, offer: int) -> None:
        with self._attending() as posing:
            posing.confirm(offer)

    def faces(self) -> list[Face]:
        with self._attending() as posing:
            if not posing.faces:
                raise InputError("no frame has been kept yet: confirm a face and follow the prompts")
            return posing.faces

    @contextmanager
    def _attending(self) -> Iterator[Posing]:
        with self._lock:
            self._attended_s = time.monotonic()
            yield self._posing


class EnrolmentSessions:
    def __init__(self, gallery: Gallery, doors: Doors, admissions: Feed[Admission]) -> None:
        self._gallery, self._doors, self._admissions = gallery, doors, admissions
        self._lock = threading.Lock()
        self._open: dict[str, EnrolmentSession] = {}

    def open(self, camera: str, request: EnrolmentRequest) -> EnrolmentSession:
        request.check(self._gallery)
        paired = self._gallery.cameras.named(camera)
        if paired.revoked:
            raise InputError(f"the camera {paired.name!r} has been revoked")
        session = EnrolmentSession(paired.name, request)
        with self._lock:
            if any(other.camera == paired.name for other in self._open.values()):
                raise Conflict(f"someone is being enrolled at {paired.name!r}: try again when that has ended")
            self._open[session.id] = session
        threading.Thread(target=self._attend, args=(session,), name="enrolment", daemon=True).start()
        return session

    def get(self, session_id: str) -> EnrolmentSession:
        if session := self._open.get(session_id):
            return session
        raise NotFound("no such enrolment is in progress: it has ended or timed out")

    def finish(self, session_id: str) -> Enrolment:
        """Store the poses covered so far. Nothing else here stores anything."""
        session = self.get(session_id)
        enrolment = session.request.enrol(self._gallery, session.faces())
        self.abandon(session_id)
        return enrolment

    def abandon(self, session_id: str) -> None:
        with self._lock:
            self._open.pop(session_id, None)

    def _attend(self, session: EnrolmentSession) -> None:
        """Faces are compared on this thread, so that the doors' workers never wait for an enrolment."""
        waiting: Queue[Admission] = Queue(WAITING_CROPS)

        def take(admission: Admission) -> None:
            if admission.camera == session.camera:
                with suppress(Full):
                    waiting.put_nowait(admission)

        try:
            with self._admissions.subscription(take), self._doors.at_full_rate(session.camera):
                while session.id in self._open and not session.has_lapsed:
                    with suppress(Empty):
                        session.see(waiting.get(timeout=WAKE_EVERY_S))
        finally:
            self.abandon(session.id)

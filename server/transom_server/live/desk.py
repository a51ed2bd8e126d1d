"""The enrolments in progress at this server's cameras. Their faces stay in memory until one is finished."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, Full, Queue

from transom_protocol.errors import InputError
from transom_server.doors import Doors
from transom_server.feed import Feed
from transom_server.gate.face import Face
from transom_server.live.posing import Cue, Posing
from transom_server.pipeline import Admission
from transom_server.registrar import Applicant, Enrolment
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import new_id

LIMIT_S = 300.0
ABANDONED_AFTER_S = 60.0
WAKE_EVERY_S = 0.2
WAITING_CROPS = 16


class Appointment:
    """One applicant at one camera. Safe to share between threads."""

    def __init__(self, camera: str, applicant: Applicant) -> None:
        self.id, self.camera, self.applicant = new_id(), camera, applicant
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


class Desk:
    def __init__(self, gallery: Gallery, doors: Doors, admissions: Feed[Admission]) -> None:
        self._gallery, self._doors, self._admissions = gallery, doors, admissions
        self._lock = threading.Lock()
        self._open: dict[str, Appointment] = {}

    def open(self, camera: str, applicant: Applicant) -> Appointment:
        applicant.check(self._gallery)
        paired = self._gallery.cameras.named(camera)
        if paired.revoked:
            raise InputError(f"the camera {paired.name!r} has been revoked")
        appointment = Appointment(paired.name, applicant)
        with self._lock:
            if any(other.camera == paired.name for other in self._open.values()):
                raise Conflict(f"someone is being enrolled at {paired.name!r}: try again when that has ended")
            self._open[appointment.id] = appointment
        threading.Thread(target=self._attend, args=(appointment,), name="enrolment", daemon=True).start()
        return appointment

    def get(self, appointment_id: str) -> Appointment:
        if appointment := self._open.get(appointment_id):
            return appointment
        raise NotFound("no such enrolment is in progress: it has ended or timed out")

    def finish(self, appointment_id: str) -> Enrolment:
        """Store the poses covered so far. Nothing else here stores anything."""
        appointment = self.get(appointment_id)
        enrolment = appointment.applicant.enrol(self._gallery, appointment.faces())
        self.abandon(appointment_id)
        return enrolment

    def abandon(self, appointment_id: str) -> None:
        with self._lock:
            self._open.pop(appointment_id, None)

    def _attend(self, appointment: Appointment) -> None:
        """Faces are compared on this thread, so that the doors' workers never wait for an enrolment."""
        waiting: Queue[Admission] = Queue(WAITING_CROPS)

        def take(admission: Admission) -> None:
            if admission.camera == appointment.camera:
                with suppress(Full):
                    waiting.put_nowait(admission)

        try:
            with self._admissions.subscription(take), self._doors.at_full_rate(appointment.camera):
                while appointment.id in self._open and not appointment.has_lapsed:
                    with suppress(Empty):
                        appointment.see(waiting.get(timeout=WAKE_EVERY_S))
        finally:
            self.abandon(appointment.id)

"""Collects the faces to enrol someone from: out of arrays or files, or in front of a sensor."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from transom.consent import Expiry, consent_from
from transom.detection import Detector, shared_detector, why_no_face
from transom.folders import sets_below
from transom.frames import Frames, frames_and_paths
from transom_agent.frame import Frame
from transom_agent.settings import AgentSettings
from transom_agent.sources.opening import Source, is_sensor, open_source
from transom_agent.sources.options import ReadOptions
from transom_protocol import names
from transom_protocol.errors import InputError, UsageError
from transom_protocol.names import quoted
from transom_protocol.progress import Pace
from transom_server.enrolment.likeness import Doubt, Objection
from transom_server.enrolment.posing import PoseGuide
from transom_server.enrolment.preview import ADVICE
from transom_server.enrolment.selection import FaceSample
from transom_server.operations.actor import Actor
from transom_server.operations.enrolment import Enrolment, EnrolmentRequest, PreparedLook, enrol
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.gate.face import Face, Reason, Refusal
from transom_server.storage.gallery import Gallery

log = logging.getLogger(__name__)

MAX_UPLOADED_FRAMES = 1000
LIVE_LIMIT_S = 60
WAYS_ON = {
    Doubt.NOT_THEIR_FACE: "for someone else, choose another name; if it is them, add --vouch (vouch=True)",
    Doubt.SAME_FACE: "for the same person, use that name; for a twin, enrol with --twin (twin=True)",
    Doubt.SOMEONE_ELSE: "check who this is",
}


@dataclass(frozen=True)
class EnrolmentReport(Enrolment):
    is_new: bool
    """If not, their consent and its expiry have stayed as they were."""
    frames: int
    usable_frames: int


def request_for(
    gallery: Gallery, name: str, look: str, consent: str | None, expires: Expiry
) -> EnrolmentRequest:
    """Refuses, before any frame is read, what no frame could mend."""
    name, look = clean_argument(name, "name"), clean_argument(look, "look's name")
    given, known = None if consent is None else consent_from(consent, expires), gallery.people.find(name)
    if not given and known and (recorded := gallery.invitations.find(known.id)):
        given = None if recorded.consent.has_expired else recorded.consent
    known = known if known and known.consent else None
    if not (known or given):
        raise UsageError(
            f"no one called {quoted(name)} is enrolled, and no one is without consent: "
            "pass --consent TEXT, or consent= in Python"
        )
    request = EnrolmentRequest(look, name, given, known.id if known else None)
    request.check(gallery)
    return request


@contextmanager
def with_ways_on() -> Iterator[None]:
    try:
        yield
    except Objection as objection:
        raise InputError(f"{objection}; {WAYS_ON[objection.doubt]}") from objection


def clean_argument(text: str, what: str) -> str:
    try:
        return names.clean(text, what)
    except InputError as error:
        raise UsageError(str(error)) from error


class Sitting:
    """Asks for each pose in turn, until none is left to ask for or time is up."""

    def __init__(self, prompt: Callable[[str], object]) -> None:
        self._prompt, self._guide = prompt, PoseGuide()
        self._asked: str | None = None
        self._deadline_s = inf

    def goes_on_after(self, face: Face | None) -> bool:
        """For each frame. The time counts from the first, which may wait for a compiler."""
        now_s = time.monotonic()
        self._deadline_s = min(self._deadline_s, now_s + LIVE_LIMIT_S)
        if (wanted := self._guide.prompt) is None or now_s > self._deadline_s:
            return False
        wanted = ADVICE[Reason.OBSCURED] if face and face.covered else wanted
        if wanted != self._asked:
            self._prompt(f"{wanted}.")
            self._asked = wanted
        if face:
            self._guide.keep(face, now_s)
        return True


@dataclass
class FaceCollector:
    detector: Detector = field(default_factory=shared_detector)
    max_frames: float = inf
    usable: FaceSample = field(default_factory=FaceSample)
    refusals: Counter[str] = field(default_factory=Counter)
    """How many frames gave no face, by reason."""
    failures: list[InputError] = field(default_factory=list)
    """Files that could not be read."""
    _pace: Pace = field(default_factory=Pace)
    _prepared: PreparedLook | None = None

    @property
    def frames(self) -> int:
        return self.usable.seen + self.refusals.total()

    def collect(
        self,
        frames: Frames,
        options: ReadOptions,
        settings: Callable[[], AgentSettings],
        prompt: Callable[[str], object],
    ) -> list[Path | str]:
        """Returns the paths among them. An iterator may be endless, so its frames are taken as a sensor's."""
        sitting, paths = None if isinstance(frames, Collection | Frame) else Sitting(prompt), []
        for one in frames_and_paths(frames, options):
            if isinstance(one, Frame):
                face = self._count(self.detector.nearest(one))
                if sitting and not sitting.goes_on_after(face):
                    break
                continue
            paths.append(one)
            if isinstance(one, str) and is_sensor(one):
                with open_source(one, options.under(chosen := settings(), live=True)) as sensor:
                    self.pose_for(sensor, chosen, prompt)
            else:
                self.read(Path(one), options)
            if self.failures:
                raise self.failures[0]
        return paths

    def read(self, path: Path, options: ReadOptions) -> None:
        """A frame, a recording, or a folder with frames in it or in sets below it."""
        for part in list(sets_below(path)) or [path]:
            try:
                for nearest in self.detector.read_nearest(part, options):
                    self._count(nearest)
                    if self.frames > self.max_frames:
                        raise InputError(
                            f"{path}: holds more than {self.max_frames} frames; a few seconds are enough"
                        )
                    if self._pace.is_due():
                        log.info("Reading: %d frames so far", self.frames)
            except InputError as error:
                self.failures.append(error)

    def pose_for(self, sensor: Source, settings: AgentSettings, prompt: Callable[[str], object]) -> None:
        """Sees as an agent would."""
        sitting, mounting, zone = Sitting(prompt), settings.mounting, settings.zone
        for reading in sensor:
            face = None
            if isinstance(reading, Frame):
                upright = mounting.upright(reading)
                face = self._count(self.detector.nearest(upright, lambda head: zone.holds(head, mounting)))
            elif not self.frames:
                raise InputError(f"{sensor.name}: {reading}")
            if not sitting.goes_on_after(face):
                return

    def usable_faces(self) -> list[Face]:
        if self.usable.seen:
            return self.usable.faces
        reasons = ", ".join(f"{count} {reason}" for reason, count in self.refusals.most_common())
        raise InputError(f"no usable face (frames: {reasons})" if reasons else "no frame could be read")

    def prepare(self) -> PreparedLook:
        """Once all frames are in. It needs no gallery, so any thread may do it ahead of `enrol`."""
        self._prepared = self._prepared or PreparedLook.of(self.usable_faces())
        return self._prepared

    def enrol(
        self, actor: Actor, request: EnrolmentRequest, recogniser: Callable[[], Recogniser]
    ) -> EnrolmentReport:
        with with_ways_on():
            return self.report(
                enrol(actor, request, self.prepare(), recogniser), is_new=not request.person_id
            )

    def report(self, enrolment: Enrolment, *, is_new: bool) -> EnrolmentReport:
        return EnrolmentReport(
            **vars(enrolment),
            is_new=is_new,
            frames=self.frames,
            usable_frames=self.usable.seen,
        )

    def _count(self, found: Face | Refusal | None) -> Face | None:
        if isinstance(found, Face):
            self.usable.add(found)
            return found
        self.refusals[why_no_face(found)] += 1
        return None


def uploaded_faces(folder: Path) -> list[Face]:
    """For the HTTP API, since the server may not import the agent's readers."""
    collector = FaceCollector(max_frames=MAX_UPLOADED_FRAMES)
    collector.read(folder, ReadOptions())
    if collector.failures:
        raise collector.failures[0]
    return collector.usable_faces()

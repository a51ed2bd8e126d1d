"""Gathers the faces to enrol someone from: out of files, or in front of a sensor."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from transom.faces import Detector, nearest_of, why_no_face
from transom_agent.frame import Trouble
from transom_agent.settings import AgentSettings
from transom_agent.sources.opening import Source
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.paths import holds_frames
from transom_protocol.errors import InputError
from transom_server.enrolment.selection import POSES, pose_name
from transom_server.gate.face import Face, Refusal

LIVE_LIMIT_S = 60
LIVE_FACES_A_POSE = 5


@dataclass
class FaceCollector:
    detector: Detector
    faces: list[Face] = field(default_factory=list)
    refusals: Counter[str] = field(default_factory=Counter)
    """How many frames gave no face, by reason."""
    failures: list[InputError] = field(default_factory=list)
    """Files that could not be read."""

    @property
    def frames(self) -> int:
        return len(self.faces) + self.refusals.total()

    def read(self, path: Path, options: ReadOptions, on_frame: Callable[[], None]) -> None:
        """A frame, a recording, or a folder with frames in it or in sets below it."""
        for part in list(sets_below(path)) or [path]:
            try:
                for _, answers in self.detector.read(part, options):
                    self._count(nearest_of(answers))
                    on_frame()
            except InputError as error:
                self.failures.append(error)

    def pose_for(self, sensor: Source, settings: AgentSettings, prompt: Callable[[str], None]) -> None:
        """Ask for each pose in turn, until all are covered or time is up. Sees as an agent would."""
        deadline = time.monotonic() + LIVE_LIMIT_S
        seen: Counter[str | None] = Counter()
        asked, mounting, zone = None, settings.mounting, settings.zone
        for reading in sensor:
            wanted = next((pose for pose in POSES if seen[pose] < LIVE_FACES_A_POSE), None)
            if wanted is None or time.monotonic() > deadline:
                return
            if isinstance(reading, Trouble):
                if not self.frames:
                    raise InputError(f"{sensor.name}: {reading}")
                continue
            if wanted != asked:
                prompt(asked := wanted)
            found = self.detector.nearest(mounting.upright(reading), lambda head: zone.holds(head, mounting))
            if face := self._count(found):
                seen[pose_name(face)] += 1

    def usable_faces(self) -> list[Face]:
        if self.faces:
            return self.faces
        reasons = ", ".join(f"{count} {reason}" for reason, count in self.refusals.most_common())
        raise InputError(f"no usable face (frames: {reasons})" if reasons else "no frame could be read")

    def _count(self, found: Face | Refusal | None) -> Face | None:
        if isinstance(found, Face):
            self.faces.append(found)
            return found
        self.refusals[why_no_face(found)] += 1
        return None


def people_in(folder: Path) -> list[Path]:
    """One sub-folder for each person."""
    try:
        found = sorted(entry for entry in folder.iterdir() if entry.is_dir() and not _is_clutter(entry.name))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    if not found:
        raise InputError(f"{folder}: has no sub-folders; it needs one for each person, named after them")
    return found


def sets_below(path: Path) -> Iterator[Path]:
    """The folders at or below a path that hold frames."""
    seen = set()
    for name, below, _ in os.walk(path, followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen:
            below.clear()
            continue
        seen.add(folder.resolve())
        below[:] = sorted(each for each in below if not _is_clutter(each))
        if _may_hold_frames(folder):
            below[:] = [each for each in below if each.lower() != "depth"]  # Read as part of this folder.
            yield folder


def _may_hold_frames(folder: Path) -> bool:
    try:
        return holds_frames(folder)
    except InputError:
        return True  # Reading it reports the cause.


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found")

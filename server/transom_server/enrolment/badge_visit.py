"""Which face came with a badge: that of the one head before the camera, if there was only one."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from transom_protocol.crop import Crop
from transom_protocol.errors import InputError
from transom_server.recognition.evidence.visit_evidence import LEAST_FACES
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Admission, Face, Reason, Refusal

ALONE = timedelta(seconds=1.5)
"""So long before and after the badge, no second head may be in range."""
APPROACH = timedelta(seconds=3)
"""The one head's faces count from so long before it."""
REMEMBERED = timedelta(seconds=12)
APART = timedelta(seconds=0.1)
BEST_CROPS = 8


@dataclass(frozen=True)
class BadgeVisit:
    holder_id: str
    camera: str
    at: datetime
    crops: Sequence[Crop]
    """Empty unless they show one head, and no picture."""
    heads: int = 1

    def faces(self) -> list[Face]:
        faces = [face for face in map(admit, self.crops) if isinstance(face, Face)]
        if len(faces) < LEAST_FACES:
            raise InputError("too few frames show a face")
        return faces


class _Seen(NamedTuple):
    at: datetime
    track: int
    refusal: Reason | None
    crop: Crop | None = None
    quality: float = 0.0


class RecentHeads:
    """One camera's last few seconds. It holds crops and not faces, which are several times as large."""

    def __init__(self) -> None:
        self._seen = deque[_Seen]()
        self._last_face: _Seen | None = None

    def see(self, admission: Admission, at: datetime) -> None:
        self.expire(at)
        found, last = admission.admitted, self._last_face
        if isinstance(found, Refusal):
            if found.reason is not Reason.TOO_FAR:
                self._seen.append(_Seen(at, admission.track, found.reason))
        elif not last or last.track != admission.track or at - last.at >= APART:
            self._last_face = _Seen(at, admission.track, None, found.crop, found.quality)
            self._seen.append(self._last_face)

    def expire(self, at: datetime) -> None:
        while self._seen and abs(at - self._seen[0].at) > REMEMBERED:
            if self._seen.popleft() is self._last_face:
                self._last_face = None

    def visit(self, holder_id: str, camera: str, read_at: datetime, until: datetime) -> BadgeVisit:
        near = [one for one in self._seen if read_at - APPROACH <= one.at <= until]
        tracks = {one.track for one in near if one.at >= read_at - ALONE}
        theirs = [one for one in near if one.track in tracks]
        crops = [one.crop for one in sorted(theirs, key=lambda one: -one.quality) if one.crop]
        flat = sum(one.refusal is Reason.FLAT for one in theirs)
        is_usable = len(tracks) == 1 and len(crops) >= flat
        return BadgeVisit(holder_id, camera, read_at, crops[:BEST_CROPS] if is_usable else [], len(tracks))

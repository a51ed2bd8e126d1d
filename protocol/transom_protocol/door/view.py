"""Who is in view at a door: whose face has a say, and whom a badge-only pass stands for.

A pass's holder is not enrolled, so their face is a stranger's, and it is usually seen before their badge. At
a door that takes passes, a visitor without a name therefore waits a little to be announced.
"""

from dataclasses import dataclass, replace
from math import inf

from transom_protocol.door.steps import Claim, Face, Head, Visitor
from transom_protocol.limits import ATTEMPT_S

SIDE_BY_SIDE_MM = 150
"""A face further than this behind a head is not at the door: its owner may only be passing, or queueing."""
LONGEST_WAIT_S = 2.8
"""From the first usable face, so that a stranger is still announced within 3 s."""
IN_VIEW_S = 1.0
OUT_OF_VIEW_S = 3.0
"""The reader may be just outside the camera's view, so a badge may come this long before or after a head."""
LONGEST_QUEUE_S = 30.0


@dataclass
class _Track:
    head: Head
    has_shown_face: bool = False
    holder_id: str | None = None
    """By a pass."""
    waiting: Visitor | None = None
    queueing: Face | None = None
    """Named, but behind someone."""

    def leave_queue(self) -> list[Claim]:
        face, self.queueing = self.queueing, None
        return [Claim(None, replace(face, crop=None), self.head.captured_s)] if face else []

    def release(self, now_s: float) -> list[Claim]:
        """As of when they were last seen. The lock is not told of someone who has gone."""
        waiting, self.waiting, seen_s = self.waiting, None, self.head.captured_s
        if not waiting:
            return []
        face = waiting.face if now_s - seen_s < IN_VIEW_S else replace(waiting.face, crop=None)
        return [Claim(None, face, seen_s)]


class View:
    def __init__(self) -> None:
        self._tracks: dict[int, _Track] = {}
        self._unseen: tuple[str | None, float] = (None, -inf)
        """The holder who passed while no one was in view, and when."""

    def see(self, head: Head, now_s: float) -> list[Claim]:
        if not (track := self._tracks.get(head.track)):
            (holder_id, passed_s), self._unseen = self._unseen, (None, -inf)
            is_theirs = head.captured_s - passed_s < OUT_OF_VIEW_S
            track = self._tracks[head.track] = _Track(head, holder_id=holder_id if is_theirs else None)
        released = []
        if head.is_another:  # The last visit's pass does not stand for this one.
            released, track.holder_id = track.release(now_s) + track.leave_queue(), None
        track.head, track.has_shown_face = head, track.has_shown_face or head.shows_face
        if head.person_id:
            self.name(head.track, head.person_id)
        return released

    def name(self, track: int, person_id: str) -> None:
        """They are no stranger after all."""
        if seen := self._tracks.get(track):
            seen.head, seen.waiting = replace(seen.head, person_id=person_id), None

    def is_nearest(self, head: Head) -> bool:
        """Whoever is in front would go through first, whether or not they show a face."""
        others = (track.head for at, track in self._tracks.items() if at != head.track)
        nearest_mm = min(
            (other.distance_mm for other in others if head.captured_s - other.captured_s < IN_VIEW_S),
            default=inf,
        )
        return head.distance_mm <= nearest_mm + (SIDE_BY_SIDE_MM if head.shows_face else 0)

    def is_behind(self, track: int) -> bool:
        return bool((seen := self._tracks.get(track)) and not self.is_nearest(seen.head))

    def queue(self, visitor: Visitor) -> list[Claim]:
        """Keep someone who was named behind another, until it is their turn or they go."""
        track = self._tracks[visitor.track]
        released, track.queueing = track.leave_queue(), visitor.face
        return released

    def next_in_queue(self, head: Head) -> str | None:
        """Whom this head was named as, if it is their turn."""
        face = self._tracks[head.track].queueing
        return face.person_id if face and self.is_nearest(head) else None

    def step_up(self, match: Face) -> list[Claim]:
        """Their visit is claimed at last, by a crop in which no one is nearer."""
        track = self._tracks.get(match.crop[0]) if match.crop else None
        if not (track and (face := track.queueing) and face.person_id == match.person_id):
            return []
        track.queueing = None
        return [Claim(None, replace(face, crop=match.crop, is_behind=False), match.captured_s)]

    def hold(self, visitor: Visitor, now_s: float) -> list[Claim]:
        """Keep a visitor without a name, to announce unless a pass comes."""
        if not (track := self._tracks.get(visitor.track)):
            return [Claim(None, visitor.face, visitor.face.captured_s)]
        released = track.release(now_s)
        track.waiting = None if track.holder_id else visitor
        return released

    def admit(self, holder_id: str, at_s: float) -> None:
        """A pass has opened the door. It stands for one visitor: the nearest who is not known otherwise."""
        near = [track for track in self._tracks.values() if at_s - track.head.captured_s < OUT_OF_VIEW_S]
        if any(holder_id in (track.head.person_id, track.holder_id) for track in near):
            return
        if not (unknown := [track for track in near if not (track.head.person_id or track.holder_id)]):
            self._unseen = holder_id, at_s
            return
        nearest = min(
            unknown,
            key=lambda one: (
                at_s - one.head.captured_s > IN_VIEW_S,
                not one.has_shown_face,
                one.head.distance_mm,
            ),
        )
        nearest.holder_id, nearest.waiting = holder_id, None

    def release_overdue(self, now_s: float) -> list[Claim]:
        released = [
            claim
            for track in self._tracks.values()
            if track.waiting and now_s >= track.waiting.since_s + LONGEST_WAIT_S
            for claim in track.release(now_s)
        ]
        for track in self._tracks.values():
            has_gone = now_s - track.head.captured_s >= OUT_OF_VIEW_S
            if track.queueing and (has_gone or now_s - track.queueing.captured_s >= LONGEST_QUEUE_S):
                released += track.leave_queue()
        self._tracks = {
            at: track
            for at, track in self._tracks.items()
            if track.waiting or now_s - track.head.captured_s < ATTEMPT_S
        }
        return released

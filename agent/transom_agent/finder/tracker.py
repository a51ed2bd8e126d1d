"""Which head is which from frame to frame, and when its stay in the zone starts and ends. No clock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count, product
from math import dist, inf

from transom_agent.finder.head import Head
from transom_protocol.limits import MAX_TRACKS_PER_CAMERA

GAP_S = 0.7
"""A head unseen for longer may be someone else's when it is back."""
SEARCH_EVERY_S = 0.3
"""How long a second person can go unnoticed while the first is followed."""
JITTER_MM = 140
"""How far a head's reported place can move in no time: from the nose to the middle of a turned head."""
WALKING_MM_PER_S, MAX_STEP_MM = 1500, 400
"""A brisk walk, but never as far as the next person in a queue."""
FACELESS_SIGHTINGS = 3
"""Clutter can look like the back of a head for a frame or two."""
MAX_HEADS = MAX_TRACKS_PER_CAMERA // 2
"""Leaves room at the server for tracks that have ended but are not yet judged."""


@dataclass
class Changes:
    """What one frame changed, by track id, in the order in which to tell the server."""

    ended: list[int] = field(default_factory=list)
    started: list[int] = field(default_factory=list)
    seen: dict[int, Head] = field(default_factory=dict)


@dataclass(eq=False)
class _Follower:
    """One head, in the zone or not. Following passers-by is cheaper than finding them again."""

    head: Head
    seen_s: float
    inside_s: float = -inf
    sightings_inside: int = 0
    track: int | None = None

    def reach_mm(self, time_s: float) -> float:
        return min(JITTER_MM + WALKING_MM_PER_S * (time_s - self.seen_s), MAX_STEP_MM)


class Tracker:
    def __init__(self, in_zone: Callable[[Head], bool], first_id: int = 0) -> None:
        self._in_zone = in_zone
        self._ids = count(first_id)
        self._followers: list[_Follower] = []
        self._updated_s = -inf
        self._searched_s = -inf

    @property
    def is_following(self) -> bool:
        """Whether a head was seen lately."""
        return bool(self._followers)

    def to_follow(self, time_s: float) -> list[Head]:
        """The heads to look for where they just were. Empty when the whole frame is due for a search."""
        if not 0 <= time_s - self._searched_s < SEARCH_EVERY_S:
            return []
        return [follower.head for follower in self._followers if follower.seen_s == self._updated_s]

    def update(self, heads: Sequence[Head], time_s: float, *, searched: bool = True) -> Changes:
        changes = Changes(ended=self._expire(time_s))
        for follower in self._assign(heads, time_s):
            if not self._in_zone(follower.head):
                continue
            follower.inside_s = time_s
            follower.sightings_inside += 1
            is_real = follower.head.shows_face or follower.sightings_inside >= FACELESS_SIGHTINGS
            if follower.track is None and is_real:
                follower.track = next(self._ids)
                changes.started.append(follower.track)
            if follower.track is not None:
                changes.seen[follower.track] = follower.head
        self._updated_s = time_s
        if searched:
            self._searched_s = time_s
        return changes

    def finish(self) -> Changes:
        """End every track, since the frames have stopped."""
        return Changes(ended=self._expire(inf))

    def _expire(self, time_s: float) -> list[int]:
        ended = []
        for follower in self._followers:
            if not 0 <= time_s - follower.inside_s <= GAP_S:
                if follower.track is not None:
                    ended.append(follower.track)
                follower.track, follower.sightings_inside = None, 0
        self._followers = [each for each in self._followers if 0 <= time_s - each.seen_s <= GAP_S]
        return ended

    def _assign(self, heads: Sequence[Head], time_s: float) -> list[_Follower]:
        """The followers of these heads: closest pairs first, then a new one for each head left over."""
        taken: dict[Head, _Follower] = {}
        for follower, head in sorted(
            product(self._followers, heads), key=lambda p: _apart_mm(p[0].head, p[1])
        ):
            is_free = head not in taken and follower not in taken.values()
            if is_free and _apart_mm(follower.head, head) <= follower.reach_mm(time_s):
                taken[head] = follower
                follower.head, follower.seen_s = head, time_s
        for head in heads:
            if head not in taken and len(self._followers) < MAX_HEADS:
                taken[head] = _Follower(head, time_s)
                self._followers.append(taken[head])
        return [taken[head] for head in heads if head in taken]


def _apart_mm(one: Head, other: Head) -> float:
    return dist(one.pose.nose_mm, other.pose.nose_mm)

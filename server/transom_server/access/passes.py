"""Whom a badge-only pass stands for. Time is an argument, on the steady clock.

Its holder is not enrolled, so their face is a stranger's, and it is usually seen before their badge. At a
door that takes such passes, a visit without a name therefore waits a little to be announced.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import TypeAlias

from transom_protocol.limits import ATTEMPT_S

LONGEST_WAIT_S = 2.8
"""From the first usable face, so that a stranger is still announced within 3 s."""
IN_VIEW_S = 1.0
OUT_OF_VIEW_S = 3.0
"""The reader may be just outside the camera's view, so a badge may come this long before or after a head."""

Announce: TypeAlias = Callable[[float], None]
"""Takes the time at which the visitor was last seen."""


@dataclass
class _Head:
    distance_mm: float = inf
    seen_s: float = -inf
    has_shown_face: bool = False
    person_id: str | None = None
    """By their face."""
    holder_id: str | None = None
    """By a pass."""
    waiting: Announce | None = None
    waiting_until_s: float = inf

    def release(self) -> None:
        waiting, self.waiting = self.waiting, None
        if waiting:
            waiting(self.seen_s)


class Passes:
    """For one door. Safe to share between threads. Announcements keep their order, so none may block."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._heads: dict[int, _Head] = {}
        self._unseen: tuple[str | None, float] = (None, -inf)
        """The holder who passed while no one was in view, and when."""
        self._is_closed = False

    def see(
        self, track: int, distance_mm: float, at_s: float, *, is_face: bool, person_id: str | None
    ) -> None:
        with self._lock:
            if not (head := self._heads.get(track)):
                (holder_id, passed_s), self._unseen = self._unseen, (None, -inf)
                head = self._heads[track] = _Head(
                    holder_id=holder_id if at_s - passed_s < OUT_OF_VIEW_S else None
                )
            head.distance_mm, head.seen_s, head.person_id = distance_mm, at_s, person_id
            head.has_shown_face |= is_face
            if person_id:  # Their face has matched their badge after all.
                head.waiting = None

    def hold(self, track: int, announce: Announce, first_face_s: float) -> bool:
        """Take over a visit without a name, to announce unless a pass comes. False if the caller must."""
        with self._lock:
            if self._is_closed or not (head := self._heads.get(track)):
                return False
            head.release()
            if not head.holder_id:
                head.waiting, head.waiting_until_s = announce, first_face_s + LONGEST_WAIT_S
            return True

    def admit(self, holder_id: str, at_s: float) -> None:
        """A pass has opened the door. It stands for one visitor: the nearest who is not known otherwise."""
        with self._lock:
            near = [head for head in self._heads.values() if at_s - head.seen_s < OUT_OF_VIEW_S]
            if any(holder_id in (head.person_id, head.holder_id) for head in near):
                return
            if not (unknown := [head for head in near if not (head.person_id or head.holder_id)]):
                self._unseen = holder_id, at_s
                return
            head = min(
                unknown,
                key=lambda one: (at_s - one.seen_s > IN_VIEW_S, not one.has_shown_face, one.distance_mm),
            )
            head.holder_id, head.waiting = holder_id, None

    def end_visit(self, track: int) -> None:
        """The track goes on with another visit, for which the last one's pass does not stand."""
        with self._lock:
            if head := self._heads.get(track):
                head.release()
                head.holder_id = None

    def release_overdue(self, now_s: float) -> None:
        with self._lock:
            for head in self._heads.values():
                if now_s >= head.waiting_until_s:
                    head.release()
            self._heads = {at: head for at, head in self._heads.items() if now_s - head.seen_s < ATTEMPT_S}

    def close(self) -> None:
        """Announce all that wait, and take no more."""
        with self._lock:
            self._is_closed = True
        self.release_overdue(inf)

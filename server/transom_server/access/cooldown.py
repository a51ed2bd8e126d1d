"""One person at a door is one grant. Time is an argument."""

import threading
from dataclasses import dataclass


@dataclass
class _LastGrant:
    granted_s: float
    seen_s: float
    cooldown_s: float


class Cooldown:
    """For one door. Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: dict[str, _LastGrant] = {}

    def start(self, person_id: str, cooldown_s: float, now_s: float) -> None:
        with self._lock:
            self._last = {
                who: last for who, last in self._last.items() if now_s - last.seen_s < last.cooldown_s
            }
            self._last[person_id] = _LastGrant(now_s, now_s, cooldown_s)

    def note_seen(self, person_id: str, now_s: float) -> None:
        with self._lock:
            if (last := self._last.get(person_id)) and now_s - last.seen_s < last.cooldown_s:
                last.seen_s = now_s

    def holds(self, person_id: str, now_s: float, *, has_badge: bool) -> bool:
        """A badge is deliberate, so it counts from the grant. A face counts from when it was last seen."""
        with self._lock:
            last = self._last.get(person_id)
            return bool(last and now_s - (last.granted_s if has_badge else last.seen_s) < last.cooldown_s)

"""Whether an event still says that someone is at the door now."""

import threading
from collections import OrderedDict
from math import inf

from transom_protocol.clock import steady_s
from transom_server.events.event import VisitEvent


class Freshness:
    """An event is fresh for `fresh_s` from the capture of the frame that decided it, on the steady clock.

    Only the process that decided it knows that time. To any other, as after a restart, it is late.
    Ask at the last moment before acting on an event, or handing it on. Safe to share between threads.
    """

    def __init__(self, fresh_s: float) -> None:
        self._fresh_s = fresh_s
        self._lock = threading.Lock()
        self._until_s: OrderedDict[str, float] = OrderedDict()

    def start(self, event_id: str, captured_s: float) -> None:
        with self._lock:
            while self._until_s and next(iter(self._until_s.values())) < steady_s():
                self._until_s.popitem(last=False)
            self._until_s[event_id] = captured_s + self._fresh_s

    def left_s(self, event_id: str) -> float:
        """Zero once the event is late."""
        with self._lock:
            return max(0.0, self._until_s.get(event_id, -inf) - steady_s())

    def checked(self, event: VisitEvent) -> VisitEvent:
        """The event as it may be told now."""
        return event if self.left_s(event.id) else event.as_late()

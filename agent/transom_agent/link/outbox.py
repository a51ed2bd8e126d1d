"""What waits to be sent, and what waits for an answer. No clock, no I/O."""

from collections import deque

from transom_protocol.limits import MAX_UNANSWERED_CROPS, QUIET_AFTER_S
from transom_protocol.messages import (
    AgentMessage,
    Attempt,
    Receipt,
    ServerMessage,
    Sighting,
    TrackClosed,
    TrackEnd,
)

CROP_STALE_AFTER_S = 0.5
MAX_WAITING_CROPS = 8


class Outbox:
    """Keeps messages in order and, unless lossless, drops those that have waited too long."""

    def __init__(self, *, lossless: bool) -> None:
        self.dropped_crops = 0
        self._lossless = lossless
        self._waiting: deque[tuple[float, AgentMessage]] = deque()
        self._receipts_due = 0
        self._closures_due = 0

    @property
    def is_settled(self) -> bool:
        return not (self._waiting or self._receipts_due or self._closures_due)

    def put(self, message: AgentMessage, now_s: float) -> None:
        if isinstance(message, Attempt):  # Someone waits at the door, so it does not wait behind crops.
            place = sum(isinstance(each, Attempt) for _, each in self._waiting)
            self._waiting.insert(place, (now_s, message))
        else:
            self._waiting.append((now_s, message))
        self._drop_stale(now_s)

    def take(self, now_s: float) -> list[AgentMessage]:
        """The messages to send now."""
        self._drop_stale(now_s)
        taken = []
        while self._waiting:
            _, message = self._waiting[0]
            if isinstance(message, Sighting) and self._receipts_due >= MAX_UNANSWERED_CROPS:
                break
            self._receipts_due += isinstance(message, Sighting)
            self._closures_due += isinstance(message, TrackEnd)
            taken.append(self._waiting.popleft()[1])
        return taken

    def answer(self, reply: ServerMessage) -> None:
        # A reply can be to a message sent before the last reconnection.
        self._receipts_due = max(0, self._receipts_due - isinstance(reply, Receipt))
        self._closures_due = max(0, self._closures_due - isinstance(reply, TrackClosed))

    def expect_nothing(self) -> None:
        """The connection is gone, and with it any answer. An attempt is for that connection alone."""
        self._waiting = deque(entry for entry in self._waiting if not isinstance(entry[1], Attempt))
        self._receipts_due = self._closures_due = 0

    def _drop_stale(self, now_s: float) -> None:
        if self._lossless:
            return
        fresh: deque[tuple[float, AgentMessage]] = deque()
        crops = 0
        for put_s, message in reversed(self._waiting):
            if isinstance(message, Sighting):
                crops += 1
                keep = crops <= MAX_WAITING_CROPS and now_s - put_s <= CROP_STALE_AFTER_S
                self.dropped_crops += not keep
            else:
                keep = now_s - put_s <= QUIET_AFTER_S  # By then the server has ended the track itself.
            if keep:
                fresh.appendleft((put_s, message))
        self._waiting = fresh

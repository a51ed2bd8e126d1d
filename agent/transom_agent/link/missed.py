"""The visits that no server saw to their end: their times, and nothing of the faces. No clock, no I/O."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from transom_protocol.messages import (
    AgentMessage,
    Alive,
    Missed,
    MissedVisit,
    Mode,
    Receipt,
    ServerMessage,
    TrackClosed,
    TrackEnd,
    TrackStart,
)


@dataclass
class _Track:
    started_s: float
    ended_s: float | None = None
    is_seen: bool = False
    is_decided: bool = False


class MissedVisits:
    def __init__(self, report: Callable[[MissedVisit], None]) -> None:
        self._report = report
        self._tracks: dict[int, _Track] = {}
        self._is_connected = False

    def note_sent(self, message: AgentMessage, now_s: float) -> None:
        match message:
            case TrackStart(track, Mode.LIVE):
                self._tracks[track] = _Track(now_s)
            case TrackEnd(track) if track in self._tracks:
                self._tracks[track].ended_s = now_s
                if not self._is_connected:
                    self._settle(track, closed=False)

    def note_reply(self, reply: ServerMessage) -> None:
        match reply:
            case Alive():
                self._is_connected = True
            case Receipt(track, slow_down, missed=False) if track in self._tracks:
                self._tracks[track].is_seen = True
                self._tracks[track].is_decided |= slow_down
            case TrackClosed(track) if track in self._tracks:
                self._settle(track, closed=True)

    def lose_link(self) -> None:
        self._is_connected = False
        for track in list(self._tracks):
            self._settle(track, closed=False)

    def _settle(self, track_id: int, *, closed: bool) -> None:
        track = self._tracks[track_id]
        if track.ended_s is not None:
            del self._tracks[track_id]
            if not (track.is_decided or (track.is_seen and closed)):
                self._report(MissedVisit(secrets.randbits(52), Missed.VISIT, track.started_s, track.ended_s))

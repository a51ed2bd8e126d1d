"""The visits that no server saw to their end: their times, and nothing of the faces."""

import logging
import secrets
import threading
import time
from dataclasses import dataclass
from itertools import islice
from math import inf
from pathlib import Path

import msgspec
from msgspec.structs import replace

from transom_protocol.clock import steady_s
from transom_protocol.log_once import LogOnce
from transom_protocol.messages import (
    AgentMessage,
    Alive,
    Missed,
    MissedVisit,
    Mode,
    Receipt,
    ServerMessage,
    Stored,
    TrackClosed,
    TrackEnd,
    TrackStart,
)

log = logging.getLogger(__name__)

MAX_KEPT = 3000
"""The newest. Fewer than a rush, so that reporting them cannot get the camera held."""
REPORTS_AT_ONCE = 10
"""For each heartbeat, so that a grant never waits long behind them."""
REPORT_AGAIN_S = 10.0


@dataclass
class _Track:
    started_s: float
    ended_s: float | None = None
    is_seen: bool = False
    is_decided: bool = False


class MissedVisits:
    """Times are on the steady clock, but in the file they are dates, which outlast a reboot.

    Safe to share between threads.
    """

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._lock = threading.RLock()
        self._tracks: dict[int, _Track] = {}
        self._kept = {visit.id: visit for visit in _read(file)} if file else {}
        self._unanswered: set[int] = set()
        self._reported_s = -inf
        self._is_connected = False
        self._is_saved = True
        self._outage = LogOnce(log)

    def add(self, what: Missed, started_s: float, ended_s: float) -> None:
        visit = MissedVisit(secrets.randbits(52), what, started_s, ended_s)
        with self._lock:
            self._kept[visit.id], self._is_saved = visit, False
            if len(self._kept) > MAX_KEPT:
                del self._kept[next(iter(self._kept))]

    def note_sent(self, message: AgentMessage, now_s: float) -> None:
        with self._lock:
            match message:
                case TrackStart(track, Mode.LIVE):
                    self._tracks[track] = _Track(now_s)
                case TrackEnd(track) if track in self._tracks:
                    self._tracks[track].ended_s = now_s
                    if not self._is_connected:
                        self._settle(track, closed=False)

    def note_reply(self, reply: ServerMessage) -> None:
        with self._lock:
            match reply:
                case Alive():
                    self._is_connected = True
                case Receipt(track, slow_down, missed=False) if track in self._tracks:
                    self._tracks[track].is_seen = True
                    self._tracks[track].is_decided |= slow_down
                case TrackClosed(track) if track in self._tracks:
                    self._settle(track, closed=True)
                case Stored(stored) if stored in self._kept:
                    del self._kept[stored]
                    self._unanswered.discard(stored)
                    self._is_saved = False

    def lose_link(self) -> None:
        with self._lock:
            self._is_connected = False
            self._unanswered.clear()
            for track in list(self._tracks):
                self._settle(track, closed=False)

    def due(self, now_s: float) -> list[MissedVisit]:
        """The oldest few, unless the last few may still be answered."""
        with self._lock:
            if self._unanswered and now_s - self._reported_s < REPORT_AGAIN_S:
                return []
            self._unanswered, self._reported_s = set(islice(self._kept, REPORTS_AT_ONCE)), now_s
            return list(islice(self._kept.values(), REPORTS_AT_ONCE))

    def save(self) -> None:
        """For one thread at a time."""
        with self._lock:
            if self._is_saved or not self._file:
                return
            visits, self._is_saved = list(self._kept.values()), True
        try:
            draft = self._file.with_suffix(".new")
            draft.write_bytes(msgspec.json.encode(_shifted(visits, time.time() - steady_s())))
            draft.replace(self._file)
            self._outage.end()
        except OSError as error:
            self._outage.warning("file", "missed visits are kept in memory alone: %s", error)
            self._is_saved = False

    def _settle(self, track_id: int, *, closed: bool) -> None:
        track = self._tracks[track_id]
        if track.ended_s is not None:
            del self._tracks[track_id]
            if not (track.is_decided or (track.is_seen and closed)):
                self.add(Missed.VISIT, track.started_s, track.ended_s)


def _read(file: Path) -> list[MissedVisit]:
    try:
        visits = msgspec.json.decode(file.read_bytes(), type=list[MissedVisit])
    except FileNotFoundError:
        return []
    except (OSError, msgspec.DecodeError) as error:  # A power cut must not keep the door from starting.
        log.warning("%s: the missed visits in it are lost: %s", file, error)
        return []
    return _shifted(visits, steady_s() - time.time())


def _shifted(visits: list[MissedVisit], by_s: float) -> list[MissedVisit]:
    return [replace(each, started_s=each.started_s + by_s, ended_s=each.ended_s + by_s) for each in visits]

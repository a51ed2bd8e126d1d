"""Reports, kept on disk until a server has stored them."""

import logging
import threading
import time
from collections.abc import Iterable
from itertools import islice
from math import inf
from pathlib import Path

import msgspec
from msgspec.structs import replace

from transom_agent.private_file import append_to_file, replace_file
from transom_protocol.clock import steady_s
from transom_protocol.limits import MAX_KEPT_REPORTS
from transom_protocol.log_once import LogOnce
from transom_protocol.messages import DoorReport, MissedVisit, Report

log = logging.getLogger(__name__)

REPORTS_AT_ONCE = 10
"""So that a grant never waits long behind them."""
REPORT_AGAIN_S = 10.0


class KeptReports:
    """Each line of the file is a JSON list. Its times are dates, which outlast a reboot.

    The file may still hold some that were stored. They are sent again after a restart, and logged once.
    Safe to share between threads.
    """

    def __init__(self, file: Path | None = None) -> None:
        self._file, self._lock = file, threading.Lock()
        self._kept = {report.id: report for report in _read(file)} if file else {}
        self._in_file = len(self._kept)
        self._unsaved: list[Report] = []
        self._unanswered: set[int] = set()
        self._reported_s = -inf
        self._outage = LogOnce(log)

    def add(self, report: Report) -> None:
        with self._lock:
            self._kept[report.id] = report
            self._unsaved += [report] if self._file else []
            while len(self._kept) > MAX_KEPT_REPORTS:
                del self._kept[next(iter(self._kept))]
                self._outage.warning("full", "too many events wait for the server: the oldest are lost")

    def due(self, now_s: float, *, with_events: bool = True) -> list[Report]:
        """The oldest few, unless the last few may still be answered."""
        with self._lock:
            if self._unanswered and now_s - self._reported_s < REPORT_AGAIN_S:
                return []
            known = (one for one in self._kept.values() if with_events or isinstance(one, MissedVisit))
            due = list(islice(known, REPORTS_AT_ONCE))
            self._unanswered, self._reported_s = {report.id for report in due}, now_s
            return due

    def note_stored(self, report_id: int) -> None:
        with self._lock:
            self._kept.pop(report_id, None)
            self._unanswered.discard(report_id)

    def expect_nothing(self) -> None:
        with self._lock:
            self._unanswered.clear()

    def save(self) -> None:
        """For one thread at a time. The file is written afresh once half of it is spent."""
        with self._lock:
            new, self._unsaved = [one for one in self._unsaved if one.id in self._kept], []
            is_spent = self._in_file + len(new) > 2 * len(self._kept)
            reports = list(self._kept.values()) if is_spent else new
        if not (self._file and (is_spent or new)):
            return
        line = b"\n" + msgspec.json.encode(_shifted(reports, time.time() - steady_s()))
        try:
            (replace_file if is_spent else append_to_file)(self._file, line)
            self._in_file = len(reports) + (0 if is_spent else self._in_file)
            self._outage.end()
        except OSError as error:
            self._outage.warning("file", "events are kept in memory alone: %s", error)
            with self._lock:
                self._unsaved[:0] = new


def shifted(report: Report, by_s: float) -> Report:
    """On another clock."""
    if isinstance(report, DoorReport):
        return replace(report, at_s=report.at_s + by_s)
    return replace(report, started_s=report.started_s + by_s, ended_s=report.ended_s + by_s)


def _shifted(reports: Iterable[Report], by_s: float) -> list[Report]:
    return [shifted(report, by_s) for report in reports]


def _read(file: Path) -> list[Report]:
    """A power cut must not keep the door from starting, or cost more than the line that it cut short."""
    reports: list[Report] = []
    try:
        for line in filter(None, file.read_bytes().split(b"\n")):
            try:
                reports += msgspec.json.decode(line, type=list[Report])
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                log.warning("%s: the events in one line are lost: %s", file, error)
    except FileNotFoundError:
        pass
    except OSError as error:
        log.warning("%s: the events in it are lost: %s", file, error)
    return _shifted(reports, steady_s() - time.time())

"""What an agent keeps until it is stored: its door's events, and what happened while the server was away."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import sha256
from math import inf

from transom_protocol.clock import steady_s
from transom_protocol.door.reason import AccessReason
from transom_protocol.door.state import DoorEventKind
from transom_protocol.limits import MAX_KEPT_REPORTS, REPORT_EVERY_S
from transom_protocol.messages import DoorReport, MissedVisit, Report, Stored
from transom_server.events.event import VisitEvent
from transom_server.ingest.cameras import ConnectedCameras
from transom_server.ingest.job_queue import Reply
from transom_server.pipeline.decided_visit import DecidedVisit
from transom_server.pipeline.recorder import VisitRecorder
from transom_server.recognition.evidence.decision import Decision, Outcome
from transom_server.storage.errors import StorageError
from transom_server.storage.schema import now

OLDEST_S = 10 * 365 * 86_400


@dataclass
class AgentReports:
    """For one thread. A report that is not answered is sent again."""

    cameras: ConnectedCameras
    recorder: VisitRecorder
    record_event: Callable[[str, str, DoorEventKind, datetime, float], object]
    _due_s: dict[str, float] = field(default_factory=dict)

    def receive(self, camera: str, report: Report, reply: Reply) -> None:
        """Its id is the same on every server, so a report that is repeated is stored once."""
        first_name = self.cameras.first_name(camera)
        if not self._has_room(first_name):
            return
        event_id = sha256(f"{report.id} {first_name}".encode()).hexdigest()[:24]

        def store_event(event: DoorReport) -> None:
            with suppress(StorageError):
                at_s = min(event.at_s, steady_s())
                self.record_event(event_id, first_name, event.kind, date_of(at_s), at_s)
                reply(Stored(report.id))

        def answer(event: VisitEvent | None) -> None:
            if event and event.access is not AccessReason.NOT_RECOGNIZED:  # As it is when it is not stored.
                reply(Stored(report.id))

        if isinstance(report, MissedVisit):
            started_at, ended_at = sorted((date_of(report.started_s), date_of(report.ended_s)))
            decision = Decision(Outcome.NO_FACE, reason="server_away")
            visit = DecidedVisit(
                camera,
                decision,
                started_at,
                ended_at,
                id=event_id,
                camera_first_name=first_name,
                missed=report,
            )
            self.recorder.add(camera, visit, answer)
        else:
            self.recorder.add(camera, None, lambda _: store_event(report))

    def _has_room(self, first_name: str) -> bool:
        """For all that an agent can keep, and then for a steady pace. So no key can flood the database."""
        rested_s = steady_s() - MAX_KEPT_REPORTS * REPORT_EVERY_S
        due_s = max(self._due_s.get(first_name, -inf), rested_s) + REPORT_EVERY_S
        if has_room := due_s <= steady_s():
            self._due_s[first_name] = due_s
        return has_room


def date_of(time_s: float) -> datetime:
    """Of a moment on the steady clock, which cannot have been in the future."""
    return now() - timedelta(seconds=min(max(steady_s() - time_s, 0), OLDEST_S))

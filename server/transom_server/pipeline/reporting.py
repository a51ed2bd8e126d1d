"""Hands each decision to the recorder with its times and its picture, by way of the door if it has a lock."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from math import log

from transom_protocol.clock import steady_s
from transom_protocol.codec import decode_crop
from transom_protocol.door.steps import Claim, Face, Finding, Head, Visitor
from transom_protocol.messages import Mode, TrackClosed, Verdict
from transom_server.events.event import VisitEvent
from transom_server.events.pictures import AlertPictures, is_alert
from transom_server.ingest.cameras import ConnectedCameras
from transom_server.ingest.job_queue import Job, JobQueue, Reply, Track
from transom_server.ingest.refusal_log import RefusalLog
from transom_server.metrics import Metrics
from transom_server.pipeline.decided_visit import DecidedVisit, DoorRequest
from transom_server.pipeline.locked_door import LockedDoor
from transom_server.pipeline.recorder import VisitRecorder
from transom_server.pipeline.tailgating import TailgatingWatch
from transom_server.pipeline.visit_steps import Seen, VisitState
from transom_server.recognition.evidence.decision import Decision, Outcome
from transom_server.storage.schema import now

NOT_THE_HOLDER = -log(100)
NOT_SEEN = Decision(Outcome.NO_FACE, reason="not_seen")
FINDINGS = {
    Outcome.RECOGNIZED: Finding.MATCH,
    Outcome.UNKNOWN: Finding.UNSURE,
    Outcome.SPOOF: Finding.SPOOF,
    Outcome.NO_FACE: Finding.UNUSABLE,
}


def face_of(decision: Decision, crop: tuple[int, float] | None, captured_s: float, detail: object) -> Face:
    """What a door needs to know of a decision."""
    finding = FINDINGS[decision.outcome]
    if finding is Finding.UNSURE and decision.candidates and decision.candidates[0].score < NOT_THE_HOLDER:
        finding = Finding.ANOTHER
    return Face(finding, decision.person, crop, captured_s, detail)


@dataclass
class Report:
    """A visit or a badge, until it goes to the recorder."""

    visit: DecidedVisit
    reply: Reply
    then: Callable[[VisitEvent], object]
    shown: bytes | None = None
    """An encoded crop for an alert, if the door asks for pictures."""


@dataclass
class _Announced:
    decision: Decision
    time_s: float
    first_face_s: float | None
    is_lone_stranger: bool = False
    """Its event was `unknown`, and not tailgating."""


@dataclass
class TrackHistory:
    """What a track's events say of its crops, beside the decision."""

    door: LockedDoor | None = None
    """The lock that they stand before."""
    time_s: float = 0.0
    first_face_s: float | None = None
    crop_captured_s: float | None = None
    face_captured_s: float | None = None
    shown: bytes | None = None
    """The last good view of the visitor, if the door asks for pictures."""
    announced: _Announced | None = None
    reported_at: datetime | None = None

    def add(self, job: Job, time_s: float, *, is_face: bool) -> None:
        self.time_s, self.crop_captured_s = time_s, job.captured_s
        if is_face:
            self.face_captured_s = job.captured_s
            if self.first_face_s is None:
                self.first_face_s = job.arrived_s

    def head(self, job: Job, seen: Seen) -> Head:
        """The last crop, as a door sees it."""
        visit = seen.visit
        if is_another := bool(self.announced and not visit.is_about(self.announced.decision)):
            self.announced = None
        return Head(job.track.id, job.captured_s, seen.distance_mm, seen.shows_face, visit.person, is_another)

    def captured_s(self, track: Track, decision: Decision) -> float:
        """When the last frame behind the decision was captured. Only a face can be behind a name."""
        captured_s = self.face_captured_s if decision.person else self.crop_captured_s
        return track.heard_s if captured_s is None else captured_s

    def started_at(self, track: Track, decision: Decision) -> datetime:
        """A track's later visits begin when the face changes, which only their trail tells."""
        if self.reported_at is None:
            return track.started_at
        lasted_s = decision.trail[-1].time_s if decision.trail else 0
        return now() - timedelta(seconds=max(0, min(lasted_s, (now() - self.reported_at).total_seconds())))


@dataclass
class Reporter:
    """Safe to share between threads, each with a track of its own."""

    recorder: VisitRecorder
    cameras: ConnectedCameras
    tailgating: TailgatingWatch
    pictures: AlertPictures
    job_queue: JobQueue
    refusal_log: RefusalLog
    metrics: Metrics

    def after_crop(
        self, track: Track, history: TrackHistory, visit: VisitState, decision: Decision | None, crop: bytes
    ) -> None:
        if decision and not visit.is_about(decision):  # The face has changed.
            self._report(track, history, decision, in_view=False)
        if visit.shows_the_visitor and self.cameras.policy(track.camera).settings.alert_picture:
            history.shown = crop
        if visit.is_verified:  # The badge's event stands for the visit's.
            history.reported_at = now()
        elif decision and visit.is_about(decision):
            self._report(track, history, decision, in_view=True)
        self._watch_stranger(track, history, visit)

    def after_track(
        self, track: Track, history: TrackHistory, visit: VisitState, decision: Decision | None
    ) -> None:
        if decision:
            self._report(track, history, decision, in_view=False)
        else:
            self._watch_stranger(track, history, visit)
        self.recorder.add(track.camera, None, lambda _: track.reply(TrackClosed(track.id)))

    def record_claim(self, door: LockedDoor, claim: Claim) -> None:
        """The report is the detail of the badge, or else of the face. A compared face's is its decision."""
        report: Report = claim.badge.detail if claim.badge else claim.face.detail
        visit = replace(report.visit, request=DoorRequest(door, claim, report.reply))
        if claim.badge:
            decision = NOT_SEEN if claim.face.finding is Finding.NOT_SEEN else claim.face.detail
            visit = replace(visit, decision=decision or visit.decision, decided_at=now())
        elif (waited_s := claim.seen_s - claim.face.captured_s) > 0:
            visit = replace(visit, decided_at=visit.decided_at + timedelta(seconds=waited_s))
        self._record(report, visit, claim.seen_s)

    def _watch_stranger(self, track: Track, history: TrackHistory, visit: VisitState) -> None:
        """Someone who was reported while they waited is reported once more if they get someone to follow."""
        last, since, replayed = history.announced, history.reported_at, track.mode is not Mode.LIVE
        if track.mode is Mode.LOSSLESS:
            return  # Its outcomes may not depend on how quickly events are stored.
        if not (last and since and last.is_lone_stranger and visit.is_about(last.decision)):
            return
        if not visit.is_verified and self.tailgating.has_led_since(track.camera, replayed, since):
            self._report(track, history, replace(last.decision, trail=()), in_view=False)

    def _report(self, track: Track, history: TrackHistory, decision: Decision, *, in_view: bool) -> None:
        """`in_view` says that the decision is about whoever the last crop shows. No other opens a door."""
        announced = _Announced(
            decision, history.time_s, None if history.reported_at else history.first_face_s
        )
        if decision.outcome is Outcome.UNKNOWN and not self.cameras.is_current:
            decision = replace(decision, reason="gallery_unavailable")
        if decision.trail:
            self.cameras.note_evidence(track.camera, decision.trail[-1].evidence)
        camera, replayed, captured_s = (
            track.camera,
            track.mode is not Mode.LIVE,
            history.captured_s(track, decision),
        )
        started_at, first_name = history.started_at(track, decision), self.cameras.first_name(camera)
        visit = DecidedVisit(camera, decision, started_at, now(), replayed, camera_first_name=first_name)
        history.announced, history.reported_at = announced, visit.decided_at
        shown = None if decision.person else history.shown
        report = Report(visit, track.reply, partial(self._answer, track, announced), shown)
        if history.door:
            face = face_of(decision, (track.id, history.time_s) if in_view else None, captured_s, report)
            history.door.step(
                Visitor(track.id, face, announced.first_face_s or captured_s), self.cameras.policy(camera)
            )
        else:
            self._record(report, visit, captured_s)
        if self.job_queue.count_visit(camera):
            self.refusal_log.note_hold(camera)

    def _record(self, report: Report, visit: DecidedVisit, captured_s: float) -> None:
        shown, report.shown = report.shown, None  # No face may wait for the database.
        if shown and self.cameras.policy(visit.camera).settings.alert_picture:
            self.pictures.keep_view(visit.id, decode_crop(shown))
        self.recorder.freshness.start(visit.id, captured_s)
        self.recorder.add(visit.camera, visit, lambda event: event and report.then(event))

    def _answer(self, track: Track, announced: _Announced, event: VisitEvent) -> None:
        announced.is_lone_stranger = announced.decision.outcome is Outcome.UNKNOWN and not event.tailgating
        if not is_alert(event):
            self.pictures.discard(event.id)
        if event.person and announced.first_face_s is not None:
            self.metrics.decision_seconds.labels(track.camera).observe(steady_s() - announced.first_face_s)
        if event.replayed:
            track.reply(Verdict(track.id, announced.time_s, event.outcome.value, event.person, event.reason))

"""The path of a crop: decode > gate > experts and evidence > decision."""

import logging
import threading
import time
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from transom_protocol.clock import steady_s
from transom_protocol.codec import DecodeError, Fault, decode_crop
from transom_protocol.limits import MAX_PIXELS_PER_CAMERA, QUIET_AFTER_S
from transom_protocol.messages import Mode, Receipt, Refused, Sighting, TrackClosed, Verdict
from transom_server.events.event import VisitEvent
from transom_server.events.feed import Feed
from transom_server.events.freshness import Freshness
from transom_server.events.recorder import VisitRecorder
from transom_server.evidence.decision import Decision, Outcome
from transom_server.evidence.recogniser import Recogniser
from transom_server.evidence.recogniser_cache import RecogniserCache
from transom_server.evidence.visit import Visit
from transom_server.gate.admission import admit
from transom_server.gate.face import Face, Refusal
from transom_server.ingest.doors import Doors
from transom_server.ingest.job_queue import Job, JobQueue, Track
from transom_server.ingest.refusal_log import RefusalLog
from transom_server.metrics import Metrics
from transom_server.storage.errors import StorageError
from transom_server.storage.schema import now
from transom_server.storage.visits import DecidedVisit

log = logging.getLogger(__name__)

CROP_STALE_AFTER_S = 2.0
"""In the backlog."""
RETRY_S = 0.2


@dataclass(frozen=True)
class Admission:
    """What the gate made of one crop."""

    camera: str
    track: int
    admitted: Face | Refusal
    replayed: bool


@dataclass
class _Progress:
    """How far one track has come."""

    visit: Visit = field(default_factory=Visit)
    time_s: float = 0.0
    most_pixels: int = 0
    first_face_s: float | None = None
    reported_at: datetime | None = None
    crop_captured_s: float | None = None
    face_captured_s: float | None = None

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


class Pipeline:
    """Any number of threads may `work`: the backlog gives a track to one at a time."""

    def __init__(
        self,
        job_queue: JobQueue,
        recognisers: RecogniserCache,
        doors: Doors,
        recorder: VisitRecorder,
        freshness: Freshness,
        admissions: Feed[Admission],
        refusal_log: RefusalLog,
        metrics: Metrics,
    ) -> None:
        self._job_queue, self._recognisers, self._doors, self._recorder = (
            job_queue,
            recognisers,
            doors,
            recorder,
        )
        self._admissions, self._refusal_log, self._metrics = admissions, refusal_log, metrics
        self._freshness = freshness
        self._open: dict[Track, _Progress] = {}
        self._making_room = threading.Lock()

    def work(self) -> None:
        for job in self._job_queue.jobs():
            if job.sighting:
                self._see(job, job.sighting)
            else:
                self._close(job.track)

    def prepare_replays(self) -> None:
        """A lossless replay's outcomes may not depend on when the gallery was polled, so it waits for a poll.

        This has a thread of its own, since the database may not answer.
        """
        while tracks := self._job_queue.paused():
            try:
                self._recognisers.refresh()
            except StorageError:
                time.sleep(RETRY_S)
            else:
                self._job_queue.resume(tracks)

    def _judge(self, job: Job, sighting: Sighting, progress: _Progress) -> None:
        track, timer = job.track, self._metrics.stage_seconds.labels
        with timer(track.camera, "decode").time():
            crop = decode_crop(sighting.crop)
        if crop.depth_mm.size > progress.most_pixels:
            self._make_room(track.camera, progress, crop.depth_mm.size)
        with timer(track.camera, "gate").time():
            admitted = admit(crop)
        self._note(job, admitted, progress)
        progress.time_s = sighting.time_s
        with timer(track.camera, "evidence").time():
            decision = progress.visit.observe(admitted, sighting.time_s, self._recogniser())
        if decision:
            self._report(track, progress, decision)

    def _see(self, job: Job, sighting: Sighting) -> None:
        track, progress = job.track, self._progress(job.track)
        waited_s = steady_s() - job.arrived_s
        self._metrics.stage_seconds.labels(track.camera, "queue").observe(waited_s)
        is_stale = waited_s > CROP_STALE_AFTER_S or steady_s() - job.captured_s > QUIET_AFTER_S
        try:
            if track.mode is Mode.LIVE and is_stale:
                self._metrics.drops.labels(track.camera, "stale").inc()
            else:
                self._judge(job, sighting, progress)
        except DecodeError as error:
            track.reply(self._refusal_log.refuse_message(track.camera, error.fault, str(error)))
        except Exception:  # One crop must not close every door.
            log.exception("failed on a crop from camera %r", track.camera)
            self._metrics.drops.labels(track.camera, "error").inc()
            track.reply(Refused("server_error", "the server's log has the cause"))
        is_wanted = track.mode is not Mode.LOSSLESS and self._doors.is_at_full_rate(track.camera)
        track.reply(Receipt(track.id, slow_down=progress.visit.decided and not is_wanted))

    def _close(self, track: Track) -> None:
        progress = self._progress(track)
        del self._open[track]
        try:
            decision = progress.visit.close(self._recogniser())
        except Exception:
            log.exception("failed on a visit at camera %r", track.camera)
            decision = Decision(Outcome.UNKNOWN, reason="server_error")
        if decision:
            self._report(track, progress, decision)
        self._recorder.add(track.camera, None, lambda _: track.reply(TrackClosed(track.id)))

    def _progress(self, track: Track) -> _Progress:
        if track not in self._open:
            self._open[track] = _Progress()
        return self._open[track]

    def _make_room(self, camera: str, progress: _Progress, pixels: int) -> None:
        with self._making_room:
            held = sum(
                each.most_pixels for track, each in self._open.copy().items() if track.camera == camera
            )
            if held - progress.most_pixels + pixels > MAX_PIXELS_PER_CAMERA:
                raise DecodeError(
                    Fault.OVERSIZED, f"a camera's open tracks may have {MAX_PIXELS_PER_CAMERA} pixels"
                )
            progress.most_pixels = pixels

    def _recogniser(self) -> Recogniser:
        return self._recognisers.recogniser if self._doors.is_current else self._recognisers.nobody

    def _note(self, job: Job, admitted: Face | Refusal, progress: _Progress) -> None:
        track = job.track
        progress.crop_captured_s = job.captured_s
        if isinstance(admitted, Refusal):
            self._metrics.gate_refusals.labels(track.camera, admitted.reason).inc()
        else:
            progress.face_captured_s = job.captured_s
            if progress.first_face_s is None:
                progress.first_face_s = job.arrived_s
        self._admissions.publish(Admission(track.camera, track.id, admitted, track.mode is not Mode.LIVE))

    def _report(self, track: Track, progress: _Progress, decision: Decision) -> None:
        if decision.outcome is Outcome.UNKNOWN and not self._doors.is_current:
            decision = replace(decision, reason="gallery_unavailable")
        replayed, time_s = track.mode is not Mode.LIVE, progress.time_s
        first_face_s = None if progress.reported_at else progress.first_face_s

        def announced(event: VisitEvent | None) -> None:
            if event and event.person and first_face_s is not None:
                self._metrics.decision_seconds.labels(track.camera).observe(steady_s() - first_face_s)
            if event and replayed:
                track.reply(Verdict(track.id, time_s, event.outcome.value, event.person, event.reason))

        visit = DecidedVisit(track.camera, decision, progress.started_at(track, decision), now(), replayed)
        self._freshness.start(visit.id, progress.captured_s(track, decision))
        self._recorder.add(track.camera, visit, announced)
        progress.reported_at = visit.decided_at
        if self._job_queue.count_visit(track.camera):
            self._refusal_log.note_hold(track.camera)

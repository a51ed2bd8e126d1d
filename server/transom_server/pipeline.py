"""The path from crop to event: decode > gate > experts and evidence > decision > access > event.

`Pipeline.judge` goes as far as the decision, and never waits for the database. `conclude` does the rest.
"""

import logging
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from transom_protocol.clock import steady_s
from transom_protocol.codec import DecodeError, Fault, decode_crop
from transom_protocol.crop import Crop
from transom_protocol.limits import MAX_PIXELS_PER_CAMERA, QUIET_AFTER_S
from transom_protocol.messages import Mode, Receipt, Refused, Sighting, TrackClosed, Verdict
from transom_server.access.rules import permission
from transom_server.events.event import VisitEvent
from transom_server.events.feed import Feed
from transom_server.events.outputs.outputs import Outputs
from transom_server.events.recorder import DecidedVisit, VisitRecorder
from transom_server.events.tailgating import TailgatingWatch
from transom_server.evidence.decision import Decision, Outcome
from transom_server.evidence.recogniser import Recogniser
from transom_server.evidence.recogniser_cache import RecogniserCache
from transom_server.evidence.visit import Visit
from transom_server.gate.admission import admit
from transom_server.gate.face import Admission, Face, Refusal
from transom_server.ingest.doors import Doors
from transom_server.ingest.job_queue import Job, JobQueue, Track
from transom_server.ingest.refusal_log import RefusalLog
from transom_server.metrics import Metrics
from transom_server.storage.errors import StorageError
from transom_server.storage.gallery import Gallery
from transom_server.storage.people import consenting_name
from transom_server.storage.schema import now
from transom_server.storage.visits import is_logged, log_visit

log = logging.getLogger(__name__)

CROP_STALE_AFTER_S = 2.0
"""In the job queue."""
RETRY_S = 0.2


@dataclass
class _TrackState:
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


def conclude(
    gallery: Gallery, watch: TailgatingWatch, outputs: Outputs, visit: DecidedVisit, *, keep: bool
) -> VisitEvent:
    """From a decision to its event, in one transaction. Safe to repeat, as when a commit's reply was lost."""
    tailgating, person = watch.observe(visit), visit.decision.person
    with gallery.database.writing() as connection:
        name = consenting_name(connection, person) if person else None
        if not name:  # However stale the recogniser, someone just erased or expired is unknown.
            visit = visit.nameless("no_match")
        verdict = permission(connection, visit.camera, visit.decision.person, visit.decided_at)
        event = visit.event(name, verdict, tailgating=tailgating)
        if not is_logged(connection, event.id):
            if keep:
                log_visit(connection, event, visit.decision)
            outputs.enqueue(connection, event)
    outputs.deliver(event)
    return event


@dataclass
class Pipeline:
    """Any number of threads may `work`: the job queue gives a track to one at a time."""

    job_queue: JobQueue
    recognisers: RecogniserCache
    doors: Doors
    recorder: VisitRecorder
    admissions: Feed[Admission]
    refusal_log: RefusalLog
    metrics: Metrics
    _open: defaultdict[Track, _TrackState] = field(default_factory=lambda: defaultdict(_TrackState))
    _making_room: threading.Lock = field(default_factory=threading.Lock)

    def judge(self, job: Job, sighting: Sighting, state: _TrackState) -> None:
        """From a crop to the decision that it brings about, which the recorder hands to `conclude`."""
        crop = self._decode(job.track, sighting, state)
        admitted = self._gate(job, crop, state)
        if decision := self._weigh(job.track, admitted, sighting.time_s, state):
            self._report(job.track, state, decision)

    def work(self) -> None:
        for job in self.job_queue.jobs():
            if job.sighting:
                self._see(job, job.sighting)
            else:
                self._close(job.track)

    def prepare_replays(self) -> None:
        """A lossless replay's outcomes may not depend on when the gallery was polled, so it waits for a poll.

        This has a thread of its own, since the database may not answer.
        """
        while tracks := self.job_queue.paused():
            try:
                self.recognisers.refresh()
            except StorageError:
                time.sleep(RETRY_S)
            else:
                self.job_queue.resume(tracks)

    def _see(self, job: Job, sighting: Sighting) -> None:
        track, state = job.track, self._open[job.track]
        waited_s = steady_s() - job.arrived_s
        self.metrics.stage_seconds.labels(track.camera, "queue").observe(waited_s)
        is_stale = waited_s > CROP_STALE_AFTER_S or steady_s() - job.captured_s > QUIET_AFTER_S
        try:
            if track.mode is Mode.LIVE and is_stale:
                self.metrics.drops.labels(track.camera, "stale").inc()
            else:
                self.judge(job, sighting, state)
        except DecodeError as error:
            track.reply(self.refusal_log.refuse_message(track.camera, error.fault, str(error)))
        except Exception:  # One crop must not close every door.
            log.exception("failed on a crop from camera %r", track.camera)
            self.metrics.drops.labels(track.camera, "error").inc()
            track.reply(Refused("server_error", "the server's log has the cause"))
        is_wanted = track.mode is not Mode.LOSSLESS and self.doors.is_at_full_rate(track.camera)
        track.reply(Receipt(track.id, slow_down=state.visit.decided and not is_wanted))

    def _close(self, track: Track) -> None:
        state = self._open.pop(track, _TrackState())
        try:
            decision = state.visit.close(self._recogniser())
        except Exception:
            log.exception("failed on a visit at camera %r", track.camera)
            decision = Decision(Outcome.UNKNOWN, reason="server_error")
        if decision:
            self._report(track, state, decision)
        self.recorder.add(track.camera, None, lambda _: track.reply(TrackClosed(track.id)))

    def _decode(self, track: Track, sighting: Sighting, state: _TrackState) -> Crop:
        with self.metrics.stage_seconds.labels(track.camera, "decode").time():
            crop = decode_crop(sighting.crop)
        if (more := crop.depth_mm.size - state.most_pixels) > 0:
            with self._making_room:
                same_camera = (each for at, each in self._open.copy().items() if at.camera == track.camera)
                if more + sum(each.most_pixels for each in same_camera) > MAX_PIXELS_PER_CAMERA:
                    detail = f"a camera's open tracks may have {MAX_PIXELS_PER_CAMERA} pixels"
                    raise DecodeError(Fault.OVERSIZED, detail)
                state.most_pixels += more
        return crop

    def _gate(self, job: Job, crop: Crop, state: _TrackState) -> Face | Refusal:
        track = job.track
        with self.metrics.stage_seconds.labels(track.camera, "gate").time():
            admitted = admit(crop)
        state.crop_captured_s = job.captured_s
        if isinstance(admitted, Refusal):
            self.metrics.gate_refusals.labels(track.camera, admitted.reason).inc()
        else:
            state.face_captured_s = job.captured_s
            if state.first_face_s is None:
                state.first_face_s = job.arrived_s
        self.admissions.publish(Admission(track.camera, track.id, admitted, track.mode is not Mode.LIVE))
        return admitted

    def _weigh(
        self, track: Track, seen: Face | Refusal, time_s: float, state: _TrackState
    ) -> Decision | None:
        state.time_s = time_s
        with self.metrics.stage_seconds.labels(track.camera, "evidence").time():
            return state.visit.observe(seen, time_s, self._recogniser())

    def _recogniser(self) -> Recogniser:
        return self.recognisers.recogniser if self.doors.is_current else self.recognisers.nobody

    def _report(self, track: Track, state: _TrackState, decision: Decision) -> None:
        if decision.outcome is Outcome.UNKNOWN and not self.doors.is_current:
            decision = replace(decision, reason="gallery_unavailable")
        if decision.trail:
            self.doors.note_evidence(track.camera, decision.trail[-1].evidence)
        replayed = track.mode is not Mode.LIVE
        first_face_s = None if state.reported_at else state.first_face_s
        visit = DecidedVisit(track.camera, decision, state.started_at(track, decision), now(), replayed)
        self.recorder.freshness.start(visit.id, state.captured_s(track, decision))
        self.recorder.add(track.camera, visit, partial(self._answer, track, state.time_s, first_face_s))
        state.reported_at = visit.decided_at
        if self.job_queue.count_visit(track.camera):
            self.refusal_log.note_hold(track.camera)

    def _answer(
        self, track: Track, time_s: float, first_face_s: float | None, event: VisitEvent | None
    ) -> None:
        if event and event.person and first_face_s is not None:
            self.metrics.decision_seconds.labels(track.camera).observe(steady_s() - first_face_s)
        if event and event.replayed:
            track.reply(Verdict(track.id, time_s, event.outcome.value, event.person, event.reason))

"""The first half of the path: crop > gate > experts > evidence > door. It never waits for the database."""

import logging
import threading
import time
from collections import Counter
from dataclasses import dataclass, field, replace

from transom_protocol.clock import steady_s
from transom_protocol.codec import DecodeError, Fault, pixels_in
from transom_protocol.door.steps import Compared, Verify
from transom_protocol.limits import MAX_PIXELS_PER_CAMERA, QUIET_AFTER_S, SLOW_CROP_EVERY_S
from transom_protocol.messages import Cue, Mode, Receipt, Refused, Sighting
from transom_server.events.feed import Feed
from transom_server.ingest.cameras import ConnectedCameras
from transom_server.ingest.job_queue import Job, JobQueue, Track, Urgency
from transom_server.ingest.overload import Overload
from transom_server.ingest.refusal_log import RefusalLog
from transom_server.metrics import Metrics
from transom_server.pipeline import visit_steps
from transom_server.pipeline.locked_door import LockedDoor
from transom_server.pipeline.locked_doors import LockedDoors
from transom_server.pipeline.reporting import Reporter, TrackHistory, face_of
from transom_server.pipeline.stranger_rates import StrangerRates
from transom_server.pipeline.visit_steps import Seen, Staged, VisitState, Wanted, in_step
from transom_server.pipeline.workers import OpenVisit, Workers
from transom_server.recognition.evidence.decision import Decision, Outcome
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.recogniser_cache import RecogniserCache
from transom_server.recognition.evidence.visit import FAR_APART_S
from transom_server.recognition.gate.face import Admission, Reason, Refusal
from transom_server.storage.errors import StorageError

log = logging.getLogger(__name__)

CROP_STALE_AFTER_S = 2.0
"""In the job queue."""
APART_PER_WAIT = 2
"""A track's crops are asked to come further apart by twice their wait, so the queue cannot run away."""
RETRY_S = 0.2
CUES = dict.fromkeys(Reason, Cue.LOOK_HERE) | {Reason.TOO_FAR: Cue.COME_CLOSER}


@dataclass
class _TrackState:
    """How far one track has come."""

    visit: OpenVisit = field(default_factory=OpenVisit)
    latest: VisitState = field(default_factory=VisitState)
    history: TrackHistory = field(default_factory=TrackHistory)
    most_pixels: int = 0
    has_waited_too_long: bool = False
    cue: Cue | None = None


@dataclass
class Pipeline:
    """Any number of threads may `work`: the job queue gives a track to one at a time."""

    job_queue: JobQueue
    recognisers: RecogniserCache
    stranger_rates: StrangerRates
    cameras: ConnectedCameras
    locked_doors: LockedDoors
    reporter: Reporter
    admissions: Feed[Admission]
    refusal_log: RefusalLog
    metrics: Metrics
    overload: Overload
    workers: Workers
    _open: dict[Track, _TrackState] = field(default_factory=dict)
    _pixels: Counter[str] = field(default_factory=Counter)
    """By camera, in the largest crops of its open tracks."""
    _making_room: threading.Lock = field(default_factory=threading.Lock)

    def judge(self, job: Job, sighting: Sighting, state: _TrackState) -> Staged[None]:
        """What comes of a crop goes to the recorder, which hands it to `conclude`."""
        track, visit, history = job.track, state.visit, state.history
        recogniser = self._recogniser_for(track)
        self._make_room(track, pixels_in(sighting.crop), state)
        wanted = self._wanted_at(track.camera)
        seen = yield from visit.run(visit_steps.see, recogniser, sighting.crop, sighting.time_s, wanted)
        self._note(track, seen, state)
        history.add(job, sighting.time_s, is_face=not isinstance(seen.admitted, Refusal))
        if door := history.door:
            policy = self.cameras.policy(track.camera)
            for action in door.step(history.head(job, seen), policy):
                if isinstance(action, Verify):  # A badge waits, and this is the nearest face.
                    found = yield from visit.run(visit_steps.verify, recogniser, action.person_id)
                    if (
                        action.badge
                        and found.outcome is not Outcome.NO_FACE
                        and policy.settings.alert_picture
                    ):
                        action.badge.detail.shown = None if found.person else sighting.crop
                    face = face_of(found, (track.id, sighting.time_s), job.captured_s, found)
                    if door.step(Compared(action.badge, face), policy) and found.person:
                        state.latest = yield from visit.run(
                            visit_steps.note_verified, recogniser, found.person
                        )
        self.reporter.after_crop(track, history, state.latest, seen.decision, sighting.crop)

    def work(self, worker: int) -> None:
        for jobs in self.job_queue.batches(worker, self.workers.at_once):
            in_step(
                self._see(job, job.sighting, worker) if job.sighting else self._close(job.track)
                for job in jobs
            )

    def keep_processes(self) -> None:
        self.workers.keep_processes(self.cameras.paired, self.recognisers.recogniser)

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

    def _state_of(self, track: Track, worker: int) -> _TrackState:
        """A visit in a worker's process stays with that worker, and begins again if the process dies."""
        if not (state := self._open.get(track)):
            state = self._open[track] = _TrackState(self.workers.open(worker))
        elif state.visit.is_lost:
            state.visit = self.workers.open(worker)
        track.worker = worker if state.visit.process else None
        return state

    def _see(self, job: Job, sighting: Sighting, worker: int) -> Staged[None]:
        track, state = job.track, self._state_of(job.track, worker)
        state.history.door, waited_s = self._door_before(track), steady_s() - job.arrived_s
        self.metrics.stage(track.camera, "queue").observe(waited_s)
        is_stale = waited_s > CROP_STALE_AFTER_S or steady_s() - job.captured_s > QUIET_AFTER_S
        if track.mode is Mode.LIVE:
            self.overload.note(waited_s)
        try:
            if track.mode is Mode.LIVE and is_stale:
                self.metrics.drops.labels(track.camera, "stale").inc()
                state.has_waited_too_long |= waited_s > CROP_STALE_AFTER_S
            else:
                yield from self.judge(job, sighting, state)
        except DecodeError as error:
            track.reply(self.refusal_log.refuse_message(track.camera, error.fault, str(error)))
        except Exception:  # One crop must not close every door.
            log.exception("failed on a crop from camera %r", track.camera)
            self.metrics.drops.labels(track.camera, "error").inc()
            track.reply(Refused("server_error", "the server's log has the cause"))
        self._answer(track, state, waited_s)

    def _answer(self, track: Track, state: _TrackState, waited_s: float) -> None:
        """Sets the track's pace, and its place in the queue. Only `slow_down` thins a replay."""
        visit = state.latest
        is_wanted = track.mode is not Mode.LOSSLESS and self.cameras.is_at_full_rate(track.camera)
        is_begun = state.history.first_face_s is not None or state.cue is Cue.COME_CLOSER
        if is_wanted:
            track.urgency = Urgency.NAME
        elif track.mode is Mode.LIVE and is_begun:
            track.urgency = Urgency.WATCH if visit.decided or visit.apart_s >= FAR_APART_S else Urgency.NAME
        apart_s = min(visit.apart_s + APART_PER_WAIT * waited_s, SLOW_CROP_EVERY_S)
        is_paced = track.mode is Mode.LIVE and not is_wanted
        track.reply(Receipt(track.id, visit.decided and not is_wanted, state.cue, apart_s=apart_s * is_paced))

    def _close(self, track: Track) -> Staged[None]:
        state = self._open.pop(track, None) or _TrackState()
        state.history.door = self._door_before(track)
        with self._making_room:
            self._pixels[track.camera] -= state.most_pixels
        try:
            decision, as_stranger = yield from state.visit.run(visit_steps.close, self._recogniser_for(track))
            if track.mode is Mode.LIVE:
                self.stranger_rates.note(track.camera, as_stranger)
        except Exception:
            log.exception("failed on a visit at camera %r", track.camera)
            has_outcome = state.latest.person or state.latest.announced
            decision = None if has_outcome else Decision(Outcome.UNKNOWN, reason="server_error")
        if decision and decision.outcome is Outcome.NO_FACE and state.has_waited_too_long:
            decision = replace(decision, reason="overloaded")
        self.reporter.after_track(track, state.history, state.latest, decision)

    def _make_room(self, track: Track, pixels: int, state: _TrackState) -> None:
        if (more := pixels - state.most_pixels) > 0:
            with self._making_room:
                if self._pixels[track.camera] + more > MAX_PIXELS_PER_CAMERA:
                    detail = f"a camera's open tracks may have {MAX_PIXELS_PER_CAMERA} pixels"
                    raise DecodeError(Fault.OVERSIZED, detail)
                self._pixels[track.camera] += more
                state.most_pixels = pixels

    def _note(self, track: Track, seen: Seen, state: _TrackState) -> None:
        admitted, state.latest = seen.admitted, seen.visit
        state.cue = CUES[admitted.reason] if isinstance(admitted, Refusal) and seen.shows_face else None
        for stage, took_s in seen.stages_s.items():
            self.metrics.stage(track.camera, stage).observe(took_s)
        if isinstance(admitted, Refusal):
            self.metrics.gate_refusals.labels(track.camera, admitted.reason).inc()
        if admitted:
            self.admissions.publish(Admission(track.camera, track.id, admitted, track.mode is not Mode.LIVE))

    def _wanted_at(self, camera: str) -> Wanted:
        if self.cameras.is_at_full_rate(camera):
            return Wanted.POINTS
        return Wanted.FACE if self.admissions.is_wanted else Wanted.NOTHING

    def _door_before(self, track: Track) -> LockedDoor | None:
        """A replay stands before no door."""
        return self.locked_doors.at(track.camera) if track.mode is Mode.LIVE else None

    def _recogniser_for(self, track: Track) -> Recogniser:
        """The one that judges this camera's crops."""
        if not self.cameras.is_current:
            return self.recognisers.nobody
        return self.stranger_rates.recogniser(track.camera)

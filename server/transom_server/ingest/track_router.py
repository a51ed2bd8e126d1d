"""What each message from a camera means for its tracks. No sockets, and time is an argument."""

from collections import defaultdict
from collections.abc import Callable
from math import inf

from transom_protocol.codec import DecodeError, decode_from_agent
from transom_protocol.limits import (
    LOSSLESS_QUIET_AFTER_S,
    MAX_TRACKS_PER_CAMERA,
    QUIET_AFTER_S,
    SLOW_CROP_EVERY_S,
)
from transom_protocol.messages import (
    Alive,
    Attempt,
    DoorReport,
    Health,
    MissedVisit,
    Mode,
    Notice,
    Receipt,
    Refused,
    Report,
    Sighting,
    TrackClosed,
    TrackEnd,
    TrackStart,
)
from transom_server.ingest.cameras import ConnectedCameras
from transom_server.ingest.job_queue import Job, JobQueue, Reply, Track, Urgency
from transom_server.ingest.overload import Overload
from transom_server.ingest.peers import Silence
from transom_server.ingest.refusal_log import RefusalLog
from transom_server.metrics import Metrics


class TrackRouter:
    """For one thread. Times are on the steady clock."""

    def __init__(
        self,
        job_queue: JobQueue,
        cameras: ConnectedCameras,
        refusal_log: RefusalLog,
        metrics: Metrics,
        overload: Overload,
        can_store: Callable[[], bool],
        to_door: Callable[[str, Health | Attempt | Report, Reply], Notice | None],
    ) -> None:
        self._job_queue, self._cameras, self._refusal_log = job_queue, cameras, refusal_log
        self._metrics, self._can_store, self._to_door = metrics, can_store, to_door
        self._overload = overload
        self._tracks: defaultdict[str, dict[int, Track]] = defaultdict(dict)
        """By their camera's first name, so that a visit goes on through a rename."""
        self._own_freeze = Silence()

    def receive(self, camera: str, data: bytes, reply: Reply, now_s: float, *, held_up: bool = False) -> None:
        """`held_up` says that the message may have been on its way for long."""
        self._own_freeze.hear(now_s)
        is_old = held_up or self._own_freeze.has_just_ended(now_s)
        try:
            message = decode_from_agent(data)
        except DecodeError as error:
            reply(self._refusal_log.refuse_message(camera, error.fault, str(error)))
            return
        match message:
            case Health():
                if not (is_old or message.standby):  # The camera may be at another server.
                    self._note_health(camera, message)
                notice = None if message.standby else self._to_door(camera, message, reply)
                reply(Alive(now_s, ready=self._can_store(), opens_doors=True, notice=notice))
            case Attempt() | TrackStart(mode=Mode.LIVE) if is_old:
                pass  # The agent reports it as missed, with its true time.
            case Attempt() | MissedVisit() | DoorReport():
                self._to_door(camera, message, reply)
            case TrackStart():
                self._track(camera, message, reply, now_s)
            case Sighting():
                self._queue(camera, message, reply, now_s, is_old)
            case TrackEnd() if track := self._tracks_of(camera).pop(message.track, None):
                track.reply = reply
                self._job_queue.put(Job(track, None, now_s))
            case TrackEnd():
                reply(TrackClosed(message.track))

    def end_silent_tracks(self, now_s: float) -> None:
        self._own_freeze.hear(now_s)
        self._end_tracks(lambda track: now_s - track.heard_s > _patience_s(track), now_s)

    def end_all_tracks(self, now_s: float) -> None:
        self._end_tracks(lambda _: True, now_s)

    def _end_tracks(self, is_over: Callable[[Track], bool], now_s: float) -> None:
        for tracks in self._tracks.values():
            for track in list(filter(is_over, tracks.values())):
                self._job_queue.put(Job(tracks.pop(track.id), None, now_s))

    def _note_health(self, camera: str, health: Health) -> None:
        before = self._cameras.note_health(camera, health).health
        if before is None:
            self._metrics.start_at_zero(camera)
        elif health.dropped_crops > before.dropped_crops:
            self._metrics.drops.labels(camera, "at_agent").inc(health.dropped_crops - before.dropped_crops)

    def _tracks_of(self, camera: str) -> dict[int, Track]:
        return self._tracks[self._cameras.first_name(camera)]

    def _track(self, camera: str, message: TrackStart | Sighting, reply: Reply, now_s: float) -> Track | None:
        tracks = self._tracks_of(camera)
        if message.track not in tracks:
            if len(tracks) + self._job_queue.ending(camera) >= MAX_TRACKS_PER_CAMERA:
                detail = f"a camera may have {MAX_TRACKS_PER_CAMERA} tracks open"
                reply(self._refusal_log.refuse_message(camera, "too_many_tracks", detail))
                return None
            urgency = Urgency.NEW if message.mode is Mode.LIVE else Urgency.WATCH
            tracks[message.track] = Track(camera, message.track, message.mode, reply, now_s, urgency=urgency)
            if message.mode is Mode.LOSSLESS:
                self._job_queue.pause(tracks[message.track])  # For `Pipeline.prepare_replays`.
        track = tracks[message.track]
        track.reply, track.heard_s = reply, now_s
        return track

    def _queue(self, camera: str, sighting: Sighting, reply: Reply, now_s: float, is_old: bool) -> None:
        self._metrics.crops.labels(camera).inc()
        if sighting.mode is Mode.LIVE and is_old:
            self._drop(camera, sighting.track, "stale", reply, missed=True)
        elif not (track := self._track(camera, sighting, reply, now_s)):
            self._drop(camera, sighting.track, "too_many_tracks", reply)
        elif shed := self._job_queue.put(Job(track, sighting, now_s)):
            if shed.track.mode is Mode.LOSSLESS:
                shed.track.reply(Refused("overload", "too many replays share this camera's key"))
            elif shed.track.mode is Mode.LIVE:
                self._overload.note(inf)
            self._drop(camera, shed.track.id, "overload", shed.track.reply)

    def _drop(self, camera: str, track: int, reason: str, reply: Reply, *, missed: bool = False) -> None:
        self._metrics.drops.labels(camera, reason).inc()
        reply(
            Receipt(track, slow_down=False, missed=missed, apart_s=SLOW_CROP_EVERY_S * (reason == "overload"))
        )


def _patience_s(track: Track) -> float:
    return LOSSLESS_QUIET_AFTER_S if track.mode is Mode.LOSSLESS else QUIET_AFTER_S

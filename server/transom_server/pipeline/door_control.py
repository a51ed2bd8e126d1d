"""Between the database and the doors at this server: unlocks go out, and states come in."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from transom_protocol.errors import TransomError
from transom_server.events.door_event import LiveState
from transom_server.events.feed import Feed
from transom_server.ingest.cameras import CameraStatus, ConnectedCameras
from transom_server.storage.commands import Stage
from transom_server.storage.errors import StorageError
from transom_server.storage.gallery import Gallery


def state_of(camera: CameraStatus) -> LiveState | None:
    return LiveState.of(camera.health) if camera.connected else None


def take_commands(gallery: Gallery, cameras: ConnectedCameras, unlock: Callable[[str], None]) -> None:
    """Each on a thread of its own, since a door may be slow to answer."""

    def carry_out(command_id: str, camera: str) -> None:
        refusal = None
        try:
            unlock(camera)
        except TransomError as error:
            refusal = str(error)
        with suppress(StorageError):  # Whoever waits is then told that there was no answer.
            gallery.commands.advance(command_id, Stage.TAKEN, Stage.ENDED, refusal)

    locks = {one.camera for one in cameras.statuses() if one.connected and one.health and one.health.has_lock}
    if not (locks and (waiting := gallery.commands.waiting())):
        return
    camera_at = {one.door.id: one.name for one in gallery.cameras.all() if one.name in locks}
    for command_id, door_id in waiting.items():
        if door_id in camera_at and gallery.commands.advance(command_id, Stage.WAITING, Stage.TAKEN):
            given = command_id, camera_at[door_id]
            threading.Thread(target=carry_out, args=given, name="unlock", daemon=True).start()


class StateWatch(Collector):
    """Tells of each change of a door's state, and stores it for other servers and for the command line."""

    def __init__(self, gallery: Gallery, cameras: ConnectedCameras) -> None:
        self.changes: Feed[tuple[str, LiveState | None]] = Feed()
        """By camera."""
        self._gallery, self._cameras = gallery, cameras
        self._known: dict[str, LiveState | bool | None] | None = None
        """True where some state was stored before this server started."""

    def refresh(self, *, is_stopping: bool = False) -> None:
        if self._known is None:
            self._known = dict.fromkeys(self._gallery.cameras.with_door_state(), True)
        for camera in self._cameras.statuses():
            state = None if is_stopping else state_of(camera)
            if camera.last_seen_at and state != self._known.get(camera.camera):
                self.changes.publish((camera.camera, state))
                self._gallery.cameras.keep_door_state(camera.camera, camera.last_seen_at, state)
                self._known[camera.camera] = state

    def collect(self) -> Iterator[GaugeMetricFamily]:
        meaning = "How the camera's door stands, as far as its agent knows."
        gauge = GaugeMetricFamily("transom_camera_door_state", meaning, labels=["camera", "state"])
        for camera in self._cameras.statuses():
            for name, value in asdict(state).items() if (state := state_of(camera)) else ():
                if isinstance(value, bool):
                    gauge.add_metric([camera.camera, name.removeprefix("is_")], value)
        yield gauge

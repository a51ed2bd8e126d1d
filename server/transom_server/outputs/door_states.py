"""Whether someone is at each door, and how its camera is doing, as MQTT's payloads."""

import json
from collections.abc import Callable, Collection
from math import inf

from transom_protocol.clock import steady_s
from transom_protocol.messages import Health
from transom_server.outputs.discovery import OFF, ON
from transom_server.recognition.gate.face import Admission, Face, Reason

VACANT_AFTER_S = 3.0
"""An agent sends a few crops a second for as long as it follows a head."""
FIGURES_EVERY_S = 60.0
"""Home Assistant stores every change of a sensor."""


class DoorStates:
    def __init__(self, health_of: Callable[[str], Health | None], *, replayed_too: bool) -> None:
        self._health_of, self._replayed_too = health_of, replayed_too
        self._seen_s: dict[str, float] = {}
        self._reported: dict[str, tuple[float, Health]] = {}

    def see(self, admission: Admission) -> None:
        """From any thread. A hidden or far face counts, but not a coat on a hook that passes for a head."""
        is_someone = isinstance(admission.admitted, Face) or admission.admitted.reason != Reason.NOT_A_FACE
        if is_someone and (self._replayed_too or not admission.replayed):
            self._seen_s[admission.camera] = steady_s()

    def occupancy(self, cameras: Collection[str]) -> str:
        return (
            ON if any(steady_s() - self._seen_s.get(one, -inf) < VACANT_AFTER_S for one in cameras) else OFF
        )

    def of_lock(self, cameras: Collection[str]) -> Health | None:
        """The last report of the agent that drives the door."""
        return next((one for one in map(self._health_of, cameras) if one and one.has_lock), None)

    def health(self, door: str, cameras: Collection[str]) -> str:
        """The worst camera's; empty until one is heard. Trouble and a new version show at once."""
        heard = filter(None, map(self._health_of, cameras))
        if not (new := max(heard, key=lambda one: (bool(one.door_trouble), bool(one.trouble)), default=None)):
            return ""
        since_s, shown = self._reported.get(door, (-inf, new))
        if steady_s() - since_s > FIGURES_EVERY_S or _state(new) != _state(shown):
            self._reported[door] = steady_s(), (shown := new)
        return json.dumps(
            {
                "frames_per_s": round(shown.frames_per_s),
                "valid_depth": round(100 * shown.valid_depth),
                "version": shown.version,
                "trouble": ON if shown.trouble else OFF,
                "door_trouble": ON if shown.door_trouble else OFF,
            }
        )


def _state(health: Health) -> tuple[str, bool, bool, bool]:
    return health.version, bool(health.trouble), bool(health.door_trouble), bool(health.frames_per_s)

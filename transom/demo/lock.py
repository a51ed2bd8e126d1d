"""The demo's door with a lock, which a newcomer works from the keyboard."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from transom.demo.badges import BADGE, DOOR, OWNER, standing
from transom.host.pairing import camera_keys
from transom.processes import ServerProcess
from transom.site import open as open_site
from transom_lab.demo_recordings import FPS
from transom_lab.simulator.door import NOBODY, SimulatedAgent

UNLOCK_S = 5


class Act(NamedTuple):
    meaning: str
    do: Callable[[], object]


@contextmanager
def workable_door(server: ServerProcess) -> Iterator[dict[str, Act]]:
    """What can be done to it, by the word to type."""
    keys = camera_keys(server.pair(DOOR, server.data.parent / "lab"))
    with open_site(server.data) as site:
        site.access.issue_badge(OWNER, BADGE)
        site.allow(DOOR, OWNER)
        site.access.configure(DOOR, held_open_s=10, cooldown_s=0)
    with SimulatedAgent(server.contact, keys, FPS, UNLOCK_S) as door:
        devices = door.devices

        def present(visitor: str) -> None:
            door.in_view = standing(visitor)
            door.present(BADGE)
            door.in_view = NOBODY

        def end_alarms() -> None:
            devices.set_fire(False)
            devices.set_tamper(False)

        door.wait_for_server()
        yield {
            "open": Act("Pull it open, by force if it is locked", devices.open),
            "close": Act("Let it close", devices.close),
            "badge": Act(f"{OWNER} presents their badge", partial(present, OWNER)),
            "thief": Act("A stranger presents that badge", partial(present, "stranger")),
            "exit": Act("Press the exit button", devices.press_exit),
            "fire": Act("Set off the fire alarm", partial(devices.set_fire, True)),
            "tamper": Act("Pull the reader off the wall", partial(devices.set_tamper, True)),
            "calm": Act("End those two alarms", end_alarms),
        }

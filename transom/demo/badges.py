"""A door with a lock: someone presents their own badge, and then a stranger presents the same one."""

import time
from functools import cache
from itertools import groupby
from typing import Any

from transom.demo.recordings import RECORDINGS
from transom.host.pairing import camera_keys
from transom.processes import ServerProcess
from transom.site import open as open_site
from transom_agent.frame import Frame
from transom_agent.sources.paths import read_frames
from transom_lab.demo_recordings import DOORS, FPS
from transom_lab.simulator.door import NOBODY, SimulatedAgent
from transom_protocol.cards import card_for_panel

DOOR, OWNER, BADGE = "lab door", "sim-a", "12:34567"
STANDING_FRAMES = 6
BETWEEN_PEOPLE_S = 1.5


@cache
def standing(name: str) -> list[Frame]:
    """The end of someone's walk up to the front door."""
    runs = groupby(read_frames(RECORDINGS / "front.mcap"), lambda frame: frame.depth_mm.any())
    walks = [list(frames)[-STANDING_FRAMES:] for occupied, frames in runs if occupied]
    return walks[DOORS["front"][2].index(name)]


def present_badges(server: ServerProcess) -> list[tuple[str, bool, dict[str, Any]]]:
    """Who stood there, whether the lock opened, and the server's event."""
    keys = camera_keys(server.pair(DOOR, server.data.parent / "lab"))
    with open_site(server.data) as site:
        site.access.issue_badge(OWNER, BADGE)
        site.allow(DOOR, OWNER)
    (card,) = filter(None, [card_for_panel(BADGE)])

    visitors, opened = (OWNER, "stranger"), list[bool]()
    with SimulatedAgent(server.contact, keys, FPS) as door:
        for visitor in visitors:
            time.sleep(BETWEEN_PEOPLE_S if opened else 0)
            door.in_view = standing(visitor)
            opened.append(door.present(card).opened)
            door.in_view = NOBODY

    def attempts() -> list[dict[str, Any]]:
        return [event for event in server.results if event["badge"]]

    server.wait_for(lambda: len(attempts()) == len(visitors))
    return list(zip(visitors, opened, attempts(), strict=True))

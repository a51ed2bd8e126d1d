"""Setup's steps with a real server and agent, and a simulated camera, reader, lock and person."""

import shlex
import time
from dataclasses import replace
from pathlib import Path

from transom.cli.setup.dialogue import Dialogue, Wishes
from transom.cli.setup.first_door import FirstDoor
from transom.cli.setup.hosts import MARK_FILE, OneFolder
from transom.cli.terminal import err
from transom.demo.badges import BADGE, BETWEEN_PEOPLE_S, OWNER, standing
from transom.demo.recordings import RECORDINGS
from transom.host.pairing import camera_keys
from transom_agent.sources.paths import read_frames
from transom_lab.demo_recordings import FPS
from transom_lab.simulator.door import NOBODY, SimulatedAgent
from transom_protocol.errors import InputError, UsageError


def set_up_simulated(data: Path, wishes: Wishes, dialogue: Dialogue) -> None:
    if wishes != Wishes(door=wishes.door, name=wishes.name):
        raise UsageError("--simulated takes only --door, --name and --data")
    if data.exists() and not (data / MARK_FILE).exists() and not (data.is_dir() and not any(data.iterdir())):
        raise UsageError(f"{data}: is in use; give the simulated door a new folder with --data")
    wishes = replace(wishes, name=wishes.name or OWNER, consent="a simulated person", badge=BADGE)

    def pose() -> None:
        door.in_view = [*read_frames(RECORDINGS / "enrol" / f"{OWNER}.mcap")]

    def walk_up() -> None:
        door.in_view = NOBODY
        time.sleep(BETWEEN_PEOPLE_S)
        door.in_view = standing(OWNER)
        if not door.present(BADGE).opened:
            raise InputError(f"the simulated lock stayed shut; see `transom visits {option}`")

    option = f"--data {shlex.quote(str(data))}"
    with OneFolder(data) as host:
        keys = camera_keys(data)
        (data / MARK_FILE).touch()
        err.print("The camera, the reader, the lock and the person are simulated.")
        first_door = FirstDoor(host, wishes, dialogue, True, True, on_posing=pose, on_walking=walk_up)
        server = first_door.start_server(keys.public.hex(), afresh=False)
        with SimulatedAgent(server, keys, FPS) as door:
            first_door.lead(keys.public.hex())
    err.print(f"See what was recorded with `transom visits {option}`.")

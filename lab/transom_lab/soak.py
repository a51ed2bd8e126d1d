"""Runs a real server and agent for a long time, and reports whether they grow. Linux only.

python -m transom_lab.soak transom/recordings
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, TypeAlias

import numpy as np
import typer

from transom_agent.agent import LONGEST_PAUSE_S
from transom_agent.frame import Frame
from transom_agent.sources.files.recording import write_recording
from transom_lab.usage import Usage, usage_of
from transom_protocol.camera import Intrinsics

SAMPLE_EVERY_S = 5
CHANGE_EVERY_S = 120
"""One person is forgotten and enrolled again by turns, and is one more stranger in between."""
SETTLING_SHARE = 0.25
"""Of the run. Allocators and caches fill up meanwhile, so it is left out of the slope."""
FLAT_MB_PER_HOUR = 10

TRANSOM = (sys.executable, "-P", "-m", "transom")
FREE_PORTS = ("--listen=127.0.0.1:0", "--api=127.0.0.1:0", "--metrics=127.0.0.1:0")


History: TypeAlias = dict[float, Usage]
"""By minute."""


def soak(
    recordings: Annotated[Path, typer.Argument(help="One recording for each door, and enrol/NAME.mcap.")],
    minutes: Annotated[float, typer.Option(min=1)] = 20,
    gap_s: Annotated[float, typer.Option(min=0, max=LONGEST_PAUSE_S, help="After each recording.")] = 6,
) -> None:
    """Exits with 1 if either side grows, stops, or recognises no one."""
    people = sorted(recordings.glob("enrol/*.mcap"))
    if not people or not any(recordings.glob("*.mcap")):
        raise typer.BadParameter(f"{recordings} needs DOOR.mcap and enrol/NAME.mcap")
    with TemporaryDirectory(prefix="transom-soak-") as scratch:
        data, events = Path(scratch, "data"), Path(scratch, "events.jsonl")
        playlist = _playlist(recordings, Path(scratch), minutes, gap_s)
        for person in people:
            _run(data, *_enrolment(person))
        with _running(data, events, "serve", *FREE_PORTS) as server:
            while server.poll() is None and not (data / "running.json").exists():
                time.sleep(0.5)
            with _running(data, Path(os.devnull), "agent", playlist) as agent:
                histories = _watch({"server": server, "agent": agent}, data, people[0], minutes)
        outcomes = Counter(json.loads(line)["outcome"] for line in events.read_text("utf-8").splitlines())
    print(f"{outcomes.total()} visits: {dict(outcomes)}")
    for side, history in histories.items():
        print(_summary(side, history))
    if not outcomes["recognized"] or max(map(growth_mb_per_hour, histories.values())) > FLAT_MB_PER_HOUR:
        raise typer.Exit(1)


def growth_mb_per_hour(history: History) -> float:
    minutes, heap_mb = np.array([(minute, usage.heap_mb) for minute, usage in _settled(history).items()]).T
    return 60 * float(np.polyfit(minutes, heap_mb, 1)[0])


def _settled(history: History) -> History:
    return {minute: usage for minute, usage in history.items() if minute >= SETTLING_SHARE * max(history)}


def _playlist(recordings: Path, scratch: Path, minutes: float, gap_s: float) -> Path:
    """A folder that plays every door's recording in turn, for longer than the soak."""
    nothing, lens = np.zeros((48, 64), np.uint16), Intrinsics(60.0, 60.0, 31.5, 23.5)
    write_recording(gap := scratch / "gap", [Frame(nothing, lens, 0.0), Frame(nothing, lens, gap_s)])
    doors = [Path(shutil.copy(door, scratch)) for door in sorted(recordings.glob("*.mcap"))]
    parts = cycle(part for door in doors for part in (door, gap))
    (playlist := scratch / "playlist").mkdir()
    for number in range(round(60 * minutes)):  # A door's recording and its gap last over two seconds.
        (playlist / f"{number}.mcap").symlink_to(next(parts))
    return playlist


def _watch(
    sides: dict[str, subprocess.Popen[bytes]], data: Path, person: Path, minutes: float
) -> dict[str, History]:
    histories: dict[str, History] = {side: {} for side in sides}
    changes = cycle([("forget", person.stem), _enrolment(person)])
    started_s, reported, changed = time.monotonic(), 0, 0
    while (minute := (time.monotonic() - started_s) / 60) < minutes:
        for side, process in sides.items():
            if process.poll() is not None:
                sys.exit(f"the {side} stopped with {process.returncode}")
            histories[side][minute] = usage_of(process.pid)
        if int(minute) > reported:
            reported = int(minute)
            sizes = ", ".join(f"{side} {_size(history[minute])}" for side, history in histories.items())
            print(f"minute {reported}: {sizes}", flush=True)
        if 60 * minute // CHANGE_EVERY_S > changed:
            changed += 1
            _run(data, *next(changes))
        time.sleep(SAMPLE_EVERY_S)
    return histories


def _size(usage: Usage) -> str:
    return f"{usage.resident_mb:.1f} MB (heap {usage.heap_mb:.1f})"


def _summary(side: str, history: History) -> str:
    start, end = min(_settled(history)), max(history)
    first, last = history[start], history[end]
    return (
        f"{side}, from minute {start:.0f}: {_size(first)} to {_size(last)}, "
        f"heap slope {growth_mb_per_hour(history):+.1f} MB an hour; "
        f"{first.descriptors} to {last.descriptors} descriptors; {first.threads} to {last.threads} threads; "
        f"{(last.cpu_s - first.cpu_s) / (60 * (end - start)):.1%} of a core"
    )


def _enrolment(person: Path) -> tuple[str | Path, ...]:
    return "enroll", person.stem, person, "--consent", "for a soak test"


def _run(data: Path, *arguments: str | Path) -> None:
    subprocess.run([*TRANSOM, *arguments, "--data", data], env=_apart(), stdout=sys.stderr, check=True)


@contextmanager
def _running(data: Path, output: Path, *arguments: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    command: list[str | Path] = [*TRANSOM, *arguments, "--data", data]
    with output.open("wb") as file, subprocess.Popen(command, env=_apart(), stdout=file) as process:
        try:
            yield process
        finally:
            process.terminate()


def _apart() -> dict[str, str]:
    """An environment that cannot reach a real installation's database or broker."""
    return {name: value for name, value in os.environ.items() if not name.startswith("TRANSOM_")}


if __name__ == "__main__":
    typer.run(soak)

"""Keeps a sensor running: notices when it stops, says why, and starts its driver afresh."""

import logging
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass

from transom_agent.frame import Frame, Trouble
from transom_agent.sources.sensors.capture import Capture, CaptureError, Driver

log = logging.getLogger(__name__)

TICK_S = 1.0
STARTING_TICKS = 20
STALLED_TICKS = 3
"""How long a driver may go without a frame, before its first and after it."""

PATIENT_TICKS = 5
"""A first start that takes no longer than this is no trouble."""

LONGEST_PAUSE_TICKS = 5


@dataclass(frozen=True)
class Sensor:
    model: str
    driver: Driver
    diagnose: Callable[[], Trouble]
    """The likely cause, asked once the driver has let go of the device."""


def keep_capturing(sensor: Sensor) -> Generator[Frame | Trouble, None, None]:
    """For ever. Each change of state is logged once."""
    reported: Trouble | None = None
    for reading in _attempts(sensor):
        trouble = reading if isinstance(reading, Trouble) else None
        if trouble != reported:
            log.warning("%s", trouble or f"the {sensor.model} is sending frames again")
            reported = trouble
        yield reading


def _attempts(sensor: Sensor) -> Generator[Frame | Trouble, None, None]:
    trouble, pause_ticks = None, 0
    while True:
        try:
            with Capture(sensor.driver) as capture:
                for reading in _watch(capture, sensor.model, trouble):
                    pause_ticks = 0 if isinstance(reading, Frame) else pause_ticks
                    yield reading
        except CaptureError as symptom:
            likely = sensor.diagnose()
            trouble = Trouble(f"the {sensor.model} {symptom}: {likely.cause}", likely.advice)
            yield trouble
            for _ in range(pause_ticks):
                time.sleep(TICK_S)
                yield trouble
            pause_ticks = min(pause_ticks + 1, LONGEST_PAUSE_TICKS)


def _watch(capture: Capture, model: str, earlier: Trouble | None) -> Generator[Frame | Trouble, None, None]:
    """One driver's frames, until it fails or misses its deadline."""
    silent = Trouble(f"the {model} is sending no frames", "its driver will be restarted")
    started, silent_ticks = False, 0
    while silent_ticks < (STALLED_TICKS if started else STARTING_TICKS):
        if frame := capture.next_frame(TICK_S):
            started, silent_ticks = True, 0
            yield frame
            continue
        silent_ticks += 1
        if earlier and not started:
            yield earlier
        elif started or silent_ticks >= PATIENT_TICKS:
            yield silent
    raise CaptureError("hung" if started else "did not start")

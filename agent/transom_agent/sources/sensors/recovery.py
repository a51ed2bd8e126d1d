"""Keeps a sensor running: notices when it stops, says why, and starts its driver afresh."""

import logging
import time
from collections.abc import Generator

from transom_agent.frame import Frame, Trouble
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.sensors.capture import Capture, CaptureError
from transom_agent.sources.sensors.sensor import Sensor, load_sensor

log = logging.getLogger(__name__)

TICK_S = 1.0
STARTING_TICKS = 20
STALLED_TICKS = 3
"""How long a driver may go without a frame, before its first and after it."""

PATIENT_TICKS = 5
"""A first start that takes no longer than this is no trouble."""

LONGEST_PAUSE_TICKS = 5


def keep_capturing(source: str, options: ReadOptions) -> Generator[Frame | Trouble, None, None]:
    """For ever. Each change of state is logged once."""
    sensor, _ = load_sensor(source)
    reported: Trouble | None = None
    for reading in _attempts(sensor, source, options):
        trouble = reading if isinstance(reading, Trouble) else None
        if trouble != reported:
            news = f"{trouble}{trouble.quoted_output}" if trouble else None
            log.warning("%s", news or f"the {sensor.model} is sending frames again")
            reported = trouble
        yield reading


def explain(sensor: Sensor, symptom: CaptureError, capture: Capture) -> Trouble:
    """Once the capture is closed."""
    if likely := sensor.diagnose():
        return Trouble(f"the {sensor.model} {symptom}: {likely.cause}", likely.advice, capture.output)
    return Trouble(f"the {sensor.model} {symptom}", "check the camera and its driver", capture.output)


def _attempts(sensor: Sensor, source: str, options: ReadOptions) -> Generator[Frame | Trouble, None, None]:
    trouble, pause_ticks = None, 0
    while True:
        try:
            with Capture(source, options) as capture:
                for reading in _watch(capture, sensor.model, trouble):
                    pause_ticks = 0 if isinstance(reading, Frame) else pause_ticks
                    yield reading
        except CaptureError as symptom:
            trouble = explain(sensor, symptom, capture)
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

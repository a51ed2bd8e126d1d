"""How the sensor is doing, for the server's operator."""

import threading
from collections import deque
from importlib.metadata import version

import numpy as np

from transom_agent.frame import Frame, Trouble
from transom_protocol.limits import MAX_TEXT_CHARACTERS
from transom_protocol.messages import Health

RATE_WINDOW_S = 2.0
SAMPLE_EVERY_PX = 8


class HealthMonitor:
    """One thread notes the readings, and another reports them."""

    def __init__(self) -> None:
        self._version = version("transom")
        self._lock = threading.Lock()
        self._frames_s: deque[float] = deque(maxlen=1000)
        self._valid_depth = 0.0
        self._trouble: str | None = None

    def note(self, reading: Frame | Trouble, now_s: float) -> None:
        with self._lock:
            if isinstance(reading, Trouble):
                self._valid_depth, self._trouble = 0.0, str(reading)[:MAX_TEXT_CHARACTERS]
            else:
                sample = reading.depth_mm[::SAMPLE_EVERY_PX, ::SAMPLE_EVERY_PX]
                self._valid_depth, self._trouble = float(np.count_nonzero(sample) / sample.size), None
                self._frames_s.append(now_s)

    def report(self, dropped_crops: int, now_s: float) -> Health:
        with self._lock:
            rate = sum(now_s - frame_s < RATE_WINDOW_S for frame_s in self._frames_s) / RATE_WINDOW_S
            return Health(self._version, rate, self._valid_depth, dropped_crops, self._trouble)

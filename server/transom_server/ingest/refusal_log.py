"""Every refusal is counted, but a peer that repeats itself cannot flood the log."""

import logging
import threading
import time

from transom_protocol.messages import Refused
from transom_server.metrics import Metrics

log = logging.getLogger(__name__)

REPEAT_AFTER_S = 60
MAX_LINES = 100
"""In each such period."""


class RefusalLog:
    """Safe to share between threads."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._lock = threading.Lock()
        self._logged: set[tuple[str, str]] = set()
        self._since_s = time.monotonic()

    def refuse_message(self, camera: str, reason: str, detail: str) -> Refused:
        """Returns the reply."""
        self._metrics.refused_messages.labels(camera, reason).inc()
        if self._is_news(camera, reason):
            log.warning("refused a message from camera %r as %s: %s", camera, reason, detail)
        return Refused(str(reason), detail)

    def refuse_connection(self, reason: str, line: str) -> None:
        self._metrics.refused_connections.labels(reason).inc()
        if self._is_news(line, reason):
            log.warning("%s", line)

    def note_hold(self, camera: str) -> None:
        if self._is_news(camera, "held"):
            log.warning(
                "camera %r has more visits than any door, and is being slowed; is its key stolen?", camera
            )

    def _is_news(self, subject: str, reason: str) -> bool:
        with self._lock:
            if time.monotonic() - self._since_s > REPEAT_AFTER_S:
                self._logged, self._since_s = set(), time.monotonic()
            if (subject, reason) in self._logged or len(self._logged) >= MAX_LINES:
                return False
            self._logged.add((subject, reason))
            return True

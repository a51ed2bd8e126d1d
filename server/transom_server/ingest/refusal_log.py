"""Every refusal is counted, but a peer that repeats itself cannot flood the log."""

import logging

from transom_protocol.log_once import LogOnce
from transom_protocol.messages import Refused
from transom_server.metrics import Metrics

log = logging.getLogger(__name__)

REPEAT_AFTER_S = 60


class RefusalLog:
    """Safe to share between threads."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics, self._log = metrics, LogOnce(log, REPEAT_AFTER_S)

    def refuse_message(self, camera: str, reason: str, detail: str) -> Refused:
        """Returns the reply."""
        self._metrics.refused_messages.labels(camera, reason).inc()
        line = "refused a message from camera %r as %s: %s"
        self._log.warning((camera, reason), line, camera, reason, detail)
        return Refused(str(reason), detail)

    def refuse_connection(self, reason: str, line: str) -> None:
        self._metrics.refused_connections.labels(reason).inc()
        self._log.warning(line, "%s", line)

    def shed(self, line: str) -> None:
        self.refuse_connection("too_many", line)

    def note_hold(self, camera: str) -> None:
        line = "camera %r has more visits than any door, and is being slowed; is its key stolen?"
        self._log.warning((camera, "held"), line, camera)

"""Keeps a lasting fault, or a peer that repeats itself, from flooding the log."""

import logging
import threading
import time
from collections.abc import Hashable
from math import inf

MAX_SUBJECTS = 100


class LogOnce:
    """Warns once of each subject, until `end` or `repeat_after_s`. Safe to share between threads."""

    def __init__(self, log: logging.Logger, repeat_after_s: float = inf) -> None:
        self._log, self._repeat_after_s = log, repeat_after_s
        self._lock, self._since_s = threading.Lock(), time.monotonic()
        self.subjects: set[Hashable] = set()

    def warning(self, subject: Hashable, message: str, *args: object) -> None:
        with self._lock:
            if time.monotonic() - self._since_s > self._repeat_after_s:
                self.subjects, self._since_s = set(), time.monotonic()
            if subject in self.subjects or len(self.subjects) >= MAX_SUBJECTS:
                return
            self.subjects.add(subject)
        self._log.warning(message, *args)

    def end(self, message: str = "", *args: object) -> None:
        """All is well. The message is logged if it was not before."""
        if self.subjects and message:
            self._log.info(message, *args)
        self.subjects = set()

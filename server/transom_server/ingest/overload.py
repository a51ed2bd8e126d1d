"""Whether the server keeps up with its cameras."""

import logging
from collections import Counter

log = logging.getLogger(__name__)

CHECK_EVERY_S = 5.0
LATE_AFTER_S = 0.1
LATE_SHARE, LEAST_LATE = 0.25, 20
"""Of the live crops between two checks. One stall makes only a few late."""


class Overload:
    """Any thread may `note` a crop, and one calls `check`, again and again."""

    def __init__(self) -> None:
        self.is_overloaded = False
        self._crops = Counter[bool]()

    def note(self, waited_s: float) -> None:
        """A crop that was shed has waited for ever."""
        self._crops[waited_s > LATE_AFTER_S] += 1

    def check(self) -> None:
        crops, self._crops = self._crops, Counter()
        late, total = crops[True], crops[True] + crops[False]
        # It ends at half the share, so that a load near the limit does not fill the log.
        is_overloaded = late >= LEAST_LATE and late > total * LATE_SHARE / (1 + self.is_overloaded)
        if is_overloaded and not self.is_overloaded:
            line = "overloaded: %d of %d crops came late to a worker. Badges go first; add cores or a server"
            log.warning(line, late, total)
        elif self.is_overloaded and not is_overloaded:
            log.info("no longer overloaded")
        self.is_overloaded = is_overloaded

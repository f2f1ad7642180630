"""Says how a long wait is going. A short one passes in silence."""

import logging
import time

SECONDS_APART = 3.0

log = logging.getLogger(__name__)


class Wait:
    def __init__(self, doing: str, total: int, unit: str) -> None:
        self._doing, self._total, self._unit = doing, total, unit
        self._done, self._shown = 0, time.monotonic()

    def advance(self, count: int = 1) -> None:
        self._done += count
        if (now := time.monotonic()) - self._shown >= SECONDS_APART:
            self._shown = now
            # A warning, since Python shows nothing less unless logging has been set up.
            log.warning(f"{self._doing}: {self._done:,} of {self._total:,} {self._unit}")

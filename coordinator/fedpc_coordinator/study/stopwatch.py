"""Time as the coordinator lived it."""

import time

TICK_SECONDS = 0.1
_LONGEST_TICK_SECONDS = 1.0


class Stopwatch:
    """Read it at every tick. A longer gap means that this process slept, and does not count."""

    def __init__(self) -> None:
        self._seconds, self._read_at = 0.0, time.monotonic()

    def seconds(self) -> float:
        before, self._read_at = self._read_at, time.monotonic()
        self._seconds += min(self._read_at - before, _LONGEST_TICK_SECONDS)
        return self._seconds

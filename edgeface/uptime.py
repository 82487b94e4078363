"""Moments on a clock that nobody can set. A Pi starts with a wrong date, so the date cannot tell how old a thing is."""

import math
import time
import uuid
from pathlib import Path
from typing import NamedTuple

_BOOT_FILE = Path("/proc/sys/kernel/random/boot_id")
# Off Linux, each process counts as a boot of its own.
BOOT = _BOOT_FILE.read_text().strip() if _BOOT_FILE.exists() else uuid.uuid4().hex
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)  # unlike the monotonic clock, it runs during suspend


class Moment(NamedTuple):
    boot: str
    uptime_s: float

    @classmethod
    def ago(cls, age_s: float) -> "Moment":
        return cls(BOOT, time.clock_gettime(_CLOCK) - age_s)

    @classmethod
    def now(cls) -> "Moment":
        return cls.ago(0)

    def age_s(self) -> float:
        """Infinite if it is unknown, as it is for a moment of an earlier boot."""
        if self.boot != BOOT:
            return math.inf
        return time.clock_gettime(_CLOCK) - self.uptime_s


UNKNOWN = Moment("", 0)

"""A live stream's timestamps on the monotonic clock. Times are given; no clock is read."""

import math

SETTLE_S = 1.0  # of arrivals, among which one has come without delay


class StreamClock:
    """Dates each packet by the camera's own timestamp, so that one which the network held up keeps its true time.

    The two clocks are tied at the packet that came soonest. They are tied anew every second, since they drift, and
    since some cameras stamp 25 frames a second at night while they send 12.
    """

    def __init__(self) -> None:
        self._offset_s = math.inf
        self._least_offset_s = math.inf  # since the last tie
        self._tied_s = -math.inf

    def offset_s(self, stamped_s: float, arrived_s: float) -> float:
        """What to add to this packet's timestamps."""
        if arrived_s - self._tied_s > SETTLE_S:
            self._offset_s = self._least_offset_s
            self._least_offset_s = math.inf
            self._tied_s = arrived_s
        self._least_offset_s = min(self._least_offset_s, arrived_s - stamped_s)
        self._offset_s = min(self._offset_s, self._least_offset_s)
        return self._offset_s

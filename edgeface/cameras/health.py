"""A camera's health, judged from its frames and failures. Times are given; no clock is read."""

import math
from typing import Literal

from edgeface.vision.frames import Frame, glance

Health = Literal["starting", "ok", "offline", "frozen", "dark", "overloaded", "degraded", "resized", "paused"]

SILENT_S = 8  # longer than a running stream's timeout, whose own message says more
FROZEN_S = 12  # a compressed still scene repeats exactly, but only until its next keyframe
RECONNECT_FROZEN_S = 2 * FROZEN_S  # a new connection often cures it; the health has shown it for a while by then
DARK_S = 3  # longer than a camera takes to switch to infrared
RESIZED_S = 5  # how long a change of size stays in the health, so that it can be noticed
OVERLOADED_S = 5  # likewise for work that was left out; it is longer than the usual wait for a keyframe
DAMAGED_S = 5  # and for a damaged frame
SILENCE = "no frames are coming"


class Vitals:
    """What one camera has lately delivered. Its reader notes things here, and any thread may ask."""

    def __init__(self, *, can_freeze: bool, may_be_silent: bool) -> None:
        self._can_freeze = can_freeze
        self._may_be_silent = may_be_silent
        self._problem = ""
        self._glance = b""
        self._size: tuple[int, int] | None = None
        # When each of these last happened
        self._opened_s = -math.inf
        self._frame_s = -math.inf
        self._changed_s = -math.inf
        self._lit_s = -math.inf
        self._resized_s = -math.inf
        self._behind_s = -math.inf
        self._damaged_s = -math.inf

    def note_start(self, now_s: float) -> None:
        """The camera is switched on: what came before a pause no longer counts."""
        self._problem = ""
        self._size = None
        self._opened_s = now_s
        self._frame_s = -math.inf

    def note_opening(self, now_s: float) -> None:
        """A connection is tried. The last problem stands until a frame comes."""
        self._opened_s = now_s

    def note_problem(self, problem: str) -> None:
        self._problem = problem

    def note_silence(self) -> None:
        """A problem already known stays, since it names the cause."""
        if not self._problem:
            self._problem = SILENCE

    def note_behind(self, now_s: float) -> None:
        """Frames came faster than they could be decoded or looked at."""
        self._behind_s = now_s

    def is_overloaded(self, now_s: float) -> bool:
        return now_s - self._behind_s < OVERLOADED_S

    def note_frame(self, frame: Frame) -> None:
        is_first = self._size is None
        pixels = glance(frame.pixels).tobytes()
        if is_first or pixels != self._glance:
            self._changed_s = frame.time_s
        if is_first or not frame.black:
            self._lit_s = frame.time_s
        is_resized = not is_first and frame.picture.stored_size != self._size
        if is_resized and not frame.still:  # lone pictures come in any size
            self._resized_s = frame.time_s
        if frame.picture.is_damaged:
            self._damaged_s = frame.time_s
        self._glance = pixels
        self._frame_s = frame.time_s
        self._size = frame.picture.stored_size
        self._problem = ""

    def is_silent(self, now_s: float, pause_s: float) -> bool:
        """Whether a frame is overdue from a source that waits `pause_s` between frames."""
        if self._may_be_silent or self.is_overloaded(now_s):
            return False
        return now_s - max(self._frame_s, self._opened_s) > SILENT_S + pause_s

    def needs_reconnecting(self) -> bool:
        """Whether this connection has shown one frozen picture for too long."""
        unchanged_s = self._frame_s - max(self._opened_s, self._changed_s)
        return self._can_freeze and unchanged_s > RECONNECT_FROZEN_S

    def health(self, now_s: float, detail_problem: str = "") -> tuple[Health, str]:
        """The gravest state that applies, and its cause in words if it is a fault."""
        problem = self._problem  # read once, since the reader may clear it meanwhile
        if problem:
            return "offline", problem
        if self._size is None:
            return ("ok", "") if self._may_be_silent else ("starting", "")
        if self._frame_s - self._lit_s > DARK_S:
            return "dark", "the scene is too dark to see a face"
        if self._can_freeze and self._frame_s - self._changed_s > FROZEN_S:
            return "frozen", "the picture has stopped changing"
        if self.is_overloaded(now_s):
            return "overloaded", "frames are left out for lack of CPU; use a smaller stream, or fewer cameras"
        if now_s - self._damaged_s < DAMAGED_S:
            return "degraded", "its video comes damaged, and such frames name nobody; check the network"
        if detail_problem:
            return "degraded", f"its `detail` has failed, so small faces are missed: {detail_problem}"
        if now_s - self._resized_s < RESIZED_S:
            return "resized", "the frame size changed"
        return "ok", ""

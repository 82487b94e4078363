"""A camera's health, judged from its frames and failures. Times are given; no clock is read."""

import math
from typing import Literal

from edgeface.vision.frames import Frame, glance

Health = Literal["starting", "ok", "offline", "frozen", "dark", "resized", "paused"]

SILENT_S = 8  # longer than the decoder's timeout, whose own message says more
FROZEN_S = 12  # a compressed still scene repeats exactly, but only until its next keyframe
RECONNECT_FROZEN_S = 2 * FROZEN_S  # a new connection often cures it; the health has shown it for a while by then
DARK_S = 3  # longer than a camera takes to switch to infrared
RESIZED_S = 5  # how long a change of size stays in the health, so that it can be noticed


class Vitals:
    """What one camera has lately delivered. Its reader notes things here, and any thread may ask."""

    def __init__(self, *, can_freeze: bool, may_be_silent: bool) -> None:
        self._can_freeze = can_freeze
        self._may_be_silent = may_be_silent
        self._problem = ""
        self._glance = b""
        self._shape: tuple[int, ...] | None = None
        # When each of these last happened
        self._opened_s = -math.inf
        self._frame_s = -math.inf
        self._changed_s = -math.inf
        self._lit_s = -math.inf
        self._resized_s = -math.inf

    def note_start(self, now_s: float) -> None:
        """The camera is switched on: what came before a pause no longer counts."""
        self._problem = ""
        self._shape = None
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
            self._problem = "no frames are coming"

    def note_frame(self, frame: Frame) -> None:
        is_first = self._shape is None
        pixels = glance(frame.image).tobytes()
        if is_first or pixels != self._glance:
            self._changed_s = frame.time_s
        if is_first or not frame.black:
            self._lit_s = frame.time_s
        if not is_first and not frame.still and frame.image.shape != self._shape:  # lone pictures come in any size
            self._resized_s = frame.time_s
        self._glance = pixels
        self._frame_s = frame.time_s
        self._shape = frame.image.shape
        self._problem = ""

    def is_silent(self, now_s: float, pause_s: float) -> bool:
        """Whether a frame is overdue from a source that waits `pause_s` between frames."""
        if self._may_be_silent:
            return False
        return now_s - max(self._frame_s, self._opened_s) > SILENT_S + pause_s

    def needs_reconnecting(self) -> bool:
        """Whether this connection has shown one frozen picture for too long."""
        unchanged_s = self._frame_s - max(self._opened_s, self._changed_s)
        return self._can_freeze and unchanged_s > RECONNECT_FROZEN_S

    def health(self, now_s: float) -> tuple[Health, str]:
        """The gravest state that applies, and its cause in words if it is a fault."""
        problem = self._problem  # read once, since the reader may clear it meanwhile
        if problem:
            return "offline", problem
        if self._shape is None:
            return ("ok", "") if self._may_be_silent else ("starting", "")
        if self._frame_s - self._lit_s > DARK_S:
            return "dark", "the scene is too dark to see a face"
        if self._can_freeze and self._frame_s - self._changed_s > FROZEN_S:
            return "frozen", "the picture has stopped changing"
        if now_s - self._resized_s < RESIZED_S:
            return "resized", "the frame size changed"
        return "ok", ""

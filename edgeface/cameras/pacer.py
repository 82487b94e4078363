"""Which of a video's frames are passed on. It reads no clock, and knows no decoder."""

import math
from collections.abc import Callable, Generator, Iterable
from typing import NamedTuple

from edgeface.vision.align import Array
from edgeface.vision.frames import Frame, Wanted, is_black
from edgeface.vision.pictures import Picture

FRAME_GAP_S = 0.095  # about ten frames a second follow a walker; just under 0.1, so that a 10 Hz camera loses none
MOST_SKIPPED = 3  # unwanted frames in a row, as the gate leaves out in a calm scene
JITTER_S = FRAME_GAP_S / 3  # a frame this early or late still counts as on time

Frames = Generator[Frame, None, None]


class LazyFrame(NamedTuple):
    """A frame on which no more work has been done than the next ones need."""

    time_s: float
    convert: Callable[[], Array | Picture | None]  # None if nothing of it can be read


class Pacer:
    """Passes about ten frames a second, or a quarter as many while they are not `wanted`.

    The unwanted ones that still come serve the camera's health and the live view.
    """

    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._due_s = -math.inf
        self._skipped = 0  # turns in a row
        self._last_skipped: LazyFrame | None = None

    def is_due(self, time_s: float) -> bool:
        """From any thread: whether a frame of this time would pass, after those before it have been offered."""
        early_s = self._due_s - JITTER_S - time_s
        if early_s > 0:
            return False
        missed_turns = self._skipped - early_s / FRAME_GAP_S
        return missed_turns >= MOST_SKIPPED or self._wanted(time_s)

    def offer(self, frame: LazyFrame) -> Frame | None:
        if frame.time_s < self._due_s - JITTER_S:
            return None
        # Counting from the due time keeps the rate steady; after a gap, it starts afresh and does not catch up.
        next_due_s = max(self._due_s, frame.time_s - JITTER_S) + FRAME_GAP_S

        if self._skipped < MOST_SKIPPED and not self._wanted(frame.time_s):
            self._skipped += 1
            self._last_skipped = frame
            self._due_s = next_due_s
            return None
        self._skipped = 0
        self._last_skipped = None

        passed = _converted(frame)
        if passed and not passed.black:  # some infrared cameras light only every other frame, and the next is due
            self._due_s = next_due_s
        return passed

    def finish(self) -> Frame | None:
        """The frame of the last turn, if it was not wanted. It tells when the video ended."""
        return _converted(self._last_skipped) if self._last_skipped else None


def _converted(frame: LazyFrame) -> Frame | None:
    pixels = frame.convert()
    return None if pixels is None else Frame(pixels, frame.time_s, black=is_black(pixels))


def paced(decoded: Iterable[LazyFrame], wanted: Wanted) -> Frames:
    pacer = Pacer(wanted)
    for offered in decoded:
        frame = pacer.offer(offered)
        if frame is not None:
            yield frame
    last = pacer.finish()
    if last is not None:
        yield last

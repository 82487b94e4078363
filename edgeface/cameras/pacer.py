"""Which of a video's frames are converted to pixels and passed on. It reads no clock, and knows no decoder."""

from collections.abc import Callable, Generator, Iterable
from typing import NamedTuple

from edgeface.vision.align import Array
from edgeface.vision.frames import Frame, Wanted, is_black

FRAME_GAP_S = 0.095  # about ten frames a second follow a walker; just under 0.1, so that a 10 Hz camera loses none
JITTER_S = FRAME_GAP_S / 3  # a frame this early or late still counts as on time

Frames = Generator[Frame, None, None]


class LazyFrame(NamedTuple):
    """A decoded frame that has not been converted, which is a large part of its cost."""

    time_s: float
    convert: Callable[[], Array | None]  # to BGR, or None if it is damaged; valid only until the next is decoded


def paced(decoded: Iterable[LazyFrame], wanted: Wanted) -> Frames:
    """About ten frames a second, or half as many while they are not `wanted`.

    The unwanted ones that still come serve the camera's health and the live view.
    """
    due_s = -1.0  # before any frame, so that the first is due
    skipped_last = False
    for time_s, convert in decoded:
        if time_s < due_s - JITTER_S:
            continue
        # Counting from the due time keeps the rate steady; after a gap, it starts afresh and does not catch up.
        next_due_s = max(due_s, time_s - JITTER_S) + FRAME_GAP_S

        if not skipped_last and not wanted(time_s):
            skipped_last = True
            due_s = next_due_s
            continue
        skipped_last = False

        image = convert()
        if image is None:
            continue
        black = is_black(image)
        if not black:  # some infrared cameras light only every other frame, so a black one does not use up the turn
            due_s = next_due_s
        yield Frame(image, time_s, black=black)

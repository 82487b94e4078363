"""A frame, and a quick look at one."""

from collections.abc import Callable
from typing import NamedTuple

import cv2

from edgeface.vision.align import Array

BLACK_LEVEL = 12


class Frame(NamedTuple):
    image: Array  # BGR
    time_s: float  # the monotonic clock live, the file's own time in a replay
    still: bool = False  # a lone picture: no next frame will add to it
    black: bool = False


Wanted = Callable[[float], bool]  # whether a frame of this time would be looked at


def always(_: float) -> bool:
    return True


def glance(image: Array) -> Array:
    """A few hundred pixels, enough to judge brightness or to notice that nothing changed."""
    return cv2.resize(image, (24, 16), interpolation=cv2.INTER_NEAREST)


def is_black(image: Array) -> bool:
    pixels = glance(image)
    return cv2.mean(pixels)[1] < BLACK_LEVEL and bool(pixels.max() < 4 * BLACK_LEVEL)

"""Lone pictures, from a URL or a topic, as frames."""

import io
import time

from edgeface.errors import UserError
from edgeface.vision import photos
from edgeface.vision.frames import Frame, is_black

STILL_PX = 1280  # a larger picture is reduced towards this long side, since every one is searched whole


def still_frame(image: bytes) -> Frame:
    """The contents of an image file as a frame of this moment."""
    try:
        pixels, _ = photos.read(io.BytesIO(image), STILL_PX)
    except UserError as error:
        raise UserError(f"its picture is {error}") from error
    return Frame(pixels, time.monotonic(), still=True, black=is_black(pixels))

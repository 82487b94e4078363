"""A face with what is around it: the one cut from a frame that both kinds of evidence read."""

from typing import NamedTuple

import numpy as np

from edgeface.vision.align import Array, box_of, colour_of, transform
from edgeface.vision.detect import shrink

SIDE_PX = 192
SPAN_WIDTHS = 4.4  # takes in the edges of a phone or a sheet, and the hand that holds it
FACE_PX = SIDE_PX / SPAN_WIDTHS
OUTSIDE = 0  # the level beyond the frame's edge. No pixel of the frame has it, so that edge is not taken for a bezel.


class Surroundings(NamedTuple):
    """Upright as the camera is, not as the face is: a door frame stays upright, and a phone tilts with its face."""

    pixels: Array  # (SIDE_PX, SIDE_PX, 3), BGR, with the face in the middle
    from_frame: Array  # the 2 x 3 matrix that takes the frame's pixels to these
    points: Array  # (5, 2), in these pixels

    def within(self, to_image: Array) -> "Surroundings":
        """If the image was a moving window on the frame. The 2 x 3 `to_image` takes the frame's pixels to its own."""
        return self._replace(from_frame=chained(to_image, self.from_frame))


def chained(first: Array, second: Array) -> Array:
    """The 2 x 3 matrix that does what two do in turn."""
    matrix = second[:, :2] @ first
    matrix[:, 2] += second[:, 2]
    return matrix


def surroundings_of(image: Array, points: Array) -> Surroundings:
    """Of the face at `points` in a BGR or grey image."""
    x, y, width, height = box_of(points)
    reach_px = SPAN_WIDTHS * max(width, 1) / 2
    columns, own_columns = _overlap(x + width / 2, reach_px, image.shape[1])
    rows, own_rows = _overlap(y + height / 2, reach_px, image.shape[0])

    pixels = np.full((SIDE_PX, SIDE_PX, 3), OUTSIDE, np.uint8)
    visible = shrink(image[rows, columns], (_length(own_columns), _length(own_rows)))
    pixels[own_rows, own_columns] = np.maximum(colour_of(visible), OUTSIDE + 1)

    scale_x, shift_x = _scale_and_shift(columns, own_columns)
    scale_y, shift_y = _scale_and_shift(rows, own_rows)
    from_frame = np.array([[scale_x, 0, shift_x], [0, scale_y, shift_y]])
    return Surroundings(pixels, from_frame, transform(points, from_frame))


def _overlap(middle_px: float, reach_px: float, frame_px: int) -> tuple[slice, slice]:
    """Along one axis, the part of the frame within reach of the middle, and its place in the cut. Neither is empty."""
    start_px = middle_px - reach_px
    in_frame = _within(start_px, middle_px + reach_px, frame_px)
    scale = SIDE_PX / (2 * reach_px)
    return in_frame, _within((in_frame.start - start_px) * scale, (in_frame.stop - start_px) * scale, SIDE_PX)


def _within(start: float, stop: float, length: int) -> slice:
    first = min(max(round(start), 0), length - 1)
    return slice(first, min(max(round(stop), first + 1), length))


def _length(part: slice) -> int:
    return part.stop - part.start


def _scale_and_shift(source: slice, target: slice) -> tuple[float, float]:
    """Of a resize. Coordinates name a pixel's middle, hence the halves."""
    scale = _length(target) / _length(source)
    return scale, target.start - 0.5 - (source.start - 0.5) * scale

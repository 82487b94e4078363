"""What a door camera makes of a visitor: a small face in hard light, through H.264."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from edgeface.vision.align import Array, Box, colour_of
from edgeface.vision.detect import shrink

WIDTH, HEIGHT = 320, 240
RATE = 10  # frames a second
EMPTY_FRAMES = 20  # before the visitor comes, so that the gate is at rest
WALK_FRAMES = 30
WALL = (120, 125, 130)


class Footage(NamedTuple):
    """The frames of a clip, or one photo."""

    images: list[Array]
    box: Box  # where the face usually is


def _in_daylight(image: Array, _face_px: int) -> Array:
    return image


def _in_infrared(image: Array, _face_px: int) -> Array:
    """Grey from the red channel, as infrared shows skin, at half the light."""
    return colour_of(image[..., 2] // 2)


def _against_the_light(image: Array, face_px: int) -> Array:
    """A quarter of the light on the visitor, under a veil of glare, and a white sky to either side."""
    widths_from_middle = np.abs(np.arange(WIDTH) - WIDTH / 2) / face_px
    sky = np.interp(widths_from_middle, (1.3, 1.8), (0, 255))
    glare = np.broadcast_to((20 + sky).clip(0, 255).astype(np.uint8)[:, None], image.shape)
    return cv2.addWeighted(image, 0.25, np.ascontiguousarray(glare), 1, 0)


class Condition(NamedTuple):
    light: Callable[[Array, int], Array] = _in_daylight
    noise: float = 3  # the sensor's deviation, in grey levels
    crf: int = 23  # x264's rate factor; 6 more halves the bit rate
    pixel_aspect: Fraction = Fraction(1)


CONDITIONS = {
    "plain": Condition(),
    "night": Condition(_in_infrared, noise=8),
    "backlit": Condition(_against_the_light),
    "anamorphic": Condition(pixel_aspect=Fraction(16, 11)),  # as a 16:9 camera sends 704x576
    "starved": Condition(crf=35),
}


@cache
def _grain(deviation: float) -> Array:
    """Larger than a frame, so that each frame can have another part."""
    grey = np.random.default_rng(0).normal(0, deviation, (2 * HEIGHT, 2 * WIDTH))
    return np.repeat(grey.round().astype(np.int16)[..., None], 3, axis=2)


def _placed(image: Array, box: Box, face_px: int, border: int, stride: float = 0) -> Array:
    """The face at this width, in the middle of a frame. `stride` is the phase of a walker's sway, in radians."""
    x, y, width, height = box
    scale = face_px / width
    small = shrink(image, (round(image.shape[1] * scale), round(image.shape[0] * scale)))
    centre = np.array([x + width / 2, y + height / 2]) * scale
    sway = face_px * np.array([0.3 * np.sin(stride), 0.1 * np.sin(2 * stride)])
    matrix = cv2.getRotationMatrix2D(centre.tolist(), 3 * np.sin(stride), 1)
    matrix[:, 2] += np.array([WIDTH / 2, HEIGHT / 2]) - centre + sway
    return cv2.warpAffine(colour_of(small), matrix, (WIDTH, HEIGHT), borderMode=border, borderValue=WALL)


def is_subject(box: Box, condition: Condition) -> bool:
    """Whether a face is in the middle, where the visitor is placed."""
    x, y, width, height = box
    stored_width = WIDTH / condition.pixel_aspect  # a box is in the video's own pixels
    return abs(x + width / 2 - stored_width / 2) < 0.7 * width and abs(y + height / 2 - HEIGHT / 2) < 0.7 * height


def _visitor(footage: Footage, face_px: int) -> Iterator[Array]:
    """A photo walks. A clip plays as it is, drawn out to fill the frame, since an edge would make it a screen."""
    if len(footage.images) > 1:
        return (_placed(image, footage.box, face_px, cv2.BORDER_REPLICATE) for image in footage.images)
    [photo] = footage.images
    return (_placed(photo, footage.box, face_px, cv2.BORDER_CONSTANT, number / 2) for number in range(WALK_FRAMES))


def _sensed(scene: Iterable[Array], face_px: int, condition: Condition) -> Iterator[Array]:
    random = np.random.default_rng(face_px)
    for image in scene:
        top, left = random.integers((HEIGHT, WIDTH))
        grain = _grain(condition.noise)[top : top + HEIGHT, left : left + WIDTH]
        yield cv2.add(condition.light(image, face_px), grain, dtype=cv2.CV_8U)


def record(footage: Footage, face_px: int, condition: Condition, path: Path) -> None:
    """Write the visit as an MP4 file: the empty scene, and then the visitor."""
    empty = np.full((HEIGHT, WIDTH, 3), WALL, np.uint8)
    scene = [empty, *_visitor(footage, face_px)]
    numbers = [0, *range(EMPTY_FRAMES, EMPTY_FRAMES + len(scene) - 1)]  # the one empty frame stands for them all
    options = {"crf": str(condition.crf), "preset": "veryfast", "bf": "0", "g": "20", "threads": "1"}
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", RATE, options)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.width = round(WIDTH / condition.pixel_aspect)
        stream.codec_context.height = HEIGHT
        stream.codec_context.sample_aspect_ratio = condition.pixel_aspect
        for number, image in zip(numbers, _sensed(scene, face_px, condition), strict=True):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())

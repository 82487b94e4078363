"""A recording as a door camera would have made it: a small face in hard light, through H.264.

The whole frame is shrunk. Pasted into a larger one, it would have the edges of a picture.
"""

import io
from collections.abc import Callable
from typing import NamedTuple

import av
import cv2
import numpy as np

from edgeface.vision.align import Array, colour_of
from edgeface.vision.detect import shrink
from edgeface.vision.frames import Frame
from edgeface.vision.landmarks import Face

RATE = 10  # frames a second


def _in_daylight(image: Array, _middle_px: float, _face_px: int) -> Array:
    return image


def _in_infrared(image: Array, _middle_px: float, _face_px: int) -> Array:
    """Grey from the red channel, as infrared shows skin, at half the light."""
    return colour_of(image[..., 2] // 2)


def _against_the_light(image: Array, middle_px: float, face_px: int) -> Array:
    """A quarter of the light on the visitor, under a veil of glare, and a white sky to either side."""
    widths_from_middle = np.abs(np.arange(image.shape[1]) - middle_px) / face_px
    sky = np.interp(widths_from_middle, (1.3, 1.8), (0, 255))
    return cv2.convertScaleAbs(0.25 * image + 20 + sky[:, None])


class Condition(NamedTuple):
    light: Callable[[Array, float, int], Array] = _in_daylight
    noise: float = 3  # the sensor's deviation, in grey levels
    crf: int = 23  # x264's rate factor; 6 more halves the bit rate


CONDITIONS = {
    "plain": Condition(),
    "night": Condition(_in_infrared, noise=8),
    "backlit": Condition(_against_the_light),
    "starved": Condition(crf=35),
}


def at_the_door(frames: list[Frame], usual: Face, face_px: int, condition: Condition) -> list[Frame]:
    """`frames`, scaled so that their `usual` face is `face_px` wide."""
    scale = face_px / usual.width_px
    height, width = (2 * round(length * scale / 2) for length in frames[0].image.shape[:2])  # H.264 needs even sides
    middle_px = usual.points[:, 0].mean() * scale
    random = np.random.default_rng(face_px)
    sensed = []
    for frame in frames:
        lit = condition.light(shrink(frame.image, (width, height)), middle_px, face_px)
        grain = random.standard_normal((height, width), np.float32) * condition.noise
        sensed.append(cv2.add(lit, colour_of(grain), dtype=cv2.CV_8U))
    decoded = through_h264(sensed, condition.crf)
    return [Frame(image, frame.time_s) for image, frame in zip(decoded, frames, strict=True)]


def through_h264(images: list[Array], crf: int) -> list[Array]:
    file = io.BytesIO()
    options = {"crf": str(crf), "preset": "veryfast", "bf": "0", "g": "20", "threads": "1"}
    with av.open(file, "w", format="mp4") as output:
        stream = output.add_stream("libx264", RATE, options)
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width = images[0].shape[:2]
        for image in images:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        output.mux(stream.encode())
    file.seek(0)
    with av.open(file, "r") as recording:
        return [frame.to_ndarray(format="bgr24") for frame in recording.decode(video=0)]

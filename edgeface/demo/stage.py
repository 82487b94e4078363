"""The sample scene: fictional people in a hallway. Run as a program, it is a camera that plays it for ever."""

import itertools
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.vision.align import Array
from edgeface.vision.photos import jpeg

SAMPLE = Path(__file__).parent / "sample"
WIDTH, HEIGHT = 640, 480
RATE = 10  # frames a second: all that the daemon looks at
LENGTH_S = 18  # the last visit has ended before the scene begins again
GRAINS = 97  # frames before the noise repeats
OFFSTAGE_PX = 520  # this far from where they stop, a person is out of view
# Who comes, when, for how long, and where they stop
SCRIPT = [("Zoe", 0.5, 4.0, 300), ("stranger", 4.8, 5.0, 360), ("Kofi", 10.0, 5.0, 200), ("Mei", 10.6, 4.4, 450)]


class Pose(NamedTuple):
    name: str
    x: float = WIDTH / 2
    scale: float = 1.0  # at 1 the face is 120 px wide
    tilt: float = 0.0  # degrees


@cache
def _hallway() -> Array:
    room = np.full((HEIGHT, WIDTH, 3), (196, 210, 218), np.uint8)
    boxes = [
        ((0, 400, 640, 80), (92, 124, 156)),  # the floor
        ((0, 388, 640, 14), (235, 238, 240)),  # the skirting board
        ((70, 40, 190, 362), (235, 238, 240)),  # the door's frame
        ((82, 52, 166, 350), (110, 96, 52)),  # the door
        ((104, 76, 122, 110), (238, 226, 200)),  # its window
        ((104, 214, 122, 160), (98, 84, 44)),  # its panel
        ((440, 80, 140, 104), (60, 72, 86)),  # a painting's frame
        ((448, 88, 124, 58), (226, 204, 166)),  # its sky
        ((448, 146, 124, 30), (110, 160, 130)),  # its field
    ]
    for box, colour in boxes:
        cv2.rectangle(room, box, colour, cv2.FILLED)
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    light = 1.04 - 0.3 * np.hypot(x / WIDTH - 0.6, y / HEIGHT - 0.3) ** 2
    return cv2.convertScaleAbs(cv2.GaussianBlur(room, (0, 0), 2.5) * light[..., None])


@cache
def _cut_out(name: str) -> Array:
    return np.asarray(cv2.imdecode(np.fromfile(SAMPLE / f"{name}.webp", np.uint8), cv2.IMREAD_UNCHANGED))


@cache
def _grain() -> Array:
    return np.random.default_rng(0).integers(0, 5, (HEIGHT + GRAINS, WIDTH, 3), np.uint8)


def draw(poses: Iterable[Pose], number: int = 0) -> Array:
    """A frame with a sensor's noise, which differs with its `number`."""
    image = _hallway()
    for name, x, scale, tilt in poses:
        height, width = _cut_out(name).shape[:2]
        matrix = cv2.getRotationMatrix2D((width / 2, height), tilt, scale)
        matrix[:, 2] += (x - width / 2, HEIGHT - height + 12)
        layer = cv2.warpAffine(_cut_out(name), matrix, (WIDTH, HEIGHT))
        cover = layer[..., 3] * np.float32(1 / 255)
        image = cv2.blendLinear(cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR), image, cover, 1 - cover)
    top = number % GRAINS
    return cv2.add(image, _grain()[top : top + HEIGHT])


def _poses(time_s: float) -> Iterator[Pose]:
    for name, start_s, length_s, stop_x in SCRIPT:
        since_s = time_s - start_s
        if not 0 <= since_s <= length_s:
            continue
        # A second to come in, a slow drift, and a second to leave
        times_s = (0, 1, length_s - 1, length_s)
        places = (stop_x - OFFSTAGE_PX, stop_x, stop_x + 14, stop_x + OFFSTAGE_PX)
        x = float(np.interp(since_s, times_s, places))
        yield Pose(name, x, scale=1.0 + 0.02 * since_s, tilt=2 * np.sin(2 * since_s))


def scene() -> Iterator[Array]:
    return (draw(_poses(number / RATE), number) for number in range(LENGTH_S * RATE))


def record(images: Iterable[Array], path: Path) -> None:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), RATE, (WIDTH, HEIGHT))
    for image in images:
        writer.write(image)
    writer.release()


if __name__ == "__main__":
    for picture in itertools.cycle([jpeg(image) for image in scene()]):
        sys.stdout.buffer.write(picture)
        sys.stdout.buffer.flush()
        time.sleep(1 / RATE)

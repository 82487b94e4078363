"""The clips of the Two streams protocol: a camera's main stream and its sub-stream, of one scene."""

import itertools
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.cameras.decoder import video_frames
from edgeface.evaluate.video import SIGNERS
from edgeface.vision.align import Array
from tools import rig

WIDTH, HEIGHT = 2560, 1440
RATE = 10
LENGTH_S = 60
IDLE_S = 20  # nobody comes before this
VISIT_S = 3
STEP_IN_S = 0.5
VISITS = {"a": 21.0, "b": 45.7}  # who comes when: a member and a stranger, at different places between keyframes
NOISE = 3  # grey levels
GRAIN_PX = 512  # by which the noise is shifted at most from frame to frame: too far for the encoder to follow


class Pair(NamedTuple):
    main: Path
    sub: Path


def _visitor(data: Path, signer: str) -> list[Array]:
    """The middle of the signer's clips, but for the one that a model is trained on."""
    frames = (frame for name in SIGNERS[signer][1:] for frame in video_frames(data / f"videos/signers/{name}.mkv"))
    return [frame.image[:, 140:500] for frame in itertools.islice(frames, VISIT_S * RATE)]


def _with_visitor(room: Array, figure: Array, since_s: float) -> Array:
    """The figure comes in from the left edge, stays, and goes back."""
    height, width = figure.shape[:2]
    right = round(np.interp(since_s, (0, STEP_IN_S, VISIT_S - STEP_IN_S, VISIT_S), (1, 500, 540, 1)))
    left = max(right - width, 0)
    image = room.copy()
    image[HEIGHT - height :, left:right] = figure[:, width - (right - left) :]
    return image


def _scene(data: Path) -> Iterator[Array]:
    empty = next(video_frames(data / "videos/one-by-one-person-detection.mp4")).image
    room = cv2.resize(empty, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    figures = {}
    for signer, start_s in VISITS.items():
        for number, figure in enumerate(_visitor(data, signer)):
            figures[round(start_s * RATE) + number] = figure, number / RATE
    random = np.random.default_rng(0)
    grain = random.normal(0, NOISE, (HEIGHT + GRAIN_PX, WIDTH + GRAIN_PX)).round().astype(np.int8)
    for number in range(LENGTH_S * RATE):
        image = _with_visitor(room, *figures[number]) if number in figures else room
        planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        top, left = random.integers(0, GRAIN_PX, 2)
        planes[:HEIGHT] = cv2.add(planes[:HEIGHT], grain[top : top + HEIGHT, left : left + WIDTH], dtype=cv2.CV_8U)
        yield planes


def _encode(pictures: Iterable[Array], pair: Pair) -> None:
    def output(path: Path, size: str, kbit_s: int) -> list[str]:
        rate = f"-b:v {kbit_s}k -maxrate {kbit_s}k -bufsize {kbit_s}k"
        coding = f"-c:v libx264 -preset veryfast -bf 0 -g {2 * RATE} -sc_threshold 0 -threads 1"
        return [*f"-s {size} {coding} {rate}".split(), str(path)]

    reading = f"ffmpeg -v error -y -f rawvideo -pix_fmt yuv420p -s {WIDTH}x{HEIGHT} -r {RATE} -i -".split()
    command = [*reading, *output(pair.main, f"{WIDTH}x{HEIGHT}", 4000), *output(pair.sub, "640x360", 400)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as ffmpeg:
        assert ffmpeg.stdin is not None
        for picture in pictures:
            ffmpeg.stdin.write(picture.tobytes())


def prepare(data: Path, work: Path) -> dict[str, Pair]:
    """Clips that are already in `work` are used again."""
    visited = Pair(work / "door-main.mp4", work / "door-sub.mp4")
    idle = Pair(work / "door-idle-main.mp4", work / "door-idle-sub.mp4")
    if not idle.sub.exists():
        _encode(_scene(data), visited)
        for whole, start in zip(visited, idle, strict=True):
            rig.ffmpeg("-i", whole, "-t", IDLE_S, "-c", "copy", start)
    return {"visited": visited, "idle": idle}

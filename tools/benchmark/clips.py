"""The benchmark's clips at 10 fps, and a model of three of the five people in the busy one."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from edgeface.cameras.decoder import video_frames
from edgeface.demo import stage
from edgeface.evaluate.video import SIGNERS
from edgeface.recognition.recipe import Recipe
from edgeface.training.pipeline import train
from edgeface.vision import photos
from edgeface.vision.align import Array
from tools import rig

MEMBERS = "acd"
FRAMES = 300


@cache
def _empty_room(data: Path) -> Array:
    return cv2.resize(next(video_frames(data / "videos/one-by-one-person-detection.mp4")).image[:, 96:672], (640, 480))


def _noisy(image: Array, seed: int) -> Array:
    grain = np.random.default_rng(seed).standard_normal((*image.shape[:2], 1), np.float32)
    return (image + 3 * grain).clip(0, 255).astype(np.uint8)


def idle(data: Path, frames: int = FRAMES) -> Iterator[Array]:
    return (_noisy(_empty_room(data), number) for number in range(frames))


def busy(data: Path) -> Iterator[Array]:
    """Each signer's clips, but for the one that the model was trained on, then the empty room."""
    for signer, names in SIGNERS.items():
        for name in names[signer in MEMBERS :]:
            yield from (frame.image for frame in video_frames(data / f"videos/signers/{name}.mkv"))
        yield from idle(data, 25)


def large(data: Path) -> Iterator[Array]:
    return (cv2.resize(image[:360], (1920, 1080), interpolation=cv2.INTER_CUBIC) for image in busy(data))


def crowd(data: Path) -> Iterator[Array]:
    """Twelve swaying strangers, replaced every five seconds."""
    files = sorted((data / "lfw-test/strangers").iterdir())
    for number in range(FRAMES // 2):
        tiles = []
        for place, file in enumerate(files[number // 50 * 12 :][:12]):
            matrix = cv2.getRotationMatrix2D((125, 125), 5 * np.sin(number / 7 + place), 0.72)
            matrix[:, 2] += 9 * np.sin(number / 5 + np.array([place, 2 * place])) - 45
            tiles.append(cv2.warpAffine(photos.read(file)[0], matrix, (160, 160)))
        yield _noisy(np.vstack([np.hstack(tiles[row : row + 4]) for row in (0, 4, 8)]), number)


def restless(data: Path) -> Iterator[Array]:
    """Synthetic leaves that sway, and rain, over the whole frame."""
    random, leaves = np.random.default_rng(0), _empty_room(data).copy()
    for x, y, angle, green in random.integers(0, (640, 480, 180, 150), (2500, 4)).tolist():
        cv2.ellipse(
            leaves, (x, y), (11, 5), angle, 0, 360, (green // 3, green + 50, green // 2), cv2.FILLED, cv2.LINE_AA
        )
    y, x = np.mgrid[:480, :640].astype(np.float32)
    for number in range(FRAMES):
        across, down = x + 6 * np.sin(y / 60 + number / 3), y + 3 * np.sin(x / 50 + number / 4)
        image = cv2.remap(leaves, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        for left, top in random.integers(0, (640, 480), (60, 2)).tolist():
            cv2.line(image, (left, top), (left + 4, top + 28), (210, 210, 210), 1, cv2.LINE_AA)
        yield _noisy(image, number)


def prepare(data: Path, work: Path) -> dict[str, Path]:
    """Clips that are already in `work` are used again."""
    scenes = {
        "busy": busy(data),
        "idle": idle(data),
        "1080p": large(data),
        "crowd": crowd(data),
        "restless": restless(data),
    }
    for signer in MEMBERS:
        folder = work / "people" / signer
        folder.mkdir(parents=True, exist_ok=True)
        for frame in list(video_frames(data / f"videos/signers/{SIGNERS[signer][0]}.mkv"))[::3]:
            cv2.imwrite(str(folder / f"{frame.time_s:.1f}.jpg"), frame.image)
    train(work / "people", work / "model", Recipe(), {})
    for name, images in scenes.items():
        if not (work / f"{name}.mp4").exists():
            rig.encode(images, work / f"{name}.mp4")
    if not (work / "idle.avi").exists():
        stage.record(idle(data), work / "idle.avi")
    return {name: work / f"{name}.mp4" for name in scenes} | {"idle MJPEG": work / "idle.avi"}

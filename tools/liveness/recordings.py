"""Every recording that is replayed, as the frames of one visit."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.cameras.decoder import video_frames
from edgeface.vision.frames import Frame
from tools.liveness.sources import FRAME_S, SOURCES, VISIT_S, clips_of

DOOR_FACES_PX = (24, 28, 36, 48, 64)
DOOR_PICTURE_PX = (48,)
DOOR_PICTURE_EVERY = 10  # of a source's visits, one in so many is also shown at the door, if it is of a picture
POSTER_FACES_PX = (36, 64)
POSTER_EVERY = 3  # of the signers' clips
WALKERS = ("face-demographics-*.mp4", "head-pose-*.mp4")


class Recording(NamedTuple):
    frames: list[Frame]
    is_live: bool
    door_faces_px: tuple[int, ...]  # the sizes at which it is also replayed in each door condition


def recordings(spoof: Path, videos: Path) -> dict[str, Iterator[Recording]]:
    """By source. Nothing is read until it is asked for."""
    signers = sorted(videos.glob("signers/*.mkv"))
    walkers = sorted(path for pattern in WALKERS for path in videos.glob(pattern))
    return {source: _of_source(spoof / source) for source in SOURCES} | {
        "signers": _of_videos(signers),
        "walkers": _of_videos(walkers),
        "posters": _of_posters(signers[::POSTER_EVERY]),
    }


def _of_source(folder: Path) -> Iterator[Recording]:
    for number, clip in enumerate(clips_of(folder)):
        frames = [Frame(np.asarray(cv2.imread(path)), time_s) for time_s, path in clip.files.items()]
        also_at_the_door = not clip.is_live and number % DOOR_PICTURE_EVERY == 0
        yield Recording(frames, clip.is_live, DOOR_PICTURE_PX if also_at_the_door else ())


def _of_videos(paths: Iterable[Path]) -> Iterator[Recording]:
    for path in paths:
        frames = [Frame(frame.image, frame.time_s) for frame in video_frames(path)]
        for start_s in np.arange(0, frames[-1].time_s - 1, VISIT_S):  # a last stretch under a second is no visit
            stretch = [frame for frame in frames if start_s <= frame.time_s < start_s + VISIT_S]
            yield Recording(stretch, True, DOOR_FACES_PX)


def _of_posters(paths: Iterable[Path]) -> Iterator[Recording]:
    """Simulated, and the hardest kind: a clip's first frame, frozen, is a life-size poster with no edge in sight."""
    for path in paths:
        image = next(iter(video_frames(path))).image
        frames = [Frame(image, time_s) for time_s in np.arange(0, VISIT_S, FRAME_S).tolist()]
        yield Recording(frames, False, POSTER_FACES_PX)

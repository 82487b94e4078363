"""A copy of a video with each visit's box and name."""

import shutil
import tempfile
from collections.abc import Generator, Iterable
from pathlib import Path

import cv2

from edgeface.vision.frames import Frame
from edgeface.visits.watcher import Watcher

RATE = 10
COLOURS = {"identified": (187, 209, 79), "stranger": (94, 180, 245), None: (200, 200, 200)}


def annotated(frames: Iterable[Frame], watcher: Watcher, output: Path) -> Generator[Frame, None, None]:
    """Passes the frames on, and draws each one once the watcher has seen it."""
    font, writer, written = cv2.FontFace("uni"), None, 0  # OpenCV's own font, which has most scripts
    with tempfile.NamedTemporaryFile(suffix=".mp4", dir=output.parent) as draft:
        for frame in frames:
            yield frame
            image = frame.image.copy()
            for track in (track for track in watcher.tracks if track.in_view):
                (x, y, _, height), colour = track.face.box, COLOURS[track.verdict]
                label = track.person.name if track.person else track.verdict or ""
                cv2.rectangle(image, track.face.box, colour, 2)
                cv2.putText(image, label, (x, y + height + 20), colour, font, 18, 600)
            writer = writer or cv2.VideoWriter(draft.name, cv2.VideoWriter.fourcc(*"mp4v"), RATE, image.shape[1::-1])
            while written <= frame.time_s * RATE + 0.5:
                writer.write(image)
                written += 1
        if writer:
            writer.release()
        shutil.copyfile(draft.name, output)

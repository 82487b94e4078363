"""A copy of a video with each visit's box and name."""

import shutil
import tempfile
from collections.abc import Generator, Iterable
from pathlib import Path

import cv2

from edgeface.vision.align import Array
from edgeface.vision.frames import Frame
from edgeface.visits.events import FaceInView
from edgeface.visits.watcher import Watcher

RATE = 10  # frames a second: about as many as the watcher is given
COLOURS = {"identified": (187, 209, 79), "stranger": (94, 180, 245), "unclear": (200, 200, 200)}  # BGR
LINE_PX = 2
TEXT_PX = 18
TEXT_WEIGHT = 600  # semi-bold, to survive compression
BASELINE_PX = 20  # below the box, so that the text clears it


def annotated(frames: Iterable[Frame], watcher: Watcher, output: Path) -> Generator[Frame, None, None]:
    """Passes the frames on, and draws each one once the watcher has seen it. `output` is written at the end."""
    font = cv2.FontFace("uni")  # OpenCV's own font, which has most scripts
    writer = None
    written = 0
    with tempfile.NamedTemporaryFile(suffix=".mp4", dir=output.parent) as draft:
        for frame in frames:
            yield frame
            image = frame.image.copy()
            for face in watcher.faces_in_view():
                _draw(image, face, font)
            if writer is None:
                size = frame.picture.size
                writer = cv2.VideoWriter(draft.name, cv2.VideoWriter.fourcc(*"mp4v"), RATE, size)
            if frame.picture.size != size:  # the writer would leave it out
                image = cv2.resize(image, size)
            # The copy has a fixed rate, so a frame is repeated or left out to keep the video's own time.
            while written <= frame.time_s * RATE + 0.5:
                writer.write(image)
                written += 1
        if writer is not None:
            writer.release()
        shutil.copyfile(draft.name, output)


def _draw(image: Array, face: FaceInView, font: cv2.FontFace) -> None:
    x, y, _, height = face.box
    colour = COLOURS[face.outcome]
    cv2.rectangle(image, face.box, colour, LINE_PX)
    if face.outcome != "unclear":
        label = face.name or face.outcome
        cv2.putText(image, label, (x, y + height + BASELINE_PX), colour, font, TEXT_PX, TEXT_WEIGHT)

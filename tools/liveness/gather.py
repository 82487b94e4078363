"""What composites are made of: people cut out of public photos, faces, hands and faceless scenes."""

import pickle
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import cv2
import msgspec
import numpy as np

from edgeface.evaluate.subjects import image_of
from edgeface.liveness.surroundings import SPAN_WIDTHS
from edgeface.recognition.model import finder
from edgeface.vision.align import Array, Framing, box_of, crop, transform, warp
from edgeface.vision.detect import shrink
from tools.features.gather import Face
from tools.networks.label import FILE, FOLDER

CANVAS_PX = 144  # composites are drawn at this size, with a face in the middle
WIDTH_PX = CANVAS_PX / SPAN_WIDTHS  # of that face
MIDDLE_PX = (CANVAS_PX - 1) / 2
FACE_FRAMING = Framing(44, 44, 0, 4, 112)  # of a face that is to replace another
SEGMENTER_PX = 256
SCENE_PX = 320  # high
HAND_PX = 100

# How many to take of each set. The first three show shoulders; the others are cut close, and give faces alone.
PEOPLE = {"lfw": 4000, "cacd": 2500, "aaf": 3000}
FACES = {"fairface": 6000, "pins": 1000, "rof": 1000}
STUDIO_PEOPLE = {"imm": 240, "pointing": 400}
LEAST_QUALITY = 0.3
BLACK_LEVEL = 14  # LFW and CACD are padded with black, which would pass for a bezel


class Person(NamedTuple):
    pixels: Array  # (CANVAS_PX, CANVAS_PX, 4): the photo, and how much of each pixel is person
    extent: tuple[float, float, float, float]  # the photo's left, top, right and bottom, in those pixels
    points: Array


class Stock(NamedTuple):
    people: list[Person]
    faces: list[Array]
    hands: list[Array]  # with their cover as a fourth channel, fingers up
    scenes: list[Array]


def load(work: Path) -> Stock:
    with (work / "stock.pickle").open("rb") as file:
        return pickle.load(file)


class Segmenter:
    """MediaPipe's selfie segmentation."""

    def __init__(self, path: Path) -> None:
        self._network = cv2.dnn.readNetFromTFLite(str(path))

    def __call__(self, image: Array) -> Array:
        """How much of each pixel is person, from 0 to 255."""
        square = shrink(image, (SEGMENTER_PX, SEGMENTER_PX))
        self._network.setInput(cv2.dnn.blobFromImage(square, 1 / 255, swapRB=True))
        share = self._network.forward()[0, 0]
        firm = np.clip((share - 0.65) * 4, 0, 1)  # shrinks it a little, which leaves no halo of the old background
        return cv2.resize(cv2.convertScaleAbs(firm, alpha=255), image.shape[1::-1])


def person_in(image: Array, points: Array, segment: Segmenter) -> Person | None:
    """None if the photo cuts the head off, or no person is found at the face."""
    x, y, width, height = box_of(points)
    if min(x, image.shape[1] - x - width) < 0.25 * width or min(y, image.shape[0] - y - height) < 0.2 * width:
        return None
    step = width / WIDTH_PX
    to_photo = np.array([[step, 0, x + width / 2 - step * MIDDLE_PX], [0, step, y + height / 2 - step * MIDDLE_PX]])
    to_canvas = cv2.invertAffineTransform(to_photo)
    corners = transform(np.array([(0, 0), image.shape[1::-1]]), to_canvas)
    left, top, right, bottom = corners.ravel().tolist()

    cover = warp(segment(image), to_photo, CANVAS_PX, CANVAS_PX)  # repeats the last row, so the body goes on down
    if cover[round(MIDDLE_PX), round(MIDDLE_PX)] < 250:
        return None
    pixels = warp(image, to_photo, CANVAS_PX, CANVAS_PX)
    cover = cv2.min(cover, _most_of_a_body(top))
    return Person(np.dstack([pixels, cover]), (left, top, right, bottom), transform(points, to_canvas))


def _most_of_a_body(top: float) -> Array:
    """A generous outline, which ends the streaks of a shoulder or of hair that the photo's edge cut."""
    shoulder, neck = random.uniform(1.25, 1.6), random.uniform(0.7, 1.0)
    half = [(0.6, -1.2), (0.95, -0.6), (1.0, neck - 0.1), (shoulder - 0.15, neck + 0.2), (shoulder, 1.6), (1.7, 2.3)]
    outline = np.array(half + [(-x, y) for x, y in reversed(half)]) * WIDTH_PX + MIDDLE_PX
    body = np.zeros((CANVAS_PX, CANVAS_PX), np.uint8)
    cv2.fillPoly(body, [outline.astype(np.int32)], 255, cv2.LINE_AA)
    body[: max(round(top) - 2, 0)] = 0
    return cv2.blur(body, (3, 3))


def _without_padding(image: Array, points: Array) -> tuple[Array, Array]:
    lit = image.max(axis=2) > BLACK_LEVEL
    rows, columns = np.flatnonzero(lit.mean(axis=1) > 0.03), np.flatnonzero(lit.mean(axis=0) > 0.03)
    top, left = rows[0] + 2, columns[0] + 2
    return image[top : rows[-1] - 1, left : columns[-1] - 1], points - (left, top)


def _photos(sets: Path, faces: Path, counts: dict[str, int]) -> Iterator[tuple[Array, Array]]:
    """Photos that may be trained on, each with its five points."""
    for source, count in counts.items():
        known = msgspec.msgpack.decode((faces / f"{source}.msgpack").read_bytes(), type=list[Face])
        usable = [face for face in known if face.use == "train" and face.quality >= LEAST_QUALITY]
        for face in random.sample(usable, min(count, len(usable))):
            yield image_of(face.item(sets)), np.array(face.points)


def _studio_photos(sets: Path) -> Iterator[tuple[Array, Array]]:
    find = finder()
    for source, count in STUDIO_PEOPLE.items():
        paths = sorted((sets / source).rglob("*.jpg"))
        for path in random.sample(paths, min(count, len(paths))):
            image = np.asarray(cv2.imread(path))
            yield from ((image, face.points) for face in find(image, smallest_px=60)[:1])


def _people(sets: Path, faces: Path, segment: Segmenter) -> Iterator[Person]:
    for photos in (_photos(sets, faces, PEOPLE), _studio_photos(sets)):
        for image, points in photos:
            person = person_in(*_without_padding(image, points), segment)
            if person:
                yield person


def _hands(folder: Path) -> Iterator[Array]:
    """Each was photographed on a pale wall, from which its redness parts it."""
    for path in sorted(folder.rglob("*.JPG"))[::3]:
        image = shrink(np.asarray(cv2.imread(path)), (HAND_PX, HAND_PX))
        redness = cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb)[..., 1]
        _, cover = cv2.threshold(redness, 0, 255, cv2.THRESH_OTSU)
        if 0.1 < cover.mean() / 255 < 0.4 and not cover[0].any():
            yield np.dstack([image, cv2.blur(cv2.erode(cover, np.ones((2, 2))), (2, 2))])


def _scenes(folders: list[Path]) -> Iterator[Array]:
    for folder in folders:
        for path in sorted(folder.rglob("*.jpg")):
            image = np.asarray(cv2.imread(path))
            yield shrink(image, (round(SCENE_PX * image.shape[1] / image.shape[0]), SCENE_PX))


@click.command()
@click.option("--segmenter", type=FILE, required=True, help="selfie_segmentation.tflite")
@click.option("--faces", type=FOLDER, required=True, help="Where tools.features.gather wrote.")
@click.argument("sets", type=FOLDER)
@click.argument("spoof", type=FOLDER)
@click.argument("work", type=FOLDER)
def main(segmenter: Path, faces: Path, sets: Path, spoof: Path, work: Path) -> None:
    """Write WORK/stock.pickle from the faces in SETS, and from `hands`, `houses` and `bsds` in SPOOF."""
    random.seed(0)
    stock = Stock(
        people=list(_people(sets, faces, Segmenter(segmenter))),
        faces=[crop(image, points, FACE_FRAMING) for image, points in _photos(sets, faces, FACES)],
        hands=list(_hands(spoof / "hands")),
        scenes=list(_scenes([spoof / "houses", spoof / "bsds"])),
    )
    with (work / "stock.pickle").open("wb") as file:
        pickle.dump(stock, file, protocol=5)
    print({name: len(things) for name, things in stock._asdict().items()})


if __name__ == "__main__":
    from tools.liveness import gather  # the pickle must name this module, and not `__main__`

    gather.main()

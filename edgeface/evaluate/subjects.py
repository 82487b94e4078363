"""Each photo's subject, found and described as the product would, perhaps after spoiling the photo."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.evaluate.datasets import YALEB_POINTS, Item
from edgeface.parallel import each
from edgeface.recognition.features import FrontEnd, features_of
from edgeface.vision import photos
from edgeface.vision.align import Array, colour_of
from edgeface.vision.landmarks import Face
from edgeface.vision.quality import quality_of

Spoil = Callable[[Array], Array]
Place = tuple[Array, float]  # a face's five points, and its quality
Locate = Callable[[Item, Array], Place | None]
LFW_FACE_PX = 95  # the usual width of a face in LFW
GREY = (128, 128, 128)
TIGHT_PX, BORDER_PX = 128, 40  # a tight crop is scaled to this width, inside a grey border


class Subjects(NamedTuple):
    """One row for each item. A face that was not found has quality 0 and zero features."""

    features: Array
    quality: Array
    labels: Array
    conditions: Array

    def among(self, rows: Array) -> "Subjects":
        return Subjects(*(column[rows] for column in self))

    def joined(self, other: "Subjects") -> "Subjects":
        """These rows, and then those of a set of other people."""
        relabelled = other._replace(labels=other.labels + self.labels.max() + 1)
        return Subjects(*(np.concatenate(columns) for columns in zip(self, relabelled, strict=True)))


def image_of(item: Item) -> Array:
    image = photos.read(item.path, photos.QUICK_PX)[0]
    if not item.tight:
        return image
    small = resized(TIGHT_PX / image.shape[1])(image)
    return cv2.copyMakeBorder(small, BORDER_PX, BORDER_PX, BORDER_PX, BORDER_PX, cv2.BORDER_CONSTANT, value=GREY)


def locator(find: Callable[[Array], list[Face]]) -> Locate:
    """The points and quality of the face nearest the centre."""

    def locate(item: Item, image: Array) -> Place | None:
        size = np.array(image.shape[1::-1])
        if item.cropped:
            return YALEB_POINTS * size, 1.0
        faces = find(image)
        if not faces:
            return None
        face = min(faces, key=lambda face: float(np.linalg.norm(face.points.mean(axis=0) - size / 2)))
        return face.points, max(quality_of(face, image.shape), 1e-6)  # a quality of 0 says that none was found

    return locate


def describe(items: list[Item], locate: Locate, front: FrontEnd, spoil: Spoil | None = None) -> Subjects:
    def one(item: Item) -> tuple[Array, float]:
        image = image_of(item)
        image = spoil(image) if spoil else image
        points, quality = locate(item, image) or (YALEB_POINTS, 0.0)
        return features_of(front, image, points) * bool(quality), quality

    features, quality = zip(*each(one, items, "Describing photos"), strict=True)
    labels = np.unique([item.person for item in items], return_inverse=True)[1]
    conditions = np.array([item.condition for item in items])
    return Subjects(np.array(features), np.array(quality), labels, conditions)


def resized(scale: float) -> Spoil:
    return lambda image: cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def rolled(degrees: float) -> Spoil:
    def roll(image: Array) -> Array:
        height, width = image.shape[:2]
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        return cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)

    return roll


def _darkened(image: Array) -> Array:
    noise = np.random.default_rng(zlib.crc32(image.tobytes())).normal(0, 4, image.shape)
    return (image * 0.2 + noise).round().clip(0, 255).astype(np.uint8)


def _compressed(image: Array) -> Array:
    return np.asarray(cv2.imdecode(np.frombuffer(photos.jpeg(resized(0.6)(image), 20), np.uint8), cv2.IMREAD_COLOR))


def _at_night(image: Array) -> Array:
    """Grey from the red channel, as infrared shows skin; small, dim and noisy."""
    red = resized(36 / LFW_FACE_PX)(image)[..., 2]
    noise = np.random.default_rng(zlib.crc32(image.tobytes())).normal(0, 5, red.shape)
    return colour_of((red * 0.5 + noise).round().clip(0, 255).astype(np.uint8))


def _hatted(image: Array) -> Array:
    """A dark cap down to the brows. LFW has every face in the same place."""
    return cv2.ellipse(image.copy(), (125, 96), (64, 66), 0, 180, 360, (70, 45, 35), cv2.FILLED, cv2.LINE_AA)


DEGRADATIONS: dict[str, Spoil] = {
    "40 px face": resized(40 / LFW_FACE_PX),
    "11 px motion blur": lambda image: cv2.blur(image, (11, 1)),
    "a fifth of the light, noise 4": _darkened,
    "57 px face, JPEG quality 20": _compressed,
    "36 px face, grey, half the light, noise 5": _at_night,
    "a drawn hat": _hatted,
}

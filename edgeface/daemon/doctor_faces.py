"""The doctor's measurements of the faces that a camera shows."""

from typing import NamedTuple

import numpy as np

from edgeface.recognition.model import Model
from edgeface.vision.align import turn_of
from edgeface.vision.detect import SMALLEST_PX
from edgeface.vision.frames import Frame
from edgeface.vision.landmarks import Face
from edgeface.vision.pictures import LEAST_STRETCH, Picture, stretched, stretched_to
from edgeface.vision.quality import quality_of
from edgeface.visits.lens import Lens

ENLARGED_UP_TO_PX = 1280 * 720  # a larger picture would take too long, and is no sub-stream
SHAPES = {"4:3": 4 / 3, "16:9": 16 / 9}  # of nearly every sensor
NOTICEABLE = 1.2  # a slighter squeeze does not show in a face's proportions
BETTER_SCORE = 0.05  # a member's score gains more when a squeeze is undone
FRONTAL_UNITS = 6  # about 15 degrees; a face that is turned further looks narrow anyway
NARROW_FACE = 0.885  # between the eyes, over eyes to mouth. Few faces are below this, and most squeezed ones.


class Sample(NamedTuple):
    """The largest face of a frame."""

    picture: Picture
    face: Face
    quality: float


class _Recognition(NamedTuple):
    score: float  # the median
    is_named: bool  # in most views


def sample_of(frame: Frame, model: Model) -> Sample | None:
    """A face too small for a visit is found too, so that its size can be told."""
    picture = frame.picture
    width, height = picture.size
    faces = model.find(frame.image, SMALLEST_PX)
    if not faces and width * height <= ENLARGED_UP_TO_PX:
        lens = Lens(model.find, frame, stretched_to(picture, (2 * width, 2 * height)))
        faces = lens(frame.image, SMALLEST_PX / 2, (0, 0, width, height), [])
    if not faces:
        return None
    face = max(faces, key=lambda face: face.width_px)
    return Sample(picture, face, quality_of(face, frame.image.shape))


def better_aspect(samples: list[Sample], model: Model, rotate: int) -> str | None:
    """The `aspect` to suggest, if any. A member's score shows it best; without one, the face's proportions must."""
    picture = samples[0].picture
    if picture.size != picture.stored_size:
        return None
    is_on_its_side = rotate in (90, 270)
    width, height = picture.size[::-1] if is_on_its_side else picture.size
    wider = {name: aspect for name, aspect in SHAPES.items() if aspect > LEAST_STRETCH * width / height}
    if not wider:
        return None

    plain = _recognition([(sample.picture, sample.face) for sample in samples], model)
    tried = {}
    for name, aspect in wider.items():
        upright_aspect = 1 / aspect if is_on_its_side else aspect
        tried[name] = _recognition([_stretched(sample, upright_aspect, model) for sample in samples], model)
    best = max(tried, key=lambda name: tried[name].score)
    if plain.is_named or tried[best].is_named:
        return best if tried[best].score > plain.score + BETTER_SCORE else None
    if is_on_its_side or not _looks_narrow([sample.face for sample in samples]):
        return None
    return next((name for name, aspect in wider.items() if aspect > NOTICEABLE * width / height), None)


def _stretched(sample: Sample, aspect: float, model: Model) -> tuple[Picture, Face]:
    picture = stretched(sample.picture, aspect)
    points = sample.face.points * np.divide(picture.size, sample.picture.size)
    return picture, model.find.look(picture.bgr(), points, both_ways=True)


def _recognition(views: list[tuple[Picture, Face]], model: Model) -> _Recognition:
    matches = [model.identify(picture.bgr(), [face])[0] for picture, face in views]
    named = sum(match.person is not None for match in matches)
    return _Recognition(float(np.median([match.score for match in matches])), named > len(matches) / 2)


def _looks_narrow(faces: list[Face]) -> bool:
    proportions = []
    for face in faces:
        left_eye, right_eye, _, left_corner, right_corner = face.points
        sideways_units, _ = turn_of(face.points)
        if abs(sideways_units) < FRONTAL_UNITS:
            eyes_to_mouth = (left_eye + right_eye - left_corner - right_corner) / 2
            proportions.append(np.linalg.norm(left_eye - right_eye) / np.linalg.norm(eyes_to_mouth))
    return bool(proportions) and bool(np.median(proportions) < NARROW_FACE)

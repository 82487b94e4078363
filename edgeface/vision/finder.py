"""Faces in an image: the detector proposes and the landmark network disposes."""

from collections.abc import Sequence

from edgeface.vision.align import Array, Box, box_of, overlap
from edgeface.vision.detect import Detector
from edgeface.vision.landmarks import Face, Landmarker

SMALLEST_FACE_PX = 32
SAME_FACE_OVERLAP = 0.6
CONFIRMED = 0.9


class Finder:
    def __init__(self, detector: bytes, landmarks: bytes) -> None:
        self.detect = Detector(detector)
        self.look = Landmarker(landmarks)

    def __call__(
        self, image: Array, smallest_px: float = SMALLEST_FACE_PX, area: Box | None = None, known: Sequence[Box] = ()
    ) -> list[Face]:
        """Every face in `area` that is not one of the `known`, largest first."""
        x, y, width, height = area or (0, 0, image.shape[1], image.shape[0])
        faces: list[Face] = []

        def is_new(box: Box) -> bool:
            return all(overlap(box, other) < SAME_FACE_OVERLAP for other in [*known, *(face.box for face in faces)])

        for points, score in self.detect(image[y : y + height, x : x + width], smallest_px):
            points += (x, y)
            if is_new(box_of(points)) and (first := self.look(image, points)).score > 0.03:
                face = self.look(image, first.points, both_ways=True)
                if min(face.score, _together(score, face.score)) > CONFIRMED and is_new(face.box):
                    faces.append(face)
        return sorted(faces, key=lambda face: -face.box[2])


def _together(one: float, other: float) -> float:
    """Two opinions combined by multiplying their odds. Neither network is ever believed beyond 99.5%."""
    one, other = min(one, 0.995), min(other, 0.995)
    return one * other / (one * other + (1 - one) * (1 - other))

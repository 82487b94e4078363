"""An image to the faces in it. The detector gives rough candidates; the landmark network checks and sharpens each."""

from collections.abc import Sequence

from edgeface.vision.align import Array, Box, box_of, overlap
from edgeface.vision.detect import Detector
from edgeface.vision.landmarks import Face, Landmarker

SMALLEST_FACE_PX = 24  # a smaller face is too poor to be named
SAME_FACE_OVERLAP = 0.6  # boxes that share this much show one face; two faces cheek to cheek share less
WORTH_A_SECOND_LOOK = 0.03  # the first look is at rough points, so only a hopeless score ends a candidate there
CONFIRMED = 0.9  # the score that a face needs from the landmark network alone, and from both networks together
MOST_BELIEVED = 0.995  # no score counts for more, which keeps its odds finite


class Finder:
    def __init__(self, detector: bytes, landmarks: bytes) -> None:
        """Each argument is the contents of an ONNX file."""
        self.detect = Detector(detector)
        self.look = Landmarker(landmarks)

    def __call__(
        self, image: Array, smallest_px: float = SMALLEST_FACE_PX, area: Box | None = None, known: Sequence[Box] = ()
    ) -> list[Face]:
        """Every face in `area` that is not one of the `known`, largest first, in the pixels of the whole image."""
        x, y, width, height = area or (0, 0, image.shape[1], image.shape[0])
        candidates = self.detect(image[y : y + height, x : x + width], smallest_px)
        faces = []
        taken = list(known)
        for points_in_area, detector_score in candidates:
            points = points_in_area + (x, y)
            if _is_among(box_of(points), taken):
                continue
            face = self._confirmed(image, points, detector_score)
            if face and not _is_among(face.box, taken):
                faces.append(face)
                taken.append(face.box)
        return sorted(faces, key=lambda face: -face.width_px)

    def _confirmed(self, image: Array, points: Array, detector_score: float) -> Face | None:
        """The face at a candidate's rough points, if it is one."""
        first = self.look(image, points)
        if first.score <= WORTH_A_SECOND_LOOK:
            return None
        face = self.look(image, first.points, both_ways=True)
        if face.score > CONFIRMED and _together(detector_score, face.score) > CONFIRMED:
            return face
        return None


def _is_among(box: Box, others: Sequence[Box]) -> bool:
    return any(overlap(box, other) >= SAME_FACE_OVERLAP for other in others)


def _together(one: float, other: float) -> float:
    """Two probabilities combined by multiplying their odds."""
    one = min(one, MOST_BELIEVED)
    other = min(other, MOST_BELIEVED)
    both_right = one * other
    both_wrong = (1 - one) * (1 - other)
    return both_right / (both_right + both_wrong)

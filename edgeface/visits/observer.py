"""The second stage: a tracked face's pixels to an observation. It keeps nothing from one frame to the next."""

from collections.abc import Sequence
from dataclasses import dataclass

from edgeface.recognition.model import Model
from edgeface.vision import photos
from edgeface.vision.align import Array, Box, overlap, transform
from edgeface.vision.frames import Frame
from edgeface.vision.landmarks import Face
from edgeface.vision.quality import USABLE, quality_of
from edgeface.visits.events import Portrait
from edgeface.visits.observation import Grade, Observation, View
from edgeface.visits.policy import Policy


@dataclass(frozen=True)
class Observer:
    model: Model
    policy: Policy

    def grade(self, frame: Frame, face: Face, neighbours: Sequence[Box]) -> Grade:
        """Cheap, since it runs no network. `neighbours` are the other faces in view."""
        if frame.picture.is_damaged:  # the decoder's guesses are no evidence
            return Grade(0.0, 0.0)
        quality = quality_of(face, frame.image.shape)
        if _has_room(face.box, neighbours, frame_width_px=frame.image.shape[1]):
            return Grade(quality, quality)
        return Grade(quality, quality * self.policy.cramped_portrait_share)

    def observe(self, frame: Frame, face: Face, grade: Grade, *, with_portrait: bool) -> Observation:
        """Describe the face, which is the costly step, and cut out its portrait if that is asked for."""
        view = self._view(frame.image, face.points, frame.time_s, grade.quality)
        portrait = None
        if with_portrait:
            image, to_portrait = photos.portrait(frame.image, face.box)
            portrait = Portrait(image, transform(face.points, to_portrait), grade.portrait_quality)
        return Observation(frame.time_s, frame.still, view, portrait)

    def view_of(self, portrait: Portrait, time_s: float) -> View | None:
        """A kept portrait as evidence, unless it is too poor. Pixels outlive a model, and vectors do not."""
        return self._view(portrait.image, portrait.points, time_s, portrait.quality)

    def _view(self, image: Array, points: Array, time_s: float, quality: float) -> View | None:
        if quality < USABLE:
            return None
        probe, likeness = self.model.describe(image, points)
        return View(time_s, quality, probe, likeness)


def _has_room(box: Box, neighbours: Sequence[Box], frame_width_px: int) -> bool:
    """Whether half a face's width on either side is in the frame, and free of other faces."""
    x, y, width, height = box
    left = x - width // 2
    surroundings = (left, y, 2 * width, height)
    is_inside = left >= 0 and left + 2 * width <= frame_width_px
    is_crowded = any(overlap(surroundings, neighbour) > 0 for neighbour in neighbours)
    return is_inside and not is_crowded

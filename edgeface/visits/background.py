"""Places where a picture stays at the same pixels, as a portrait on the wall does. They begin no more visits."""

import math
from collections.abc import Collection

from edgeface.vision.landmarks import Face
from edgeface.visits.policy import Policy
from edgeface.visits.track import Track, distance_widths


class Background:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._portraits: list[Face] = []
        self._at_rest: dict[int, Track] = {}  # each picture's track as it came to rest, so that a slow drift counts

    def note(self, picture: Track) -> bool:
        """Count a sighting of a face that was found to be a picture, and say whether it has become background."""
        first = self._at_rest.setdefault(picture.number, picture)
        if not self._is_at(first.face, picture.face):
            self._at_rest[picture.number] = picture
            return False
        if picture.seen_s - first.seen_s < self._policy.background_after_s:
            return False
        self._portraits = [*self._portraits, picture.face][-self._policy.most_portraits :]
        return True

    def holds(self, face: Face) -> bool:
        return any(self._is_at(portrait, face) for portrait in self._portraits)

    def keep_only(self, numbers: Collection[int]) -> None:
        self._at_rest = {number: track for number, track in self._at_rest.items() if number in numbers}

    def _is_at(self, place: Face, face: Face) -> bool:
        if math.dist(place.box, face.box) >= self._policy.background_box_widths * face.width_px:
            return False
        return distance_widths(place, face) < self._policy.background_sway_widths

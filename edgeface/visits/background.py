"""Places where a face has stayed at the same pixels for minutes, such as a portrait on the wall."""

import math
from dataclasses import dataclass

from edgeface.vision.landmarks import Face
from edgeface.visits.policy import Policy
from edgeface.visits.track import distance_widths


@dataclass
class _Spot:
    face: Face  # as first seen, so that a slow drift leaves the spot
    seen_s: float
    held_s: float = 0.0


class Background:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._spots: list[_Spot] = []

    def note(self, face: Face, time_s: float) -> bool:
        """Count a sighting of a face, and say whether its place has become background."""
        self._spots = [spot for spot in self._spots if self._is_remembered(spot, time_s)]
        for spot in self._spots:
            if self._is_at(spot, face):
                spot.held_s += min(time_s - spot.seen_s, self._policy.background_credit_s)
                spot.seen_s = time_s
                return self._is_background(spot)
        self._spots.append(_Spot(face, time_s))
        return False

    def _is_background(self, spot: _Spot) -> bool:
        return spot.held_s > self._policy.background_after_s

    def _is_remembered(self, spot: _Spot, time_s: float) -> bool:
        return time_s - spot.seen_s < self._policy.background_forget_s or self._is_background(spot)

    def _is_at(self, spot: _Spot, face: Face) -> bool:
        if math.dist(spot.face.box, face.box) >= self._policy.background_box_widths * face.width_px:
            return False
        return distance_widths(spot.face, face) < self._policy.background_sway_widths

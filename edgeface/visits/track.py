"""What the tracker hands on: where a face is, and how it moves."""

import math
from typing import NamedTuple

import numpy as np

from edgeface.vision.align import Array
from edgeface.vision.landmarks import Face
from edgeface.visits.lens import with_points
from edgeface.visits.policy import Policy

_AT_REST = np.zeros(2)


class Track(NamedTuple):
    """One face at one moment. The tracker replaces it as the face moves, under the same `number`."""

    number: int
    face: Face  # as last seen
    seen_s: float
    looks: int  # those that surely showed a face, less the others
    in_view: bool = True
    velocity: Array = _AT_REST  # (2,), in pixels a second
    sought_s: float = -math.inf  # the last look for it, whether or not that found it
    interruptions: int = 0  # how often it was lost or touched another face; after each it may be someone else

    def moved(self, face: Face, time_s: float, policy: Policy) -> "Track":
        """This track once `face` has been seen on it."""
        velocity = self.velocity
        interruptions = self.interruptions
        if self.in_view and time_s > self.seen_s:
            shifts = face.points - self.face.points
            velocity = shifts.sum(axis=0) / (len(shifts) * (time_s - self.seen_s))
        else:
            interruptions += 1
        looks = self.looks + (1 if face.score >= policy.surely_a_face else -1)
        return self._replace(
            face=face, seen_s=time_s, looks=looks, in_view=True, velocity=velocity, interruptions=interruptions
        )

    def scaled(self, factors: Array) -> "Track":
        """In a frame whose width and height are these multiples of the last one's."""
        return self._replace(face=with_points(self.face, self.face.points * factors), velocity=self.velocity * factors)

    def lost(self) -> "Track":
        return self._replace(in_view=False, velocity=_AT_REST)

    def expected_points(self, time_s: float, policy: Policy) -> Array:
        """Where the five points should be by now."""
        ahead_s = min(time_s - self.seen_s, policy.predict_s)
        return self.face.points + self.velocity * ahead_s

    def needs_look(self, time_s: float, rest_s: float, policy: Policy) -> bool:
        """Whether to look for this face in a frame of this time, if a calm one may go `rest_s` without."""
        unseen_s = time_s - self.seen_s
        if not self.in_view:
            just_lost = unseen_s <= policy.seek_lost_for_s
            return just_lost and time_s - self.sought_s >= policy.seek_lost_every_s
        if rest_s == 0 or unseen_s >= rest_s:
            return True
        gone_px = math.hypot(*self.velocity) * unseen_s
        return gone_px >= policy.stride_widths * self.face.width_px

    def has_left(self, time_s: float, leave_after_s: float) -> bool:
        return time_s - self.seen_s > leave_after_s


def distance_widths(one: Face, other: Face) -> float:
    """The mean distance between their points, in widths of the larger face."""
    across, down = (one.points - other.points).T
    distances_px = np.hypot(across, down)
    width_px = max(one.width_px, other.width_px, 1)
    return float(distances_px.sum()) / (len(distances_px) * width_px)

"""One unbroken run of a face's measures, and what they add up to. It reads no pixel and no clock."""

import math
from collections import deque
from statistics import fmean
from typing import Literal

from edgeface.liveness.examiner import Measure
from edgeface.liveness.geometry import Motion
from edgeface.liveness.rules import Rules

# `still` is a picture too, but known for one only by its stillness. `wait`: more views may settle it.
Finding = Literal["live", "untold", "picture", "still", "wait"]


class Tally:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._looks = deque[float](maxlen=rules.kept_views)
        self._motions = deque[Motion](maxlen=rules.kept_views)
        self._has_moved = False
        self._first_s = math.inf
        self._watched_s = 0.0

    def add(self, measure: Measure) -> None:
        if measure.motion and self._looks:  # the first view's motion would be from a face that is not in this tally
            self._motions.append(measure.motion)
            self._has_moved |= measure.motion.travel > self._rules.still_travel
        self._looks.append(measure.look)
        self._first_s = min(self._first_s, measure.time_s)
        self._watched_s = measure.time_s - self._first_s

    @property
    def evidence(self) -> float:
        """The log of the odds that the face is live. It is a mean and no sum, since views in a row err alike."""
        if not self._looks:
            return 0.0
        return fmean(self._looks) + self._geometry()

    def finding(self, *, final: bool = False) -> Finding:
        """`final` says that no more views will come, so that it cannot be `wait`."""
        rules = self._rules
        evidence = self.evidence
        if len(self._looks) < rules.fewest_views:
            return self._at_a_glance() if final else "wait"

        latest = fmean(list(self._looks)[-rules.latest_views :]) + self._geometry()
        least = min(evidence, latest)
        if self._has_moved and least >= rules.live_from:
            return "live"
        if self._has_moved and least >= rules.picture_below and self._watched_s >= rules.patience_s:
            return "untold"
        if evidence < rules.plain_picture_below and self._watched_s >= rules.plain_picture_after_s:
            return "picture"
        if not final and self._watched_s < rules.longest_wait_s:
            return "wait"

        if evidence < rules.picture_below or latest < rules.plain_picture_below:
            return "picture"
        if not self._has_moved and self._watched_s >= rules.longest_wait_s:
            return "still"
        return "untold"

    def _at_a_glance(self) -> Finding:
        """A view or two can show a bezel, but cannot show life."""
        return "picture" if self._looks and self.evidence < self._rules.picture_below else "untold"

    def _geometry(self) -> float:
        if not self._motions:
            return 0.0
        return fmean(self._weight_of(motion) for motion in self._motions)

    def _weight_of(self, motion: Motion) -> float:
        rules = self._rules
        doublings = math.log2(max(motion.relief / rules.neutral_relief, 0.5))
        share_telling = min(motion.travel / rules.telling_travel, 1)
        return rules.relief_weight * min(doublings, 1) * share_telling - rules.carried_weight * motion.carried

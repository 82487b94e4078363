"""One unbroken run of a face's measures, and what they add up to. It reads no pixel and no clock."""

import math
from collections import deque
from statistics import fmean
from typing import Literal

from edgeface.liveness.examiner import Measure
from edgeface.liveness.geometry import Motion
from edgeface.liveness.rules import Rules

# `still` is a picture too, but one that has not moved, as on a wall. `wait`: more views may settle it.
Finding = Literal["live", "untold", "picture", "still", "wait"]


class Tally:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._looks = deque[float](maxlen=rules.kept_views)
        self._motions = deque[float](maxlen=rules.kept_views)  # what each adds to the evidence
        self._has_moved = False
        self._first_s = math.inf
        self._watched_s = 0.0

    def add(self, measure: Measure) -> None:
        if measure.motion:
            self._motions.append(self._from_relief(measure.motion) + self._from_carry(measure.motion))
            self._has_moved |= self._is_real(measure.motion)
        self._looks.append(measure.look)
        self._first_s = min(self._first_s, measure.time_s)
        self._watched_s = measure.time_s - self._first_s

    @property
    def is_empty(self) -> bool:
        return not self._looks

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
        if self._watched_s >= rules.plain_picture_after_s:
            if not self._has_moved and evidence < rules.picture_below:
                return "still"
            if evidence < rules.plain_picture_below:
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

    def _is_real(self, motion: Motion) -> bool:
        noise = min(self._rules.noise_share * motion.relief, self._rules.most_noise)
        return motion.travel > self._rules.still_travel + noise

    def _geometry(self) -> float:
        return fmean(self._motions) if self._motions else 0.0

    def _from_relief(self, motion: Motion) -> float:
        """Half of the neutral relief counts in full as flat, and twice it in full as a head."""
        rules = self._rules
        ratio = min(max(motion.relief / rules.neutral_relief, 0.5), 2)
        weight = rules.flat_weight if ratio < 1 else rules.relief_weight
        share_telling = min(motion.travel / rules.telling_travel, 1)
        return weight * math.log2(ratio) * share_telling

    def _from_carry(self, motion: Motion) -> float:
        weight = self._rules.carried_weight if motion.carried > 0 else self._rules.left_behind_weight
        return -weight * motion.carried

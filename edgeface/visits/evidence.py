"""The views of one face over a visit, and what they allow us to say."""

import math
from collections.abc import Iterable
from typing import Literal

import numpy as np

from edgeface.recognition.embedder import SameFace
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Gallery, Match, Person, length_of
from edgeface.vision.align import Array
from edgeface.vision.quality import GOOD
from edgeface.visits.events import Reason
from edgeface.visits.observation import View
from edgeface.visits.policy import Policy

Verdict = Literal["identified", "stranger"]


class Evidence:
    """The best few views of a face. They are picked by quality, never by score, and then averaged.

    So a view that matches nobody counts against every name, and waiting gives a stranger no new chances.
    """

    def __init__(self, policy: Policy, views: Iterable[View] = ()) -> None:
        self.views: list[View] = []  # best first
        self._policy = policy
        self._first_good_s = math.inf
        self._latest_s = -math.inf
        for view in views:
            self.add(view)

    def add(self, view: View) -> None:
        """Every view counts as time watched, even one that is not kept."""
        self._latest_s = max(self._latest_s, view.time_s)
        if view.quality >= GOOD:
            self._first_good_s = min(self._first_good_s, view.time_s)

        has_room = len(self.views) < self._policy.kept_views
        if has_room or view.quality > self.views[-1].quality + self._policy.better_view_by:
            best_first = sorted([*self.views, view], key=lambda kept: -kept.quality)
            self.views = best_first[: self._policy.kept_views]

    @property
    def quality(self) -> float:
        """Of the best view."""
        return self.views[0].quality if self.views else 0.0

    @property
    def mean(self) -> Array:
        """A probe that stands for all the views."""
        mean, gain = self._mean_and_gain()
        return mean * gain

    def _mean_and_gain(self) -> tuple[Array, float]:
        """The weighted mean of the probes, and the gain that it is owed."""
        weights = np.array([_weight(view) for view in self.views], np.float32)
        probes = np.array([view.probe for view in self.views])
        mean = weights @ probes / weights.sum()
        return mean, self._policy.noise_gain(length_of(mean), self.quality)

    @property
    def likeness(self) -> Array:
        weighted = [_weight(view) * view.likeness for view in self.views]
        return unit(np.sum(weighted, axis=0))

    def resembles(self, likeness: Array, quality: float, same_face: SameFace, *, named: bool) -> bool:
        """Whether a `likeness` of this `quality` shows the same face. `named`: a name would pass on to it."""
        if not self.views:
            return False
        least = same_face.least_product(min(quality, self.quality), named=named)
        return float(self.likeness @ likeness) >= least

    def verdict(self, gallery: Gallery, *, called_stranger: bool, final: bool) -> tuple[Verdict | None, Match]:
        """What can be said, if anything, and the match behind it. `final` says that no more views will come."""
        if not self.views:
            return None, Match()
        mean, gain = self._mean_and_gain()
        match = gallery.match(mean * gain)
        needed = self._policy.margin_to_name(len(self.views), called_stranger=called_stranger, final=final)
        if match.person and match.margin >= needed and self._most_show(match.person, gallery, gain):
            return "identified", match
        if self._is_nobody(match, gallery) and self._was_seen_well(final):
            return "stranger", match
        return None, match

    def reason(self, match: Match, *, is_taken: bool) -> Reason:
        """Why these views, with this match, decide nothing. `is_taken`: another face has the name that they earn."""
        if is_taken or (match.margin >= 0 and not match.ahead):
            return "between_people"
        if self.quality >= GOOD and match.margin >= self._policy.plain_stranger_margin:
            return "near_threshold"
        return "poor_view"

    def _most_show(self, person: Person, gallery: Gallery, gain: float) -> bool:
        voters = self.views[: self._policy.voting_views]
        votes = sum(gallery.match(view.probe * gain).person == person for view in voters)
        return votes > len(voters) / 2

    def _is_nobody(self, match: Match, gallery: Gallery) -> bool:
        if match.margin >= self._policy.near_threshold_margin:
            return False
        if match.margin < self._policy.plain_stranger_margin or match.score >= match.threshold:  # or a known stranger's
            return True
        lead = (match.score - match.runner_up_score) / gallery.spread
        return match.runner_up is not None and lead < self._policy.telling_lead

    def _was_seen_well(self, final: bool) -> bool:
        """Whether the face was seen well enough, and for long enough, to call it a stranger's."""
        policy = self._policy
        good_views = sum(view.quality >= GOOD for view in self.views)
        if final:  # there is no more time to give, and a lone picture has only one view
            return good_views >= min(policy.stranger_views, len(self.views))

        watched_s = self._latest_s - self._first_good_s
        return good_views >= policy.stranger_views and watched_s >= policy.stranger_after_s


def _weight(view: View) -> float:
    """Squared, so that a few clear views outweigh many poor ones."""
    return view.quality**2

"""Evidence over a visit, and what it allows us to say."""

from typing import Literal, NamedTuple

import numpy as np

from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Gallery, Match, Person
from edgeface.vision.align import Array
from edgeface.vision.quality import GOOD

KEPT = 16
# The product of learned features from which two views, from poor to clear, are one face; by whether it has a name
SAME_FACE = {False: (0.3, 0.42), True: (0.45, 0.68)}
STRANGER_AFTER_S = 1.0  # of good views, if the face is plainly nobody's...
DOUBTFUL_AFTER_S = 3.0  # ...and if it is close to somebody's
MANY_LOOKS = 0.3  # the extra margin, in spreads, that pays for deciding again with each view
SECOND_THOUGHTS = 0.5  # and that names someone already called a stranger


class Sighting(NamedTuple):
    time_s: float
    quality: float
    vector: Array
    likeness: Array


class Evidence:
    """The best few views of a face. They are picked by quality, never by score, and then averaged.

    So a view that matches nobody counts against every name, and waiting gives a stranger no new chances.
    """

    def __init__(self, sightings: list[Sighting] | None = None) -> None:
        self.sightings: list[Sighting] = []
        self._good_since_s = np.inf
        self._latest_s = -np.inf
        for sighting in sightings or []:
            self.add(sighting)

    def wants(self, quality: float) -> bool:
        return len(self.sightings) < KEPT or quality > self.sightings[-1].quality + 0.02

    def add(self, sighting: Sighting) -> None:
        self._latest_s = max(self._latest_s, sighting.time_s)
        if sighting.quality >= GOOD:
            self._good_since_s = min(self._good_since_s, sighting.time_s)
        if self.wants(sighting.quality):
            self.sightings = sorted([*self.sightings, sighting], key=lambda kept: -kept.quality)[:KEPT]

    @property
    def mean(self) -> Array:
        """Not scaled to length 1: its product with a template is then the weighted mean of the views' scores."""
        weights = np.array([sighting.quality**2 for sighting in self.sightings], np.float32)
        return weights @ np.array([sighting.vector for sighting in self.sightings]) / weights.sum()

    @property
    def likeness(self) -> Array:
        return unit(np.sum([sighting.quality**2 * sighting.likeness for sighting in self.sightings], axis=0))

    @property
    def quality(self) -> float:
        return self.sightings[0].quality if self.sightings else 0.0

    def resembles(self, likeness: Array, quality: float, named: bool) -> bool:
        """More is asked of clear views, and of one that would carry a name on."""
        least = np.interp(min(quality, self.quality), (0, 1), SAME_FACE[named])
        return bool(self.sightings) and float(self.likeness @ likeness) >= float(least)

    def _most_show(self, person: Person, gallery: Gallery) -> bool:
        """One perfect view can lift a mean, but not a majority of the best seven."""
        best = self.sightings[:7]
        return 2 * sum(gallery.match(sighting.vector).person == person for sighting in best) > len(best)

    def verdict(
        self, gallery: Gallery, called_stranger: bool, last_word: bool
    ) -> tuple[Literal["identified", "stranger"] | None, Match]:
        """`last_word` says that no more views will come."""
        if not self.sightings:
            return None, Match()
        match, views = gallery.match(self.mean), len(self.sightings)
        needed = SECOND_THOUGHTS * called_stranger + max(GOOD - self.quality, 0) * 2
        if views > 1 or not last_word:  # a lone picture is judged as a photo
            needed += {1: np.inf, 2: 1.0}.get(views, MANY_LOOKS * (2 if views < 5 else 1))
        if match.person and match.margin >= needed and self._most_show(match.person, gallery):
            return "identified", match
        good = sum(sighting.quality >= GOOD for sighting in self.sightings)
        watched_s, plainly = self._latest_s - self._good_since_s, match.margin < -1
        if last_word and plainly:
            seen_well = good >= min(3, views)
        else:
            seen_well = good >= 3 and watched_s >= (STRANGER_AFTER_S if plainly else DOUBTFUL_AFTER_S)
        return "stranger" if seen_well and match.margin < 0 else None, match

"""A kept visit played to the check, and the fitting of the check's two thresholds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from edgeface.liveness.check import Check
from edgeface.liveness.examiner import Examiner, Measure
from edgeface.liveness.rules import RULES, Mode, Rules
from edgeface.visits.policy import POLICY
from tools.liveness import visits
from tools.liveness.visits import Sighting, Visit

EVENT_PRECISION_S = 0.002  # an event's time is cut to the millisecond
PICTURE_BELOW = (0.0, 0.5, 1.0, 1.5, 2.0)  # the thresholds that are tried
LIVE_FROM = (3.0, 3.5, 4.0, 5.0)
# The targets: the shares of pictures that may be named, and of live visits that may lose their name
MOST_NAMED, MOST_NAMED_IF_STRICT, MOST_LOST = 0.05, 0.01, 0.02


class Thresholds(NamedTuple):
    picture_below: float
    live_from: float


SHIPPED_THRESHOLDS = Thresholds(RULES.picture_below, RULES.live_from)
ALL_THRESHOLDS = [Thresholds(below, live_from) for below in PICTURE_BELOW for live_from in LIVE_FROM]


class Trial(NamedTuple):
    """One visit. Times run from the first sight of the face to its name, and None is no name."""

    source: str
    is_live: bool
    condition: str  # empty for a recording as it is
    peer: float
    off_s: float | None
    on_s: dict[Thresholds, float | None]
    strict_s: dict[Thresholds, float | None]


class _Player:
    """Plays one visit again and again, and measures each view once."""

    def __init__(self, visit: Visit, examiner: Examiner) -> None:
        self._visit = visit
        self._examiner = examiner
        self._measures: dict[tuple[float, float | None], Measure] = {}

    def delay_s(self, mode: Mode, thresholds: Thresholds) -> float | None:
        """When the check lets through the name that the visit earns without it."""
        sightings, earned_s = self._visit.sightings, self._visit.named_s
        if earned_s is None:
            return None
        check = Check(mode, _rules(thresholds))
        for sighting in sightings:
            if sighting.is_new:
                check.restart()
            if check.wants(sighting.face.box):
                check.add(self._measure(sighting, check.earlier(sighting.face.box, sighting.time_s)))
            if sighting.time_s >= earned_s - EVENT_PRECISION_S and check.ask_to_name(sighting.time_s):
                return sighting.time_s - sightings[0].time_s
        left_s = sightings[-1].time_s + POLICY.leave_after_s
        return left_s - sightings[0].time_s if check.ask_to_name(left_s, final=True) else None

    def _measure(self, sighting: Sighting, earlier: Measure | None) -> Measure:
        time_s, face, surroundings, _ = sighting
        key = (time_s, earlier.time_s if earlier else None)
        if key not in self._measures:
            self._measures[key] = self._examiner.measure(surroundings, face.box, time_s, earlier)
        return self._measures[key]


@cache
def _rules(thresholds: Thresholds) -> Rules:
    return replace(RULES, picture_below=thresholds.picture_below, live_from=thresholds.live_from)


def trials_of(work: Path, source: str, network: Path, tried: list[Thresholds]) -> Iterator[Trial]:
    examiner = Examiner(network.read_bytes())
    for visit in visits.load(work, source):
        player = _Player(visit, examiner)
        off_s = player.delay_s("off", SHIPPED_THRESHOLDS)
        on_s = {thresholds: player.delay_s("on", thresholds) for thresholds in tried}
        strict_s = {thresholds: player.delay_s("strict", thresholds) for thresholds in tried}
        yield Trial(source, visit.is_live, visit.condition, visit.peer, off_s, on_s, strict_s)


def fitted(trials: list[Trial]) -> Thresholds:
    """The lowest `live_from` that meets strict's target, and then the `picture_below` that best meets the others."""
    named = [trial for trial in trials if trial.off_s is not None and not trial.condition]
    people = [trial for trial in named if trial.is_live]
    pictures = [trial for trial in named if not trial.is_live]

    def is_strict_enough(live_from: float) -> bool:
        thresholds = Thresholds(PICTURE_BELOW[0], live_from)
        return fmean(trial.strict_s[thresholds] is not None for trial in pictures) <= MOST_NAMED_IF_STRICT

    def cost(thresholds: Thresholds) -> float:
        let_through = fmean(trial.on_s[thresholds] is not None for trial in pictures)
        lost = fmean(trial.on_s[thresholds] is None for trial in people)
        return let_through / MOST_NAMED + lost / MOST_LOST

    live_from = next(filter(is_strict_enough, LIVE_FROM), LIVE_FROM[-1])
    return min((Thresholds(below, live_from) for below in PICTURE_BELOW), key=cost)

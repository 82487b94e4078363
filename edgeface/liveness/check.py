"""A visit's liveness: what has been found, whether more views are wanted, and whether a name may be given.

It reads no pixel and no clock.
"""

import math

from edgeface.liveness.examiner import Measure
from edgeface.liveness.rules import RULES, Mode, Rules
from edgeface.liveness.tally import Finding, Tally
from edgeface.vision.align import Box

_LIVE_BY_FINDING: dict[Finding, bool] = {"live": True, "picture": False, "still": False}


class Check:
    def __init__(self, mode: Mode, rules: Rules = RULES) -> None:
        self._mode = mode
        self._rules = rules
        self._passing: tuple[Finding, ...] = ("live",) if mode == "strict" else ("live", "untold")
        self._tally = Tally(rules)
        self._finding: Finding = "wait"
        self._was_picture = False  # and has not been found live since
        self._recent: list[Measure] = []  # oldest first; never empty once anything was measured

    @property
    def live(self) -> bool | None:
        """None while it waits, and where nothing can be told."""
        return False if self._was_picture else _LIVE_BY_FINDING.get(self._finding)

    @property
    def is_plain_picture(self) -> bool:
        """Beyond doubt, so that even a visit that was announced must give way."""
        return self.live is False and not self.is_waiting and self._tally.evidence < self._rules.plain_picture_below

    @property
    def is_waiting(self) -> bool:
        """Not sure yet: the face should be measured in every frame."""
        return self._mode != "off" and self._finding == "wait"

    @property
    def is_passed(self) -> bool:
        return self._mode == "off" or (self._finding in self._passing and not self._was_picture)

    def wants(self, box: Box, *, for_a_name: bool) -> bool:
        """Whether the face, now at `box`, is to be measured. `for_a_name`: it has earned one, which is withheld."""
        return self.is_waiting or (for_a_name and self._goes_on) or self._deserves_another_look(box)

    def earlier(self, box: Box, time_s: float) -> Measure | None:
        """The measure that the next one's motion is to be taken from, unless that one begins a new tally."""
        if self._begins_anew(box):
            return None
        within_baseline = self._recent_at(time_s)
        return within_baseline[0] if within_baseline else self._recent[-1]  # a slow camera has only its last

    def add(self, measure: Measure) -> None:
        """Take in a measure that it `wants`."""
        if self._begins_anew(measure.box):
            self.restart()
            self._recent = []
        self._recent = [*self._recent_at(measure.time_s), measure]
        self._tally.add(measure)
        self._settle(self._tally.finding())

    def restart(self) -> None:
        """The face may be another by now, so what was measured counts no more. A picture stays one until found live."""
        self._tally = Tally(self._rules)
        self._finding = "wait"

    def ask_to_name(self, now_s: float, *, final: bool = False) -> bool:
        """Whether a name that the face has earned may be given now. `final` says that no more views may come.

        A finding that has grown old is withdrawn, and the check starts again: ask once more after the next measure.
        """
        if final:
            self.conclude()
        elif self._finding in ("live", "untold") and not self._was_picture and self._is_old(now_s):
            self.restart()
        return self.is_passed

    def conclude(self) -> None:
        """Find what can be found without more views."""
        if self.is_waiting:
            self._settle(self._tally.finding(final=True))

    @property
    def _goes_on(self) -> bool:
        """Only `live` gives a name in strict mode, so more views are added to a tally that tells nothing yet."""
        return self._mode == "strict" and self._finding == "untold" and not self._was_picture

    def _settle(self, finding: Finding) -> None:
        self._finding = finding
        if finding in _LIVE_BY_FINDING:
            self._was_picture = finding != "live"

    def _is_old(self, now_s: float) -> bool:
        return not self._recent or now_s - self._recent[-1].time_s > self._rules.pass_lasts_s

    def _recent_at(self, time_s: float) -> list[Measure]:
        return [measure for measure in self._recent if time_s - measure.time_s <= self._rules.baseline_s]

    def _begins_anew(self, box: Box) -> bool:
        if self._tally.is_empty or not (self.is_waiting or self._goes_on):
            return True
        return self._rules.is_jump(self._recent[-1].box, box)

    def _deserves_another_look(self, box: Box) -> bool:
        if not self._was_picture:
            return False
        judged = self._recent[-1].box
        if box[2] > self._rules.nearer_factor * judged[2]:
            return True
        return self._finding == "still" and math.dist(box[:2], judged[:2]) > self._rules.stirred_widths * judged[2]

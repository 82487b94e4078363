"""One visit in progress: what is known of its face, and what it still needs to see."""

import math

from edgeface.liveness.check import Check
from edgeface.liveness.examiner import Measure
from edgeface.liveness.rules import RULES, Mode
from edgeface.recognition.embedder import SameFace
from edgeface.recognition.gallery import Gallery, Match, Person
from edgeface.vision.quality import GOOD, USABLE
from edgeface.visits.events import Kind, Portrait, Reason
from edgeface.visits.evidence import Evidence, Verdict
from edgeface.visits.observation import Grade, Observation, View
from edgeface.visits.policy import Policy
from edgeface.visits.track import Track


class Visit:
    def __init__(self, id: str, track: Track, started_s: float, policy: Policy, liveness: Mode) -> None:
        self.id = id
        self.track = track
        self.started_s = started_s
        self._policy = policy
        self._liveness = liveness

        # What has been seen
        self.evidence = Evidence(policy)
        self.portrait: Portrait | None = None
        self.doubts: list[View] = []  # the latest good views in a row, if they show another face
        self._observed_s = -math.inf
        self._saw_another_last = False
        self.check = Check(liveness)

        # What has been made of it
        self.match = Match()
        self.verdict: Verdict | None = None
        self.person: Person | None = None
        self.live: bool | None = None  # False is for good: a live face in a picture's place gets a visit of its own
        self.told_unclear = False
        self.is_name_withheld = False  # its evidence earns a name that the check has not let through
        self.is_name_taken = False  # its evidence earns a name that another face has
        self.seen_beside: set[str] = set()  # the ids of people seen next to this face, whom it therefore is not

    @property
    def outcome(self) -> Kind:
        return self.verdict or "unclear"

    @property
    def reason(self) -> Reason | None:
        """Why it is undecided, if it is."""
        if self.verdict:
            return None
        if self.is_picture:
            return "picture"
        if self.is_name_withheld:
            return "poor_view"
        return self.evidence.reason(self.match, is_taken=self.is_name_taken)

    @property
    def is_picture(self) -> bool:
        return self.live is False

    @property
    def is_decided(self) -> bool:
        return self.verdict is not None or self.is_picture

    @property
    def has_changed_kind(self) -> bool:
        """Whether a picture has taken the place of this visit's person, or a person that of its picture."""
        if self.is_picture:
            return self.check.live is True
        return self.verdict is not None and self.check.is_plain_picture

    @property
    def is_announced(self) -> bool:
        return self.verdict is not None or self.told_unclear

    @property
    def unclear_due_s(self) -> float:
        """When it is to be told as `unclear`, unless it is decided before."""
        if self.is_announced or self.is_flicker:
            return math.inf
        return self.started_s if self.is_picture else self.started_s + self._policy.unclear_after_s

    @property
    def is_flicker(self) -> bool:
        """Too little was seen to be sure that there was a face at all."""
        return not self.is_announced and self.track.looks < self._policy.fewest_looks

    @property
    def rest_s(self) -> float:
        """How long the tracker may go without a look at this face while it is calm."""
        if self.doubts or self.wants_measure:
            return 0.0
        if self.is_decided:
            return self._policy.decided_rest_s
        if len(self.evidence.views) < self._policy.views_before_rest:
            return 0.0
        return self._policy.undecided_rest_s

    @property
    def wants_measure(self) -> bool:
        """Whether its face is to be measured for the liveness check."""
        return self.check.wants(self.track.face.box, for_a_name=self.is_name_withheld)

    def follow(self, track: Track) -> None:
        is_interrupted = track.interruptions != self.track.interruptions
        if is_interrupted:
            self.recheck()
        # A face that touches another is interrupted in every frame, so a check that is under way goes on.
        may_be_another = is_interrupted or RULES.is_jump(self.track.face.box, track.face.box)
        if may_be_another and not (self.check.is_waiting and self.track.in_view):
            self.check.restart()
        self.track = track

    def recheck(self) -> None:
        """Its track may show someone else by now, so the next view is due at once."""
        self._observed_s = -math.inf

    def wants_observation(self, grade: Grade, time_s: float) -> bool:
        """Whether a face of this grade is worth describing now."""
        if self.doubts or self._is_better_portrait(grade.portrait_quality):
            return True
        if self.is_name_withheld and self.check.is_passed:  # a name needs a view of the face that has passed
            return True
        waited_s = time_s - self._observed_s
        if self.is_decided:
            return waited_s >= self._policy.describe_decided_s
        return len(self.evidence.views) < self._policy.first_views or waited_s >= self._policy.describe_undecided_s

    def wants_portrait(self, grade: Grade, still: bool) -> bool:
        """For itself, or for the newcomer's visit that one more doubt would start."""
        may_split = len(self.doubts) + 1 >= self._doubts_to_split(still)
        return may_split or self._is_better_portrait(grade.portrait_quality)

    def add(self, observation: Observation, gallery: Gallery, same_face: SameFace) -> bool:
        """Take in an observation, and say whether it added to the evidence. A view of another face does not."""
        self._observed_s = observation.time_s
        view, portrait = observation.view, observation.portrait
        if view:
            self._saw_another_last = self._shows_another(view, gallery, same_face)
        if view and self._saw_another_last:
            if view.quality >= GOOD:
                self.doubts.append(view)
            return False

        if portrait and self._is_better_portrait(portrait.quality):
            self.portrait = portrait
        if view is None:
            return False
        self.doubts = []
        self.evidence.add(view)
        return True

    def add_measure(self, measure: Measure, *, still: bool) -> None:
        """`still`: it is from a lone picture, and no next frame will add to it."""
        self.check.add(measure)
        if still:
            self.check.conclude()
        self._take_finding()

    def conclude_check(self) -> None:
        self.check.conclude()
        self._take_finding()

    def ask_to_name(self, now_s: float, *, final: bool) -> bool:
        """Whether the name that the evidence has earned may be given. Its face must be the one that was checked."""
        if self._liveness == "off":
            return True
        return self.check.ask_to_name(now_s, final=final) and not self._saw_another_last

    def is_displaced(self, observation: Observation) -> bool:
        """Whether the observation just added has settled that another face is on this visit's track."""
        return observation.view is not None and len(self.doubts) >= self._doubts_to_split(observation.still)

    def split(self, id: str, track: Track, portrait: Portrait | None) -> "Visit":
        """The visit of the face that displaced this one's. The views that raised doubts are its evidence."""
        newcomer = Visit(id, track, self.doubts[0].time_s, self._policy, self._liveness)
        newcomer.evidence = Evidence(self._policy, self.doubts)
        if portrait:
            newcomer.portrait = portrait._replace(quality=self.doubts[-1].quality)
        self.doubts = []
        return newcomer

    def give_way(self, id: str, track: Track) -> "Visit":
        """The visit of the picture or the person that has taken this one's place. It gets the check, and no view."""
        newcomer = Visit(id, track, track.seen_s, self._policy, self._liveness)
        newcomer.check = self.check
        newcomer.live = self.check.live
        self.check = Check(self._liveness)
        self.doubts = []
        return newcomer

    def absorb(self, lost: "Visit") -> None:
        """The same person was here a moment ago: this is still that visit."""
        self.started_s = min(self.started_s, lost.started_s)
        if lost.is_announced:
            self.id = lost.id
            self.told_unclear = lost.told_unclear
            self.verdict = lost.verdict
            self.person = lost.person
        if lost.person and self.match.person != lost.person:  # keep what earned the name
            self.evidence = lost.evidence
            self.match = lost.match
            self.portrait = lost.portrait

    def forget_views(self) -> None:
        """Their vectors mean nothing to another model."""
        self.evidence = Evidence(self._policy)
        self.doubts = []
        self._observed_s = -math.inf

    def _take_finding(self) -> None:
        """A picture stays one. A visit with a verdict never becomes one: it gives way to it, or is merely doubted."""
        if self.is_picture:
            return
        if self.verdict is None:
            self.live = self.check.live
        elif not (self.check.is_waiting or self.check.is_plain_picture):
            self.live = True if self.check.live else None

    def _is_better_portrait(self, quality: float) -> bool:
        return self.portrait is None or quality > self.portrait.quality + self._policy.better_portrait_by

    def _doubts_to_split(self, still: bool) -> int:
        return 1 if still else self._policy.doubts_to_split

    def _shows_another(self, view: View, gallery: Gallery, same_face: SameFace) -> bool:
        """The gallery settles this where it knows the view; otherwise the view is compared with the earlier ones."""
        if self.verdict:
            match = gallery.match(view.probe)
            if match.person and self.person:
                return match.person != self.person
            if match.person and match.margin > self._policy.newcomer_margin:
                return True

        # Poor first views must not turn away the good ones that would decide the visit.
        least_quality = USABLE if self.verdict else GOOD
        if self.evidence.quality < least_quality:
            return False
        return not self.evidence.resembles(view.likeness, view.quality, same_face, named=self.person is not None)

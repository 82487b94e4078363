"""The third stage: tracks and observations to events. It sees no frame and runs no network."""

import itertools
from collections.abc import Iterable, Iterator

from edgeface.liveness.rules import Mode
from edgeface.recognition.embedder import SameFace
from edgeface.recognition.gallery import Gallery, Person
from edgeface.visits.events import Event, Kind, Notice, Origin, Portrait, timestamp
from edgeface.visits.evidence import Verdict
from edgeface.visits.observation import Observation, View
from edgeface.visits.policy import Policy
from edgeface.visits.track import Track
from edgeface.visits.visit import Visit


class Visits:
    """The open visits of one camera, one for each track, and the rules that concern more than one of them."""

    def __init__(self, origin: Origin, gallery: Gallery, same_face: SameFace, policy: Policy, liveness: Mode) -> None:
        self._origin = origin
        self._gallery = gallery
        self._same_face = same_face
        self._policy = policy
        self._liveness = liveness
        self._open: dict[int, Visit] = {}  # by track number, oldest first
        self._serials = itertools.count()

    def __iter__(self) -> Iterator[Visit]:
        """Over the visits open now; others may begin or end meanwhile."""
        return iter(list(self._open.values()))

    def follow(self, tracks: Iterable[Track]) -> None:
        """Bring each visit up to date with its track. A new track begins a visit."""
        for track in tracks:
            if track.number in self._open:
                self._open[track.number].follow(track)
            else:
                self._open[track.number] = Visit(self._next_id(), track, track.seen_s, self._policy, self._liveness)

    def add(self, visit: Visit, observation: Observation) -> bool:
        """Give a visit an observation of its track, and say whether that added to its evidence."""
        return visit.add(observation, self._gallery, self._same_face)

    def split(self, displaced: Visit, track: Track, portrait: Portrait | None) -> Visit:
        """Begin the visit of the face that has displaced another, on its own new `track`."""
        for other in self:  # the displaced face may have swapped tracks with any of them
            other.recheck()
        newcomer = displaced.split(self._next_id(), track, portrait)
        self._open[track.number] = newcomer
        return newcomer

    def give_way(self, visit: Visit, track: Track) -> Visit:
        """Begin the visit of a picture that has taken a person's place, or the reverse, on its own new `track`."""
        newcomer = visit.give_way(self._next_id(), track)
        self._open[track.number] = newcomer
        return newcomer

    def decide(self, visits: list[Visit], now_s: float, *, final: bool) -> list[Notice]:
        """Judge the visits that have new evidence. `final` says that no more will come."""
        if len(visits) > 1:  # a name goes to its best claimant
            visits = sorted(visits, key=lambda visit: -self._gallery.match(visit.evidence.mean).score)
        notices = []
        for visit in visits:
            notices += self._judge(visit, now_s, final)
        return notices

    def tell_undecided(self, now_s: float) -> list[Notice]:
        """An `unclear` for each picture, and for each visit that has stayed undecided for too long."""
        for visit in self:
            is_new_picture = visit.is_picture and not visit.is_announced
            if is_new_picture and visit.evidence.views and self._is_open(visit):
                self._rejoin(visit, None, None)  # a picture that is waved about has many tracks
        overdue = [visit for visit in self if now_s >= visit.unclear_due_s]
        return [self._tell_unclear(visit, now_s) for visit in overdue]

    def end(self, visits: list[Visit], now_s: float) -> list[Notice]:
        """Close these visits. An undecided one is judged a last time, and is `unclear` if that does not decide it."""
        notices = []
        for visit in visits + self._cut_short(visits):
            if self._is_open(visit) and visit.verdict is None and not visit.is_flicker:
                visit.conclude_check()
                notices += self._judge(visit, now_s, final=True)

        for visit in visits:
            if not self._is_open(visit):  # the last judgement joined it to another
                continue
            self._close(visit)
            if visit.is_flicker:
                continue
            if not visit.is_announced:
                notices.append(self._tell_unclear(visit, now_s))
            notices.append(self._notice("left", visit, now_s))
        return notices

    def use(self, gallery: Gallery, now_s: float) -> list[Notice]:
        """Carry on with another gallery. Visits keep their verdicts and lose their views.

        The visit of someone who is not in the gallery ends, with neither name nor portrait.
        """
        self._gallery = gallery
        people = {person.id: person for person in gallery.people}
        removed = []
        for visit in self:
            visit.forget_views()
            if visit.person is None:
                continue
            visit.person = people.get(visit.person.id)  # the name may have changed
            if visit.person is None:
                visit.portrait = None
                removed.append(visit)
        return self.end(removed, now_s)

    def restore(self, visit: Visit, view: View) -> None:
        """After `use`, start a visit's evidence again from a view that is known to show its face."""
        visit.evidence.add(view)
        visit.match = self._gallery.match(visit.evidence.mean)

    def _cut_short(self, ending: list[Visit]) -> list[Visit]:
        """The visits that were lost before their check had an answer. Each may be the tail of one that is `ending`."""
        if not any(visit.is_announced for visit in ending):
            return []
        lost = [visit for visit in self if not visit.track.in_view and visit not in ending]
        return [visit for visit in lost if visit.check.is_waiting]

    def _next_id(self) -> str:
        return self._origin.visit_id(next(self._serials))

    def _is_open(self, visit: Visit) -> bool:
        return visit.track.number in self._open

    def _close(self, visit: Visit) -> None:
        del self._open[visit.track.number]

    def _tell_unclear(self, visit: Visit, now_s: float) -> Notice:
        visit.told_unclear = True
        return self._notice("unclear", visit, now_s)

    def _judge(self, visit: Visit, now_s: float, final: bool) -> list[Notice]:
        """The announcement that a visit's evidence has newly earned, if any."""
        if visit.verdict == "identified":
            return []
        called_stranger = visit.verdict == "stranger"
        verdict, visit.match = visit.evidence.verdict(self._gallery, called_stranger=called_stranger, final=final)
        visit.is_name_withheld = False
        if visit.is_picture:
            return []
        person = visit.match.person if verdict == "identified" else None
        visit.is_name_taken = person is not None and not self._claim(visit, person)
        if visit.is_name_taken:
            return []
        visit.is_name_withheld = person is not None and not visit.ask_to_name(now_s, final=final)
        if visit.is_name_withheld or visit.check.is_waiting:  # it may yet prove a picture, which joins no person
            return []

        if visit.verdict is None and visit.evidence.views:
            self._rejoin(visit, verdict, person)
        is_announced = visit.verdict in (verdict, "identified")  # perhaps by the visit that it has just joined
        if verdict is None or is_announced:
            return []

        visit.verdict = verdict
        visit.person = person
        visit.live = visit.check.live  # a stranger who is named has been checked anew
        return [self._notice(verdict, visit, now_s)]

    def _claim(self, visit: Visit, person: Person) -> bool:
        """Whether a visit may take a name: not while another face in view has it, and never after standing by one."""
        holders = [other for other in self if other.person == person and other.track.in_view]
        for holder in holders:
            together_s = holder.track.seen_s - max(visit.started_s, holder.started_s)
            if together_s > self._policy.together_s:
                visit.seen_beside.add(person.id)
        return not holders and person.id not in visit.seen_beside

    def _rejoin(self, visit: Visit, verdict: Verdict | None, person: Person | None) -> None:
        """Join a visit not yet announced to the lost ones of the same face. `verdict` and `person` are its due."""
        lost = [other for other in self if other is not visit and not other.track.in_view]
        announced_first = sorted(lost, key=lambda other: not other.is_announced)
        for other in announced_first:
            if visit.is_announced and other.is_announced:  # each announced visit is owed a `left` of its own
                continue
            if self._continues(other, visit, verdict, person):
                visit.absorb(other)
                self._close(other)

    def _continues(self, lost: Visit, visit: Visit, verdict: Verdict | None, person: Person | None) -> bool:
        """Whether `visit` shows the face of `lost`. It takes over a name only once it is decided itself."""
        if lost.is_announced and lost.is_picture != visit.is_picture:
            return False
        if lost.person and not visit.check.is_passed:
            return False
        if lost.person and verdict != "stranger":
            return lost.person == person
        evidence = visit.evidence
        named = lost.person is not None
        return lost.evidence.resembles(evidence.likeness, evidence.quality, self._same_face, named=named)

    def _notice(self, kind: Kind, visit: Visit, now_s: float) -> Notice:
        duration_s = None
        unseen_s = 0.0
        if kind == "left":
            duration_s = round(max(visit.track.seen_s - visit.started_s, 0.0), 2)
            unseen_s = max(now_s - visit.track.seen_s, 0.0)
        event = Event(
            event=kind,
            id=f"{visit.id}-{kind}",
            visit=visit.id,
            node=self._origin.node,
            camera=self._origin.camera,
            time=timestamp(self._origin.to_epoch(now_s)),
            name=visit.person.name if visit.person else None,
            person=visit.person.id if visit.person else None,
            score=round(visit.match.score, 3),
            box=visit.track.face.box,
            threshold=round(visit.match.threshold, 3),
            live=visit.live,
            duration=duration_s,
            reason=visit.reason,
        )
        return Notice(event, visit.outcome, visit.portrait, visit.match, unseen_s)

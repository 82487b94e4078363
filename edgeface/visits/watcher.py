"""One camera's core: frames in, events out. Replay, the tests and the daemon all run this."""

import hashlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from edgeface.recognition.gallery import Match, Person
from edgeface.recognition.model import Model
from edgeface.vision.align import overlap, transform
from edgeface.vision.finder import SMALLEST_FACE_PX
from edgeface.vision.frames import Frame
from edgeface.vision.landmarks import Face
from edgeface.vision.motion import Area, Gate
from edgeface.vision.photos import portrait
from edgeface.vision.quality import GOOD, USABLE, quality_of
from edgeface.visits.events import Event, FaceInView, Kind, Notice, Portrait, timestamp
from edgeface.visits.evidence import Evidence, Sighting
from edgeface.visits.tracker import SURELY_A_FACE, Background, Track, follow, lost_near

LEAVE_AFTER_S = 3.0
RECHECK_S = 1.45  # a decided face is described this often, in case someone else took its place
UNDECIDED_S = 0.29  # and one that its first views did not decide, this often
TOGETHER_S = 0.6  # for less, one face may have been found anew before its old track was lost
FEWEST_LOOKS = 3  # an undecided face with fewer was a flicker
FIRST_VIEWS = DOUBTS_TO_SPLIT = 3


class Watcher:
    def __init__(
        self,
        model: Model,
        node: str,
        camera: str,
        *,
        smallest_px: int = SMALLEST_FACE_PX,
        ignore: Sequence[Area] = (),
        run: str = "",
        to_epoch: Callable[[float], float] = float,
    ) -> None:
        """Visit ids follow from `run`, and event times from `to_epoch` of the frames' times."""
        self.tracks: list[Track] = []
        self.leave_after_s = LEAVE_AFTER_S
        self._model, self._node, self._camera, self._smallest_px = model, node, camera, smallest_px
        self._gate, self._background, self._to_epoch = Gate(smallest_px, ignore), Background(), to_epoch
        self._ids = (hashlib.sha256(f"{run}/{node}/{camera}/{n}".encode()).hexdigest()[:16] for n in itertools.count())

    def wants(self, time_s: float) -> bool:
        """False if a frame of this time would change nothing. Any thread may ask."""
        return self._gate.is_due(time_s) or any(
            not track.is_resting(time_s) or time_s - track.seen_s > self.leave_after_s for track in list(self.tracks)
        )

    def faces_in_view(self) -> tuple[FaceInView, ...]:
        return tuple(
            FaceInView(track.face.box, track.person.name if track.person else None, track.verdict or "unclear")
            for track in self.tracks
            if track.in_view
        )

    def step(self, frame: Frame) -> list[Notice]:
        notices = self.tick(frame.time_s)
        if frame.black:
            return notices
        self._locate(frame)
        described = [
            described
            for track in list(self.tracks)
            if track.in_view and track.seen_s == frame.time_s and (described := self._describe(track, frame))
        ]
        if len(described) > 1:  # a name goes to its best claimant
            described.sort(key=lambda track: -self._model.gallery.match(track.evidence.mean).score)
        for track in described:
            notices += self._decide(track, frame.time_s, last_word=frame.still)
        return notices

    def tick(self, now_s: float) -> list[Notice]:
        """End the visits of those who have gone."""
        return self._end([track for track in self.tracks if now_s - track.seen_s > self.leave_after_s], now_s)

    def finish(self, now_s: float) -> list[Notice]:
        return self._end(list(self.tracks), now_s)

    def play(self, frames: Iterable[Frame]) -> Iterator[Notice]:
        """A whole recording."""
        time_s = 0.0
        for frame in frames:
            time_s = frame.time_s
            yield from self.step(frame)
        yield from self.finish(time_s)

    def use(self, model: Model, now_s: float) -> list[Notice]:
        """Carry on with a retrained model. The visit of someone who is no longer in it ends, without a name."""
        self._model, people = model, {person.id: person for person in model.gallery.people}
        removed = [track for track in self.tracks if track.person and track.person.id not in people]
        for track in self.tracks:
            track.person = people.get(track.person.id) if track.person else None
            track.evidence, track.doubts, track.described_s = Evidence(), [], -math.inf
            if track in removed:
                track.portrait = None
            elif (best := track.portrait) and best.quality >= USABLE:
                track.evidence.add(Sighting(now_s, best.quality, *model.describe_twice(best.image, best.points)))
                track.match = model.gallery.match(track.evidence.mean)
        return self._end(removed, now_s)

    def _locate(self, frame: Frame) -> None:
        before = sum(track.in_view for track in self.tracks)
        follow(self.tracks, frame, self._model.find, self._smallest_px)
        followed = [track.face.box for track in self.tracks if track.in_view]
        if len(followed) < before:
            self._gate.hurry(frame.time_s)
        if search := self._gate.search(frame, followed):
            for face in self._model.find(frame.image, search.smallest_px, search.area, followed):
                if face.box[2] < self._smallest_px or self._is_scenery(face, frame):
                    continue
                if track := lost_near(self.tracks, face):
                    track.move(face, frame.time_s)
                elif face.score >= SURELY_A_FACE:
                    looks = FEWEST_LOOKS if frame.still else 1
                    self.tracks.append(Track(next(self._ids), face, frame.time_s, frame.time_s, looks))

    def _is_scenery(self, face: Face, frame: Frame) -> bool:
        return self._gate.ignores(face.box) or self._background.holds(face, frame.time_s)

    def _describe(self, track: Track, frame: Frame) -> Track | None:
        """Add this view to the evidence, if it is due. Returns the track that got it: a new one after a split."""
        quality = quality_of(track.face, frame.image.shape)
        appeal = quality * (1 if self._has_room(track, frame) else 0.85)
        better = track.portrait is None or appeal > track.portrait.quality + 0.05
        eager = better or track.doubts or (track.verdict is None and len(track.evidence.sightings) < FIRST_VIEWS)
        if not eager and frame.time_s - track.described_s < (RECHECK_S if track.verdict else UNDECIDED_S):
            return None
        if self._is_scenery(track.face, frame):
            track.lose()
            track.seen_s -= self.leave_after_s  # ends at the next tick, before it can be followed again
            return None
        track.described_s = frame.time_s
        if quality >= USABLE:
            sighting = Sighting(frame.time_s, quality, *self._model.describe_twice(frame.image, track.face.points))
            if self._is_another(track, sighting):
                track.doubts += [sighting] if quality >= GOOD else []
                enough = 1 if frame.still else DOUBTS_TO_SPLIT
                return self._split(track, frame) if len(track.doubts) >= enough else None
            track.doubts = []
            track.evidence.add(sighting)
        if better:
            image, matrix = portrait(frame.image, track.face.box)
            track.portrait = Portrait(image, transform(track.face.points, matrix), appeal)
        return track if quality >= USABLE else None

    def _has_room(self, track: Track, frame: Frame) -> bool:
        """A portrait is better with the face in its middle, and nobody else in it."""
        x, y, width, height = track.face.box
        around = (x - width // 2, y, 2 * width, height)
        crowded = any(overlap(around, other.face.box) for other in self.tracks if other is not track and other.in_view)
        return not crowded and 0 <= around[0] <= frame.image.shape[1] - around[2]

    def _is_another(self, track: Track, sighting: Sighting) -> bool:
        match = self._model.gallery.match(sighting.vector) if track.verdict else Match()
        if match.person and (track.person or match.margin > 1):  # a stranger's visit needs more than luck to change
            return match.person != track.person
        comparable = track.evidence.quality >= (USABLE if track.verdict else GOOD)
        return comparable and not track.evidence.resembles(sighting.likeness, sighting.quality, bool(track.person))

    def _split(self, track: Track, frame: Frame) -> Track | None:
        """Another face has taken this track's place: the old visit is lost, and the newcomer starts their own."""
        face, doubts = track.face, track.doubts
        track.lose()
        track.doubts, track.seen_s = [], doubts[0].time_s
        newcomer = Track(next(self._ids), face, doubts[0].time_s, frame.time_s, FEWEST_LOOKS, evidence=Evidence(doubts))
        image, matrix = portrait(frame.image, face.box)
        newcomer.portrait = Portrait(image, transform(face.points, matrix), doubts[-1].quality)
        self.tracks.append(newcomer)
        return newcomer

    def _decide(self, track: Track, now_s: float, last_word: bool) -> list[Notice]:
        if track.verdict == "identified":
            return []
        verdict, track.match = track.evidence.verdict(self._model.gallery, track.verdict == "stranger", last_word)
        person = track.match.person if verdict == "identified" else None
        holders = [other for other in self.tracks if person and other.person == person and other.in_view]
        if person and any(other.seen_s - max(track.started_s, other.started_s) > TOGETHER_S for other in holders):
            track.beside.add(person.id)
        if person and (holders or person.id in track.beside):
            return []
        if track.verdict is None and track.evidence.sightings:
            self._rejoin(track, person, is_stranger=verdict == "stranger")
        if verdict is None or track.verdict in (verdict, "identified"):
            return []
        track.verdict, track.person = verdict, person
        return [self._notice(verdict, track, now_s)]

    def _rejoin(self, track: Track, person: Person | None, is_stranger: bool) -> None:
        """Join a new track to the lost ones of the same face. It joins a named visit only once it is decided."""
        lost = [other for other in self.tracks if other is not track and not other.in_view]
        for other in sorted(lost, key=lambda other: other.verdict is None):
            if other.person and not is_stranger:
                same = other.person == person
            else:
                same = other.evidence.resembles(track.evidence.likeness, track.evidence.quality, bool(other.person))
            if same and not (track.verdict and other.verdict):
                self._absorb(track, other)

    def _absorb(self, track: Track, lost: Track) -> None:
        """The same person was here a moment ago: this is still that visit."""
        self.tracks.remove(lost)
        track.started_s = min(track.started_s, lost.started_s)
        if lost.verdict:
            track.visit, track.verdict, track.person = lost.visit, lost.verdict, lost.person
        if lost.person and track.match.person != lost.person:  # keep what earned the name
            track.evidence, track.match, track.portrait = lost.evidence, lost.match, lost.portrait

    def _end(self, tracks: list[Track], now_s: float) -> list[Notice]:
        notices = []
        for track in tracks:  # a last word can join one of them to another
            if track in self.tracks and track.verdict is None and track.looks >= FEWEST_LOOKS:
                notices += self._decide(track, now_s, last_word=True)
        for track in [track for track in tracks if track in self.tracks]:
            if track.verdict or track.looks >= FEWEST_LOOKS:
                notices += [] if track.verdict else [self._notice("unclear", track, now_s)]
                notices.append(self._notice("left", track, now_s))
            self.tracks.remove(track)
        return notices

    def _notice(self, kind: Kind, track: Track, now_s: float) -> Notice:
        person = track.person
        event = Event(
            event=kind,
            id=f"{track.visit}-{kind}",
            visit=track.visit,
            node=self._node,
            camera=self._camera,
            time=timestamp(self._to_epoch(now_s)),
            name=person.name if person else None,
            person=person.id if person else None,
            score=round(track.match.score, 3),
            box=track.face.box,
            duration=round(max(track.seen_s - track.started_s, 0.0), 2) if kind == "left" else None,
        )
        return Notice(event, track.verdict or "unclear", track.portrait, track.match)

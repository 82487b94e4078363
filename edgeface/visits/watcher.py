"""One camera's core: frames in, events out. Replay, the tests and the daemon all run this.

The tracker, the observer and the visits never call each other. The watcher hands each one's results to the next, and
tells the tracker what the visits need of it: how long a face may rest, and which tracks to split or forget. For a
camera with a `detail`, the scout says when that is needed, and the stages then see it through a lens.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import msgspec

from edgeface.liveness.examiner import Examiner
from edgeface.liveness.rules import SMALLEST_PX, Mode
from edgeface.liveness.surroundings import surroundings_of
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.model import Model
from edgeface.vision.finder import SMALLEST_FACE_PX
from edgeface.vision.frames import Frame
from edgeface.vision.landmarks import Face
from edgeface.vision.motion import Area
from edgeface.visits.decisions import Visits
from edgeface.visits.events import FaceInView, Notice, Origin
from edgeface.visits.lens import Lens, Sighting
from edgeface.visits.observer import Observer
from edgeface.visits.policy import POLICY, Policy
from edgeface.visits.scout import Scout
from edgeface.visits.track import Track
from edgeface.visits.tracker import Tracker
from edgeface.visits.visit import Visit

LEAVE_AFTER_S = POLICY.leave_after_s


@dataclass(frozen=True)
class _Snapshot:
    """All that other threads may read. The watcher's own thread replaces it whole, after each change."""

    due_s: float  # of the next search, or the next `unclear`
    wants_detail: bool
    leave_after_s: float
    tracks: tuple[Track, ...]
    rests_s: tuple[float, ...]  # one for each track
    faces_in_view: tuple[FaceInView, ...]


class Watcher:
    """One thread drives it. Any thread may call `wants`, `wants_detail`, `faces_in_view` and `followed_faces`."""

    def __init__(
        self,
        model: Model,
        node: str,
        camera: str,
        *,
        smallest_px: int = SMALLEST_FACE_PX,
        ignore: Sequence[Area] = (),
        has_detail: bool = False,
        liveness: Mode = "on",
        examiner: Examiner | None = None,
        run: str = "",
        to_epoch: Callable[[float], float] = float,
        policy: Policy = POLICY,
    ) -> None:
        """Visit ids follow from `run`, and event times from `to_epoch` of the frames' times.

        `examiner` stands in for the one with the shipped liveness network.
        """
        self.leave_after_s = policy.leave_after_s  # to be raised for a camera whose pictures are seconds apart
        self._policy = policy
        self._find = model.find
        self._tracker = Tracker(smallest_px, ignore, policy)
        self._scout = Scout(smallest_px, ignore, policy) if has_detail else None
        self._to_stored = (1.0, 1.0)  # from the frames' square pixels to the camera's own, across and down
        self._observer = Observer(model, policy)
        self._examiner = None if liveness == "off" else examiner or Examiner()
        origin = Origin(node, camera, run, to_epoch)
        self._visits = Visits(origin, model.gallery, EMBEDDER.likeness.same_face, policy, liveness)
        self._snapshot = self._take_snapshot()

    def wants(self, time_s: float) -> bool:
        """False if a frame of this time would change nothing."""
        snapshot = self._snapshot
        if time_s >= snapshot.due_s:
            return True
        return any(
            track.needs_look(time_s, rest_s, self._policy) or track.has_left(time_s, snapshot.leave_after_s)
            for track, rest_s in zip(snapshot.tracks, snapshot.rests_s, strict=True)
        )

    def wants_detail(self) -> bool:
        """Whether the next frame should bring the camera's larger picture."""
        return self._snapshot.wants_detail

    def faces_in_view(self) -> tuple[FaceInView, ...]:
        """Where each face is, and what its visit has come to."""
        return self._snapshot.faces_in_view

    def followed_faces(self) -> list[Face]:
        """The same faces as the landmark network last measured them."""
        return [track.face for track in self._snapshot.tracks if track.in_view]

    def step(self, frame: Frame) -> list[Notice]:
        """Take in the next frame, and return the events that it brings."""
        notices = self._end_those_gone(frame.time_s)
        if not frame.black:
            notices += self._look_at(frame)
        notices += self._visits.tell_undecided(frame.time_s)
        return self._publish(notices)

    def tick(self, now_s: float) -> list[Notice]:
        """The events that time alone brings, when no frame comes to do it."""
        notices = self._end_those_gone(now_s)
        notices += self._visits.tell_undecided(now_s)
        return self._publish(notices)

    def finish(self, now_s: float) -> list[Notice]:
        """End every visit."""
        notices = self._visits.end(list(self._visits), now_s)
        return self._publish(notices)

    def play(self, frames: Iterable[Frame]) -> Iterator[Notice]:
        """The events of a whole recording."""
        time_s = 0.0
        for frame in frames:
            time_s = frame.time_s
            yield from self.step(frame)
        yield from self.finish(time_s)

    def use(self, model: Model, now_s: float) -> list[Notice]:
        """Carry on with a retrained model. The visit of someone who is no longer in it ends, without a name."""
        self._find = model.find
        self._observer = Observer(model, self._policy)
        notices = self._visits.use(model.gallery, now_s)
        for visit in self._visits:
            if visit.portrait is None:
                continue
            view = self._observer.view_of(visit.portrait, now_s)
            if view:
                self._visits.restore(visit, view)
        return self._publish(notices)

    def _end_those_gone(self, now_s: float) -> list[Notice]:
        gone = [visit for visit in self._visits if visit.track.has_left(now_s, self.leave_after_s)]
        return self._visits.end(gone, now_s)

    def _look_at(self, frame: Frame) -> list[Notice]:
        notices = []
        if not (self._scout and self._scout.awaits_detail(frame)):
            lens = Lens(self._find, frame, frame.detail) if frame.detail else None
            self._track(frame, lens)
            with_new_evidence = self._observe_all(frame, lens)
            notices = self._visits.decide(with_new_evidence, frame.time_s, final=frame.still)
        if self._scout:
            self._scout.review(frame, list(self._visits), self._find, self._tracker.ignores)
        return notices

    def _track(self, frame: Frame, lens: Lens | None) -> None:
        (width, height), (stored_width, stored_height) = frame.picture.size, frame.picture.stored_size
        self._to_stored = (stored_width / width, stored_height / height)
        rests_s = {visit.track.number: visit.rest_s for visit in self._visits}
        self._tracker.keep_only(rests_s.keys())  # a track ends with its visit
        leads = self._scout.searches(frame, self._tracker.tracks) if self._scout else []
        self._tracker.update(frame, lens or self._find, rests_s, leads)
        self._visits.follow(self._tracker.tracks)

    def _observe_all(self, frame: Frame, lens: Lens | None) -> list[Visit]:
        """Observe the faces that were seen in this frame. Returns the visits that got new evidence."""
        with_new_evidence = []
        for visit in self._visits:
            if visit.track.in_view and visit.track.seen_s == frame.time_s:
                gainer = self._observe(visit, frame, lens)
                if gainer:
                    with_new_evidence.append(gainer)
        self._visits.follow(self._tracker.tracks)  # some may have expired, or been handed over
        return with_new_evidence

    def _observe(self, visit: Visit, frame: Frame, lens: Lens | None) -> Visit | None:
        """Observe one face, if that is due. Returns the visit that got evidence: a new one, if it is another's face."""
        track = visit.track
        neighbours = self._tracker.boxes_in_view(apart_from=track)
        seen = lens.close_up(track.face, neighbours) if lens else Sighting(frame, track.face, neighbours)
        if not frame.picture.is_damaged:
            self._examine(visit, seen)
        if visit.has_changed_kind:
            visit = self._visits.give_way(visit, self._tracker.hand_over(track, since_s=frame.time_s))
            track = visit.track

        grade = self._observer.grade(seen.frame, seen.face, seen.neighbours)
        is_due = visit.wants_observation(grade, frame.time_s)
        is_background = visit.is_picture and self._tracker.note_picture(track)
        if is_background or (is_due and self._tracker.ignores(track.face.box)):
            self._tracker.expire(track, self.leave_after_s)
            return None
        if not is_due:
            return None

        with_portrait = visit.wants_portrait(grade, frame.still)
        observation = self._observer.observe(seen.frame, seen.face, grade, with_portrait=with_portrait)
        if self._visits.add(visit, observation):
            return visit
        if visit.is_displaced(observation):
            own_track = self._tracker.hand_over(track, since_s=visit.doubts[0].time_s)
            newcomer = self._visits.split(visit, own_track, observation.portrait)
            self._examine(newcomer, seen)
            return newcomer
        return None

    def _examine(self, visit: Visit, seen: Sighting) -> None:
        """Measure a face for the liveness check, if that is due."""
        frame = seen.frame
        if frame.still and not visit.is_picture and visit.verdict != "identified":
            visit.check.restart()  # anything may have happened since the last lone picture
        if self._examiner is None or not visit.wants_measure or seen.face.width_px < SMALLEST_PX:
            return
        box = visit.track.face.box
        surroundings = surroundings_of(frame.image, seen.face.points).within(seen.from_camera)
        measure = self._examiner(surroundings, box, frame.time_s, visit.check.earlier(box, frame.time_s))
        visit.add_measure(measure, still=frame.still)

    def _publish(self, notices: list[Notice]) -> list[Notice]:
        """Show other threads the new state, and give the events their boxes in the camera's own pixels."""
        self._snapshot = self._take_snapshot()
        return [_scaled(notice, *self._to_stored) for notice in notices]

    def _take_snapshot(self) -> _Snapshot:
        visits = list(self._visits)
        dues_s = [self._tracker.search_due_s, *(visit.unclear_due_s for visit in visits)]
        if self._scout:
            dues_s.append(self._scout.due_s)
        return _Snapshot(
            due_s=min(dues_s),
            wants_detail=self._scout is not None and self._scout.wants_detail,
            leave_after_s=self.leave_after_s,
            tracks=tuple(visit.track for visit in visits),
            rests_s=tuple(visit.rest_s for visit in visits),
            faces_in_view=tuple(_face_in_view(visit) for visit in visits if visit.track.in_view),
        )


def _scaled(notice: Notice, across: float, down: float) -> Notice:
    x, y, width, height = notice.event.box
    box = round(x * across), round(y * down), round(width * across), round(height * down)
    return notice._replace(event=msgspec.structs.replace(notice.event, box=box))


def _face_in_view(visit: Visit) -> FaceInView:
    name = visit.person.name if visit.person else None
    return FaceInView(visit.track.face.box, name, visit.outcome)

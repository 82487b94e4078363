"""The first stage: frames to tracks. It finds faces and follows them by position, and never knows who they are."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from edgeface.vision.align import Box, overlap
from edgeface.vision.finder import SAME_FACE_OVERLAP
from edgeface.vision.frames import Frame
from edgeface.vision.landmarks import Face
from edgeface.vision.motion import Area, Gate, Search
from edgeface.vision.pictures import Size
from edgeface.visits.background import Background
from edgeface.visits.lens import Finding
from edgeface.visits.policy import Policy
from edgeface.visits.track import Track, distance_widths

SWITCH_S = 1.5  # after a switch between a camera's two streams, which differ in delay...
SWITCH_REACH_FACTOR = 4  # ...a lost face may turn up this many times as far away as usual


class Tracker:
    def __init__(self, smallest_px: int, ignore: Sequence[Area], policy: Policy) -> None:
        """Faces narrower than `smallest_px`, or with their middle in an area to `ignore`, begin no track.

        Places are in the frames' pixels. Only `smallest_px` is in those of their detail, once they have had one.
        """
        self._smallest_px = smallest_px
        self._policy = policy
        self._gate = Gate(smallest_px, ignore)
        self._background = Background(policy)
        self._tracks: dict[int, Track] = {}
        self._numbers = itertools.count()
        self._size: Size | None = None
        self._zoom = 1.0  # the detail's pixels for each of the frame's
        self._has_detail = False
        self._switched_s = -math.inf

    @property
    def tracks(self) -> tuple[Track, ...]:
        """Oldest first. Lost ones stay until `keep_only` leaves them out."""
        return tuple(self._tracks.values())

    @property
    def search_due_s(self) -> float:
        """Before this time, no frame of a video is searched for new faces."""
        return self._gate.due_s

    def boxes_in_view(self, apart_from: Track | None = None) -> list[Box]:
        left_out = apart_from.number if apart_from else None
        return [track.face.box for track in self._tracks.values() if track.in_view and track.number != left_out]

    def update(self, frame: Frame, find: Finding, rests_s: Mapping[int, float], leads: Sequence[Search] = ()) -> None:
        """Follow the known faces into this frame, then search it for others: where it has changed, and at the `leads`.

        `rests_s` says, by track number, how long each face may go without a look while it is calm.
        """
        self._adapt_to(frame)
        in_view_before = len(self.boxes_in_view())
        for track in self.tracks:
            if track.needs_look(frame.time_s, rests_s[track.number], self._policy):
                self._store(self._follow(track, frame, find))

        followed = self.boxes_in_view()
        if len(followed) < in_view_before:
            self._gate.hurry(frame.time_s)
        of_change = self._gate.search(frame, followed)
        for search in [of_change, *leads] if of_change else leads:
            for face in find(frame.image, search.smallest_px, search.area, self.boxes_in_view()):
                self._admit(face, frame)

    def ignores(self, box: Box) -> bool:
        return self._gate.ignores(box)

    def note_picture(self, track: Track) -> bool:
        """Count a sighting of a face that was found to be a picture, and say whether it has become background."""
        return self._background.note(track)

    def expire(self, track: Track, leave_after_s: float) -> None:
        """Lose a track, and age it so that it has left before it can be followed again."""
        self._store(track.lost()._replace(seen_s=track.seen_s - leave_after_s))

    def hand_over(self, track: Track, since_s: float) -> Track:
        """The face on a track has been another's `since_s`. The track is lost as of then; returns the face's own."""
        self._store(track.lost()._replace(seen_s=since_s))
        return self._begin(track.face, track.seen_s, self._policy.fewest_looks)

    def keep_only(self, numbers: Collection[int]) -> None:
        self._tracks = {number: track for number, track in self._tracks.items() if number in numbers}
        self._background.keep_only(numbers)

    def _adapt_to(self, frame: Frame) -> None:
        """A stream can change its size, and the detail can come and go, in the middle of a visit."""
        size = frame.picture.size
        if self._size and size != self._size:
            for track in self.tracks:
                self._store(track.scaled(np.divide(size, self._size)))
        self._size = size

        if frame.detail:
            self._zoom = frame.detail.size[0] / size[0]
        if self._has_detail != (frame.detail is not None):
            self._has_detail = frame.detail is not None
            self._switched_s = frame.time_s

    def _store(self, track: Track) -> None:
        self._tracks[track.number] = track

    def _begin(self, face: Face, time_s: float, looks: int) -> Track:
        track = Track(next(self._numbers), face, time_s, looks)
        self._store(track)
        return track

    def _follow(self, track: Track, frame: Frame, find: Finding) -> Track:
        """The track moved to this frame, or lost. No two tracks keep one face."""
        face = self._look_for(track, frame, find)
        track = track._replace(sought_s=frame.time_s)
        shared = max((overlap(face.box, box) for box in self.boxes_in_view(apart_from=track)), default=0)

        is_gone = face.score < self._policy.still_a_face
        is_too_small = face.width_px * self._zoom < self._policy.smallest_share * self._smallest_px
        is_taken = shared >= SAME_FACE_OVERLAP
        if is_gone or is_too_small or is_taken:
            return track.lost()

        track = track.moved(face, frame.time_s, self._policy)
        if shared > 0:  # people who cross can swap tracks
            return track._replace(interruptions=track.interruptions + 1)
        return track

    def _look_for(self, track: Track, frame: Frame, find: Finding) -> Face:
        """What the landmark network sees where the face should be. It may be no face at all."""
        expected = track.expected_points(frame.time_s, self._policy)
        face = find.look(frame.image, expected)

        is_off_mark = np.abs(face.points - expected).max() > self._policy.off_mark_widths * face.width_px
        is_doubtful = face.score < self._policy.still_a_face
        hopeless_score = 0 if track.in_view else self._policy.trace_of_a_face
        if (is_off_mark or is_doubtful) and face.score > hopeless_score:
            return find.look(frame.image, face.points)
        return face

    def _admit(self, face: Face, frame: Frame) -> None:
        """Give a face that the search found to the track that was lost there, or to a new one."""
        seen_width_px = face.width_px * (self._zoom if frame.detail else 1)
        if seen_width_px < self._policy.admitted_share * self._smallest_px:
            return
        if self.ignores(face.box) or self._background.holds(face):
            return
        lost = self._lost_near(face, frame.time_s)
        if lost:
            self._store(lost.moved(face, frame.time_s, self._policy))
        elif face.score >= self._policy.surely_a_face:
            looks = self._policy.fewest_looks if frame.still else 1  # a lone picture gets no second look
            self._begin(face, frame.time_s, looks)

    def _lost_near(self, face: Face, time_s: float) -> Track | None:
        def distance(track: Track) -> float:
            return distance_widths(track.face, face)

        reach_widths = self._policy.reach_widths
        if time_s - self._switched_s < SWITCH_S:
            reach_widths *= SWITCH_REACH_FACTOR
        lost = [track for track in self._tracks.values() if not track.in_view]
        within_reach = [track for track in lost if distance(track) < reach_widths]
        return min(within_reach, key=distance, default=None)

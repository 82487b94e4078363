"""Following faces from frame to frame, by position alone."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from edgeface.recognition.gallery import Match, Person
from edgeface.vision.align import Array, overlap
from edgeface.vision.finder import SAME_FACE_OVERLAP, Finder
from edgeface.vision.frames import Frame
from edgeface.vision.landmarks import Face
from edgeface.visits.events import Portrait
from edgeface.visits.evidence import Evidence, Sighting

SURELY_A_FACE, STILL_A_FACE = 0.99, 0.75  # to begin a visit, and to go on with one
REACH = 1.5  # face widths within which a face that reappears is taken for the one lost there
LOOK_AGAIN_S = 1.0  # how long a lost face is looked for where it was
CALM_GAP_S = 0.49  # a decided face that hardly moves is looked at only this often...
STRIDE = 0.12  # ...and any other that has been seen well, once it has gone this many face widths
BACKGROUND_AFTER_S = 300


@dataclass(eq=False)
class Track:
    """One visit in progress."""

    visit: str
    face: Face
    started_s: float
    seen_s: float
    looks: int = 1  # those that surely showed a face, less the others
    in_view: bool = True
    velocity: Array = field(default_factory=lambda: np.zeros(2))  # pixels a second
    tried_s: float = -math.inf
    described_s: float = -math.inf
    evidence: Evidence = field(default_factory=Evidence)
    doubts: list[Sighting] = field(default_factory=list)  # the latest good views in a row, if of another face
    portrait: Portrait | None = None
    verdict: Literal["identified", "stranger"] | None = None
    person: Person | None = None
    beside: set[str] = field(default_factory=set)  # people seen next to this face, whom it therefore is not
    match: Match = field(default_factory=Match)

    def move(self, face: Face, time_s: float) -> None:
        if self.in_view and time_s > self.seen_s:
            self.velocity = (face.points - self.face.points).sum(axis=0) / (5 * (time_s - self.seen_s))
        else:
            self.described_s = -math.inf  # it may be someone else by now
        self.face, self.seen_s, self.in_view = face, time_s, True
        self.looks += 1 if face.score >= SURELY_A_FACE else -1

    def lose(self) -> None:
        self.in_view, self.velocity = False, np.zeros(2)

    def is_resting(self, time_s: float) -> bool:
        since_s = time_s - self.seen_s
        if not self.in_view:
            return since_s > LOOK_AGAIN_S or time_s - self.tried_s < CALM_GAP_S / 2
        if self.doubts or (self.verdict is None and len(self.evidence.sightings) < 4):
            return False
        calm = math.hypot(*self.velocity) * since_s < STRIDE * self.face.box[2]
        return calm and since_s < CALM_GAP_S / (1 if self.verdict else 2)


def _distance(one: Face, other: Face) -> float:
    """The mean distance between their points, in face widths."""
    return float(np.hypot(*(one.points - other.points).T).sum()) / (5 * max(one.box[2], other.box[2], 1))


def follow(tracks: list[Track], frame: Frame, find: Finder, smallest_px: float) -> None:
    """Move each track with the landmark network. No two tracks keep one face."""
    for track in tracks:
        if track.is_resting(frame.time_s):
            continue
        track.tried_s = frame.time_s
        expected = track.face.points + track.velocity * min(frame.time_s - track.seen_s, 0.3)
        face = find.look(frame.image, expected)
        off_mark = np.abs(face.points - expected).max() > 0.2 * face.box[2]
        if (off_mark or face.score < STILL_A_FACE) and face.score > (0 if track.in_view else 0.1):
            face = find.look(frame.image, face.points)
        others = [other.face.box for other in tracks if other is not track and other.in_view]
        shared = max((overlap(face.box, box) for box in others), default=0)
        if face.score < STILL_A_FACE or face.box[2] < 0.7 * smallest_px or shared >= SAME_FACE_OVERLAP:
            track.lose()
            continue
        track.move(face, frame.time_s)
        if shared:
            track.described_s = -math.inf  # people who cross can swap tracks


def lost_near(tracks: list[Track], face: Face) -> Track | None:
    near = [track for track in tracks if not track.in_view and _distance(track.face, face) < REACH]
    return min(near, key=lambda track: _distance(track.face, face), default=None)


@dataclass
class _Spot:
    face: Face
    seen_s: float
    held_s: float = 0.0


class Background:
    """Places where a face has stayed at the same pixels for minutes, such as a portrait on the wall."""

    TOLERANCE = 0.04  # face widths; a person standing still sways more

    def __init__(self) -> None:
        self._spots: list[_Spot] = []

    def holds(self, face: Face, time_s: float) -> bool:
        """Note a sighting, and say whether its place has become background."""
        self._spots = [spot for spot in self._spots if spot.held_s > BACKGROUND_AFTER_S or time_s - spot.seen_s < 20]
        near = [
            spot
            for spot in self._spots
            if math.dist(spot.face.box, face.box) < 0.3 * face.box[2] and _distance(spot.face, face) < self.TOLERANCE
        ]
        if not near:
            self._spots.append(_Spot(face, time_s))
            return False
        near[0].held_s += min(time_s - near[0].seen_s, 1.5)
        near[0].seen_s = time_s
        return near[0].held_s > BACKGROUND_AFTER_S

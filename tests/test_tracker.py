"""The tracker alone, with a stand-in for the networks that knows where the faces are."""

import numpy as np
import pytest

from edgeface.vision.align import TEMPLATE, box_of
from edgeface.vision.frames import Frame
from edgeface.vision.landmarks import Face
from edgeface.visits.policy import POLICY
from edgeface.visits.tracker import Tracker


def face_at(x, score=1.0):
    """80 px wide."""
    points = TEMPLATE + (x, 100)
    return Face(points, box_of(points), score, hidden=0, clarity=1, contrast=50)


class Scene:
    """Plays the finder. Like the landmark network, `look` sees only a face that is near."""

    def __init__(self):
        self.tracker = Tracker(32, (), POLICY)
        self.faces = []
        self.looks = 0

    def __call__(self, image, smallest_px, area, known):
        return [face for face in self.faces if face.box not in known]

    def look(self, image, near):
        self.looks += 1
        for face in self.faces:
            if np.abs(face.points - near).max() <= 30:
                return face
        return Face(near, box_of(near), score=0, hidden=0, clarity=0, contrast=0)

    def show(self, time_s, *faces, rest_s=0.0):
        """Returns the tracks. The picture brightens with time, so that the gate lets each due search through."""
        self.faces = faces
        frame = Frame(np.full((480, 640, 3), round(20 + 40 * time_s), np.uint8), time_s)
        self.tracker.update(frame, self, {track.number: rest_s for track in self.tracker.tracks})
        return self.tracker.tracks


@pytest.fixture
def scene():
    return Scene()


def test_a_doubtful_face_begins_no_track(scene):
    assert scene.show(0, face_at(100, score=0.95)) == ()


def test_a_doubtful_face_keeps_its_track(scene):
    scene.show(0, face_at(100))
    [track] = scene.show(0.1, face_at(100, score=0.8))
    assert track.in_view


def test_a_face_that_speeds_up_is_followed_by_its_velocity(scene):
    for number, x in enumerate([0, 25, 75, 150]):
        [track] = scene.show(number / 10, face_at(x))
    assert (track.in_view, track.interruptions, track.face.box) == (True, 0, face_at(150).box)


def test_a_calm_face_is_not_looked_at_while_it_may_rest(scene):
    for time_s in (0, 0.1, 0.2, 0.3, 0.4, 0.5):
        scene.show(time_s, face_at(100), rest_s=0.49)
    assert scene.looks == 1


def test_a_moving_face_gets_no_rest(scene):
    scene.show(0, face_at(100))
    scene.show(0.1, face_at(120))
    [track] = scene.show(0.2, face_at(140), rest_s=0.49)
    assert track.seen_s == 0.2


def test_a_face_found_near_a_lost_one_takes_up_its_track_as_interrupted(scene):
    scene.show(0, face_at(100))
    [track] = scene.show(1, face_at(180))
    assert (track.in_view, track.interruptions) == (True, 1)


def test_a_face_found_far_from_a_lost_one_gets_its_own_track(scene):
    scene.show(0, face_at(100))
    assert [track.in_view for track in scene.show(1, face_at(400))] == [False, True]


def test_faces_that_touch_are_both_interrupted(scene):
    scene.show(0, face_at(100), face_at(175))
    assert [track.interruptions for track in scene.show(0.1, face_at(105), face_at(170))] == [1, 1]


def test_two_tracks_never_keep_one_face(scene):
    scene.show(0, face_at(100), face_at(150))
    assert sum(track.in_view for track in scene.show(0.1, face_at(125))) == 1

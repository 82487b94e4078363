"""The liveness check's decisions, from made-up measures."""

import pytest

from edgeface.liveness.check import Check
from edgeface.liveness.examiner import Measure
from edgeface.liveness.geometry import Motion

BOX = (100, 100, 60, 80)
SWAYING = Motion(travel=0.02, relief=0.012, carried=0)
STILL = Motion(travel=0.001, relief=0.002, carried=0)
AS_A_HEAD = Motion(travel=0.3, relief=0.03, carried=-0.9)
AS_A_SHEET = Motion(travel=0.3, relief=0.004, carried=0.9)
PERSON, DOUBTFUL, PICTURE = 4.5, 1.5, -4.5  # looks


class Door:
    """Shows a check ten views a second, of a face that has earned its name."""

    def __init__(self, mode="on"):
        self.check = Check(mode)
        self.frames = 0
        self.measured = 0

    @property
    def now_s(self):
        return self.frames / 10

    def show(self, look, motion=SWAYING, views=50, box=BOX, earned=True):
        """Returns how long the name took, or None."""
        start = self.frames
        for _ in range(views):
            self.frames += 1
            if self.check.wants(box, for_a_name=earned):
                self.measured += 1
                self.check.add(Measure(self.now_s, box, look, motion, shape=None))
            if earned and self.check.ask_to_name(self.now_s):
                return (self.frames - start - 1) / 10
        return None


@pytest.mark.parametrize("mode", ["on", "strict"])
def test_a_plainly_live_face_is_named_at_its_third_view(mode):
    door = Door(mode)
    assert door.show(PERSON) == 0.2
    assert door.check.live is True


@pytest.mark.parametrize("mode", ["on", "strict"])
def test_a_picture_gets_no_name_however_long_it_stays_and_costs_nothing_once_found(mode):
    door = Door(mode)
    assert door.show(PICTURE, views=600) is None
    assert door.check.live is False
    assert door.measured == 6


def test_off_measures_nothing_and_names_at_once():
    door = Door("off")
    assert door.show(PICTURE) == 0
    assert (door.measured, door.check.live) == (0, None)


def test_a_doubtful_face_waits_and_is_named_without_a_verdict_unless_strict():
    door = Door()
    assert door.show(DOUBTFUL) == 0.6
    assert door.check.live is None

    strict = Door("strict")
    assert strict.show(DOUBTFUL) is None
    assert strict.check.live is None
    assert strict.show(PERSON) is not None


def test_geometry_settles_what_appearance_leaves_open():
    head, sheet = Door(), Door()
    assert head.show(DOUBTFUL, AS_A_HEAD) == 0.2
    assert sheet.show(DOUBTFUL, AS_A_SHEET) is None
    assert (head.check.live, sheet.check.live) == (True, False)


def test_a_replayed_video_is_not_saved_by_its_relief():
    assert Door().show(PICTURE, AS_A_HEAD) is None


def test_a_perfectly_still_face_is_a_poster_until_it_stirs():
    door = Door()
    assert door.show(PERSON, STILL, views=21) is None
    assert door.check.live is False
    assert not door.check.wants((101, 100, 60, 80), for_a_name=True)

    assert door.show(PERSON, box=(106, 100, 60, 80)) == 0.2
    assert door.check.live is True


def test_a_person_who_moves_once_in_a_while_is_no_poster():
    door = Door()
    assert door.show(PERSON, STILL, views=15) is None
    assert door.show(PERSON, SWAYING, views=1) == 0


@pytest.mark.parametrize(
    ("mode", "look", "named", "live"),
    [("on", PERSON, True, None), ("on", PICTURE, False, False), ("strict", PERSON, False, None)],
)
def test_a_lone_snapshot_can_show_a_picture_but_not_life(mode, look, named, live):
    check = Check(mode)
    check.add(Measure(0, BOX, look, motion=None, shape=None))
    assert check.ask_to_name(0, final=True) == named
    assert check.live is live


def test_of_a_face_that_was_never_measured_nothing_is_told():
    check = Check("on")
    assert check.ask_to_name(0, final=True)
    assert check.live is None


@pytest.mark.parametrize("mode", ["on", "strict"])
def test_a_picture_raised_before_a_live_face_does_not_inherit_its_pass(mode):
    door = Door(mode)
    door.show(PERSON, views=10, earned=False)
    assert door.check.live is True
    assert door.show(PICTURE) is None
    assert door.check.live is False


def test_a_picture_slid_in_during_the_wait_does_not_borrow_the_earlier_views():
    door = Door()
    door.show(2.5, views=6, earned=False)
    assert door.show(PICTURE) is None


def test_a_face_of_another_size_starts_the_evidence_again():
    door = Door()
    door.show(PERSON, views=2)
    assert door.show(PERSON, box=(100, 100, 40, 53)) == 0.2


def test_a_picture_stays_one_until_it_is_found_live():
    door = Door()
    door.show(PICTURE)
    door.check.restart()
    assert door.show(DOUBTFUL) is None
    assert not door.check.ask_to_name(door.now_s, final=True)
    assert door.check.live is False

    assert door.show(PERSON, box=(80, 80, 100, 133)) == 0.2
    assert door.check.live is True


def test_motion_is_taken_from_the_oldest_recent_view_and_never_across_a_restart():
    door = Door()
    assert door.check.earlier(BOX, 0.1) is None
    door.show(PERSON, STILL, views=12)
    assert door.check.earlier(BOX, 1.3).time_s == 0.7
    assert door.check.earlier(BOX, 2.5).time_s == 1.2
    assert door.check.earlier((100, 100, 40, 53), 1.3) is None
    door.check.restart()
    assert door.check.earlier(BOX, 1.3) is None

"""A camera's health alone, from frames with given times."""

import numpy as np
import pytest

from edgeface.cameras.health import DARK_S, FROZEN_S, RECONNECT_FROZEN_S, RESIZED_S, SILENT_S, Vitals
from edgeface.vision.frames import Frame


def picture(level, width=64):
    return np.full((48, width, 3), level, np.uint8)


def started(can_freeze=True, may_be_silent=False):
    vitals = Vitals(can_freeze=can_freeze, may_be_silent=may_be_silent)
    vitals.note_start(0)
    return vitals


def running(**traits):
    """With one lit frame, at time 0."""
    vitals = started(**traits)
    vitals.note_frame(Frame(picture(100), 0))
    return vitals


def state(vitals, now_s):
    return vitals.health(now_s)[0]


def test_a_camera_is_starting_until_its_first_frame():
    assert state(started(), 1) == "starting"
    assert state(running(), 1) == "ok"


def test_a_topic_is_ok_without_a_picture():
    assert state(started(may_be_silent=True), 1) == "ok"


def test_a_topic_is_never_silent_for_too_long():
    assert not started(may_be_silent=True).is_silent(3600, pause_s=0)


@pytest.mark.parametrize("pause_s", [0, 10])
def test_silence_counts_from_the_end_of_a_sources_own_pause(pause_s):
    assert not running().is_silent(pause_s + SILENT_S - 1, pause_s)
    assert running().is_silent(pause_s + SILENT_S + 1, pause_s)


def test_silence_shows_as_offline():
    vitals = running()
    vitals.note_silence()
    assert vitals.health(9) == ("offline", "no frames are coming")


def test_silence_does_not_hide_a_known_cause():
    vitals = running()
    vitals.note_problem("wrong login")
    vitals.note_silence()
    assert vitals.health(9) == ("offline", "wrong login")


def test_a_problem_stands_until_a_frame_comes():
    vitals = running()
    vitals.note_problem("wrong login")
    vitals.note_opening(1)
    assert state(vitals, 1) == "offline"
    vitals.note_frame(Frame(picture(101), 2))
    assert state(vitals, 2) == "ok"


@pytest.mark.parametrize(("time_s", "expected"), [(DARK_S - 1, "ok"), (DARK_S + 1, "dark")])
def test_black_frames_show_as_dark_after_a_while(time_s, expected):
    vitals = running()
    vitals.note_frame(Frame(picture(0), time_s, black=True))
    assert state(vitals, time_s) == expected


@pytest.mark.parametrize(("level", "expected"), [(100, "frozen"), (101, "ok")])
def test_a_picture_that_does_not_change_shows_as_frozen(level, expected):
    vitals = running()
    vitals.note_frame(Frame(picture(level), FROZEN_S + 1))
    assert state(vitals, FROZEN_S + 1) == expected


def test_a_recording_never_freezes():
    vitals = running(can_freeze=False)
    vitals.note_frame(Frame(picture(100), 3600))
    assert state(vitals, 3600) == "ok"
    assert not vitals.needs_reconnecting()


def test_a_long_freeze_asks_for_one_new_connection():
    vitals = running()
    vitals.note_frame(Frame(picture(100), RECONNECT_FROZEN_S + 1))
    assert vitals.needs_reconnecting()
    vitals.note_opening(RECONNECT_FROZEN_S + 1)
    vitals.note_frame(Frame(picture(100), RECONNECT_FROZEN_S + 2))
    assert not vitals.needs_reconnecting()


def test_a_new_frame_size_shows_for_a_while():
    vitals = running()
    vitals.note_frame(Frame(picture(101, width=32), 1))
    assert state(vitals, 1) == "resized"
    assert state(vitals, 1 + RESIZED_S) == "ok"


def test_lone_pictures_may_differ_in_size():
    vitals = running()
    vitals.note_frame(Frame(picture(101, width=32), 1, still=True))
    assert state(vitals, 1) == "ok"


def test_time_spent_paused_is_no_freeze():
    vitals = running()
    vitals.note_start(3600)
    vitals.note_frame(Frame(picture(100), 3601))
    assert state(vitals, 3601) == "ok"

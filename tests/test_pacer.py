"""The pacer alone, on frames that note their own conversion."""

from functools import partial

import numpy as np
import pytest

from edgeface.cameras.pacer import LazyFrame, Pacer, paced
from edgeface.vision.frames import always

LIT = np.full((16, 24, 3), 128, np.uint8)
BLACK = np.zeros_like(LIT)


def never(_):
    return False


def decoded(times_s, images=(LIT,)):
    """A frame for each time; they show the `images` in turn."""
    for number, time_s in enumerate(times_s):
        yield LazyFrame(time_s, partial(images.__getitem__, number % len(images)))


def times_of(frames):
    return [frame.time_s for frame in frames]


@pytest.mark.parametrize("rate", [15, 25, 30, 60])
def test_a_fast_camera_gives_about_ten_frames_a_second(rate):
    frames = list(paced(decoded(np.arange(10 * rate) / rate), always))
    assert 95 <= len(frames) <= 106


@pytest.mark.parametrize("rate", [1, 5, 10])
def test_a_slow_camera_loses_no_frame(rate):
    times_s = [number / rate for number in range(50)]
    assert times_of(paced(decoded(times_s), always)) == times_s


def test_jitter_costs_no_frame():
    times_s = [number / 10 + 0.02 * (number % 2) for number in range(50)]
    assert times_of(paced(decoded(times_s), always)) == times_s


def test_a_gap_is_not_made_up_for():
    after_gap_s = [5 + number / 100 for number in range(20)]
    assert len(list(paced(decoded([0, *after_gap_s]), always))) == 4


def test_every_fourth_unwanted_frame_still_comes():
    assert times_of(paced(decoded([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]), never)) == [0.3, 0.7]


def test_only_the_frames_passed_on_are_converted():
    converted_s = []

    def convert(time_s):
        converted_s.append(time_s)
        return LIT

    lazy = [LazyFrame(time_s, partial(convert, time_s)) for time_s in np.arange(30) / 30]
    assert times_of(paced(lazy, never)) == converted_s
    assert len(converted_s) == 3


def test_the_last_frame_comes_even_if_it_is_not_wanted():
    assert times_of(paced(decoded([0, 0.1]), never)) == [0.1]


def test_a_black_frame_is_marked():
    assert [frame.black for frame in paced(decoded([0, 1], [BLACK, LIT]), always)] == [True, False]


def test_a_black_frame_leaves_its_turn_to_the_next():
    assert times_of(paced(decoded([0, 0.01, 0.02], [BLACK, LIT]), always)) == [0, 0.01]


def test_a_damaged_frame_leaves_its_turn_to_the_next():
    assert times_of(paced(decoded([0, 0.01, 0.02], [None, LIT]), always)) == [0.01]


@pytest.mark.parametrize("rate", [1, 10, 25])
@pytest.mark.parametrize("wanted", [always, never])
def test_frames_that_wait_for_one_that_is_due_are_not_held_for_long(rate, wanted):
    pacer = Pacer(wanted)
    waiting, delays_s = [], []
    for frame in decoded(np.arange(10 * rate) / rate):
        waiting.append(frame)
        if pacer.is_due(frame.time_s):
            delays_s += [frame.time_s - held.time_s for held in waiting if pacer.offer(held)]
            waiting = []
    assert len(delays_s) >= len(list(paced(decoded(np.arange(10 * rate) / rate), wanted))) - 1
    assert max(delays_s) < 0.05

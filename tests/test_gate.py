"""The motion gate alone, on plain pictures."""

import numpy as np
import pytest

from edgeface.vision.frames import Frame
from edgeface.vision.motion import CALM_AFTER_S, RESTLESS_AFTER_S, SWEEP_S, THOROUGH_S, Gate, Search

WHOLE = (0, 0, 640, 480)
THING = (300, 200, 64, 64)


def room(*things, level=120, contrast=80):
    image = np.full((480, 640, 3), level, np.uint8)
    for x, y, width, height in things:
        image[y : y + height, x : x + width] = level + contrast
    return image


def gate_after(image, followed=(), **options):
    """A gate that searched `image` at time 0."""
    gate = Gate(32, **options)
    gate.search(Frame(image, 0), followed)
    return gate


def test_the_first_frame_is_searched_whole():
    assert Gate(32).search(Frame(room(), 0), []) == Search(WHOLE, 32)


def test_a_still_scene_is_not_searched():
    assert gate_after(room()).search(Frame(room(), 1), []) is None


def test_a_still_scene_is_swept_now_and_then():
    assert gate_after(room()).search(Frame(room(), SWEEP_S), []) == Search(WHOLE, 32)


def test_only_the_surroundings_of_a_change_are_searched():
    x, y, width, height = gate_after(room()).search(Frame(room(THING), 1), []).area
    assert 240 < x < 300
    assert 140 < y < 200
    assert 364 < x + width < 424
    assert 264 < y + height < 324


def test_a_change_right_after_a_search_waits():
    assert gate_after(room()).search(Frame(room(THING), 0.1), []) is None


def test_a_lone_picture_is_searched_whole_at_once():
    assert gate_after(room()).search(Frame(room(), 0.1, still=True), []) == Search(WHOLE, 32)


def test_a_new_frame_size_is_searched_whole_at_once():
    assert gate_after(room()).search(Frame(room()[:240, :320], 0.1), []).area == (0, 0, 320, 240)


def test_a_slow_change_adds_up():
    gate = gate_after(room())
    searches = [gate.search(Frame(room(THING, contrast=3 * step), step), []) for step in (1, 2, 3)]
    assert [search is not None for search in searches] == [False, False, True]


def test_a_change_of_light_is_searched_once():
    gate = gate_after(room())
    assert gate.search(Frame(room(level=200), 1), []).area == WHOLE
    assert gate.search(Frame(room(level=200), 2), []) is None


def test_a_faint_change_counts_in_a_dim_scene_only():
    assert gate_after(room(level=16)).search(Frame(room(THING, level=16, contrast=6), 1), [])
    assert not gate_after(room(level=120)).search(Frame(room(THING, level=120, contrast=6), 1), [])


def test_a_sensors_noise_in_a_dim_scene_is_no_change():
    random = np.random.default_rng(0)
    first, second = (random.normal(12, 7, (480, 640, 3)).clip(0).astype(np.uint8) for _ in range(2))
    assert gate_after(first).search(Frame(second, 1), []) is None


def test_a_speck_is_no_change():
    assert gate_after(room()).search(Frame(room((304, 200, 8, 8)), 1), []) is None


def test_a_change_in_an_ignored_area_is_not_searched():
    gate = gate_after(room(), ignore=[(0.4, 0.3, 0.3, 0.4)])
    assert gate.search(Frame(room(THING), 1), []) is None


@pytest.mark.parametrize(("x", "ignored"), [(260, True), (280, False)])
def test_a_face_is_ignored_by_its_middle(x, ignored):
    gate = gate_after(room(), ignore=[(0, 0, 0.5, 1)])
    assert gate.ignores((x, 100, 100, 100)) == ignored


def test_a_followed_face_is_no_change():
    assert gate_after(room()).search(Frame(room(THING), THOROUGH_S), [(290, 190, 84, 84)]) is None


def test_a_followed_body_is_searched_only_by_a_thorough_search():
    gate = gate_after(room())
    face_above = (300, 100, 60, 80)
    assert gate.search(Frame(room(THING), 1), [face_above]) is None
    assert gate.search(Frame(room(THING), THOROUGH_S), [face_above])


@pytest.mark.parametrize(("time_s", "smallest_px"), [(1, 48), (THOROUGH_S, 32)])
def test_small_faces_are_sought_only_by_a_thorough_search(time_s, smallest_px):
    assert gate_after(room()).search(Frame(room(THING), time_s), []).smallest_px == smallest_px


def test_the_pause_is_longer_while_a_face_is_followed():
    assert gate_after(room()).is_due(0.5)
    assert not gate_after(room(), followed=[THING]).is_due(0.5)


def test_losing_a_face_cuts_the_pause_short():
    gate = gate_after(room(), followed=[THING])
    gate.hurry(0.1)
    assert gate.is_due(0.3)


def test_strong_noise_in_a_lit_scene_is_no_change():
    random = np.random.default_rng(0)
    first, second = (random.normal(120, 14, (480, 640, 1)).clip(0, 255).astype(np.uint8) for _ in range(2))
    assert gate_after(first.repeat(3, 2)).search(Frame(second.repeat(3, 2), 1), []) is None


@pytest.mark.parametrize(("time_s", "is_due"), [(CALM_AFTER_S - 1, True), (CALM_AFTER_S + 1, False)])
def test_a_scene_that_has_long_been_still_is_compared_less_often(time_s, is_due):
    gate = gate_after(room())
    gate.search(Frame(room(), time_s), [])
    assert gate.is_due(time_s + 0.2) == is_due
    assert gate.is_due(time_s + 0.4)


@pytest.mark.parametrize(("seconds", "is_due"), [(RESTLESS_AFTER_S - 1, True), (RESTLESS_AFTER_S + 1, False)])
def test_a_scene_that_keeps_moving_with_no_face_is_searched_less_often(seconds, is_due):
    gate = gate_after(room())
    for time_s in range(1, seconds + 1):
        assert gate.search(Frame(room(THING, contrast=80 * (time_s % 2)), time_s), [])
    assert gate.is_due(seconds + 0.2) == is_due
    assert gate.is_due(seconds + 0.9)

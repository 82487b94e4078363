"""Pictures and people through the watcher, with the liveness check."""

import json
from functools import partial

import numpy as np
import pytest
from conftest import edgeface
from test_liveness import shown, with_noise
from test_visits import count_calls, frames_of, still  # noqa: F401 (a fixture)

from edgeface.config import load
from edgeface.demo.stage import Pose, draw, record
from edgeface.liveness.examiner import Examiner
from edgeface.vision.detect import shrink
from edgeface.vision.frames import Frame
from edgeface.vision.pictures import picture_of
from edgeface.visits.observer import Observer
from edgeface.visits.watcher import Watcher

BLACK, WOOD = (15, 15, 15), (30, 60, 90)
EMPTY = still(0.1)


def person(name, seconds, x=345, scale=1.0):
    """They sway before the wall, which stays behind."""
    return [draw([Pose(name, x + 14 * np.sin(number / 3), scale)], number) for number in range(round(10 * seconds))]


def phone(name, seconds):
    there_and_back = [shown(name, BLACK, number) for number in (*range(8), *range(8, 0, -1))]
    return [there_and_back[number % 16] for number in range(round(10 * seconds))]


def portrait(name, seconds):
    images = [with_noise(shown(name, WOOD, 0), number) for number in range(5)]
    return [images[number % 5] for number in range(round(10 * seconds))]


def watch(model, images, **options):
    return [notice.event for notice in Watcher(model, "node", "front", **options).play(frames_of(images))]


def story(events):
    return [(event.event, event.name or event.reason, event.live) for event in events]


def visit_of(name, live=True):
    return [("identified", name, live), ("left", name, live)]


PICTURE = [("unclear", "picture", False), ("left", "picture", False)]


def by_visit(events):
    visits = dict.fromkeys(event.visit for event in events)
    return [story(event for event in events if event.visit == visit) for visit in visits]


@pytest.mark.parametrize("liveness", ["on", "strict"])
def test_a_person_is_named_as_live_within_seven_tenths_of_a_second(model, liveness):
    events = watch(model, person("Zoe", 3), liveness=liveness)
    assert story(events) == visit_of("Zoe")
    assert events[0].time_s < 0.7


@pytest.mark.parametrize("name", ["Zoe", "stranger"])
def test_a_phone_is_told_as_a_picture_at_once(model, name):
    events = watch(model, phone(name, 4))
    assert story(events) == PICTURE
    assert events[0].time_s < 0.7


def test_without_the_check_the_same_phone_is_named(model):
    assert story(watch(model, phone("Zoe", 2), liveness="off")) == visit_of("Zoe", live=None)


@pytest.mark.parametrize("scene", [person, phone])
def test_nothing_is_measured_once_a_visit_is_decided(model, count_calls, scene):  # noqa: F811
    measures = count_calls(Examiner, "__call__")
    watch(model, scene("Zoe", 6))
    assert 3 <= len(measures) <= 7


def test_a_picture_of_someone_who_has_just_gone_does_not_join_their_visit(model):
    events = watch(model, person("Zoe", 2, x=110) + EMPTY * 5 + phone("Zoe", 3))
    assert by_visit(events) == [visit_of("Zoe"), PICTURE]


@pytest.mark.parametrize("first", ["Zoe", "Kofi"])
def test_a_picture_that_takes_a_persons_place_gets_a_visit_of_its_own(model, first):
    events = watch(model, person(first, 2) + phone("Zoe", 4))
    assert by_visit(events) == [visit_of(first), PICTURE]


def test_a_person_who_takes_their_pictures_place_gets_a_visit_of_their_own(model):
    assert by_visit(watch(model, phone("Zoe", 2) + person("Zoe", 3))) == [PICTURE, visit_of("Zoe")]


@pytest.mark.parametrize("shown_s", [0.3, 2])
def test_a_live_stranger_does_not_pass_the_name_on_a_picture(model, shown_s):
    events = watch(model, phone("Zoe", shown_s) + person("stranger", 4))
    assert "stranger" in [event.event for event in events]
    assert not any(event.name for event in events)


@pytest.mark.parametrize("name", ["Zoe", "stranger"])
def test_a_last_glimpse_that_is_too_short_to_check_is_no_second_visit(model, name):
    glimpse = [draw([Pose(name, 500)], number) for number in range(8)]  # too still to be found live
    events = watch(model, person(name, 2, x=130) + EMPTY * 3 + glimpse + EMPTY * 50)
    assert len(events) == 2


def test_a_picture_that_comes_and_goes_is_told_once(model):
    assert story(watch(model, (phone("Zoe", 1.2) + EMPTY * 12) * 3)) == PICTURE


def test_a_portrait_is_told_once_even_after_the_light_was_off_and_then_costs_no_view(model, count_calls):  # noqa: F811
    views = count_calls(Observer, "observe")
    events = watch(model, portrait("Mei", 30) + [EMPTY[0] // 50] * 100 + portrait("Mei", 30))
    assert story(events) == PICTURE
    assert events[0].time_s < 0.7
    assert len(views) < 10


def test_a_visitor_is_seen_beside_a_portrait(model):
    hung = portrait("Mei", 0.1)[0]
    beside = [np.hstack([image[:, :260], hung[:, 260:]]) for image in person("Kofi", 3, x=110)]
    events = watch(model, [hung] * 100 + beside + [hung] * 50)
    assert by_visit(events) == [PICTURE, visit_of("Kofi")]


@pytest.mark.parametrize("sway_px", [0, 3])
def test_someone_who_comes_and_then_sits_almost_still_for_ten_minutes_is_one_visit(model, sway_px):
    swaying = [draw([Pose("Zoe", 345 + sway_px * np.sin(step * np.pi / 10))], step) for step in range(20)]
    times_s = np.arange(1, 601, 0.5).tolist()
    frames = frames_of(person("Zoe", 1)) + [Frame(swaying[step % 20], time_s) for step, time_s in enumerate(times_s)]
    events = [notice.event for notice in Watcher(model, "node", "front").play(frames)]
    assert story(events) == visit_of("Zoe")
    assert events[1].duration > 599


@pytest.mark.parametrize(
    ("liveness", "scene", "expected"),
    [("on", person, [("identified", "Zoe", None)]), ("on", phone, PICTURE[:1]), ("strict", person, [])],
)
def test_a_lone_snapshot_is_named_unless_it_shows_a_picture_or_the_check_is_strict(model, liveness, scene, expected):
    watcher = Watcher(model, "node", "front", liveness=liveness)
    notices = watcher.step(Frame(scene("Zoe", 0.1)[0], 0, still=True))
    assert story(notice.event for notice in notices) == expected


@pytest.mark.parametrize(("scene", "expected"), [(partial(person, scale=0.55), visit_of("Zoe")), (phone, PICTURE)])
def test_a_face_that_only_the_detail_shows_is_checked_there(model, scene, expected):
    watcher = Watcher(model, "node", "front", has_detail=True)
    frames = (
        Frame(shrink(image, (160, 120)), number / 10, detail=picture_of(image) if watcher.wants_detail() else None)
        for number, image in enumerate(EMPTY * 10 + scene("Zoe", 3))
    )
    assert story(notice.event for notice in watcher.play(frames)) == expected


def test_the_setting_and_the_flag_reach_a_replay(model_folder, tmp_path):
    record(phone("Zoe", 2), tmp_path / "phone.avi")
    (tmp_path / "a.toml").write_text('[[camera]]\nsource = "phone.avi"\nliveness = "off"')

    def first_event(*flags):
        printed = edgeface("replay", "--model", model_folder, tmp_path / "phone.avi", "--json", *flags).stdout
        return json.loads(printed.splitlines()[0])

    assert first_event()["reason"] == "picture"
    assert first_event("--config", tmp_path / "a.toml")["name"] == "Zoe"
    assert first_event("--config", tmp_path / "a.toml", "--liveness", "strict")["live"] is False


def test_the_flag_of_the_daemon_overrides_every_camera(tmp_path):
    cameras = [f'[[camera]]\nname = "{name}"\nsource = "rtsp://{name}/sub"\nliveness = "off"\n' for name in "ab"]
    (tmp_path / "a.toml").write_text("".join(cameras))
    assert [camera.liveness for camera in load(tmp_path / "a.toml", liveness="strict").camera] == ["strict"] * 2

"""Whole scenes through the watcher, in their own time. Their people are stills, so the liveness check is off."""

import dataclasses

import cv2
import numpy as np
import pytest

from edgeface.cameras.decoder import video_frames
from edgeface.demo.stage import Pose, draw, scene
from edgeface.vision.frames import Frame
from edgeface.visits.observer import Observer
from edgeface.visits.watcher import Watcher

ZOE, KOFI, STRANGER = Pose("Zoe"), Pose("Kofi"), Pose("stranger")


def still(seconds, *poses, spoil=lambda image: image):
    """Ten images a second of people who do not move."""
    images = [spoil(draw(poses, number)) for number in range(5)]
    return [images[number % 5] for number in range(round(10 * seconds))]


def blurred(image):
    return cv2.GaussianBlur(image, (0, 0), 5)


def frames_of(images, start_s=0):
    return [Frame(image, start_s + number / 10) for number, image in enumerate(images)]


def events_of(notices):
    return [notice.event for notice in notices]


def watch(model, images, **options):
    return events_of(Watcher(model, "node", "front", liveness="off", **options).play(frames_of(images)))


def watching(model, images):
    """A watcher that has seen the images, with its visits still open."""
    watcher = Watcher(model, "node", "front", liveness="off")
    for frame in frames_of(images):
        watcher.step(frame)
    return watcher


def story(events):
    return [f"{event.event} {event.name or ''}".strip() for event in events]


@pytest.fixture
def count_calls(monkeypatch):
    """Wraps a function, and returns a list that grows with each call."""

    def count_calls(owner, name):
        calls = []
        original = getattr(owner, name)

        def counted(*arguments, **options):
            calls.append(name)
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, counted)
        return calls

    return count_calls


def test_a_member_is_announced_once(model):
    assert story(watch(model, still(1) + still(5, ZOE) + still(5))) == ["identified Zoe", "left Zoe"]


def test_a_member_is_named_within_half_a_second(model):
    identified, _ = watch(model, still(1) + still(2, ZOE))
    assert 1 < identified.time_s <= 1.5


def test_left_gives_the_time_in_view(model):
    _, left = watch(model, still(1) + still(5, ZOE) + still(5))
    assert left.duration == pytest.approx(5, abs=0.6)


def test_a_stranger_is_announced_once(model):
    assert story(watch(model, still(5, STRANGER))) == ["stranger", "left"]


def test_a_member_whose_first_frames_are_blurred_is_no_stranger(model):
    assert story(watch(model, still(3, ZOE, spoil=blurred) + still(2, ZOE))) == ["identified Zoe", "left Zoe"]


def test_a_face_that_is_never_good_is_unclear(model):
    assert story(watch(model, still(5, STRANGER, spoil=blurred))) == ["unclear", "left"]


def test_a_lone_picture_is_decided_at_once(model):
    notices = Watcher(model, "node", "front", liveness="off").step(Frame(draw([ZOE]), 0, still=True))
    assert story(events_of(notices)) == ["identified Zoe"]


def test_two_faces_never_hold_one_name(model):
    twins = still(5, Pose("Zoe", 170), Pose("Zoe", 470))
    assert sorted(story(watch(model, twins))) == ["identified Zoe", "left", "left Zoe", "unclear"]


def test_the_name_does_not_pass_to_someone_who_takes_the_place(model):
    events = watch(model, still(3, ZOE) + still(8, STRANGER))
    assert story(events) == ["identified Zoe", "stranger", "left Zoe", "left"]
    assert events[0].visit != events[1].visit


def test_someone_who_takes_a_place_gets_a_portrait_of_their_own(model):
    notices = Watcher(model, "node", "front", liveness="off").play(frames_of(still(3, ZOE) + still(3, KOFI)))
    portrait = next(notice.portrait for notice in notices if notice.event.name == "Kofi")
    shown = model.gallery.match(model.describe(portrait.image, portrait.points).probe)
    assert shown.closest.name == "Kofi"


def test_people_who_cross_keep_their_own_visits(model):
    def poses(kofi_x):
        return Pose("stranger", 640 - kofi_x), Pose("Kofi", kofi_x)

    crossing = [draw(poses(x), x) for x in range(150, 491, 17)]
    events = watch(model, still(2, *poses(150)) + crossing + still(4, *poses(490)))
    assert sorted(story(events)) == ["identified Kofi", "left", "left Kofi", "stranger"]
    last_x = {event.name: event.box[0] for event in events if event.event == "left"}
    assert last_x[None] < 320 < last_x["Kofi"]


@pytest.mark.parametrize(
    ("who", "expected"), [("Zoe", ["identified Zoe", "left Zoe"]), ("stranger", ["stranger", "left"])]
)
def test_a_face_lost_for_a_moment_stays_one_visit(model, who, expected):
    events = watch(model, still(3, Pose(who, 170)) + still(1.5) + still(5, Pose(who, 470)))
    assert story(events) == expected
    assert events[1].duration > 8.5


def test_a_stranger_who_is_back_just_in_time_is_not_announced_again(model):
    images = still(3, Pose("stranger", 170)) + still(2.2) + still(0.8, Pose("stranger", 470)) + still(5)
    assert story(watch(model, images)) == ["stranger", "left"]


def test_two_visits_a_minute_apart_are_two_arrivals(model):
    assert story(watch(model, still(2, KOFI) + still(60) + still(2, KOFI))) == ["identified Kofi", "left Kofi"] * 2


def test_someone_who_stands_still_stays_present(model):
    _, left = watch(model, still(120, KOFI))
    assert left.duration > 119


def test_a_visit_ends_when_frames_stop_coming(model):
    watcher = watching(model, still(2, ZOE))
    assert watcher.tick(3) == []
    assert story(events_of(watcher.tick(6))) == ["left Zoe"]


def test_a_visit_outlasts_a_longer_gap_if_the_camera_is_slow(model):
    watcher = watching(model, still(2, ZOE))
    watcher.leave_after_s = 10
    assert watcher.tick(6) == []


def test_a_face_in_an_ignored_area_makes_no_visit(model):
    images = still(2, Pose("Zoe", 150), Pose("Kofi", 480))
    assert story(watch(model, images, ignore=[(0, 0, 0.5, 1)])) == ["identified Kofi", "left Kofi"]


def test_a_face_under_the_smallest_size_makes_no_visit(model):
    images = still(2, Pose("Zoe", 150), Pose("Kofi", 480, 0.5))
    assert "identified Kofi" in story(watch(model, images))
    assert story(watch(model, images, smallest_px=90)) == ["identified Zoe", "left Zoe"]


def test_faces_in_view_are_those_of_the_latest_frame(model):
    watcher = watching(model, still(2, Pose("Zoe", 170), Pose("Kofi", 470)) + still(1, Pose("Kofi", 470)))
    assert [(face.name, face.outcome) for face in watcher.faces_in_view()] == [("Kofi", "identified")]


def test_a_retrained_model_does_not_announce_a_visit_again(model):
    watcher = watching(model, still(2, ZOE))
    notices = [*watcher.use(model, 2), *watcher.play(frames_of(still(2, ZOE), start_s=2))]
    assert story(events_of(notices)) == ["left Zoe"]


def test_a_name_does_not_pass_to_someone_who_takes_the_place_during_a_retraining(model):
    watcher = watching(model, still(2, ZOE))
    watcher.use(model, 2)
    notices = watcher.play(frames_of(still(6, STRANGER), start_s=2))
    assert sorted(story(events_of(notices))) == ["left", "left Zoe", "stranger"]


def test_the_visit_of_someone_removed_from_the_model_ends_without_name_or_portrait(model):
    without_zoe = dataclasses.replace(model, gallery=model.gallery.without("zoe"))
    [notice] = watching(model, still(2, ZOE)).use(without_zoe, 2)
    assert (notice.event.event, notice.event.name, notice.portrait) == ("left", None, None)


def test_a_stranger_in_view_is_named_once_the_model_knows_them(model):
    without_zoe = dataclasses.replace(model, gallery=model.gallery.without("zoe"))
    watcher = watching(without_zoe, still(4, ZOE))
    assert watcher.faces_in_view()[0].outcome == "stranger"
    watcher.use(model, 4)
    assert "identified Zoe" in story(events_of(watcher.play(frames_of(still(3, ZOE), start_s=4))))


def test_an_empty_noisy_room_is_searched_only_by_the_sweeps(model, count_calls):
    random = np.random.default_rng(0)
    noisy = still(30, spoil=lambda image: cv2.convertScaleAbs(image + random.normal(0, 6, image.shape)))
    searches = count_calls(model.find, "detect")
    assert watch(model, noisy) == []
    assert len(searches) == 3


def test_a_calm_named_face_is_described_less_than_once_a_second(model, count_calls):
    observations = count_calls(Observer, "observe")
    watch(model, still(30, ZOE))
    assert 15 < len(observations) < 30


@pytest.fixture(params=[10, 25], ids="{} Hz".format)
def clip(request, tmp_path):
    path = tmp_path / "scene.mp4"
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"mp4v"), request.param, (640, 480))
    for image in scene():
        writer.write(image)
    writer.release()
    return path


def test_skipping_unwanted_frames_changes_no_event(model, clip):
    """The last one aside: a visit that the file's end cuts off is stamped with the last frame that was converted."""
    eager = Watcher(model, "node", "front", liveness="off")
    lazy = Watcher(model, "node", "front", liveness="off")
    from_all = events_of(eager.play(video_frames(clip)))
    from_wanted = events_of(lazy.play(video_frames(clip, lazy.wants)))
    assert len(from_all) > 4
    assert from_wanted[:-1] == from_all[:-1]


def test_most_frames_of_a_calm_named_face_are_unwanted(model):
    watcher = watching(model, still(2, ZOE))
    wanted = 0
    for frame in frames_of(still(10, ZOE), start_s=2):
        wanted += watcher.wants(frame.time_s)
        watcher.step(frame)
    assert 20 <= wanted < 70

"""Whole scenes through the watcher, in their own time."""

import cv2
import numpy as np
import pytest

from edgeface.cameras.decoder import video_frames
from edgeface.demo.stage import Pose, draw, scene
from edgeface.recognition.features import unit
from edgeface.recognition.model import Model
from edgeface.vision.frames import Frame
from edgeface.visits.evidence import Evidence
from edgeface.visits.observation import View
from edgeface.visits.policy import POLICY
from edgeface.visits.watcher import Watcher

ZOE, KOFI, STRANGER = Pose("Zoe"), Pose("Kofi"), Pose("stranger")


def still(seconds, *poses, spoil=lambda image: image):
    images = [spoil(draw(poses, number)) for number in range(5)]
    return [images[number % 5] for number in range(round(10 * seconds))]


def blurred(image):
    return cv2.GaussianBlur(image, (0, 0), 5)


def watch(model, images, **options):
    frames = (Frame(image, number / 10) for number, image in enumerate(images))
    return [notice.event for notice in Watcher(model, "node", "front", **options).play(frames)]


def story(events):
    return [f"{event.event} {event.name or ''}".strip() for event in events]


def test_a_member_is_announced_once_and_soon(model):
    events = watch(model, still(1) + still(5, ZOE) + still(5))
    assert story(events) == ["identified Zoe", "left Zoe"]
    assert events[0].time_s <= 1.5
    assert events[0].visit == events[1].visit
    assert events[1].duration == pytest.approx(5, abs=0.6)


def test_five_seconds_of_a_stranger_give_one_event(model):
    assert story(watch(model, still(5, STRANGER))) == ["stranger", "left"]


def test_a_member_whose_first_frames_are_blurred_is_no_stranger(model):
    assert story(watch(model, still(3, ZOE, spoil=blurred) + still(2, ZOE))) == ["identified Zoe", "left Zoe"]


def test_a_face_that_is_never_good_is_unclear(model):
    assert story(watch(model, still(5, STRANGER, spoil=blurred))) == ["unclear", "left"]


@pytest.mark.parametrize("place", [0, 5, 11])
def test_one_match_among_eleven_other_frames_gives_no_name(model, place):
    image, evidence = draw([STRANGER]), Evidence(POLICY)
    vectors = [model.describe(image, model.find(image)[0].points)] * 11
    vectors.insert(place, model.gallery.templates[0])
    for number, vector in enumerate(vectors):
        evidence.add(View(number / 10, 0.9, vector, vector))
        assert evidence.verdict(model.gallery, called_stranger=False, final=False)[0] != "identified"


def test_a_lookalike_who_lingers_for_ten_minutes_gets_no_name_by_chance(model):
    gallery, random, evidence, lucky = model.gallery, np.random.default_rng(0), Evidence(POLICY), 0
    template, size = gallery.templates[0], gallery.templates.shape[1]
    other = unit((other := random.normal(size=size)) - (other @ template) * template)
    for number in range(6000):
        score = gallery.thresholds[0] + random.normal(-0.08, 0.04)
        vector = (score * template + np.sqrt(1 - score**2) * other).astype("f")
        lucky += bool(gallery.match(vector).person)
        evidence.add(View(number / 10, random.uniform(0.6, 1), vector, vector))
        assert evidence.verdict(gallery, called_stranger=False, final=False)[0] != "identified"
    assert lucky > 50


def test_two_faces_never_hold_one_name(model):
    assert (
        story(watch(model, still(5, Pose("Zoe", 170), Pose("Zoe", 470)) + still(5, Pose("Zoe", 470)))).count(
            "identified Zoe"
        )
        == 1
    )


def test_the_name_does_not_pass_to_someone_who_takes_the_place(model):
    events = watch(model, still(3, ZOE) + still(8, STRANGER))
    assert story(events) == ["identified Zoe", "stranger", "left Zoe", "left"]
    assert events[0].visit != events[1].visit


def test_people_who_cross_keep_their_own_visits(model):
    crossing = [draw([Pose("stranger", 640 - x), Pose("Kofi", x)], x) for x in range(150, 491, 17)]
    ends = [still(2, Pose("stranger", 640 - x), Pose("Kofi", x)) for x in (150, 490)]
    events = watch(model, ends[0] + crossing + ends[1] * 2)
    assert sorted(story(events)) == ["identified Kofi", "left", "left Kofi", "stranger"]
    assert {event.name: event.box[0] > 320 for event in events[2:]} == {"Kofi": True, None: False}


@pytest.mark.parametrize("who", ["Zoe", "stranger"])
def test_a_face_lost_for_a_moment_stays_one_visit(model, who):
    events = watch(model, still(3, Pose(who, 170)) + still(1.5) + still(5, Pose(who, 470)))
    assert len(events) == 2
    assert events[1].duration > 8.5


def test_a_stranger_who_is_back_just_in_time_is_not_announced_again(model):
    scene = still(3, Pose("stranger", 170)) + still(2.2) + still(0.8, Pose("stranger", 470)) + still(5)
    assert story(watch(model, scene)) == ["stranger", "left"]


def test_two_visits_a_minute_apart_are_two_arrivals(model):
    assert story(watch(model, still(2, KOFI) + still(60) + still(2, KOFI))) == ["identified Kofi", "left Kofi"] * 2


def test_someone_who_stands_still_stays_present(model):
    [_, left] = watch(model, still(120, KOFI))
    assert left.duration > 119


def test_a_portrait_becomes_background_and_a_visitor_is_still_seen(model):
    portrait = Pose("Zoe", 130, 0.7)
    events = watch(model, still(400, portrait) + still(3, portrait, Pose("Kofi", 450)) + still(30, portrait))
    assert story(events) == ["identified Zoe", "left Zoe", "identified Kofi", "left Kofi"]
    assert 290 < events[1].time_s < 330


def test_an_empty_noisy_room_causes_no_matching_and_few_searches(model, monkeypatch):
    random, searches, detect = np.random.default_rng(0), [], model.find.detect
    monkeypatch.setattr(Model, "describe_twice", lambda *_: pytest.fail("a face was described"))
    monkeypatch.setattr(model.find, "detect", lambda *arguments: searches.append(1) or detect(*arguments))
    noisy = still(30, spoil=lambda image: cv2.convertScaleAbs(image + random.normal(0, 6, image.shape)))
    assert watch(model, noisy) == []
    assert 1 <= len(searches) <= 4


@pytest.mark.parametrize("rate", [10, 25])
def test_skipping_unwanted_frames_changes_no_event(model, tmp_path, rate):
    """The last one aside: a visit that the file's end cuts off is stamped with the last frame that was converted."""
    writer = cv2.VideoWriter(clip := tmp_path / "scene.mp4", cv2.VideoWriter.fourcc(*"mp4v"), rate, (640, 480))
    for image in scene():
        writer.write(image)
    writer.release()
    eager, lazy, times = Watcher(model, "node", "front"), Watcher(model, "node", "front"), []
    frames = list(video_frames(clip))
    fewer = (times.append(frame.time_s) or frame for frame in video_frames(clip, lazy.wants))
    events = [
        [notice.event for notice in watcher.play(some)][:-1] for watcher, some in [(eager, frames), (lazy, fewer)]
    ]
    assert events[0] == events[1] != []
    assert len(times) < 0.9 * len(frames)


def test_ignored_areas_and_small_faces_make_no_visits(model):
    scene = still(2, Pose("Zoe", 150), Pose("Kofi", 480, 0.5))
    assert story(watch(model, scene, ignore=[(0, 0, 0.5, 1)])) == ["identified Kofi", "left Kofi"]
    assert story(watch(model, scene, smallest_px=90)) == ["identified Zoe", "left Zoe"]

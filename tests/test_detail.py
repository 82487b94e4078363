"""A small stream in which faces are too small, with a large one beside it."""

import json
import re
import shutil

import cv2
import numpy as np
import pytest
from conftest import edgeface, need
from test_cameras import health, names, python

import edgeface as library
from edgeface.cameras.detail import Detail
from edgeface.demo.stage import Pose, draw
from edgeface.errors import UserError
from edgeface.vision.frames import Frame
from edgeface.vision.pictures import ArrayPicture
from edgeface.visits import scout
from edgeface.visits.watcher import Watcher
from tools import rig
from tools.rig import ffmpeg, until

ZOOM = 4  # from 160x120 to the stage's 640x480
COMES_S, STAYS_S, LENGTH_S = 4.5, 4, 13


def poses(time_s, name="Zoe", scale=0.55):
    """A face of 66 px, which is 16 in the small stream, walks in, stands and walks out."""
    since_s = time_s - COMES_S
    if not 0 <= since_s <= STAYS_S:
        return []
    return [Pose(name, np.interp(since_s, (0, 1, STAYS_S - 1, STAYS_S), (-60, 240, 260, -60)), scale)]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    need(shutil.which("ffmpeg"), "ffmpeg")
    folder = tmp_path_factory.mktemp("door")
    rig.encode((draw(poses(number / 10), number) for number in range(10 * LENGTH_S)), folder / "main.mp4")
    ffmpeg("-i", folder / "main.mp4", "-s", "160x120", "-g", 20, "-bf", 0, "-crf", 18, folder / "sub.mp4")
    return folder


@pytest.fixture(scope="module")
def recogniser(model_folder):
    return library.load(model_folder)


@pytest.fixture
def decoded_s(monkeypatch):
    """The times of the detail's frames that are decoded."""
    times_s = []
    decode = Detail._decode_next

    def noted(detail):
        frame = decode(detail)
        times_s.extend([frame.time_s] if frame else [])
        return frame

    monkeypatch.setattr(Detail, "_decode_next", noted)
    return times_s


def story(events):
    return [(event.event, event.name) for event in events]


ZOES_VISIT = [("identified", "Zoe"), ("left", "Zoe")]


def test_a_face_too_small_for_the_source_is_named_as_soon_as_by_the_main_stream(recogniser, clips, decoded_s):
    assert list(recogniser.replay(clips / "sub.mp4")) == []
    alone, left_alone = recogniser.replay(clips / "main.mp4")
    named, left = recogniser.replay(clips / "sub.mp4", detail=clips / "main.mp4")
    assert story([named, left]) == ZOES_VISIT
    assert named.time_s <= alone.time_s + 0.5
    assert left.time_s == pytest.approx(left_alone.time_s, abs=1)
    assert named.box[2] == pytest.approx(alone.box[2] / ZOOM, abs=2)
    assert min(decoded_s) == 4  # the last keyframe before she came
    assert len(decoded_s) < 10 * STAYS_S  # the small stream follows her once she is named


@pytest.mark.parametrize(
    ("stream", "change"),
    [
        ("main", "tpad=start=10:start_mode=clone"),
        ("main", "trim=start=1,setpts=PTS-STARTPTS"),
        ("main", "fps=4"),
        ("main", "fps=25"),
        ("sub", "fps=5"),
        ("sub", "scale=120:120,setsar=0"),
    ],
    ids=["late", "early", "slow", "fast", "slow source", "squeezed source"],
)
def test_streams_that_differ_give_one_visit(recogniser, clips, tmp_path, stream, change):
    files = {name: clips / f"{name}.mp4" for name in ("sub", "main")}
    ffmpeg("-i", files[stream], "-vf", change, "-g", 20, "-crf", 18, "-preset", "veryfast", tmp_path / "changed.mp4")
    files[stream] = tmp_path / "changed.mp4"
    assert story(recogniser.replay(files["sub"], detail=files["main"])) == ZOES_VISIT


def test_the_command_takes_its_settings_from_the_file(model_folder, clips, tmp_path):
    for name in ("sub", "main"):
        ffmpeg(
            "-i",
            clips / f"{name}.mp4",
            "-vf",
            "transpose=2",
            "-crf",
            18,
            "-preset",
            "veryfast",
            tmp_path / f"{name}.mp4",
        )
    cameras = [("front", "rotate = 90"), ("blind", "rotate = 90\nignore = [[0, 0, 1, 1]]")]
    text = "".join(f'[[camera]]\nname = "{name}"\nsource = "rtsp://door/sub"\n{keys}\n' for name, keys in cameras)
    (tmp_path / "a.toml").write_text(text)
    flags = ["--model", model_folder, "--json", "--config", tmp_path / "a.toml", "--detail", tmp_path / "main.mp4"]
    events = map(json.loads, edgeface("replay", *flags, tmp_path / "sub.mp4").stdout.splitlines())
    assert [(event["camera"], event["name"]) for event in events] == [("front", "Zoe")] * 2
    assert edgeface("replay", *flags, "--camera", "blind", tmp_path / "sub.mp4").stdout == ""
    assert "no camera named" in edgeface("replay", *flags, "--camera", "back", tmp_path / "sub.mp4", status=1).stderr


def test_a_detail_that_ends_early_costs_only_the_detail(recogniser, clips, tmp_path):
    ffmpeg("-i", clips / "main.mp4", "-t", 1, "-s", "1280x960", "-preset", "ultrafast", tmp_path / "short.mp4")
    assert story(recogniser.replay(clips / "main.mp4", detail=tmp_path / "short.mp4")) == ZOES_VISIT


def test_a_detail_that_is_missing_is_named(recogniser, clips):
    with pytest.raises(UserError, match=r"cannot read the video .*none\.mp4"):
        list(recogniser.replay(clips / "sub.mp4", detail=clips / "none.mp4"))


def watch(model, scene, seconds):
    """Plays `scene(number)` as two streams. Returns the events, and for each frame whether it had the detail."""
    watcher = Watcher(model, "node", "front", has_detail=True, liveness="off")
    events, had_detail = [], []
    for number in range(10 * seconds):
        image = scene(number)
        small = cv2.resize(image, None, fx=1 / ZOOM, fy=1 / ZOOM, interpolation=cv2.INTER_AREA)
        had_detail.append(watcher.wants_detail())
        frame = Frame(small, number / 10, detail=ArrayPicture(image) if had_detail[-1] else None)
        events += [notice.event for notice in watcher.step(frame)]
    return events, had_detail


def leaves(number):
    random = np.random.default_rng(0)
    image = draw([])
    for x, y, phase in random.integers(0, (640, 480, 60), (300, 3)).tolist():
        cv2.circle(image, (x + round(8 * np.sin(number / 3 + phase)), y), 9, (40, 120, 60), cv2.FILLED)
    return image


def rain(number):
    image = draw([])
    for x, y in np.random.default_rng(number).integers(0, (640, 480), (150, 2)).tolist():
        cv2.line(image, (x, y), (x + 4, y + 40), (40, 40, 40), 2)
    return image


def noise(number):
    grain = np.random.default_rng(number).integers(0, 80, (120, 160, 3), np.uint8)
    return cv2.subtract(draw([]), cv2.resize(grain, (640, 480), interpolation=cv2.INTER_NEAREST))


def traffic(number):
    return cv2.rectangle(draw([]), (number * 23 % 640, number // 28 % 4 * 100, 120, 80), (20, 20, 20), cv2.FILLED)


@pytest.mark.parametrize("scene", [leaves, rain, noise, traffic])
def test_a_scene_that_keeps_moving_with_no_face_does_not_keep_the_detail_decoding(model, scene):
    events, had_detail = watch(model, scene, 40)
    assert events == []
    assert np.mean(had_detail[100:]) < 2 * scout.CREDIT_PER_S


def test_a_visitor_is_named_after_the_credit_has_run_out(model):
    def scene(number):
        image, empty = traffic(number), draw([])
        visitor = draw(poses(number / 10 - 10))
        return np.where(visitor != empty, visitor, image)

    events, had_detail = watch(model, scene, 22)
    assert not any(had_detail[100:140])
    assert story(events) == ZOES_VISIT


def test_a_face_too_small_even_for_the_enlarged_source_is_named(model):
    events, _ = watch(model, lambda number: draw(poses(number / 10, scale=0.34), number), LENGTH_S)
    assert story(events) == ZOES_VISIT


def test_a_second_visitor_is_named_while_the_small_stream_follows_the_first(model):
    def scene(number):
        first = [Pose("Zoe", 200 + number % 3, 0.55)]
        return draw(first + [Pose("Kofi", max(700 - 20 * (number - 50), 400), 0.55)] * (number > 50), number)

    events, had_detail = watch(model, scene, 9)
    assert not any(had_detail[30:50])
    assert story(events) == [("identified", "Zoe"), ("identified", "Kofi")]


def test_the_doctor_measures_faces_in_the_stream_that_they_are_taken_from(model_folder, clips, tmp_path):
    for name in ("sub", "main"):
        ffmpeg("-ss", COMES_S + 1, "-i", clips / f"{name}.mp4", "-t", 2, "-crf", 18, tmp_path / f"{name}.mp4")
    (tmp_path / "a.toml").write_text('[[camera]]\nsource = "sub.mp4"\ndetail = "main.mp4"')
    flags = ["doctor", "--model", model_folder, "--state", tmp_path, "--seconds", 1]
    alone = edgeface(*flags, "--source", tmp_path / "sub.mp4").stdout
    assert re.search("mostly 1[5-8]: too small to make a visit; give the camera's main stream as `detail`", alone)
    both = edgeface(*flags, "--config", tmp_path / "a.toml").stdout
    assert re.search("mostly 6[0-9]: large, bright and sharp enough", both)


@pytest.fixture
def rtsp(clips, tmp_path, keep):
    need(shutil.which("mediamtx"), "mediamtx")
    return keep(rig.Rtsp(tmp_path, clips / "sub.mp4", clips / "main.mp4"))


def test_two_live_streams_give_a_name_with_the_box_of_the_source(rtsp, start, heard):
    start(cameras={"front": f'source = "{rtsp.url}"\ndetail = "{rtsp.detail_url}"'})
    [event, *_] = until(lambda: heard.events("identified"))
    assert (event["name"], event["box"][2]) == ("Zoe", pytest.approx(66 / ZOOM, abs=2))
    until(lambda: health(heard) == "ok")


def test_a_failed_detail_shows_in_the_health_until_it_is_back_and_costs_no_large_face(rtsp, start, camera, heard):
    start(cameras={"front": f'source = "{camera.url}/stream"\ndetail = "{rtsp.detail_url}"'})
    until(lambda: health(heard) == "ok")
    rtsp.server.freeze()
    until(lambda: health(heard) == "degraded")
    assert "`detail` has failed" in heard.latest("camera/front")["detail"]
    camera.show("Mei")
    until(lambda: "Mei" in names(heard))
    rtsp.restart()
    until(lambda: health(heard) == "ok")


def test_with_too_little_cpu_for_the_detail_its_keyframes_give_the_name(rtsp, start, heard):
    slowed = """
import time
from edgeface.cameras.decoder import Decoder
from edgeface.cli import main
quick = Decoder.decode
Decoder.decode = lambda *arguments: time.sleep(0.2) or quick(*arguments)
main()
"""
    start(cameras={"front": f'source = "{rtsp.url}"\ndetail = "{rtsp.detail_url}"'}, program=python(slowed))
    until(lambda: health(heard) == "overloaded")
    assert until(lambda: names(heard))[0] == "Zoe"

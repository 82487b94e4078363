"""A camera's reader on each kind of source, and then cameras in a running daemon."""

import json
import shutil
import signal
import sys
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import need

from edgeface.cameras import failures
from edgeface.cameras.camera import Camera
from edgeface.cameras.decoder import video_frames
from edgeface.cameras.health import FROZEN_S, RECONNECT_FROZEN_S
from edgeface.cameras.sources import Source
from edgeface.config import CameraSettings
from edgeface.demo.stage import Pose, draw, record
from edgeface.errors import UserError
from edgeface.vision.frames import Frame
from edgeface.vision.photos import jpeg
from tools.rig import Rtsp, encode, until

LIT = np.full((48, 64, 3), 128, np.uint8)


class Scripted(Source):
    """Gives its frames, and then hangs in a read that nothing but `release` ends."""

    def __init__(self, frames):
        self._frames = frames
        self.connections = 0
        self.delivered = threading.Event()
        self.release = threading.Event()

    def frames(self, stop, wanted):
        self.connections += 1
        yield from self._frames
        self.delivered.set()
        self.release.wait()


@pytest.fixture
def reader():
    """Starts a Camera with the given settings. With `frames`, it returns once they have all been read."""
    cameras = []

    def reader(frames=None, **settings):
        if frames is not None:
            settings["source"] = "0"
        camera = Camera(CameraSettings(**settings), threading.Event())
        cameras.append(camera)
        if frames is not None:
            camera.source = Scripted(frames)
        camera.start()
        if frames is not None:
            until(camera.source.delivered.is_set)
        return camera

    yield reader
    for camera in cameras:
        camera.stop()
        if isinstance(camera.source, Scripted):
            camera.source.release.set()
        camera.join(10)


def problem_of(camera):
    return until(lambda: camera.health(time.monotonic())[1])


def python(program):
    return [sys.executable, "-c", program]


def test_a_slow_consumer_gets_only_the_newest_frame(reader):
    camera = reader([Frame(LIT, time_s) for time_s in (1, 2, 3)])
    assert camera.take().time_s == 3
    assert camera.take() is None


def test_a_black_frame_is_shown_but_does_not_displace_a_lit_one(reader):
    camera = reader([Frame(LIT, 1), Frame(LIT * 0, 2, black=True)])
    assert camera.latest.time_s == 2
    assert camera.take().time_s == 1


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_frames_are_rotated_clockwise(reader, degrees):
    upright = draw([])
    camera = reader([Frame(np.rot90(upright, degrees // 90).copy(), 1)], rotate=degrees)
    assert np.array_equal(camera.take().image, upright)


def test_a_camera_stopped_in_a_hung_read_is_paused_and_shows_nothing(reader):
    camera = reader([Frame(LIT, 1)])
    camera.stop()
    assert (camera.health(1), camera.take(), camera.latest) == (("paused", ""), None, None)


def test_a_picture_that_does_not_change_shows_as_frozen(reader):
    now_s = time.monotonic()
    camera = reader([Frame(LIT, now_s), Frame(LIT, now_s + FROZEN_S + 1)])
    assert camera.health(now_s + FROZEN_S + 1)[0] == "frozen"


def test_a_connection_that_stays_frozen_is_given_up_for_a_new_one(reader):
    now_s = time.monotonic()
    frames = [Frame(LIT, now_s), Frame(LIT, now_s + RECONNECT_FROZEN_S + 1)]
    assert reader(iter(frames)).source.connections == 2


def test_a_stopped_camera_can_be_started_again(reader, camera):
    stream = reader(source=f"{camera.url}/stream")
    until(stream.take)
    stream.stop()
    until(lambda: camera.viewers == 0)
    stream.start()
    assert until(stream.take)


def test_an_http_stream_gives_video(reader, camera):
    assert not until(reader(source=f"{camera.url}/stream").take).still


def test_an_http_image_is_polled_as_lone_pictures(reader, camera):
    polled = reader(source=f"{camera.url}/snapshot", poll_s=0.1)
    assert until(polled.take).still
    camera.fixed = jpeg(LIT)
    until(lambda: polled.latest.image.shape == LIT.shape)


def test_an_offered_picture_comes_as_a_lone_picture(reader):
    topic = reader(source="mqtt:door/snapshot")
    topic.source.offer(jpeg(LIT))
    assert until(topic.take).still


def test_an_offered_picture_that_is_damaged_shows_in_the_health(reader):
    topic = reader(source="mqtt:door/snapshot")
    topic.source.offer(b"no picture")
    assert problem_of(topic).startswith("its picture is damaged")


def test_a_file_is_played_to_its_end_and_finishes(reader, tmp_path):
    record([draw([]), draw([]), draw([]) // 2], tmp_path / "clip.avi")
    file = reader(source=str(tmp_path / "clip.avi"))
    until(lambda: file.finished)
    assert file.take().image.mean() == pytest.approx(draw([]).mean() / 2, abs=3)


def test_a_files_frames_have_its_own_times(tmp_path):
    record([draw([])] * 4, tmp_path / "clip.avi")
    assert [frame.time_s for frame in video_frames(tmp_path / "clip.avi")] == pytest.approx([0, 0.1, 0.2, 0.3])


def test_a_file_that_is_no_video_is_refused(tmp_path):
    (tmp_path / "notes.mp4").write_text("no video")
    with pytest.raises(UserError, match="is not a video"):
        next(video_frames(tmp_path / "notes.mp4"))


def test_a_command_that_cannot_run_says_why(reader, tmp_path):
    assert problem_of(reader(command=[str(tmp_path / "missing")])) == "cannot run it: No such file or directory"


def test_a_command_that_exits_is_run_again(reader, tmp_path):
    runs = tmp_path / "runs"
    runs.touch()
    reader(command=python(f"open({str(runs)!r}, 'a').write('.')"))
    until(lambda: runs.read_text() == "..")


def test_a_command_that_exits_shows_in_the_health(reader):
    assert problem_of(reader(command=python("pass"))).startswith("the command ended with status")


def test_a_command_that_stays_silent_is_killed_and_its_silence_is_named(reader, tmp_path, monkeypatch):
    monkeypatch.setattr(failures, "FIRST_PICTURE_S", 2)
    pids = tmp_path / "pids"
    program = f"import os, signal; print(os.getpid(), file=open({str(pids)!r}, 'a'), flush=True); signal.pause()"
    silent = reader(command=python(program))
    until(lambda: problem_of(silent).startswith("no picture came in 2 s"))
    first, _, *_ = until(lambda: pids.exists() and len(pids.read_text().split()) > 1 and pids.read_text().split())
    assert not Path(f"/proc/{first}").exists()


def health(heard, name="front"):
    return heard.latest(f"camera/{name}").get("health")


def names(heard):
    return [event["name"] for event in heard.events("identified")]


@pytest.fixture
def rtsp(tmp_path, keep):
    """A server on which Kofi walks by."""
    need(shutil.which("ffmpeg") and shutil.which("mediamtx"), "ffmpeg and mediamtx")
    encode((draw([Pose("Kofi", 200 + 4 * number)], number) for number in range(60)), tmp_path / "a.mp4")
    return keep(Rtsp(tmp_path, tmp_path / "a.mp4"))


def test_a_slow_consumer_of_a_real_stream_does_not_fall_behind(rtsp, model):
    """Kofi moves 40 px a second, so his place says how far the stream has really come."""
    camera = Camera(CameraSettings(source=rtsp.url), threading.Event())
    camera.start()
    until(camera.take)
    lags_s = []
    for _ in range(20):
        time.sleep(0.3)
        x = model.find(until(camera.take).image)[0].points[2, 0]
        lags_s.append(time.monotonic() - x / 40)
    camera.stop()
    camera.join(6)
    assert np.abs((np.array(lags_s[5:]) - lags_s[5] + 3) % 6 - 3).max() < 1


def test_a_frozen_rtsp_server_shows_as_offline_until_it_is_back(rtsp, start, heard):
    start(cameras={"yard": f'source = "{rtsp.url}"'})
    until(lambda: names(heard) == ["Kofi"])
    rtsp.server.freeze()
    until(lambda: health(heard, "yard") == "offline")
    rtsp.restart()
    until(lambda: health(heard, "yard") == "ok" and names(heard) == ["Kofi", "Kofi"])


def test_a_frozen_rtsp_server_holds_up_neither_another_camera_nor_the_exit(rtsp, start, camera, heard):
    node = start(cameras={"yard": f'source = "{rtsp.url}"', "front": f'source = "{camera.url}/stream"'})
    until(lambda: names(heard) == ["Kofi"])
    rtsp.server.freeze()
    camera.show("Zoe")
    until(lambda: "Zoe" in names(heard))
    assert node.stop(signal.SIGTERM) == 0


def test_a_dark_picture_shows_on_the_broker_until_the_light_is_back(start, camera, heard):
    camera.fixed = jpeg(draw([]) // 40)
    start()
    until(lambda: health(heard) == "dark")
    camera.fixed = None
    until(lambda: health(heard) == "ok")


def test_a_camera_that_comes_back_in_another_size_still_gives_names(start, camera, heard):
    start()
    until(lambda: health(heard) == "ok")
    camera.fixed = jpeg(cv2.resize(draw([Pose("Mei")]), (320, 240)))
    camera.calls += 1  # ends the stream
    until(lambda: health(heard) == "resized")
    until(lambda: names(heard) == ["Mei"])


def test_polled_snapshots_give_names(start, camera, heard):
    camera.show("Zoe")
    start(cameras={"front": f'source = "{camera.url}/snapshot"\npoll_s = 0.5'})
    assert until(lambda: names(heard)) == ["Zoe"]


def test_a_new_picture_on_a_topic_gives_a_name_and_a_retained_one_does_not(mosquitto, start, heard):
    heard.client.publish("frigate/a/snapshot", jpeg(draw([Pose("Zoe")])), 1, retain=True).wait_for_publish()
    start(cameras={"front": 'source = "mqtt:frigate/+/snapshot"'})
    until(lambda: heard.payloads("status"))
    heard.client.publish("frigate/a/snapshot", jpeg(draw([Pose("Kofi")])))
    until(lambda: heard.events("left"))
    assert names(heard) == ["Kofi"]


def test_frigates_snapshots_give_one_arrival_at_a_camera_for_each_topic(mosquitto, start, heard):
    start(cameras={"frigate": 'source = "mqtt:frigate/+/person/snapshot"'})
    until(lambda: heard.payloads("status"))
    for x, scale in ((180, 0.6), (460, 0.8), (320, 1.0)):
        heard.client.publish("frigate/door/person/snapshot", jpeg(draw([Pose("Zoe", x, scale)])))
        heard.client.publish("frigate/back yard/person/snapshot", jpeg(draw([Pose("Kofi", x, scale)])))
        time.sleep(5)
    until(lambda: len(heard.events("left")) >= 2)
    door, yard = sorted(heard.events("identified"), key=lambda event: event["name"], reverse=True)
    assert (door["name"], door["camera"], health(heard, "frigate-door")) == ("Zoe", "frigate-door", "ok")
    assert (yard["name"], yard["camera"][:18]) == ("Kofi", "frigate-back_yard-")


def test_an_infrared_camera_that_lights_every_other_frame_gives_one_visit(start, heard, tmp_path):
    for number in range(3):
        lit = cv2.cvtColor(draw([Pose("Mei")], number), cv2.COLOR_BGR2GRAY)
        cv2.imwrite(tmp_path / f"{2 * number}.jpg", lit)
        cv2.imwrite(tmp_path / f"{2 * number + 1}.jpg", lit * 0)
    program = f"""
import sys, time
for number in range(200):
    sys.stdout.buffer.write(open(f"{tmp_path}/{{number % 6}}.jpg", "rb").read())
    sys.stdout.flush()
    time.sleep(0.04)
"""
    start(cameras={"front": f"command = {json.dumps(python(program))}"})
    until(lambda: health(heard) == "offline")  # the program has ended
    assert [event["name"] for event in heard.events() if event["event"] != "left"] == ["Mei"]


@pytest.mark.parametrize("codec", ["mjpeg", "h264"])
def test_a_command_that_writes_bare_video_at_a_cameras_pace_gives_names(start, heard, tmp_path, codec):
    ffmpeg = need(shutil.which("ffmpeg"), "ffmpeg")
    cv2.imwrite(tmp_path / "zoe.png", draw([Pose("Zoe")]))
    reading = ["-re", "-loop", "1", "-framerate", "10", "-i", str(tmp_path / "zoe.png")]
    writing = ["-tune", "zerolatency", "-f", codec, "-"]
    start(cameras={"front": f"command = {json.dumps([ffmpeg, *reading, *writing])}"})
    assert until(lambda: names(heard)) == ["Zoe"]

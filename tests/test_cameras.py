import json
import resource
import shutil
import signal
import sys
import threading
import time
import urllib.request

import cv2
import numpy as np
import pytest
from conftest import edgeface, need

from edgeface import config
from edgeface.cameras.camera import Camera
from edgeface.demo.stage import Pose, draw
from edgeface.vision.photos import jpeg
from tools.rig import Rtsp, encode, until


def health(heard, name="front"):
    return heard.latest(f"camera/{name}").get("health")


def command(program):
    return f"command = {json.dumps([sys.executable, '-c', program])}"


@pytest.fixture
def rtsp(tmp_path, keep):
    need(shutil.which("ffmpeg") and shutil.which("mediamtx"), "ffmpeg and mediamtx")
    encode((draw([Pose("Kofi", 200 + 4 * number)], number) for number in range(60)), tmp_path / "a.mp4")
    return keep(Rtsp(tmp_path, tmp_path / "a.mp4"))


def test_a_frozen_rtsp_server_shows_recovers_and_holds_nothing_up(rtsp, start, camera, heard):
    node = start(cameras={"yard": f'source = "{rtsp.url}"', "front": f'source = "{camera.url}/stream"'})
    assert until(lambda: heard.events("identified"))[0]["camera"] == "yard"
    rtsp.server.freeze()
    camera.show("Zoe")
    until(lambda: health(heard, "yard") == "offline", 15)
    assert heard.events("identified")[-1]["name"] == "Zoe"
    rtsp.restart()
    until(lambda: health(heard, "yard") == "ok" and len(heard.events("identified")) == 3)
    rtsp.server.freeze()
    time.sleep(1)
    assert node.stop(signal.SIGTERM, timeout_s=5) == 0


def test_a_slow_consumer_still_gets_the_newest_frame(rtsp, model):
    """Kofi moves 40 px a second, so his place says how far the stream has really come."""
    camera = Camera(config.CameraSettings(source=rtsp.url), threading.Event())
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


def test_dark_resized_and_frozen_pictures_show_as_health(start, camera, heard):
    start()
    until(lambda: health(heard) == "ok")
    camera.fixed = jpeg(draw([]) // 40)
    until(lambda: health(heard) == "dark", 15)
    camera.fixed = jpeg(cv2.resize(draw([]), (320, 240)))
    camera.calls += 1
    until(lambda: health(heard) == "resized", 15)
    until(lambda: health(heard) == "frozen", 16)
    camera.fixed = None
    camera.show("Mei")
    until(lambda: heard.events("identified") and health(heard) == "ok")


def test_snapshots_are_polled(start, camera, heard):
    camera.show("Zoe")
    start(cameras={"front": f'source = "{camera.url}/snapshot"\npoll_s = 0.5'})
    assert until(lambda: heard.events("identified"))[0]["name"] == "Zoe"


def test_pictures_come_from_a_topic_and_are_rotated(mosquitto, start, heard):
    heard.client.publish("frigate/a/snapshot", jpeg(np.rot90(draw([Pose("Zoe")]))), 1, retain=True).wait_for_publish()
    start(cameras={"front": 'source = "mqtt:frigate/+/snapshot"\nrotate = 90'})
    until(lambda: heard.payloads("status"))
    heard.client.publish("frigate/a/snapshot", jpeg(np.rot90(draw([Pose("Kofi")]))))
    until(lambda: heard.events("left"))
    assert [event["name"] for event in heard.events()] == ["Kofi", "Kofi"]


def test_an_infrared_command_camera_gives_one_visit_and_is_restarted_when_it_exits(start, heard, tmp_path):
    lit = [cv2.cvtColor(draw([Pose("Mei")], number), cv2.COLOR_BGR2GRAY) for number in range(3)]
    for number, image in enumerate(frame for grey in lit for frame in (grey, grey * 0)):
        cv2.imwrite(tmp_path / f"{number}.jpg", image)
    program = (
        "import sys, time\nfor n in range(200):\n"
        f"  sys.stdout.buffer.write(open(f'{tmp_path}/{{n % 6}}.jpg', 'rb').read()); sys.stdout.flush()\n"
        "  time.sleep(.04)"
    )
    node = start(cameras={"front": command(program)})
    until(lambda: health(heard) == "offline")
    assert [event["name"] for event in heard.events() if event["event"] != "left"] == ["Mei"]
    until(lambda: health(heard) == "ok")
    assert "the command ended with status 0" in node.output


@pytest.mark.parametrize("codec", ["mjpeg", "h264"])
def test_a_command_that_writes_bare_video_at_a_cameras_pace_gives_names(start, heard, tmp_path, codec):
    cv2.imwrite(picture := tmp_path / "zoe.png", draw([Pose("Zoe")], 0))
    play = [need(shutil.which("ffmpeg"), "ffmpeg"), "-re", "-loop", "1", "-framerate", "10", "-i", str(picture)]
    start(cameras={"front": f"command = {json.dumps([*play, '-tune', 'zerolatency', '-f', codec, '-'])}"})
    assert until(lambda: heard.events("identified"))[0]["name"] == "Zoe"


def test_no_password_or_name_is_in_the_log_or_the_metrics(start, camera, heard):
    camera.show("Kofi")
    secret = camera.url.replace("http://", "rtsp://me:hunter2@")
    node = start(cameras={"bad": f'source = "{secret}/x?hunter2"', "front": f'source = "{camera.url}/stream"'})
    until(lambda: health(heard, "bad") == "offline" and heard.events("identified"))
    metrics = urllib.request.urlopen(f"{node.url}/metrics").read().decode()
    assert 'edgeface_events_total{camera="front",event="identified"} 1.0' in metrics
    assert "kofi" not in metrics.lower()
    assert "hunter2" not in metrics + node.output + str(heard.messages)
    with pytest.raises(urllib.error.HTTPError, match="503"):
        urllib.request.urlopen(f"{node.url}/healthz")


def test_a_damaged_history_is_kept_and_a_full_disk_stops_nothing(start, camera, heard):
    node = start()
    node.stop(signal.SIGTERM)
    for journal in node.state.glob("history.db-*"):
        journal.unlink()
    (node.state / "history.db").write_bytes(b"SQLite format 3\0 cut short")
    node.start()
    assert len(list(node.state.glob("history.db.damaged-*"))) == 1
    resource.prlimit(node.child.pid, resource.RLIMIT_FSIZE, (4000, resource.RLIM_INFINITY))
    camera.show("Zoe")
    until(lambda: heard.events("identified"))
    camera.show()
    until(lambda: heard.events("left") and "cannot write the history" in node.output)
    resource.prlimit(node.child.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    until(lambda: "outbox.db can be written again" in node.output)


def test_forgetting_while_the_broker_is_down_leaves_nothing(mosquitto, start, camera, broker, heard):
    camera.show("Kofi")
    node = start()
    until(lambda: heard.events("identified"))
    camera.show()
    until(lambda: heard.events("left"))
    broker.freeze()
    node.stop(signal.SIGTERM)
    assert "4 photos, 1 visits" in edgeface("forget", "Kofi", "--config", node.file, "--yes").stdout
    broker.freeze(False)
    node.start()
    until(
        lambda: heard.payloads("person/kofi")[-1] == b"" and "person_kofi" not in heard.latest("config")["components"]
    )
    until(lambda: heard.latest("camera/front")["last_person"] is None)
    files = [path for path in node.state.rglob("*") if path.is_file() and path.suffix != ".onnx"]
    assert [
        path for path in files if b"kofi" in bytes(path.relative_to(node.state)).lower() + path.read_bytes().lower()
    ] == []

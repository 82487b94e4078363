"""The installed daemon in trouble: what it keeps, what it refuses, and what it says."""

import os
import re
import shutil
import signal
import subprocess
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import ROOT, Browser, edgeface, left_notice, likeness, need

from edgeface.control import Control, Status
from edgeface.daemon import sentry, state
from edgeface.demo import stage
from edgeface.store.history import History
from edgeface.store.outbox import Outbox
from edgeface.vision.photos import jpeg
from tools.probe import Probe
from tools.rig import GuardedBroker, Subscriber, until


@pytest.fixture
def broker(mosquitto, tmp_path, keep):
    return keep(GuardedBroker(tmp_path))


def metrics_of(node):
    with urllib.request.urlopen(f"{node.url}/metrics") as response:
        return response.read().decode()


def doctor(tmp_path, broker, *flags, status):
    options = "--node", "door", "--state", tmp_path / "door", "--source", "mqtt:pictures", "--broker", broker.door_url
    return edgeface("doctor", *options, *flags, status=status).stdout


def test_a_denied_event_shows_everywhere_without_a_name(start, broker, camera):
    broker.allow("")
    camera.show("Zoe")
    node = start(mqtt=f'url = "{broker.door_url}"')
    cause = "it refuses edgeface/door/identity (Not authorized)"
    until(lambda: cause in str(node.health()))
    assert not node.health()["ok"]
    assert 'edgeface_problem{cause="denied",part="broker"} 1.0' in metrics_of(node)
    assert cause in node.output
    assert cause in str(Browser(node).log_in().ask("GET", "/api/status").json["problems"])
    assert "zoe" not in (str(node.health()) + metrics_of(node)).lower()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_the_documented_acl_is_enough(start, broker, camera, heard, keep, protocol):
    acl = re.search(r"```\nuser door\n(.*?)```", (ROOT / "docs/mqtt.md").read_text(), re.DOTALL)[1]
    broker.allow(acl)
    automation = keep(Subscriber(broker.port, lambda client: client.username_pw_set("automations")))
    camera.show("Zoe")
    node = start(mqtt=f'url = "{broker.door_url}"\nprotocol = "{protocol}"\nface_images = true')
    until(lambda: automation.events() and heard.payloads("face/front") and heard.payloads("config"))
    announced = len(heard.payloads("config"))
    heard.client.publish("homeassistant/status", "online")
    heard.client.publish("edgeface/door/pause/set", "ON")
    until(lambda: len(heard.payloads("config")) > announced and heard.payloads("pause")[-1] == b"ON")
    assert node.health()["problems"] == []
    assert {message.topic for message in automation.messages} == {"edgeface/door/identity"}


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_the_doctor_names_an_acl_that_denies_the_node(tmp_path, broker, protocol):
    broker.allow("topic readwrite homeassistant/#")
    (tmp_path / "a.toml").write_text(f'mqtt.protocol = "{protocol}"')
    assert re.search("fail  broker.*ACL", doctor(tmp_path, broker, "--config", tmp_path / "a.toml", status=1))


def test_the_doctor_proves_a_round_trip_beside_the_running_daemon(start, tmp_path, broker, heard):
    start()
    until(lambda: heard.payloads("status"))
    assert "passed it back, with MQTT 5" in doctor(tmp_path, broker, status=0)
    assert heard.payloads("status") == [b"online"]


def test_the_doctor_names_another_device_with_the_name(start, tmp_path, broker, heard):
    start()
    until(lambda: heard.payloads("status"))
    assert "another device is online" in doctor(tmp_path, broker, "--state", tmp_path / "other", status=1)


def test_a_second_daemon_on_the_state_folder_is_refused(start):
    node = start()
    assert "already running" in edgeface("run", "--config", node.file, "--web", "off", status=1).stderr


def test_a_refused_model_shows_until_it_is_whole(start):
    node = start()
    gallery = node.state / "model/gallery.npz"
    whole = gallery.read_bytes()
    gallery.write_bytes(whole[:100])
    until(lambda: node.causes("model") == {"refused"})
    assert not node.health()["ok"]
    assert 'edgeface_problem{cause="refused",part="model"} 1.0' in metrics_of(node)
    gallery.write_bytes(whole)
    until(lambda: "edgeface_problem{" not in metrics_of(node))


def test_an_old_event_is_late_after_a_restart_with_the_clock_behind(start, tmp_path, heard, keep):
    with Outbox(tmp_path / "door", "door") as outbox:
        outbox.put(left_notice(0, age_s=600).event)
    probe = keep(Probe(tmp_path))
    probe.set_clock(-1800)
    start(program=probe.program)
    until(lambda: heard.events(topic="identity_late"))
    assert heard.events() == []


def test_a_start_on_a_full_disk_loses_nothing_old_or_new(start, camera, broker):
    broker.stop()
    node = start()
    node.stop(signal.SIGTERM)
    with Outbox(node.state, "door") as outbox, History(node.state, 30, 10) as history:
        outbox.put(left_notice(0).event)
        history.add(left_notice(0, "zoe"), likeness(0))
    # The log is a file too, and stays under the limit.
    node.command = [need(shutil.which("prlimit"), "prlimit"), "--fsize=8000:unlimited", *node.command]
    camera.show("Kofi")
    node.start()
    until(lambda: 'event="identified"' in metrics_of(node))
    camera.show()
    until(lambda: 'event="left"' in metrics_of(node))
    until(lambda: node.causes("history") == node.causes("outbox") == {"storage"})
    subprocess.run(["prlimit", f"--pid={node.child.pid}", "--fsize=unlimited"], check=True)
    until(lambda: not node.causes("history") and not node.causes("outbox"))
    node.stop()
    with Outbox(node.state, "door") as outbox, History(node.state, 30, 10) as history:
        assert [event.name for _, event in outbox.oldest(10)] == [None, "Kofi", "Kofi"]
        assert {visit["person"] for visit in history.visits()} == {"zoe", "kofi"}


def test_a_picture_sent_during_a_pause_is_never_looked_at(start, heard):
    def send_picture(name):
        heard.client.publish("pictures", jpeg(stage.draw([stage.Pose(name)])))

    def switch_pause(payload):
        heard.client.publish("edgeface/door/pause/set", payload)
        until(lambda: heard.payloads("pause")[-1] == payload)

    node = start(cameras={"front": 'source = "mqtt:pictures"'})
    until(lambda: heard.payloads("status"))
    switch_pause(b"ON")
    node.stop()  # so that no reader from before the pause takes the pictures
    node.start()
    until(lambda: heard.payloads("status")[-2:] == [b"offline", b"online"])
    for _ in range(3):
        send_picture("Zoe")
    switch_pause(b"OFF")
    send_picture("Kofi")
    until(lambda: "Kofi" in [event["name"] for event in heard.events()])
    assert "Zoe" not in [event["name"] for event in heard.events()]


def test_the_people_can_be_listed_while_visits_begin_and_end(start, camera, heard):
    browser = Browser(start()).log_in()
    for names, kind in ((["Zoe", "Kofi"], "identified"), ([], "left")):
        camera.show(*names)
        until(lambda kind=kind: browser.ask("GET", "/api/people").json["people"] and len(heard.events(kind)) == 2)


def test_a_stuck_vision_loop_is_logged(model, keep, monkeypatch, caplog):
    monkeypatch.setattr(sentry, "LOOK_S", 0.01)
    keep(sentry.Sentry(Control(Status(model, beat_s=time.monotonic() - 60)))).start()
    until(lambda: "The vision loop: it has stopped" in caplog.text)


def test_all_that_the_daemon_writes_is_private(start, tmp_path, people, heard):
    (tmp_path / "door").mkdir()
    node = start(trained=False)
    people.rename(node.state / "people")
    until(lambda: heard.latest("person/zoe"), 60)
    node.stop(signal.SIGTERM)
    given = {node.file, node.state / "people", *(node.state / "people").rglob("*")}
    assert [path for path in node.state.rglob("*") if path not in given and path.stat().st_mode & 0o077] == []


def test_the_default_state_folder_is_made_private(tmp_path, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path))
    tmp_path.chmod(0o755)
    state.prepare(tmp_path)
    assert tmp_path.stat().st_mode & 0o777 == 0o700


def test_an_open_state_folder_of_the_users_choosing_is_warned_of(tmp_path, broker):
    (tmp_path / "door").mkdir()
    (tmp_path / "door").chmod(0o755)
    assert "warn  state: other users can look into" in doctor(tmp_path, broker, status=0)


def test_addresses_can_come_from_the_environment(tmp_path, broker):
    hidden = {"EDGEFACE_SOURCE": "mqtt:pictures", "EDGEFACE_BROKER": broker.url}
    assert "passed it back" in edgeface("doctor", "--state", tmp_path, env=os.environ | hidden).stdout


class _OddChallenge(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Digest realm="camera", nonce="1", qop="auth", opaque=')
        self.end_headers()


def test_a_camera_with_an_odd_challenge_is_reported_and_tried_again(start, keep):
    server = keep(HTTPServer(("127.0.0.1", 0), _OddChallenge))
    server.requests = 0
    threading.Thread(target=server.serve_forever, daemon=True).start()
    node = start(cameras={"front": f'source = "http://me:hunter2@127.0.0.1:{server.server_port}/"'})
    until(lambda: node.causes("camera front") == {"offline"} and server.requests > 1)
    server.shutdown()

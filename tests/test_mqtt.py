"""The installed daemon, a real broker and a subscriber."""

import json
import shutil
import signal
import socket
import subprocess
import time

import cv2
import jsonschema
import msgspec
import pytest
from conftest import ROOT, edgeface, need

from edgeface.cameras.decoder import video_frames
from edgeface.evaluate.video import SIGNERS
from edgeface.store.outbox import Outbox
from edgeface.visits.events import Event, timestamp
from tools.rig import Broker, Subscriber, until

SCHEMA = json.loads((ROOT / "docs/mqtt.schema.json").read_text())


def check_payloads(heard):
    kinds = {"identity": "event", "identity_late": "event", "person": "person", "camera": "camera"}
    for topic, payload, *_ in heard.messages:
        if topic.startswith("edgeface/") and (kind := kinds.get(topic.split("/")[2])) and payload:
            jsonschema.validate(json.loads(payload), {"$defs": SCHEMA["$defs"], "$ref": f"#/$defs/{kind}"})


def test_signers_in_real_video_are_named_and_strangers_are_not(shared, tmp_path, broker, heard):
    clips, members = shared / "data/videos/signers", {"a": "Zoë O'Neil", "b": "李明", "c": "A+B #1"}
    for signer, name in members.items():
        (folder := tmp_path / "people" / name).mkdir(parents=True)
        for frame in list(video_frames(clips / f"{SIGNERS[signer][0]}.mkv"))[::4]:
            cv2.imwrite(folder / f"{frame.time_s}.jpg", frame.image)
    edgeface("train", tmp_path / "people", "-o", tmp_path / "model")
    for signer, names in SIGNERS.items():
        source = clips / f"{names[1]}.mkv"
        edgeface(
            "run", "--state", tmp_path, "--source", source, "--broker", broker.url, "--node", signer, "--web", "off"
        )
        until(lambda signer=signer: b"offline" in heard.payloads(f"{signer}/status"))
        events = [(event["event"], event["name"]) for event in heard.events(topic=f"{signer}/identity")]
        name = members.get(signer)
        assert events == [("identified" if name else "stranger", name), ("left", name)]
    check_payloads(heard)


def test_visits_presence_and_retained_state(start, camera, broker, heard, keep):
    node = start()
    for count in (1, 2):
        camera.show("Zoe")
        until(lambda: heard.latest("person/zoe").get("present"))
        camera.show()
        until(lambda count=count: len(heard.events("left")) == count and not heard.latest("person/zoe")["present"])
    camera.show("stranger")
    [stranger] = until(lambda: heard.events("stranger"))
    assert (stranger["name"], stranger["person"], len(heard.events("identified"))) == (None, None, 2)
    assert [json.loads(state)["present"] for state in heard.payloads("person/zoe")] == [False, True, False, True, False]
    assert heard.latest("camera/front") == {"health": "ok", "detail": "", "last_person": "Zoe"}

    late = keep(Subscriber(broker.port))
    until(lambda: late.payloads("status") == [b"online"] and late.latest("person/zoe"))
    assert not late.events()
    assert not late.payloads("face/front")
    assert node.stop(signal.SIGTERM, timeout_s=5) == 0
    until(lambda: heard.payloads("status")[-1] == b"offline")
    check_payloads(heard)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_restart_with_someone_in_view_is_no_second_arrival(start, camera, heard, number):
    camera.show("Kofi")
    node = start()
    [arrival] = until(lambda: heard.events("identified"))
    node.stop(number)
    until(lambda: heard.payloads("status")[-1] == b"offline")
    node.start()
    until(lambda: heard.payloads("status")[-1] == b"online" and heard.latest("camera/front")["health"] == "ok")
    time.sleep(2)
    assert heard.latest("person/kofi")["present"]
    camera.show()
    until(lambda: not heard.latest("person/kofi")["present"] and heard.events("left"))
    assert {event["id"] for event in heard.events()} == {arrival["id"], f"{arrival['visit']}-left"}


def test_state_returns_after_the_broker_restarts(start, camera, broker, heard, keep):
    camera.show("Mei")
    start()
    until(lambda: heard.latest("person/mei").get("present"))
    time.sleep(0.5)
    broker.stop()
    broker.start()
    fresh = keep(Subscriber(broker.port))
    until(lambda: fresh.latest("person/mei").get("present") and fresh.latest("config") and fresh.payloads("status"))
    assert len(heard.events("identified")) == 1


def test_events_wait_through_an_outage_and_a_kill_and_stale_ones_come_late(start, camera, broker, heard):
    broker.stop()
    camera.show("Zoe")
    node = start()
    until(lambda: "Connection refused" in node.output and len(Outbox(node.state, "door")))
    node.stop()
    old = Event("stranger", "old", "old", "door", "front", timestamp(time.time() - 31), None, None, 0.1, (0, 0, 9, 9))
    Outbox(node.state, "door").put(old)
    broker.start()
    until(heard.client.is_connected)
    node.start()
    assert until(lambda: heard.events(topic="identity_late")) == [json.loads(msgspec.json.encode(old))]
    assert [event["name"] for event in heard.events()] == ["Zoe"]


def test_a_frozen_broker_is_noticed_and_gets_no_event_until_it_thaws(mosquitto, start, camera, broker, heard):
    node = start()
    until(lambda: heard.payloads("status"))
    broker.freeze()
    camera.show("Zoe")
    until(lambda: "does not answer" in node.output)
    thawed_s = time.time()
    broker.freeze(False)
    until(lambda: heard.events() and heard.payloads("status")[-1] == b"online" and not len(Outbox(node.state, "door")))
    assert len(heard.events()) == 1
    assert heard.events()[0]["time"] < timestamp(thawed_s)


def test_tls_and_a_password_and_a_wrong_one(mosquitto, start, camera, tmp_path, keep):
    key, cert, users = (tmp_path / name for name in ("key.pem", "cert.pem", "users"))
    subject = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert]
    subprocess.run([need(shutil.which("openssl"), "openssl"), "req", "-x509", "-nodes", *subject], check=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", users, "me", "hunter2"], check=True)
    secure = keep(Broker(tmp_path, f"certfile {cert}\nkeyfile {key}\npassword_file {users}"))
    heard = keep(
        Subscriber(secure.port, lambda client: (client.tls_set(cert), client.username_pw_set("me", "hunter2")))
    )
    login = f'url = "mqtts://127.0.0.1:{secure.port}"\nusername = "me"\n'
    camera.show("Zoe")

    untrusting = start("other", mqtt=f'{login}password = "hunter2"')
    until(lambda: "certificate verify failed" in untrusting.output)
    node = start(mqtt=f'{login}password = "hunter3"\nca_file = "{cert}"')
    until(lambda: "check the user name and password" in node.output)
    node.file.write_text(node.file.read_text().replace("hunter3", "hunter2"))
    node.child.send_signal(signal.SIGHUP)
    assert until(lambda: heard.events("identified"))[0]["node"] == "door"
    assert "hunter" not in node.output + untrusting.output


def test_two_nodes_share_a_broker(start, camera, heard):
    camera.show("Kofi")
    nodes = [start("door"), start("yard")]
    until(lambda: len(heard.events("identified")) == 2)
    assert {event["node"] for event in heard.events()} == {"door", "yard"}
    assert [node.output.count("connected to the broker") for node in nodes] == [1, 1]


def test_the_pause_switch_closes_the_camera_and_a_retained_command_is_ignored(mosquitto, start, camera, heard):
    heard.client.publish("edgeface/door/pause/set", "ON", 1, retain=True).wait_for_publish()
    start()
    until(lambda: heard.latest("camera/front").get("health") == "ok")
    heard.client.publish("edgeface/door/pause/set", "ON")
    until(lambda: heard.payloads("pause")[-1] == b"ON" and camera.viewers == 0)
    camera.show("Zoe")
    time.sleep(1.5)
    assert (heard.events(), heard.latest("camera/front")["health"]) == ([], "paused")
    heard.client.publish("edgeface/door/pause/set", "OFF")
    until(lambda: heard.events("identified"))


def test_discovery_follows_the_model_and_a_bad_model_is_refused(start, camera, broker, heard):
    node = start(mqtt=f'url = "{broker.url}"\nface_images = true')
    components = until(lambda: heard.latest("config").get("components"))
    assert {"arrival", "pause", "person_mei", "health_front", "last_person_front", "face_front"} < components.keys()
    announced = len(heard.payloads("config"))
    heard.client.publish("homeassistant/status", "online")
    until(lambda: len(heard.payloads("config")) > announced)

    shutil.rmtree(node.state / "people/Mei")
    edgeface("retrain", "--config", node.file)
    until(lambda: "person_mei" not in heard.latest("config")["components"] and heard.payloads("person/mei")[-1] == b"")
    assert json.loads(heard.payloads("config")[-2])["components"]["person_mei"] == {"platform": "binary_sensor"}

    (node.state / "model/gallery.npz").write_bytes(b"half copied")
    until(lambda: "the old model stays in use" in node.output)
    node.stop()
    node.start()
    camera.show("Zoe")
    until(lambda: heard.events("identified") and heard.payloads("face/front"))


def test_systemd_hears_of_readiness_and_of_each_beat(start, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path.name}{time.time()}")
        systemd.settimeout(20)
        start(env={"NOTIFY_SOCKET": f"@{systemd.getsockname()[1:].decode()}"})
        until(lambda: systemd.recv(999) == b"READY=1")
        until(lambda: systemd.recv(999) == b"WATCHDOG=1\nSTATUS=3 people; cameras: front ok; broker: connected")

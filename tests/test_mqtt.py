"""The installed daemon, a real broker and a subscriber."""

import json
import shutil
import signal

import cv2
import jsonschema
import pytest
from conftest import ROOT, Browser, edgeface

from edgeface.cameras.decoder import video_frames
from edgeface.demo.stage import Pose, draw
from edgeface.evaluate.video import SIGNERS
from edgeface.recognition.gallery import Person
from edgeface.store.history import History
from edgeface.store.outbox import Outbox
from edgeface.vision.photos import jpeg
from edgeface.visits.events import timestamp
from tools.rig import Subscriber, until

SCHEMA = json.loads((ROOT / "docs/mqtt.schema.json").read_text())


def check_payloads(heard):
    kinds = {"identity": "event", "identity_late": "event", "person": "person", "camera": "camera"}
    kinds |= {"unknown": "unknown", "picture": "picture_label"}
    checked = 0
    for topic, payload, *_ in heard.messages:
        root, _, level, *_ = topic.split("/")
        is_jpeg = level == "picture" and not topic.endswith("/event")
        if root == "edgeface" and level in kinds and payload and not is_jpeg:
            jsonschema.validate(json.loads(payload), {"$defs": SCHEMA["$defs"], "$ref": f"#/$defs/{kinds[level]}"})
            checked += 1
    assert checked > 0


def health(heard):
    return heard.latest("camera/front").get("health")


def test_signers_in_real_video_are_named_and_strangers_are_not(shared, tmp_path, broker, heard):
    clips = shared / "data/videos/signers"
    members = {"a": "Zoë O'Neil", "b": "李明", "c": "A+B #1"}
    for signer, name in members.items():
        folder = tmp_path / "people" / name
        folder.mkdir(parents=True)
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


def test_presence_follows_each_visit(start, camera, heard):
    start()
    until(lambda: heard.payloads("status"))
    for _ in range(2):
        camera.show("Zoe")
        until(lambda: heard.latest("person/zoe")["present"])
        camera.show()
        until(lambda: not heard.latest("person/zoe")["present"])
    assert [json.loads(state)["present"] for state in heard.payloads("person/zoe")] == [False, True, False, True, False]
    check_payloads(heard)


def test_a_stranger_has_no_name(start, camera, heard):
    camera.show("stranger")
    start()
    [event] = until(heard.events)
    assert (event["event"], event["name"], event["person"]) == ("stranger", None, None)
    check_payloads(heard)


def test_a_stranger_is_unknown_while_in_view_and_counted_when_they_return(start, camera, heard):
    start()
    for visits in (1, 2):
        camera.show("stranger")
        until(lambda visits=visits: len(heard.events("stranger")) == visits)
        visit = heard.events("stranger")[-1]["visit"]
        shown = {"present": True, "cameras": ["front"], "strangers": [visit], "unclear": []}
        until(lambda shown=shown: heard.latest("unknown") == shown)
        camera.show()
        until(lambda: not heard.latest("unknown")["present"])
    assert [event["seen_before"] for event in heard.events("stranger")] == [0, 1]
    check_payloads(heard)


def test_last_seen_follows_a_correction_by_another_process_and_outlasts_a_restart(start, camera, heard, keep):
    camera.show("Zoe")
    node = start()
    until(lambda: heard.events("identified"))
    camera.show()
    history = keep(History(node.state, 30, 10))
    [visit] = until(history.visits)
    seen = {"present": False, "camera": "front", "last_seen": timestamp(history.last_seen()["zoe"].time_s)}
    until(lambda: heard.latest("person/zoe") == {"name": "Zoe", **seen})

    history.relabel(visit["id"], "identified", Person("mei", "Mei"), None)
    until(lambda: heard.latest("person/mei") == {"name": "Mei", **seen})
    until(lambda: heard.latest("person/zoe")["last_seen"] is None)
    until(lambda: heard.latest("camera/front")["last_person"] == "Mei")

    node.stop()
    heard.messages.clear()
    node.start()
    assert until(lambda: heard.latest("person/mei")) == {"name": "Mei", **seen}


def test_a_late_subscriber_gets_the_state_but_no_event_and_no_face(start, camera, broker, heard, keep):
    camera.show("Zoe")
    start()
    until(
        lambda: heard.events() and heard.latest("camera/front") == {"health": "ok", "detail": "", "last_person": "Zoe"}
    )
    late = keep(Subscriber(broker.port))
    until(lambda: late.payloads("status") == [b"online"] and late.latest("person/zoe").get("present"))
    assert (late.events(), late.payloads("face/front")) == ([], [])


def test_the_last_face_is_published_if_asked_for(start, camera, broker, heard):
    camera.show("Zoe")
    start(mqtt=f'url = "{broker.url}"\nface_images = true')
    assert until(lambda: heard.payloads("face/front"))[0].startswith(b"\xff\xd8")


def test_a_stop_is_clean_and_says_offline(start, heard):
    node = start()
    until(lambda: heard.payloads("status"))
    assert node.stop(signal.SIGTERM) == 0
    until(lambda: heard.payloads("status") == [b"online", b"offline"])


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_restart_with_someone_in_view_is_no_second_arrival(start, camera, heard, number):
    camera.show("Kofi")
    node = start()
    [arrival] = until(lambda: heard.events("identified"))
    node.stop(number)
    until(lambda: heard.payloads("status")[-1:] == [b"offline"])
    node.start()
    browser = Browser(node).log_in()
    until(lambda: "Kofi" in browser.ask("GET", "/api/cameras/front/picture").headers.get("X-Faces", ""))
    assert heard.latest("person/kofi")["present"]
    camera.show()
    until(lambda: not heard.latest("person/kofi")["present"] and heard.events("left"))
    assert {event["id"] for event in heard.events()} == {arrival["id"], f"{arrival['visit']}-left"}


def test_an_unclear_visit_gets_its_end_after_a_kill(start, camera, heard, keep):
    camera.poses = (Pose("stranger", scale=0.25),)
    node = start(cameras={"front": f'source = "{camera.url}/stream"\nmin_face_px = 24'})
    [unclear] = until(lambda: heard.events("unclear"))
    outbox = keep(Outbox(node.state, "door"))
    until(lambda: outbox.resume().unfinished)
    node.stop()
    camera.show()
    node.start()
    [left] = until(lambda: heard.events("left"))
    assert (left["visit"], left["reason"]) == (unclear["visit"], "poor_view")
    [visit] = until(keep(History(node.state, 30, 10)).visits)
    assert (visit["id"], visit["outcome"]) == (unclear["visit"], "unclear")
    check_payloads(heard)


def test_each_topic_of_a_wildcard_is_a_camera_with_entities(mosquitto, start, heard):
    start(cameras={"frigate": 'source = "mqtt:frigate/+/person/snapshot"'})
    until(lambda: heard.payloads("status"))

    def is_announced():
        heard.client.publish("frigate/yard/person/snapshot", jpeg(draw([Pose("Zoe")])))
        return heard.events("identified")

    assert until(is_announced)[0]["camera"] == "frigate-yard"
    until(lambda: "last_person_frigate-yard" in heard.latest("config")["components"])


def test_an_event_waits_through_an_outage_and_a_kill(start, camera, broker, heard, keep):
    broker.stop()
    camera.show("Zoe")
    node = start()
    outbox = keep(Outbox(node.state, "door"))
    until(lambda: len(outbox))
    node.stop()
    broker.start()
    until(heard.client.is_connected)
    node.start()
    assert [event["name"] for event in until(heard.events)] == ["Zoe"]


def test_a_mended_password_is_used_after_a_reload(start, secure_broker):
    login = f'url = "{secure_broker.url}"\nca_file = "{secure_broker.certificate}"\nusername = "me"\n'
    node = start(mqtt=f'{login}password = "hunter3"')
    until(lambda: "check the user name and password" in node.output)
    node.file.write_text(node.file.read_text().replace("hunter3", "hunter2"))
    node.child.send_signal(signal.SIGHUP)
    until(lambda: "connected to the broker" in node.output)
    assert "hunter" not in node.output


def test_two_nodes_share_a_broker(start, camera, heard):
    camera.show("Kofi")
    nodes = [start("door"), start("yard")]
    until(lambda: len(heard.events("identified")) == 2)
    assert {event["node"] for event in heard.events()} == {"door", "yard"}
    assert [node.output.count("connected to the broker") for node in nodes] == [1, 1]


def test_the_pause_switch_closes_the_camera_and_opens_it_again(mosquitto, start, camera, heard):
    start()
    until(lambda: heard.payloads("status") and health(heard) == "ok")
    heard.client.publish("edgeface/door/pause/set", "ON")
    until(lambda: heard.payloads("pause")[-1] == b"ON" and health(heard) == "paused" and camera.viewers == 0)
    camera.show("Zoe")
    heard.client.publish("edgeface/door/pause/set", "OFF")
    until(lambda: heard.events("identified"))


def test_a_pause_outlasts_a_restart(start):
    node = start()
    Browser(node).log_in().ask("POST", "/api/pause", {"paused": True})
    node.stop()
    node.start()
    assert Browser(node).ask("GET", "/healthz").json["cameras"] == {"front": "paused"}


def test_a_retained_pause_command_is_ignored(mosquitto, start, camera, heard):
    heard.client.publish("edgeface/door/pause/set", "ON", 1, retain=True).wait_for_publish()
    camera.show("Zoe")
    start()
    until(lambda: heard.events("identified"))
    camera.show()
    until(lambda: heard.events("left"))
    assert heard.payloads("pause") == [b"OFF"]


def test_discovery_lists_the_people_and_cameras(start, broker, heard):
    start(mqtt=f'url = "{broker.url}"\nface_images = true')
    components = until(lambda: heard.latest("config").get("components"))
    assert {"arrival", "pause", "person_mei", "health_front", "last_person_front", "face_front"} < components.keys()


def test_discovery_is_sent_again_when_home_assistant_starts(start, heard):
    start()
    until(lambda: heard.payloads("status") and health(heard) == "ok")
    announced = len(heard.payloads("config"))
    heard.client.publish("homeassistant/status", "online")
    until(lambda: len(heard.payloads("config")) > announced)


def test_someone_who_leaves_the_model_loses_their_entity_and_topic(start, heard):
    node = start()
    until(lambda: heard.payloads("status"))
    shutil.rmtree(node.state / "people/Mei")
    edgeface("retrain", "--config", node.file, "--drop-missing")
    until(lambda: "person_mei" not in heard.latest("config")["components"] and heard.payloads("person/mei")[-1] == b"")
    assert json.loads(heard.payloads("config")[-2])["components"]["person_mei"] == {"platform": "binary_sensor"}

"""The publisher on a real broker: each event's own picture, and events that Home Assistant missed."""

import json
import time

import cv2
import numpy as np
import pytest
from conftest import PORTRAIT, left_notice
from msgspec.structs import replace

from edgeface.config import Config, Mqtt, Retention
from edgeface.control import CameraState
from edgeface.mqtt import repeats
from edgeface.mqtt.pictures import SLOTS
from edgeface.mqtt.publisher import Publisher
from edgeface.recognition.gallery import Person
from edgeface.store.outbox import Waiting
from edgeface.uptime import Moment
from tools.rig import until

pytestmark = pytest.mark.usefixtures("mosquitto")


@pytest.fixture
def make_publisher(tmp_path, broker, outbox, keep):
    def make(pictures="all"):
        mqtt = Mqtt(url=broker.url, face_images=True)
        config = Config(node="door", state=tmp_path, mqtt=mqtt, history=Retention(pictures=pictures))
        publisher = Publisher(config, outbox, pause=id)
        keep(publisher.link)
        publisher.show_people([Person("zoe", "Zoe")])
        return publisher

    return make


def arrival(number, person=None, age_s=0):
    """Its picture is 48 px of the grey level 10 * number."""
    notice = left_notice(number, person, age_s)
    portrait = PORTRAIT._replace(image=np.full_like(PORTRAIT.image, 10 * number))
    return notice._replace(event=replace(notice.event, event=notice.verdict, duration=None), portrait=portrait)


def number_in(picture):
    if not picture:
        return None
    image = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR)
    assert image.shape == (256, 256, 3)
    return round(image.mean() / 10)


def faces_before_events(heard):
    """For each event, the number in the last face that was published before it."""
    face = b""
    found = []
    for topic, payload, *_ in heard.messages:
        if topic.endswith("/face/front"):
            face = payload
        elif "/identity" in topic:
            found.append((json.loads(payload)["id"], number_in(face)))
    return found


def in_slots(heard):
    labelled = {heard.latest(f"picture/{slot}/event")["id"]: heard.payloads(f"picture/{slot}") for slot in SLOTS}
    return {event: number_in(pictures[-1]) for event, pictures in labelled.items() if event}


def test_events_that_waited_together_each_follow_their_own_picture(make_publisher, heard):
    publisher = make_publisher()
    for number in range(10):
        publisher.publish(arrival(number))
    publisher.link.start()
    until(lambda: len(heard.events()) == 10)
    assert faces_before_events(heard) == [(f"e{number}", number) for number in range(10)]
    assert in_slots(heard) == {f"e{number}": number for number in range(2, 10)}


def test_a_late_event_does_not_replace_a_newer_face(make_publisher, heard):
    publisher = make_publisher()
    publisher.publish(arrival(1, age_s=100))
    publisher.publish(arrival(2))
    publisher.link.start()
    until(lambda: heard.events(topic="identity_late"))
    assert [number_in(face) for face in heard.payloads("face/front")] == [2]


@pytest.mark.parametrize(("pictures", "of_zoe"), [("members", 1), ("none", None)])
def test_a_picture_that_may_not_be_kept_is_not_published(make_publisher, heard, pictures, of_zoe):
    publisher = make_publisher(pictures)
    publisher.publish(arrival(1, "zoe"))
    publisher.publish(arrival(2))
    publisher.link.start()
    until(lambda: len(heard.events()) == 2)
    assert faces_before_events(heard) == [("e1", of_zoe), ("e2", None)]
    assert in_slots(heard) == ({"e1": 1} if of_zoe else {})


@pytest.mark.parametrize("how", ["someone is forgotten", "the daemon starts again"])
def test_pictures_leave_the_broker(make_publisher, heard, how):
    publisher = make_publisher()
    publisher.link.start()
    publisher.publish(arrival(1, "zoe"))
    until(heard.events)
    if how == "someone is forgotten":
        publisher.show_people([])
    else:
        publisher.link.stop()
        make_publisher().link.start()
    until(lambda: heard.payloads("picture/1")[-1] == heard.payloads("face/front")[-1] == b"")
    until(lambda: in_slots(heard) == {})


def test_a_camera_that_appears_later_gets_its_entities(make_publisher, heard):
    publisher = make_publisher()
    publisher.link.start()
    publisher.show_camera("frigate-yard", CameraState("ok", "", None))
    until(lambda: "face_frigate-yard" in heard.latest("config").get("components", {}))


def test_an_arrival_comes_again_for_a_home_assistant_that_was_back_later(make_publisher, broker, heard, monkeypatch):
    monkeypatch.setattr(repeats, "LISTENS_BEFORE_BIRTH_S", 0)
    publisher = make_publisher()
    broker.stop()
    publisher.link.start()
    until(lambda: publisher.link.problem)
    broker.start()
    until(lambda: heard.payloads("status"))
    publisher.publish(arrival(1, "zoe"))
    until(heard.events)
    heard.client.publish("homeassistant/status", "online")
    until(lambda: [event["id"] for event in heard.events()] == ["e1", "e1"])


@pytest.mark.parametrize(
    ("age_s", "back_s", "birth_s", "again"),
    [
        (0, -1, 10, ["identified", "left"]),
        (0, -1, 4, []),  # it was already listening
        (0, 1, 10, []),  # they were sent before the outage
        (0, -np.inf, 10, []),  # there was no outage
        (40, -1, 10, []),  # they were late
    ],
)
def test_only_what_home_assistant_missed_comes_again(age_s, back_s, birth_s, again):
    """Times are from now, when the events are sent."""
    sent = repeats.Repeats()
    for notice in (arrival(1, "zoe"), left_notice(0), left_notice(1, "zoe")):
        sent.note_sent(Waiting(Moment.ago(age_s), notice.event))
    now_s = time.monotonic()
    assert [event.event for _, event in sent.take_missed(now_s + back_s, now_s + birth_s)] == again

"""What the link does when a real broker refuses, limits or shares a node, in both versions of MQTT."""

import json
import ssl
import subprocess
from pathlib import Path

import pytest
from conftest import left_notice, need

from edgeface import uptime
from edgeface.config import Mqtt
from edgeface.mqtt import claim
from edgeface.mqtt.link import Link
from edgeface.mqtt.topics import LATE_AFTER_S, Topics
from edgeface.store.outbox import Outbox
from tools import rig
from tools.rig import Broker, GuardedBroker, Subscriber, until

TOPICS = Topics("door")
DISCOVERY = "homeassistant/device/edgeface_door/config"
pytestmark = pytest.mark.usefixtures("mosquitto")


@pytest.fixture(params=["5", "3.1.1"])
def protocol(request):
    return request.param


@pytest.fixture
def broker(tmp_path, keep):
    return keep(GuardedBroker(tmp_path))


@pytest.fixture
def link(make_link, broker, protocol):
    return make_link(url=broker.door_url, protocol=protocol)


@pytest.fixture
def rival(tmp_path, broker, keep):
    """Another device with the same node name."""
    return keep(Link(Mqtt(url=broker.url), TOPICS, keep(Outbox(tmp_path / "rival", "door")), tmp_path / "rival"))


def causes(link):
    return {problem.cause for problem in link.problems()}


def ids(events):
    return [event["id"] for event in events]


@pytest.mark.parametrize("denied", ["#", "edgeface/door/identity"])
def test_a_denied_event_waits_until_the_acl_is_mended(link, outbox, broker, heard, denied):
    broker.allow(f"topic deny {denied}\n{broker.ALL}")
    outbox.put(left_notice(0).event)
    link.start()
    until(lambda: any(problem.is_grave and "ACL" in problem.text for problem in link.problems()))
    assert (len(outbox), causes(link)) == (1, {"denied"})
    broker.allow(broker.ALL)
    until(lambda: len(outbox) == 0 and not link.problems())
    until(lambda: heard.events() or heard.events(topic="identity_late"))


def test_a_denied_late_topic_holds_up_no_fresh_event(link, outbox, broker, heard):
    broker.allow(f"topic deny edgeface/door/identity_late\n{broker.ALL}")
    outbox.put(left_notice(0, age_s=LATE_AFTER_S + 1).event)
    link.start()
    until(link.problems)
    outbox.put(left_notice(1).event)
    assert ids(until(heard.events)) == ["e1"]
    until(lambda: [event.id for _, event in outbox.oldest(9)] == ["e0"])


def test_refused_state_is_named_without_the_person_and_stops_no_event(make_link, outbox, broker, heard):
    broker.allow(f"topic deny edgeface/door/person/#\n{broker.ALL}")
    link = make_link(url=broker.door_url)
    link.retain(TOPICS.person("zoe"), b"{}")
    outbox.put(left_notice(0).event)
    link.start()
    until(heard.events)
    [problem] = link.problems()
    assert "edgeface/door/person/+" in problem.text
    assert not problem.is_grave


def test_refused_state_is_sent_once_it_is_allowed(make_link, broker, heard):
    broker.allow("topic readwrite edgeface/#")
    link = make_link(url=broker.door_url)
    link.retain(DISCOVERY, b"{}")
    link.start()
    until(link.problems)
    broker.allow(broker.ALL)
    until(lambda: heard.payloads("config") and not link.problems())


def test_a_refused_subscription_to_a_cameras_topic_is_named(make_link, tmp_path, keep):
    plugin = need(next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"), None), "mosquitto's security plugin")
    rights = {"publishClientSend": True, "publishClientReceive": True, "subscribe": False, "unsubscribe": True}
    (tmp_path / "rights.json").write_text(json.dumps({"defaultACLAccess": rights}))
    settings = f"allow_anonymous true\nplugin {plugin}\nplugin_opt_config_file {tmp_path}/rights.json"
    link = make_link(url=keep(Broker(tmp_path, settings)).url)
    link.subscribe("pictures", id, is_vital=True)
    link.start()
    until(lambda: link.connected)
    [grave] = [problem for problem in link.problems() if problem.is_grave]
    assert "refuses a subscription to pictures" in grave.text


def test_mqtt_5_needs_no_right_to_read(make_link, outbox, broker):
    broker.allow("topic write edgeface/#")
    outbox.put(left_notice(0).event)
    make_link(url=broker.door_url).start()
    until(lambda: len(outbox) == 0)


def test_a_broker_without_mqtt_5_gets_its_events(make_link, outbox, tmp_path, keep, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setattr(rig, "MOSQUITTO", None)
    amqtt = keep(Broker(tmp_path))
    heard = keep(Subscriber(amqtt.port))
    outbox.put(left_notice(0).event)
    make_link(url=amqtt.url).start()
    until(lambda: len(outbox) == 0 and heard.events())
    assert "with MQTT 3.1.1" in caplog.text


def test_waiting_events_come_after_the_state_and_online(link, outbox, heard):
    link.retain(TOPICS.pause, b"OFF")
    outbox.put(left_notice(0).event)
    link.start()
    until(heard.events)
    assert [message.topic for message in heard.messages][-3:] == [TOPICS.pause, TOPICS.status, TOPICS.identity()]


def test_a_fresh_event_goes_before_stale_ones(link, outbox, heard):
    for number in range(200):
        outbox.put(left_notice(number, age_s=LATE_AFTER_S + 1).event)
    outbox.put(left_notice("fresh").event)
    link.start()
    until(lambda: len(outbox) == 0)
    first = next(message for message in heard.messages if "identity" in message.topic)
    assert json.loads(first.payload)["id"] == "efresh"


def test_an_event_from_before_a_reboot_is_late(link, outbox, heard, monkeypatch):
    outbox.put(left_notice(0).event)
    monkeypatch.setattr(uptime, "BOOT", "the next boot")
    link.start()
    assert ids(until(lambda: heard.events(topic="identity_late"))) == ["e0"]


@pytest.mark.parametrize("limit", ["max_packet_size", "message_size_limit"])
def test_state_that_is_too_large_is_named_and_stops_no_event(make_link, outbox, tmp_path, keep, protocol, limit):
    broker = keep(Broker(tmp_path, f"allow_anonymous true\n{limit} 10000"))
    link = make_link(url=broker.url, protocol=protocol)
    link.subscribe(DISCOVERY, id)
    link.retain(DISCOVERY, b"x" * 100_000)
    outbox.put(left_notice(0).event)
    link.start()
    until(lambda: len(outbox) == 0 and link.connected and link.problems())
    assert limit in link.problems()[0].text


def test_a_second_device_with_the_name_is_refused_and_changes_nothing(link, rival, heard):
    link.retain(TOPICS.pause, b"OFF")
    rival.retain(TOPICS.pause, b"ON")
    link.start()
    until(lambda: link.connected)
    rival.start()
    until(lambda: causes(rival) == {"name_taken"})
    rival.stop()
    link.retain(TOPICS.camera("front"), b"{}")  # comes behind all that the rival sent
    until(lambda: heard.payloads("camera/front"))
    assert (heard.payloads("pause"), heard.payloads("status")) == ([b"OFF"], [b"online"])


def test_of_two_devices_that_start_together_one_keeps_the_name(link, rival, broker, heard):
    links = {b"OFF": link, b"ON": rival}
    broker.freeze()
    for payload, each in links.items():
        each.retain(TOPICS.pause, payload)
        each.start()
    broker.freeze(False)
    until(lambda: "name_taken" in causes(link) | causes(rival))
    until(lambda: heard.payloads("pause") and links[heard.payloads("pause")[-1]].connected)


def test_a_status_left_by_a_dead_device_does_not_keep_the_name(link, heard):
    heard.client.publish(TOPICS.status, "online", 1, retain=True).wait_for_publish()
    link.start()
    until(lambda: link.connected)


def test_copies_of_one_sd_card_have_different_ids(tmp_path, monkeypatch):
    first = claim.device_id("raspberrypi", tmp_path)
    monkeypatch.setattr(uptime, "BOOT", "another device's")
    assert claim.device_id("raspberrypi", tmp_path) != first


def test_an_authority_made_as_mosquittos_manual_says_is_trusted(make_link, tmp_path, keep, monkeypatch):
    def as_in_python_3_13(create=ssl.create_default_context, **options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    for command in (
        "req -new -x509 -nodes -extensions v3_ca -subj /CN=authority -keyout ca.key -out ca.crt",
        "req -new -nodes -subj /CN=localhost -keyout server.key -out server.csr",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True)
    tls = f"certfile {tmp_path}/server.crt\nkeyfile {tmp_path}/server.key"
    broker = keep(Broker(tmp_path, f"allow_anonymous true\n{tls}"))
    link = make_link(url=f"mqtts://localhost:{broker.port}", ca_file=tmp_path / "ca.crt")
    link.start()
    until(lambda: link.connected or link.problem)
    assert link.problem == ""

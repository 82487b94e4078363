"""The broker link alone, against a real broker."""

import shutil

import pytest
from conftest import left_notice

from edgeface.errors import UserError
from edgeface.mqtt.claim import device_id
from edgeface.mqtt.topics import LATE_AFTER_S, Topics
from tools.rig import Subscriber, until

TOPICS = Topics("door")


@pytest.fixture
def link(make_link, broker):
    """Not yet started."""
    return make_link(url=broker.url)


def connect(link, heard):
    link.start()
    until(lambda: heard.payloads("status"))


def test_events_leave_the_outbox_in_order(link, outbox, heard):
    for number in range(3):
        outbox.put(left_notice(number).event)
    link.start()
    until(lambda: len(outbox) == 0 and len(heard.events()) == 3)
    assert [event["id"] for event in heard.events()] == ["e0", "e1", "e2"]


def test_a_stale_event_goes_to_the_late_topic(link, outbox, heard):
    outbox.put(left_notice(0, age_s=LATE_AFTER_S + 1).event)
    connect(link, heard)
    assert [event["id"] for event in until(lambda: heard.events(topic="identity_late"))] == ["e0"]
    assert heard.events() == []


def test_events_wait_for_a_broker_that_is_down(link, outbox, broker):
    broker.stop()
    outbox.put(left_notice(0).event)
    link.start()
    until(lambda: "refused" in link.problem)
    assert (len(outbox), link.connected) == (1, False)
    broker.start()
    until(lambda: len(outbox) == 0)
    assert (link.problem, link.connected) == ("", True)


def test_a_frozen_broker_is_noticed_and_gets_the_event_once(mosquitto, link, outbox, broker, heard):
    connect(link, heard)
    broker.freeze()
    outbox.put(left_notice(0).event)
    link.flush()
    until(lambda: "does not answer" in link.problem)
    broker.freeze(False)
    until(lambda: len(outbox) == 0)
    link.retain(TOPICS.pause, b"OFF")  # comes behind every copy of the event
    until(lambda: heard.payloads("pause"))
    assert len(heard.events()) == 1


def test_online_comes_after_the_retained_state(link, heard):
    link.retain(TOPICS.pause, b"OFF")
    connect(link, heard)
    assert [message.topic for message in heard.messages] == [TOPICS.claim, TOPICS.pause, TOPICS.status]


def test_an_unchanged_value_is_not_sent_again(link, heard):
    connect(link, heard)
    for payload in (b"OFF", b"OFF", b"ON"):
        link.retain(TOPICS.pause, payload)
    until(lambda: b"ON" in heard.payloads("pause"))
    assert heard.payloads("pause") == [b"OFF", b"ON"]


def test_retained_state_returns_after_the_broker_restarts(link, broker, heard, keep):
    link.retain(TOPICS.pause, b"ON")
    connect(link, heard)
    broker.stop()
    broker.start()
    newcomer = keep(Subscriber(broker.port))
    until(lambda: b"ON" in newcomer.payloads("pause") and b"online" in newcomer.payloads("status"))


def test_a_late_will_is_answered_with_online(mosquitto, link, heard):
    heard.client.publish(TOPICS.pause, "ON", 1, retain=True).wait_for_publish()
    subscribed = []
    link.subscribe(TOPICS.pause, subscribed.append)
    link.start()
    until(lambda: subscribed)
    heard.client.publish(TOPICS.status, "offline", retain=True)
    until(lambda: heard.payloads("status") == [b"online", b"offline", b"online"])


def test_a_stop_says_offline(link, heard):
    connect(link, heard)
    link.stop()
    until(lambda: heard.payloads("status") == [b"online", b"offline"])


def test_devices_with_one_node_name_have_different_ids(tmp_path):
    assert device_id("door", tmp_path / "a") != device_id("door", tmp_path / "b")


def test_a_missing_certificate_at_start_is_the_users_mistake(make_link, tmp_path):
    with pytest.raises(UserError, match="check ca_file"):
        make_link(url="mqtts://127.0.0.1", ca_file=tmp_path / "missing.pem")


def test_an_untrusted_broker_is_refused(make_link, secure_broker):
    link = make_link(url=secure_broker.url, username="me", password="hunter2")
    link.start()
    until(lambda: "certificate verify failed" in link.problem)


def test_a_wrong_password_is_named_but_not_shown(make_link, secure_broker, caplog):
    link = make_link(url=secure_broker.url, username="me", password="hunter3", ca_file=secure_broker.certificate)
    link.start()
    until(lambda: "check the user name and password" in link.problem)
    assert "hunter" not in link.problem + caplog.text


def test_a_certificate_that_is_briefly_missing_does_not_end_the_link(make_link, secure_broker, tmp_path):
    ca_file = shutil.copy(secure_broker.certificate, tmp_path / "ca.pem")
    link = make_link(url=secure_broker.url, username="me", password="hunter2", ca_file=ca_file)
    ca_file.unlink()
    link.start()
    until(lambda: "check ca_file" in link.problem)
    shutil.copy(secure_broker.certificate, ca_file)
    until(lambda: link.connected)

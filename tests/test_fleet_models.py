"""A model's way from the hub to its satellites, and all that may stand in it."""

import shutil
import time

import pytest
from conftest import left_notice
from fleet import EVERYONE, PASSWORD, await_model, make_device, pair

from edgeface.fleet import caller, intake, sealing
from edgeface.fleet.sealing import Keyring
from edgeface.recognition import manifest, model_folder
from edgeface.store.roles import OWN_MODEL
from tools import rig
from tools.rig import until
from tools.stand_in import StandIn

__all__ = ["make_device", "pair"]  # fixtures


def sealed(heard, sender):
    return [message for message in heard.messages if message.topic.startswith(f"edgeface/{sender}/household/")]


def play(heard, recording):
    for message in recording:
        heard.client.publish(message.topic, message.payload)
    heard.client.publish("end", b"", qos=1).wait_for_publish()


def test_each_new_model_arrives_also_after_an_absence_and_the_networks_never_travel(heard, pair):
    hall, shed = pair
    assert shed.knows() == EVERYONE
    hall.drop_from_model("kofi")
    until(lambda: shed.knows() == {"mei", "zoe"})

    shed.stop()
    hall.drop_from_model("mei")
    until(lambda: heard.latest("device/shed")["behind"] and not heard.latest("device/shed")["online"])
    shed.start()
    until(lambda: shed.knows() == {"zoe"})
    until(lambda: not heard.latest("device/shed")["behind"])
    assert heard.latest("device/shed")["model"] == heard.latest("device/hall")["model"]

    traffic = b"".join(message.payload for message in sealed(heard, "hall"))
    assert len(traffic) < (hall.config.model_folder / manifest.FEATURES).stat().st_size
    assert b"thresholds" not in traffic
    assert not (shed.config.model_folder / manifest.CACHE).exists()


def test_a_network_that_the_satellite_lacks_travels_too(make_device, monkeypatch, tmp_path):
    monkeypatch.setattr(intake, "SHIPPED", tmp_path)
    await_model(make_device("hall", "hub").start(), make_device("shed", "satellite").start())


def test_an_older_model_that_is_copied_onto_a_satellite_is_replaced(pair, model_folder):
    hall, shed = pair
    hall.drop_from_model("kofi")
    until(lambda: shed.knows() == {"mei", "zoe"})
    shutil.copytree(model_folder, shed.config.model_folder, dirs_exist_ok=True)
    until(lambda: shed.manifest() == hall.manifest())


@pytest.mark.parametrize("is_reinstalled", [False, True])
def test_a_recording_of_the_hub_brings_no_model_back(heard, pair, monkeypatch, is_reinstalled):
    hall, shed = pair
    recording = sealed(heard, "hall")
    beacons = [message for message in recording if message.topic.endswith("beacon")]
    hall.drop_from_model("kofi")
    until(lambda: shed.knows() == {"mei", "zoe"})
    hall.stop()
    shed.stop()
    if is_reinstalled:
        shutil.rmtree(shed.state)
    believed = []
    monkeypatch.setattr(caller, "Reply", lambda *reply: believed.append(reply) or reply)
    shed.start()

    def is_asking():
        play(heard, beacons[-1:])
        return any(message.topic.endswith("/to/hall") for message in heard.messages)

    heard.messages.clear()
    until(is_asking)
    for _ in range(3):
        play(heard, recording)
        time.sleep(0.1)
    assert shed.knows() == (set() if is_reinstalled else {"mei", "zoe"})
    assert believed == []


def test_what_an_outsider_retains_or_deletes_changes_nothing(broker, heard, pair, keep):
    hall, shed = pair
    for topic in ("hall/household/beacon", "hall/household/to/shed", "shed/household/to/hall", "hall/device/ghost"):
        for payload in (b"edgeface\x01" + bytes(100), b"\xff" * 40_000, b"x"):
            heard.client.publish(f"edgeface/{topic}", payload, retain=True)
    for payload in (b"", b"{}"):
        heard.client.publish("edgeface/hall/device/shed", payload, retain=True)
        until(lambda payload=payload: payload in heard.payloads("device/shed") and heard.latest("device/shed"))
    until(lambda: heard.payloads("device/ghost")[-1] == b"")

    shed.stop()
    hall.drop_from_model("kofi")
    shed.start()
    until(lambda: shed.knows() == {"mei", "zoe"})


def test_a_broker_that_restarts_with_nothing_gets_all_again(broker, heard, pair):
    hall, shed = pair
    broker.stop()
    hall.drop_from_model("kofi")
    shed.add(left_notice(1, "zoe"))
    heard.messages.clear()
    broker.start()
    until(lambda: shed.knows() == {"mei", "zoe"} and "v1" in hall.visits())
    until(lambda: heard.latest("device/shed").get("online"))


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
@pytest.mark.parametrize("limit", ["message_size_limit", "max_packet_size"])
def test_a_packet_limit_makes_the_pieces_smaller(make_device, tmp_path, keep, caplog, limit, protocol):
    broker = keep(rig.Broker(tmp_path, f"allow_anonymous true\n{limit} 3000"))
    settings = {"on": broker, "mqtt": {"protocol": protocol, "discovery": False}}
    hall = make_device("hall", "hub", **settings).start()
    shed = make_device("shed", "satellite", **settings).start()
    shed.add(left_notice(1, "zoe"))
    await_model(hall, shed)
    assert until(hall.visits)["v1"]["has_picture"]
    assert "pieces of 2000 bytes" in caplog.text


def test_a_limit_too_low_for_any_piece_is_named(make_device, tmp_path, keep):
    broker = keep(rig.Broker(tmp_path, "allow_anonymous true\nmessage_size_limit 500"))
    shed = make_device("shed", "satellite", on=broker, mqtt={"discovery": False}).start()
    assert "message_size_limit" in until(lambda: shed.problems().get("too_large"))


def test_the_documented_acl_suffices_and_a_stricter_one_is_named(make_device, tmp_path, keep):
    own = "topic readwrite edgeface/door/#\ntopic read nothing"
    broker = keep(rig.GuardedBroker(tmp_path, f"{own}\ntopic deny edgeface/door/household/#"))
    hall = make_device("hall", "hub", on=broker).start()
    door = make_device("door", "satellite", on=broker, mqtt={"username": "door", "discovery": False}).start()
    assert "ACL" in until(lambda: door.problems().get("denied"))
    broker.allow(f"{own}\ntopic read edgeface/+/household/beacon\ntopic read edgeface/+/household/to/door")
    await_model(hall, door)
    assert door.problems() == {}


def test_a_changed_password_shuts_the_old_one_out_is_named_on_both_sides_and_loses_nothing(broker, pair, keep):
    hall, shed = pair
    hall.stop()
    hall.configure("hub", password="a new password, after a theft")
    hall.drop_from_model("kofi")
    shed.add(left_notice(1, "zoe"))
    hall.start()
    assert "shed has another password" in until(lambda: hall.problems().get("password"))
    assert "hall has another password" in until(lambda: shed.problems().get("password"))
    assert shed.knows() == EVERYONE
    assert hall.visits() == {}

    thief = keep(StandIn(broker.url, "stolen", "hall", Keyring(PASSWORD)))
    thief.caller.listen(0.3)
    assert thief.caller.hub() is None

    shed.stop()
    shed.configure("satellite", password="a new password, after a theft")
    shed.start()
    until(lambda: shed.knows() == {"mei", "zoe"} and "v1" in hall.visits())


def test_another_protocol_is_named_with_the_device_to_upgrade(heard, make_device):
    hall = make_device("hall", "hub").start()
    shed = make_device("shed", "satellite", hub="future").start()

    def have_both_heard():
        heard.client.publish("edgeface/future/household/beacon", sealing.MAGIC + b"\x02 whatever follows")
        heard.client.publish("edgeface/past/household/to/hall", sealing.MAGIC + b"\x00")
        return "version" in hall.problems() and "version" in shed.problems()

    until(have_both_heard)
    assert hall.problems()["version"].endswith("upgrade edgeface on past")
    assert shed.problems()["version"].endswith("upgrade edgeface on this device")
    until(lambda: heard.payloads("shed/household/to/future"))  # so that the newer hub can say so too


def test_a_model_of_a_newer_format_is_refused_and_the_hub_shows_why(pair, monkeypatch):
    hall, shed = pair
    parse = model_folder.parse_manifest

    def as_an_older_edgeface(content, model):
        return parse(content if model != "of the hub" else b'{"format": 99}', model)

    monkeypatch.setattr(model_folder, "parse_manifest", as_an_older_edgeface)
    hall.drop_from_model("kofi")
    [problem] = until(lambda: hall.device("shed").problems)
    assert "upgrade edgeface here" in problem.detail
    assert hall.device("shed").behind
    assert shed.knows() == EVERYONE


def test_a_second_hub_is_named_and_takes_no_satellite_until_it_is_told_to(pair, make_device, monkeypatch):
    hall, shed = pair
    attic = make_device("attic", "hub")
    attic.drop_from_model("kofi")
    attic.start()
    assert "attic is a hub" in until(lambda: hall.problems().get("second_hub"))
    assert "hall is a hub" in until(lambda: attic.problems().get("second_hub"))
    monkeypatch.setattr(caller, "CHOOSE_S", 2)
    new = make_device("new", "satellite").start()
    assert "attic and hall" in until(lambda: new.problems().get("second_hub"))
    assert new.knows() == set()

    new.stop()
    monkeypatch.setattr(caller, "HUB_SILENT_S", 0.5)
    hall.stop()
    assert 'hub = "attic"' in until(lambda: shed.problems().get("second_hub"))
    assert shed.knows() == EVERYONE
    shed.stop()
    shed.configure("satellite", hub="attic")
    await_model(attic, shed.start())


def test_a_reinstalled_hub_gets_the_visits_again_and_wipes_no_model(pair):
    hall, shed = pair
    shed.add(left_notice(1, "zoe"))
    until(hall.visits)
    hall.stop()
    shutil.rmtree(hall.state)
    hall.start()
    until(lambda: "v1" in hall.visits())
    assert shed.knows() == EVERYONE


def test_a_device_that_stood_alone_keeps_its_photos_and_model_and_brings_its_history(make_device):
    hall = make_device("hall", "hub")
    hall.drop_from_model("kofi")
    shed = make_device("shed", "satellite", has=["model", "people"])
    shed.add(left_notice(1, "kofi"), left_notice(2))

    def contents(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    photos = contents(shed.config.people_folder)
    model = contents(shed.config.model_folder)
    await_model(hall.start(), shed.start())
    until(lambda: len(hall.visits()) == 2)
    assert shed.knows() == {"mei", "zoe"}
    assert hall.visits()["v1"]["name"] == "kofi"
    assert set(shed.visits()) == {"v1", "v2"}
    hall.drop_from_model("mei")
    await_model(hall, shed)
    assert contents(shed.config.people_folder) == photos
    assert contents(shed.state / OWN_MODEL) == model

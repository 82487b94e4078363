"""Visits on their way to the hub, and forgetting on its way to the satellites."""

import json
import shutil
import time

import jsonschema
import msgspec
import pytest
from conftest import ROOT, left_notice, likeness
from fleet import EVERYONE, PASSWORD, await_model, make_device, pair

from edgeface.errors import UserError
from edgeface.fleet import caller, erasure, satellite
from edgeface.fleet.caller import NoAnswerError
from edgeface.fleet.sealing import Keyring
from edgeface.household.backup import back_up, restore
from edgeface.household.forgetting import MARKS
from edgeface.recognition import model_folder
from edgeface.recognition.gallery import Person
from edgeface.store.handover import Face, Handover, take_over
from edgeface.store.history import History
from edgeface.store.models import SPARES
from edgeface.store.outbox import Outbox
from edgeface.store.roles import OWN_MODEL
from edgeface.uptime import UNKNOWN
from tools import rig
from tools.rig import until
from tools.stand_in import StandIn, passed_visit

__all__ = ["make_device", "pair"]  # fixtures


def waiting(device):
    with device.history() as history:
        return Handover(history).count()


def clues(device):
    with device.history() as history:
        return [forgotten.clues for forgotten in history.forgettings.all() if forgotten.clues.visits]


def test_a_visit_arrives_with_its_picture_and_moves_the_persons_one_entity(heard, pair):
    hall, shed = pair
    shed.add(left_notice(1, "zoe"))
    assert until(hall.visits)["v1"]["camera"] == "shed/front"
    with hall.history() as here, shed.history() as there:
        picture, _ = here.portrait("v1")
        assert picture == there.portrait("v1")[0]
    assert not any(picture[200:220] in message.payload for message in heard.messages)

    until(lambda: heard.latest("hall/person/zoe")["node"] == "shed")
    assert heard.latest("hall/person/zoe")["camera"] == "front"
    assert heard.latest("hall/camera/front")["last_person"] is None
    assert "person_zoe" in heard.latest("edgeface_hall/config")["components"]
    assert not [key for key in heard.latest("edgeface_shed/config")["components"] if "zoe" in key]
    schema = json.loads((ROOT / "docs/mqtt.schema.json").read_text())
    for topic, kind in {"hall/person/zoe": "person", "device/shed": "device", "device/hall": "device"}.items():
        jsonschema.validate(heard.latest(topic), {"$defs": schema["$defs"], "$ref": f"#/$defs/{kind}"})


def test_visits_wait_while_the_hubs_history_is_locked(pair, monkeypatch):
    hall, shed = pair
    monkeypatch.setattr(caller, "LOADED_ANSWER_S", 20)
    with rig.locked(hall.state / "history.db"):
        shed.add(left_notice(1, "zoe"))
        until(lambda: "history" in hall.problems())
        assert waiting(shed) == 1
    until(lambda: not waiting(shed))
    assert list(hall.visits()) == ["v1"]


def test_a_recording_of_a_satellite_brings_no_visit_back_and_does_not_show_it_online(heard, pair):
    hall, shed = pair
    shed.add(left_notice(1, "zoe"))
    until(lambda: not waiting(shed))
    shed.stop()
    with hall.history() as history:
        history.database.query("DELETE FROM visits")
    until(lambda: not hall.device("shed").online)
    recording = [message for message in heard.messages if message.topic.endswith("shed/household/to/hall")]
    answers = len(heard.payloads("hall/household/to/shed"))
    for message in recording:
        heard.client.publish(message.topic, message.payload)
    until(lambda: len(heard.payloads("hall/household/to/shed")) == answers + len(recording))
    assert hall.visits() == {}
    assert not hall.device("shed").online


@pytest.mark.parametrize("wrong", [{"id": "../../photo"}, {"person": "a/#"}, {"started": float("nan")}])
def test_a_visit_that_could_become_a_path_a_topic_or_no_date_is_refused(broker, make_device, keep, monkeypatch, wrong):
    hall = make_device("hall", "hub").start()
    gate = keep(StandIn(broker.url, "gate", "hall", Keyring(PASSWORD)))
    gate.ask()
    monkeypatch.setattr(caller, "LOADED_ANSWER_S", 0.1)
    visit = passed_visit("zoe", None)
    with pytest.raises(NoAnswerError):
        gate.ask(msgspec.structs.replace(visit, row=msgspec.structs.replace(visit.row, **wrong)))
    until(lambda: "version" in hall.problems())
    assert hall.visits() == {}


@pytest.mark.parametrize(
    ("there", "here", "with_picture"),
    [("all", "all", {"v1", "v2"}), ("members", "all", {"v1"}), ("all", "members", {"v1"}), ("all", "none", set())],
)
def test_a_picture_travels_and_stays_only_if_both_devices_may_keep_it(tmp_path, keep, there, here, with_picture):
    shed = keep(History(tmp_path / "shed", 30, 200))
    hall = keep(History(tmp_path / "hall", 30, 200, here))
    shed.add(left_notice(1, "zoe"))
    shed.add(left_notice(2))
    shed.limits.pictures = there  # the setting is newer than the visits
    assert {visit.row.id for visit in Handover(shed).oldest(10**6, here) if visit.face} == with_picture
    assert take_over(hall, "shed", Handover(shed).oldest(10**6, "all"), "")
    assert {visit["id"] for visit in hall.visits() if visit["has_picture"]} == with_picture


def test_a_visit_that_comes_again_is_stored_once_and_keeps_its_correction(tmp_path, keep):
    hall = keep(History(tmp_path, 30, 200))
    visit = passed_visit(None, Face(b"of another network", bytes(40), b"no picture", "another"))
    take_over(hall, "shed", [visit], "")
    hall.relabel(visit.row.id, "identified", Person("zoe", "Zoe"), "photo.jpg")
    longer = msgspec.structs.replace(visit, row=msgspec.structs.replace(visit.row, duration=9.0))
    take_over(hall, "shed", [longer, visit], "")
    assert [(stored["person"], stored["duration"]) for stored in hall.visits()] == [("zoe", 9)]
    assert hall.visits_showing("zoe", likeness(0)) == [visit.row.id]


def test_waiting_visits_outlast_the_age_limit_but_not_the_size_limit(tmp_path, keep):
    shed = keep(History(tmp_path, days=0, megabytes=1))
    shed.limits.awaits_hub = True
    handover = Handover(shed)
    shed.add(left_notice(0, "zoe", age_s=60), likeness(0))
    shed.prune(time.time())
    handover.note_taken(handover.oldest(10**6, "all"))
    assert len(shed.visits()) == 1
    shed.prune(time.time())
    assert shed.visits() == []
    assert not shed.limits.has_dropped_waiting

    for number in range(300):
        shed.add(left_notice(number, "zoe"), likeness(0))
    assert 50 < handover.count() < 300
    assert shed.limits.has_dropped_waiting


def test_the_history_of_a_released_version_is_handed_over_whole(tmp_path, keep):
    shed = keep(History(shutil.copytree(ROOT / "tests/released/8dd7b19", tmp_path / "shed"), 36500, 200))
    hall = keep(History(tmp_path / "hall", 36500, 200))
    take_over(hall, "shed", Handover(shed).oldest(10**6, "all"), "")
    assert [visit["name"] for visit in hall.visits()] == ["Mei", None, None, "Kofi", None, "Zoe"]
    assert all(visit["has_picture"] for visit in hall.visits())


def test_a_damaged_visit_holds_up_no_other(tmp_path, keep):
    shed = keep(History(tmp_path, 30, 200))
    shed.add(left_notice(1, "zoe"))
    shed.add(left_notice(2, "zoe"))
    shed.database.query("UPDATE visits SET score = NULL WHERE id = 'v1'")
    assert [visit.row.id for visit in Handover(shed).oldest(10**6, "all")] == ["v2"]


def test_last_seen_at_a_satellite_outlasts_the_visit(tmp_path, keep):
    hall = keep(History(tmp_path, days=0, megabytes=200))
    for node in ("gate", "shed"):
        take_over(hall, node, [passed_visit("zoe", None)], "")
    assert hall.last_seen()["zoe"].camera == "shed/front"
    hall.prune(time.time())
    assert hall.visits() == []
    assert hall.last_seen()["zoe"].camera == "shed/front"
    assert len(hall.database.query("SELECT * FROM expired")) == 1


def test_forgetting_reaches_all_of_a_satellite_that_returns_later(heard, make_device):
    hall = make_device("hall", "hub").start()
    shed = make_device("shed", "satellite", has=["model", "people"])
    shed.drop_from_model("mei")
    shed.add(left_notice(1), likeness=likeness(1))
    await_model(hall, shed.start())
    until(hall.visits)
    shed.stop()
    with hall.history() as history:
        history.relabel("v1", "identified", Person("kofi", "Kofi"), None)
    shed.add(left_notice(2, "kofi"), left_notice(3), likeness=likeness(2))
    shed.add(left_notice(4, "zoe"), likeness=likeness(4))
    with Outbox(shed.state, "shed") as outbox:
        for notice in (left_notice(2, "kofi"), left_notice(4, "zoe")):
            outbox.put(notice.event, UNKNOWN)

    assert "It reaches 1 satellite" in hall.forget("Kofi")
    until(lambda: len(heard.latest("device/shed")["unconfirmed_forgettings"]) == 1)
    assert clues(hall)
    hall.stop()
    hall.start()
    assert len(hall.device("shed").unconfirmed_forgettings) == 1

    shed.start()
    until(lambda: heard.latest("device/shed")["unconfirmed_forgettings"] == [])
    assert shed.files_with(b"kofi") == []
    assert set(shed.visits()) == {"v4"}
    assert [person.id for person in model_folder.read(shed.state / OWN_MODEL)[0].people] == ["zoe"]
    until(lambda: heard.payloads("shed/person/kofi")[-1] == b"")
    assert [event["person"] for event in until(lambda: heard.events(topic="identity_late"))] == ["zoe"]
    assert set(until(hall.visits)) == {"v4"}
    until(lambda: not clues(hall))
    assert hall.files_with(b"kofi") == []


def test_late_events_do_not_wait_for_ever_for_a_hub_and_its_absence_is_named(heard, make_device, monkeypatch):
    monkeypatch.setattr(satellite, "PATIENCE_S", 0.2)
    shed = make_device("shed", "satellite")
    with Outbox(shed.state, "shed") as outbox:
        outbox.put(left_notice(1, "zoe").event, UNKNOWN)
    shed.start()
    until(lambda: heard.events(topic="identity_late") and "no_hub" in shed.problems())


def test_a_forgetting_that_fails_is_not_confirmed_and_no_visit_passes_meanwhile(pair, monkeypatch):
    hall, shed = pair

    def fail(*_):
        raise OSError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(erasure.forgetting, "remove_traces", fail)
        with hall.history() as history:
            history.forgettings.add("kofi", [], [])
        shed.add(left_notice(1, "kofi"))
        [problem] = until(lambda: hall.device("shed").problems)
        assert "the disk is full" in problem.detail
        assert hall.device("shed").unconfirmed_forgettings
    until(lambda: not hall.device("shed").unconfirmed_forgettings)
    assert hall.visits() == shed.visits() == {}


def test_a_mark_that_comes_after_its_model_is_cleared_but_not_while_it_is_being_written(make_device):
    hall = make_device("hall", "hub").start()
    hall.add(left_notice(1, "zoe"))
    until(lambda: hall.daemon.control.status.people["zoe"].last_seen)
    (hall.state / MARKS).mkdir()
    for name in (".half.new", "whole"):
        (hall.state / MARKS / name).touch()
    until(lambda: not (hall.state / MARKS / "whole").exists())
    hall.stop()
    assert (hall.state / MARKS / ".half.new").exists()


def test_a_visit_that_was_under_way_as_its_person_was_forgotten_is_not_taken(broker, make_device, keep):
    hall = make_device("hall", "hub").start()
    gate = keep(StandIn(broker.url, "gate", "hall", Keyring(PASSWORD)))
    gate.ask()
    hall.forget("Kofi")
    assert not gate.ask(passed_visit("kofi", None)).answer.has_taken_visits
    assert hall.visits() == {}


def test_a_device_that_joins_after_a_forgetting_loses_their_visits_and_keeps_its_photos(make_device):
    hall = make_device("hall", "hub")
    hall.forget("Kofi")
    shed = make_device("shed", "satellite", has=["model", "people"])
    shed.add(left_notice(1, "kofi"))
    await_model(hall.start(), shed.start())
    assert hall.visits() == shed.visits() == {}
    assert len(list((shed.config.people_folder / "Kofi").iterdir())) == 4


def test_someone_who_is_enrolled_again_is_known_again(pair, model_folder):
    hall, shed = pair
    hall.forget("Kofi")
    until(lambda: shed.knows() == {"mei", "zoe"})
    await_model(hall, shed)
    shutil.copytree(model_folder, hall.config.model_folder, dirs_exist_ok=True)
    until(lambda: shed.knows() == EVERYONE)
    shed.add(left_notice(1, "kofi"))
    until(hall.visits)


def test_a_hub_from_an_older_backup_brings_nobody_back_and_regains_the_newer_visits(pair, tmp_path):
    hall, shed = pair
    back_up(hall.config, tmp_path / "backup")
    hall.forget("Kofi")
    shed.add(left_notice(1, "zoe"))
    until(hall.visits)
    hall.stop()
    shutil.rmtree(hall.config.model_folder)
    (hall.state / "history.db").unlink()
    shutil.rmtree(hall.state / SPARES)
    restore(hall.config, tmp_path / "backup")
    hall.start()

    [problem] = until(lambda: hall.device("shed").problems)
    assert "it holds Kofi" in problem.detail
    assert shed.knows() == {"mei", "zoe"}
    until(lambda: "v1" in hall.visits())
    hall.forget("Kofi")
    await_model(hall, shed)
    until(lambda: not hall.device("shed").problems)


def test_only_a_silent_device_is_removed_and_then_nothing_waits_for_it(heard, pair):
    hall, shed = pair
    with pytest.raises(UserError, match="is online"):
        hall.member.remove("shed")
    shed.add(left_notice(1, "kofi"))
    until(hall.visits)
    shed.stop()
    hall.forget("Kofi")
    until(lambda: not hall.device("shed").online)
    assert clues(hall)
    hall.member.remove("shed")
    until(lambda: heard.payloads("device/shed")[-1] == b"" and not clues(hall))

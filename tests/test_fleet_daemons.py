"""A hub and a satellite as installed programs, with a camera, kills and outages; and what the owner sees of them."""

import shutil
import signal
import urllib.request
from pathlib import Path

import pytest
from browsing import button, chromium, enter, go_to, page, sheet, tap
from conftest import Browser, edgeface
from fleet import PASSWORD
from playwright.sync_api import expect

from edgeface.config import load, unlock
from edgeface.demo.stage import SAMPLE
from edgeface.errors import UserError
from edgeface.store.devices import Condition, Device, Devices
from edgeface.store.history import History
from tools import rig
from tools.rig import until

__all__ = ["chromium", "page"]  # fixtures


def settings(broker, role):
    return f'url = "{broker.url}"\n[household]\nrole = "{role}"\npassword = "{PASSWORD}"'


@pytest.fixture
def hall(mosquitto, tmp_path, broker, model_folder, keep):
    """A hub without a camera."""
    shutil.copytree(SAMPLE / "people", tmp_path / "hall/people")
    shutil.copytree(model_folder, tmp_path / "hall/model")
    node = keep(rig.Node(tmp_path / "hall", f"[mqtt]\n{settings(broker, 'hub')}"))
    yield node
    print(node.output)
    assert "Traceback" not in node.output


def visits_of(node):
    with History(node.state, 30, 200) as history:
        return history.visits()


def test_visits_outlast_kills_on_every_side_and_a_correction_on_the_hub_teaches_the_satellite(
    hall, start, broker, camera, heard
):
    shed = start("shed", mqtt=settings(broker, "satellite"), trained=False)
    until(lambda: heard.latest("device/shed").get("model"))
    camera.show("Zoe")
    until(lambda: heard.latest("hall/person/zoe")["present"])
    assert heard.latest("hall/person/zoe")["node"] == "shed"

    hall.stop()
    broker.stop()
    camera.show("Zoe", "stranger")
    until(lambda: 'event="stranger"' in urllib.request.urlopen(f"{shed.url}/metrics").read().decode())
    camera.show()
    until(lambda: {"identified", "stranger"} <= {visit["outcome"] for visit in visits_of(shed)})
    shed.stop()
    for process in (broker, shed, hall):
        process.start()
    until(lambda: len(visits_of(hall)) >= len(visits_of(shed)))
    assert sorted(visit["id"] for visit in visits_of(hall)) == sorted(visit["id"] for visit in visits_of(shed))
    assert all(visit["has_picture"] for visit in visits_of(hall))

    [stranger] = [visit for visit in visits_of(hall) if visit["outcome"] == "stranger"]
    correction = ("PUT", f"/api/visits/{stranger['id']}/correction", {"name": "Sam"})
    assert "changed on the household's hub" in Browser(shed).log_in().ask(*correction).json["error"]
    for command in (["forget", "Zoe", "--yes"], ["retrain"]):
        assert "on the household's hub" in edgeface(*command, "--state", shed.state, status=1).stderr
    assert Browser(hall).log_in().ask(*correction).status == 200
    until(lambda: heard.latest("shed/person/sam"), rig.START_S)
    camera.show("stranger")
    until(lambda: heard.latest("hall/person/sam").get("present"))


def test_the_page_and_the_metrics_show_a_device_that_has_not_confirmed(page, hall):
    hall.stop(signal.SIGTERM)
    with History(hall.state, 30, 200) as history:
        Devices(history.database).put(Device("shed", Condition("0.0.1", model="0123456789abcdef"), heard_s=1e9))
        history.forgettings.add("someone", [], [])
    hall.start()
    metrics = urllib.request.urlopen(f"{hall.url}/metrics").read().decode()
    assert 'edgeface_device_behind{node="shed"} 1.0' in metrics
    assert 'edgeface_device_behind{node="hall"} 0.0' in metrics
    assert 'edgeface_device_info{model="0123456789abcdef",node="shed",role="satellite",version="0.0.1"} 1.0' in metrics
    assert Browser(hall).ask("GET", "/api/devices").status == 401

    enter(page, hall)
    expect(page.get_by_text("1 device is offline, behind or in trouble")).to_be_visible()
    go_to(page, "Devices")
    card = page.locator(".device", has_text="shed")
    for text in ("Offline", "0.0.1; the hub has", "01234567; the hub has", "not confirmed forgetting 1 person"):
        expect(card).to_contain_text(text)
    tap(button(card, "Remove shed"))
    tap(button(sheet(page), "Remove"))
    expect(page.locator(".device")).to_have_count(1)


def test_a_device_that_stands_alone_loads_no_cryptography_and_says_nothing_of_a_household(start, hall, heard):
    door = start()
    until(lambda: heard.payloads("door/status"))
    assert "_sodium" not in Path(f"/proc/{door.child.pid}/maps").read_text()
    assert "_sodium" in Path(f"/proc/{hall.child.pid}/maps").read_text()
    assert not [message for message in heard.messages if message.topic.startswith("edgeface/door/household")]


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ('household = { role = "hub", password = "x" }', "give `url` in"),
        ('mqtt.url = "mqtt://host"\nhousehold.role = "hub"', "needs a `password` or a `credential`"),
        ('mqtt.url = "mqtt://host"\nhousehold = { role = "hub", password = "x", hub = "a" }', "remove it on the hub"),
        ('mqtt.url = "mqtt://host"\nhousehold = { role = "satellite", password = "x", hub = "+" }', "into topics"),
    ],
)
def test_a_mistake_in_the_section_names_its_remedy(tmp_path, text, remedy):
    (tmp_path / "edgeface.toml").write_text(text)
    with pytest.raises(UserError, match=remedy):
        load(tmp_path / "edgeface.toml")


def test_the_password_may_be_a_credential(tmp_path):
    file = tmp_path / "edgeface.toml"
    file.write_text('mqtt.url = "mqtt://host"\nhousehold = { role = "hub", credential = "household" }')
    (tmp_path / "credentials").mkdir()
    (tmp_path / "credentials/household").write_text("hunter2\n")
    assert unlock(load(file), file).household.password == "hunter2"

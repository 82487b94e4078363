"""The daemon's threads and its process: supervision, the status, retraining by itself, and systemd."""

import shutil
import signal
import socket
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import PORTRAIT, Browser, left_notice, likeness

from edgeface.config import CameraSettings, Config, Mqtt, Web
from edgeface.control import CameraState, Status
from edgeface.daemon.app import open_daemon
from edgeface.daemon.recorder import Recorded, Recorder
from edgeface.daemon.roster import Roster
from edgeface.demo.show import free_port
from edgeface.demo.stage import SAMPLE
from edgeface.recognition.gallery import Person
from edgeface.store.history import History
from edgeface.store.outbox import Outbox
from edgeface.store.sightings import Sighting
from edgeface.visits.presence import Presence
from edgeface.workers import Problem, Worker
from tools.rig import listening, until


class FailsOnce(Worker):
    title = "The test"
    runs = 0

    def work(self):
        self.runs += 1
        if self.runs == 1:
            raise KeyError("unforeseen")
        self.stopping.wait()


def test_a_worker_that_fails_is_logged_shown_and_started_again(keep, caplog):
    worker = keep(FailsOnce())
    worker.start()
    until(lambda: worker.runs == 2)
    assert "KeyError" in worker.crash
    assert "The test: its thread failed" in caplog.text


def test_a_crashed_worker_shows_in_the_status(tmp_path, camera, monkeypatch):
    def fail(_):
        raise KeyError("unforeseen")

    monkeypatch.setattr(Recorder, "work", fail)
    config = Config(state=tmp_path, camera=[CameraSettings(source=f"{camera.url}/stream")], web=Web(listen="off"))
    with open_daemon(config) as daemon:
        daemon.run(lambda: not daemon.control.status.problems)
    [problem] = daemon.control.status.problems
    assert str(problem).startswith("The history: its thread failed")


def test_closing_the_daemon_ends_its_threads_and_frees_its_address(tmp_path, broker):
    config = Config(state=tmp_path, camera=[CameraSettings(source="mqtt:pictures")], mqtt=Mqtt(url=broker.url))
    config.web = Web(listen=f"127.0.0.1:{free_port()}")
    before = set(threading.enumerate())
    with open_daemon(config) as daemon:
        daemon.run(lambda: daemon.control.status.broker != "connected")
    until(lambda: set(threading.enumerate()) <= before)
    assert not listening(config.web.address[1])


@pytest.mark.parametrize(
    "trouble",
    [
        {"beat_s": 0},
        {"problems": (Problem("The history", "crashed", "", is_grave=True),)},
        {"broker": "unreachable"},
        {"cameras": {"front": CameraState("frozen", "", None)}},
    ],
    ids=lambda trouble: next(iter(trouble)),
)
def test_a_trouble_makes_the_status_unhealthy(model, trouble):
    well = {"beat_s": 100}
    assert Status(model, **well).is_healthy(now_s=101)
    assert not Status(model, **well | trouble).is_healthy(now_s=101)


def test_what_the_roster_has_handed_out_never_changes():
    roster = Roster(Presence([], 0, 0), [], publisher=None)
    roster.use([Person("zoe", "Zoe")])
    roster.set_health("front", "ok", "")
    people, cameras = roster.people, roster.cameras
    roster.note(left_notice(0, "zoe"), visits_given=1)
    assert (roster.people["zoe"].camera, roster.cameras["front"].last_person) == ("front", "Zoe")
    assert (people["zoe"].camera, cameras["front"].last_person) == (None, None)


def test_the_roster_keeps_a_visit_until_the_history_has_it_and_then_believes_the_history():
    roster = Roster(Presence([], 0, 0), [], publisher=None)
    roster.use([Person("zoe", "Zoe")])
    roster.note(left_notice(0, "zoe"), visits_given=1)
    roster.follow(Recorded([], visits_taken=0))
    assert roster.people["zoe"].camera == "front"
    roster.follow(Recorded([], visits_taken=1))
    assert roster.people["zoe"].camera is None


def test_a_camera_keeps_its_last_person_when_they_go_on_to_another():
    roster = Roster(Presence([], 0, 0), [Sighting("zoe", "back", 10), Sighting("mei", "back", 5)], publisher=None)
    roster.use([Person("zoe", "Zoe"), Person("mei", "Mei")])
    roster.set_health("back", "ok", "")
    roster.note(left_notice(0, "zoe"), visits_given=1)
    assert roster.cameras["back"].last_person == "Zoe"


def test_earlier_visits_are_counted_while_the_history_is_held_up(tmp_path, keep):
    history = keep(History(tmp_path, 30, 10))
    history.add(left_notice(0))
    history.add(left_notice(1)._replace(verdict="unclear"))
    history.add(left_notice(2), likeness(2))
    recorder = keep(Recorder(history, keep(Outbox(tmp_path, "door")), tmp_path))
    assert recorder.seen_before(PORTRAIT) is None
    recorder.start()
    until(lambda: recorder.seen_before(PORTRAIT))
    with ThreadPoolExecutor() as loop, history.database.transaction():
        assert loop.submit(recorder.seen_before, PORTRAIT).result(timeout=30) == 2


def test_a_stored_vector_of_another_embedder_costs_the_recorder_no_visit(tmp_path, keep):
    history = keep(History(tmp_path, 30, 10))
    history.add(left_notice(0), np.ones(7))
    history.database.query("UPDATE portraits SET embedder = 'another'")
    recorder = keep(Recorder(history, keep(Outbox(tmp_path, "door")), tmp_path))
    recorder.start()
    recorder.record(left_notice(1))
    recorder.record(left_notice(2, "zoe"))
    until(lambda: len(history.visits()) == 3)


def test_importing_the_daemon_changes_no_setting_of_the_process():
    program = (
        "import os, sys, cv2\n"
        "before = sys.getswitchinterval(), dict(os.environ)\n"
        "import edgeface.daemon.service, edgeface.daemon.tuning\n"
        "print(before == (sys.getswitchinterval(), dict(os.environ)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True, env={}) == "True\n"


def test_photos_that_were_restored_alone_are_learned_at_start_without_the_page(start, tmp_path, heard):
    shutil.copytree(SAMPLE / "people", tmp_path / "door/people")
    start(trained=False, page=False)
    until(lambda: heard.latest("person/zoe"), 60)


def test_photos_that_are_copied_in_are_learned(start, heard):
    node = start()
    until(lambda: heard.payloads("status"))
    (node.state / "people/Ann").mkdir()
    shutil.copy(SAMPLE / "stranger.webp", node.state / "people/Ann")
    until(lambda: heard.latest("person/ann"), 60)


def test_a_rename_is_learned_after_a_kill(start, heard):
    node = start()
    assert Browser(node).log_in().ask("PATCH", "/api/people/zoe", {"name": "Zoë"}).status == 200
    node.stop()
    node.start()
    until(lambda: heard.latest("person/zoe").get("name") == "Zoë", 60)


def test_missing_photos_are_a_problem_in_the_log_and_on_the_page(start):
    node = start()
    browser = Browser(node).log_in()
    shutil.rmtree(node.state / "people/Mei")
    [problem] = until(lambda: browser.ask("GET", "/api/status").json["problems"])
    assert "the model knows Mei" in problem
    assert "the model knows Mei" in node.output
    assert browser.ask("GET", "/api/status").json["people"] == 3


def test_a_damaged_model_is_refused_and_the_last_good_one_outlasts_a_restart(start, camera, heard):
    node = start()
    (node.state / "model/gallery.npz").write_bytes(b"half copied")
    until(lambda: "the old model stays in use" in node.output)
    node.stop()
    node.start()
    camera.show("Zoe")
    assert until(lambda: heard.events("identified"))[0]["name"] == "Zoe"


def test_a_reload_with_a_mistake_keeps_the_old_configuration(start):
    node = start()
    node.file.write_text("nodes = 1")
    node.child.send_signal(signal.SIGHUP)
    until(lambda: "the old configuration stays in use" in node.output)
    assert Browser(node).ask("GET", "/").status == 200


def test_systemd_hears_of_readiness_and_of_each_beat(start):
    name = uuid.uuid4().hex
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}")
        systemd.settimeout(20)
        start(env={"NOTIFY_SOCKET": f"@{name}"})
        until(lambda: systemd.recv(999) == b"READY=1")
        until(lambda: systemd.recv(999) == b"WATCHDOG=1\nSTATUS=3 people; cameras: front ok; broker: connected")

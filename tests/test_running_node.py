"""What a running daemon gives away, and how it bears a bad disk."""

import resource
import signal
import urllib.error
import urllib.request

import pytest
from conftest import edgeface

from tools.rig import until


def metrics_of(node):
    with urllib.request.urlopen(f"{node.url}/metrics") as response:
        return response.read().decode()


@pytest.fixture
def with_bad_camera(start, camera, heard):
    """A node whose only camera has a password in its address, and does not open."""
    address = camera.url.replace("http://", "rtsp://me:hunter2@")
    node = start(cameras={"bad": f'source = "{address}/x?hunter2"'})
    until(lambda: heard.latest("camera/bad").get("health") == "offline")
    return node


def test_a_cameras_password_is_not_in_the_log_the_metrics_or_any_message(with_bad_camera, heard):
    assert "hunter2" not in with_bad_camera.output
    assert "hunter2" not in metrics_of(with_bad_camera)
    assert "hunter2" not in str(heard.messages)


def test_the_log_says_why_a_camera_is_offline(with_bad_camera):
    until(lambda: "is no video; check the address" in with_bad_camera.output)


def test_an_offline_camera_fails_the_health_check(with_bad_camera):
    with pytest.raises(urllib.error.HTTPError, match="503"):
        urllib.request.urlopen(f"{with_bad_camera.url}/healthz")


def test_the_metrics_count_events_without_names(start, camera):
    camera.show("Kofi")
    node = start()
    until(lambda: 'edgeface_events_total{camera="front",event="identified"} 1.0' in metrics_of(node))
    assert "kofi" not in metrics_of(node).lower()


def test_a_damaged_history_is_set_aside(start):
    node = start()
    node.stop(signal.SIGTERM)
    for journal in node.state.glob("history.db-*"):
        journal.unlink()
    damaged = b"SQLite format 3\0 cut short"
    (node.state / "history.db").write_bytes(damaged)
    node.start()
    assert [path.read_bytes() for path in node.state.glob("history.db.damaged-*")] == [damaged]


def test_events_flow_while_the_disk_is_full_and_writing_resumes_after(start, camera, heard):
    node = start()
    resource.prlimit(node.child.pid, resource.RLIMIT_FSIZE, (4000, resource.RLIM_INFINITY))
    camera.show("Zoe")
    until(lambda: heard.events("identified"))
    camera.show()
    until(lambda: heard.events("left") and "cannot write the history" in node.output)
    resource.prlimit(node.child.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    until(lambda: "outbox.db can be written again" in node.output)


def test_forgetting_while_the_broker_is_down_leaves_nothing(mosquitto, start, camera, broker, heard):
    camera.show("Kofi")
    node = start()
    until(lambda: heard.events("identified"))
    camera.show()
    until(lambda: heard.events("left"))
    broker.freeze()
    node.stop(signal.SIGTERM)
    assert "4 photos, 1 visit" in edgeface("forget", "Kofi", "--config", node.file, "--yes").stdout

    broker.freeze(False)
    node.start()
    until(lambda: heard.payloads("person/kofi")[-1] == b"")
    until(lambda: "person_kofi" not in heard.latest("config")["components"])
    until(lambda: heard.latest("camera/front")["last_person"] is None)
    for path in node.state.rglob("*"):
        if path.is_file() and path.suffix != ".onnx":
            assert "kofi" not in str(path.relative_to(node.state)).lower()
            assert b"kofi" not in path.read_bytes().lower(), path

import json
import os
import shutil
import subprocess
import sys

import cv2
import pytest
from conftest import ROOT, edgeface

from edgeface.demo import stage
from edgeface.demo.stage import Pose, draw

HEAVY = {"cv2", "numpy", "onnxruntime", "scipy", "onnx", "matplotlib", "torch", "picamera2"}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "a.avi"
    stage.record((draw([Pose("Mei", 170), Pose("stranger", 470)], number) for number in range(25)), path)
    return path


def imported(module):
    program = f"import sys, {module}; print(*sys.modules)"
    return HEAVY & set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_help_and_the_daemon_import_no_more_than_they_need():
    assert imported("edgeface.cli") == set()
    assert imported("edgeface.daemon.service") == {"cv2", "numpy", "onnxruntime"}


def test_onnxruntime_writes_no_device_id(tmp_path, model_folder):
    environment = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PATH": os.environ["PATH"]}
    edgeface("identify", "--model", model_folder, stage.SAMPLE / "people/Zoe/1.jpg", env=environment)
    assert list(tmp_path.iterdir()) == []


def test_identify_prints_a_line_for_each_image_with_faces_largest_first(tmp_path, model_folder):
    cv2.imwrite(tmp_path / "two.jpg", draw([Pose("Zoe", 150, 0.8), Pose("stranger", 450, 1.1)]))
    cv2.imwrite(tmp_path / "none.jpg", draw([]))
    done = edgeface(
        "identify", "--model", model_folder, "--json", "two.jpg", "gone.jpg", "none.jpg", cwd=tmp_path, status=1
    )
    two, gone, none = map(json.loads, done.stdout.splitlines())
    assert [face["name"] for face in two["faces"]] == [None, "Zoe"]
    assert two["faces"][0].keys() == {"name", "closest", "score", "box"}
    assert none == {"file": "none.jpg", "faces": []}
    assert "No such file" in gone["error"]


def test_replay_is_the_same_on_every_run_and_can_annotate(tmp_path, model_folder, clip):
    command = ["replay", "--model", model_folder, clip, "--json", "--liveness", "off"]
    first = edgeface(*command).stdout
    assert first == edgeface(*command, "--annotate", tmp_path / "a.mp4").stdout
    assert [json.loads(line)["event"] for line in first.splitlines()] == ["identified", "stranger", "left", "left"]
    assert cv2.VideoCapture(tmp_path / "a.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 25


def test_run_on_a_file_without_a_broker_prints_its_events(tmp_path, model_folder, clip):
    done = edgeface(
        "run", "--model", model_folder, "--source", clip, "--state", tmp_path, "--web=off", "--liveness=off"
    )
    events = sorted((event["event"], str(event["name"])) for event in map(json.loads, done.stdout.splitlines()))
    assert events == [("identified", "Mei"), ("left", "Mei"), ("left", "None"), ("stranger", "None")]


def test_the_demo_runs_anywhere(tmp_path):
    events = [json.loads(line) for line in edgeface("demo", "--once", cwd=tmp_path).stdout.splitlines()]
    arrivals = [event["name"] or event["event"] for event in events if event["event"] != "left"]
    assert sorted(arrivals) == ["Kofi", "Mei", "Zoe", "stranger"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train nowhere -o m", "there is no folder nowhere"),
        ("train . -o m --features text.mp4", "valid ONNX file"),
        ("train . -o m --detector text.mp4", "YuNet's format"),
        ("train . -o m --drop many", "whole number"),
        ("identify --model nowhere a.jpg", "train a model first"),
        ("replay --model MODEL text.mp4", "not a video"),
        ("run --state s", "no camera is given"),
        ("run --state s --source gone.mp4", "cannot read the video"),
        ("run --config nowhere.toml", "check --config"),
        ("evaluate --yale .", "subject01.happy"),
        ("forget Nobody --state s", "nobody is called"),
    ],
)
def test_a_mistake_gives_one_message_with_its_cause(tmp_path, model_folder, command, cause):
    (tmp_path / "text.mp4").write_text("hello")
    done = edgeface(*(model_folder if word == "MODEL" else word for word in command.split()), cwd=tmp_path, status=1)
    assert cause in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_the_doctor_passes_a_good_set_up_and_explains_a_bad_one(tmp_path, model_folder, clip, broker):
    flags = ["doctor", "--model", model_folder, "--state", tmp_path, "--seconds", 1, "--broker", broker.url, "--source"]
    assert "large, bright and sharp enough" in edgeface(*flags, clip).stdout
    assert cv2.imread(tmp_path / "doctor-camera.jpg").shape == (480, 640, 3)
    broker.stop()
    report = edgeface(*flags, f"rtsp://me:hunter2@127.0.0.1:{broker.port}/x", status=1)
    assert "fail  broker" in report.stdout
    assert "fail  camera" in report.stdout
    assert "hunter2" not in report.stdout + report.stderr


def test_evaluate_reports_on_a_people_folder(people, tmp_path):
    shutil.move(people / "Zoe", people / "<b>Zoe")
    tables = json.loads(edgeface("evaluate", people, "--json", "--html", tmp_path / "a.html").stdout)["tables"]
    methods, confusion, *_ = tables
    assert len(methods["rows"]) == 6
    assert methods["rows"][0][1]["count"] == 12
    assert sorted(row[1:] for row in confusion["rows"]) == [[0, 0, 4, 0], [0, 4, 0, 0], [4, 0, 0, 0]]
    page = (tmp_path / "a.html").read_text()
    assert ("<svg" in page, "data:image" in page, "<b>Zoe" in page, "http" in page.split("base64")[0]) == (
        True,
        True,
        False,
        False,
    )


def test_evaluate_meets_the_published_yale_figures(shared):
    done = edgeface("evaluate", "--yale", shared / "data/yale", "--only", "yale", "--json")
    errors = {row[0]: row[1] for row in json.loads(done.stdout)["tables"][0]["rows"]}
    assert errors["Fisherfaces"]["of"] == 165
    assert errors["Fisherfaces"]["count"] <= 12 < errors["Eigenfaces"]["count"]
    assert errors["The same on gabor features"]["count"] <= 1


def test_the_shipped_models_are_small():
    assert sum(path.stat().st_size for path in (ROOT / "models").iterdir()) <= 25e6

import dataclasses
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import msgspec
import numpy as np
import onnx
import pytest
from conftest import ROOT
from conftest import edgeface as command

import edgeface
from edgeface.demo import stage
from edgeface.demo.stage import SAMPLE, Pose, draw


@pytest.fixture(scope="module")
def recogniser(model_folder):
    return edgeface.load(str(model_folder))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "a.avi"
    stage.record((draw([Pose("Mei", 170), Pose("stranger", 470)], number) for number in range(25)), path)
    return path


def python(program, *arguments, folder):
    """In a bare environment, in which onnxruntime would write its device id under `folder`."""
    environment = {"HOME": str(folder), "TMPDIR": str(folder), "PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def examples_in(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_every_public_name_exists():
    assert [name for name in edgeface.__all__ if not hasattr(edgeface, name)] == []


def test_identify_gives_the_largest_face_first_and_names_only_members(recogniser):
    stranger, zoe = recogniser.identify(draw([Pose("Zoe", 150, 0.8), Pose("stranger", 450, 1.1)]))
    assert (stranger.name, zoe.name, zoe.closest) == (None, "Zoe", "Zoe")
    assert stranger.closest in recogniser.names


def test_an_array_and_its_file_give_the_same_answer(recogniser, tmp_path):
    image = draw([Pose("Kofi")])
    cv2.imwrite(tmp_path / "a.png", image)
    assert (
        recogniser.identify(image)
        == recogniser.identify(tmp_path / "a.png")
        == recogniser.identify(f"{tmp_path}/a.png")
    )


def test_a_large_array_has_its_boxes_in_its_own_pixels(recogniser):
    image = draw([Pose("Kofi")])
    [small], [large] = recogniser.identify(image), recogniser.identify(cv2.resize(image, None, fx=6, fy=6))
    assert large.name == "Kofi"
    assert np.divide(large.box, 6) == pytest.approx(small.box, abs=4)


def test_a_view_of_an_rgb_array_is_read(recogniser):
    rgb = np.ascontiguousarray(draw([Pose("Mei")])[..., ::-1])
    assert [face.name for face in recogniser.identify(rgb[..., ::-1])] == ["Mei"]


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 4000, 3), (4000, 1, 3)])
def test_a_sliver_of_an_image_has_no_faces(recogniser, shape):
    assert recogniser.identify(np.full(shape, 128, np.uint8)) == []


def test_results_are_frozen(recogniser):
    [face] = recogniser.identify(draw([Pose("stranger")]))
    with pytest.raises(dataclasses.FrozenInstanceError):
        face.name = face.closest


def test_threads_may_share_a_recogniser(recogniser):
    images = [draw([Pose(name)]) for name in ("Zoe", "Kofi", "Mei", "stranger")] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(recogniser.identify, images)) == list(map(recogniser.identify, images))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((48, 64, 3), np.float32), "float32"),
        (np.zeros((48, 64), np.uint8), "convert it to BGR"),
        (np.zeros((48, 64, 4), np.uint8), "convert it to BGR"),
        (np.zeros((3, 48, 64), np.uint8), r"shape \(3, 48, 64\)"),
        (np.zeros((0, 64, 3), np.uint8), "empty"),
        (None, "not NoneType"),
    ],
)
def test_a_bad_array_is_refused_with_its_cause(recogniser, image, cause):
    with pytest.raises(edgeface.ImageError, match=cause):
        recogniser.identify(image)
    with pytest.raises(edgeface.ImageError, match=cause):
        recogniser.feed().update(image, 0)


def test_replay_gives_the_events_of_the_command(recogniser, model_folder, clip):
    printed = command("replay", "--model", model_folder, clip, "--json", "--liveness", "off").stdout.splitlines()
    assert len(printed) == 4
    assert [msgspec.json.encode(event).decode() for event in recogniser.replay(clip, liveness="off")] == printed


@pytest.mark.parametrize("rate", [10, 30])
def test_a_feed_names_a_visit_once_even_from_one_reused_buffer(recogniser, rate):
    feed, buffer, events = recogniser.feed("porch", liveness="off"), draw([]), []
    for number in range(2 * rate):
        buffer[:] = draw([Pose("Zoe")], number)
        events += feed.update(buffer, number / rate)
        buffer[:] = 0
    assert [face.name for face in feed.faces] == ["Zoe"]
    events += feed.finish()
    assert [(event.event, event.name, event.camera) for event in events] == [
        ("identified", "Zoe", "porch"),
        ("left", "Zoe", "porch"),
    ]


def test_a_feed_refuses_an_unknown_liveness(recogniser):
    with pytest.raises(edgeface.UserError, match="is no `liveness`"):
        recogniser.feed(liveness=False)


@pytest.mark.parametrize(("time_s", "cause"), [(4, "went back"), (float("nan"), "no time"), (1.8e12, "no time")])
def test_a_feed_refuses_a_bad_time(recogniser, time_s, cause):
    feed = recogniser.feed()
    feed.update(draw([]), 5)
    with pytest.raises(edgeface.UserError, match=cause):
        feed.update(draw([]), time_s)


def test_training_says_what_it_used_and_left_out(people, tmp_path):
    cv2.imwrite(people / "Zoe/wall.jpg", draw([]))
    training = edgeface.train(str(people), str(tmp_path / "model"))
    assert edgeface.Member("Zoe", "zoe", 4, 1, (4, 4)) in training.members
    assert training.left_out == (edgeface.LeftOut("Zoe/wall.jpg", "skipped", "no face"),)


def test_the_two_factors_multiply_to_the_exported_weight(people, tmp_path):
    edgeface.train(people, tmp_path / "model", features="pixels", cohort="none", components=7, drop=2)
    subspace = edgeface.load(tmp_path / "model").subspace()
    _, weight = onnx.load(tmp_path / "model/projection.onnx").graph.initializer
    assert (subspace.w_pca.shape, subspace.w_fld.shape) == ((2000, 7), (5, 2))
    np.testing.assert_allclose(subspace.w_pca[:, 2:] @ subspace.w_fld, onnx.numpy_helper.to_array(weight), atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "best"},
        {"drop": -1},
        {"drop": 400},
        {"method": "fisher", "drop": 2},
        {"method": "ebgm", "features": "pixels"},
        {"features": "nowhere.onnx"},
        {"detector": SAMPLE / "points.json"},
        {"cohort": "nowhere"},
        {"components": 0},
        {"false_naming_rate": 0},
        {"false_naming_rate": float("nan")},
    ],
    ids=str,
)
def test_a_bad_option_is_refused_without_naming_a_flag(tmp_path, options):
    with pytest.raises(edgeface.OptionError) as refusal:
        edgeface.train(SAMPLE / "people", tmp_path / "model", **options)
    assert "--" not in str(refusal.value)


def test_a_missing_model_is_a_model_error(tmp_path):
    with pytest.raises(edgeface.ModelError, match="there is no model folder"):
        edgeface.load(tmp_path / "nowhere")


def test_the_library_leaves_its_host_as_it_was(tmp_path, clip):
    program = """
import os, sys, warnings
import cv2, scipy.linalg, scipy.sparse, scipy.special
from PIL import Image
def settings():
    threads = cv2.getNumThreads(), sys.getswitchinterval()
    return dict(os.environ), threads, Image.MAX_IMAGE_PIXELS, list(warnings.filters)
before = settings()
import edgeface
edgeface.train(sys.argv[1], "model")
model = edgeface.load("model")
assert model.identify(sys.argv[1] + "/Zoe/1.jpg")[0].name == "Zoe"
assert list(model.replay(sys.argv[2]))
assert settings() == before
"""
    done = python(program, SAMPLE / "people", clip, folder=tmp_path)
    assert done.stdout + done.stderr == ""
    # No device id of onnxruntime's
    assert sorted(path.name for path in tmp_path.iterdir()) == [".model.lock", ".model.options", "model"]


def test_the_examples_of_the_library_page_run(people, tmp_path):
    """They run with the liveness check, so Mei sways."""
    stage.record((draw([Pose("Mei", 345 + 14 * np.sin(step / 3))], step) for step in range(25)), tmp_path / "a.avi")
    (tmp_path / "a.avi").rename(tmp_path / "clip.mp4")
    shutil.copy(SAMPLE / "people/Zoe/1.jpg", tmp_path / "photo.jpg")
    lines = python("\n".join(examples_in("library.md")), folder=tmp_path).stdout.splitlines()
    assert lines[0].startswith("Zoe Zoe")
    assert lines.count("identified Mei") == 2


def test_the_documented_program_names_photos_as_edgeface_does(shared, tmp_path):
    """Thirty people of ORL are members, and ten are strangers."""
    probes = []
    for person in range(1, 41):
        photos = sorted((shared / f"data/orl/s{person}").iterdir())
        probes += photos[5:]
        if person <= 30:
            (folder := tmp_path / f"people/s{person}").mkdir(parents=True)
            for photo in photos[:5]:
                shutil.copy(photo, folder)
    edgeface.train(tmp_path / "people", tmp_path / "model")
    [program] = examples_in("model-folder.md")
    theirs = python(program, "model", *probes, folder=tmp_path).stdout.split()
    lines = command("identify", "--model", tmp_path / "model", "--json", *probes).stdout.splitlines()
    ours = [str(json.loads(line)["faces"][0]["name"]) for line in lines]
    truth = [photo.parent.name for photo in probes[:150]] + ["None"] * 50
    assert "edgeface" not in program
    assert np.sum(np.equal(theirs, ours)) >= 196
    assert np.sum(np.equal(theirs, truth)) >= 194

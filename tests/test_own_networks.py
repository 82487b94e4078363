"""`--features FILE.onnx` and `--detector FILE.onnx`."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import edgeface as command
from onnx import helper, numpy_helper

import edgeface
from edgeface.demo.stage import Pose, draw


def names_in_a_scene(model):
    return [face.name for face in edgeface.load(model).identify(draw([Pose("Kofi", 180, 1.1), Pose("stranger", 460)]))]


def rewritten(source, target, change):
    """With `change` applied to each weight, and a step added at the end, as another export might have."""
    network = onnx.load(source)
    for tensor in network.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(numpy_helper.from_array(change(tensor.name, numpy_helper.to_array(tensor)), tensor.name))
    network.graph.node.append(helper.make_node("LpNormalization", [network.graph.output[0].name], ["unit"]))
    network.graph.output[0].name = "unit"
    onnx.save(network, target)
    return target


def test_a_users_own_networks_go_into_the_model(shared, people, tmp_path):
    names = ("mobilefacenet.onnx", "face_detection_yunet_2023mar.onnx")
    features, detector = (Path(shutil.copy(shared / "models" / name, tmp_path)) for name in names)
    (tmp_path / "cohort").mkdir()
    for photo in sorted((shared / "data/lfw-test/strangers").iterdir())[:200]:
        (tmp_path / "cohort" / photo.name).symlink_to(photo)
    options = ["--features", features, "--detector", detector, "--cohort", tmp_path / "cohort"]
    command("train", people, "-o", tmp_path / "model", *options)
    features.unlink()
    detector.unlink()
    assert names_in_a_scene(tmp_path / "model") == ["Kofi", None]


def test_edgeface_xs_needs_no_cohort(shared, people, tmp_path):
    command("train", people, "-o", tmp_path / "model", "--features", shared / "models/edgeface_xs.onnx")
    assert names_in_a_scene(tmp_path / "model") == ["Kofi", None]


def test_another_export_of_edgeface_xs_is_known_too(shared, people, tmp_path):
    def rounded(_, weight):
        return weight.astype(np.float16).astype(np.float32)

    export = rewritten(shared / "models/edgeface_xs.onnx", tmp_path / "mine.onnx", rounded)
    edgeface.train(people, tmp_path / "model", features=export)
    assert names_in_a_scene(tmp_path / "model") == ["Kofi", None]


def test_a_network_that_only_has_its_shape_is_not_taken_for_edgeface_xs(shared, people, tmp_path):
    def shuffled(name, weight):
        return weight[::-1] if name.startswith("head.fc") else weight

    other = rewritten(shared / "models/edgeface_xs.onnx", tmp_path / "edgeface_xs.onnx", shuffled)
    with pytest.raises(edgeface.OptionError, match="no cohort ships"):
        edgeface.train(people, tmp_path / "model", features=other)


def test_an_unknown_network_without_a_cohort_is_refused(shared, people, tmp_path):
    done = command("train", people, "-o", tmp_path / "m", "--features", shared / "models/mobilefacenet.onnx", status=1)
    assert "no cohort ships" in done.stderr

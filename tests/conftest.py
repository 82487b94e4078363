import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import hypothesis
import pillow_heif
import pytest

from edgeface.demo.stage import SAMPLE
from edgeface.recognition.manifest import Recipe
from edgeface.recognition.model import Model
from edgeface.train.pipeline import train
from tools import rig

pillow_heif.register_heif_opener()  # so that tests can write HEIC

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("seeded")
ROOT = Path(__file__).parents[1]


def need(found, what):
    """Skip without it, unless EDGEFACE_TEST_ALL says that every test must run."""
    if not found:
        (pytest.fail if os.environ.get("EDGEFACE_TEST_ALL") else pytest.skip)(f"needs {what}")
    return found


def edgeface(*arguments, status=0, **options):
    done = subprocess.run([rig.EDGEFACE, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


@pytest.fixture(scope="session")
def shared():
    need((ROOT.parent / "shared/data").is_dir(), "the public data in ../shared")
    return ROOT.parent / "shared"


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """Of Zoe, Kofi and Mei. Tests must not change it."""
    folder = tmp_path_factory.mktemp("trained") / "model"
    train(SAMPLE / "people", folder, Recipe(), {})
    return folder


@pytest.fixture(scope="session")
def model(model_folder):
    return Model.load(model_folder)


@pytest.fixture
def people(tmp_path):
    return shutil.copytree(SAMPLE / "people", tmp_path / "people")


@pytest.fixture
def keep():
    """Holds servers open until the test ends."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def mosquitto():
    need(rig.MOSQUITTO, "mosquitto")


@pytest.fixture
def broker(tmp_path, keep):
    return keep(rig.Broker(tmp_path))


@pytest.fixture
def heard(broker, keep):
    return keep(rig.Subscriber(broker.port))


@pytest.fixture
def camera(keep):
    return keep(rig.Puppet())


@pytest.fixture
def start(tmp_path, keep, camera, broker, model_folder):
    """Starts a node with its own copy of the sample people and model. By default it watches `camera`."""
    nodes = []

    def start(name="door", cameras=None, mqtt=None, trained=True, **options):
        if trained:
            shutil.copytree(SAMPLE / "people", tmp_path / name / "people")
            shutil.copytree(model_folder, tmp_path / name / "model")
        cameras = cameras or {"front": f'source = "{camera.url}/stream"'}
        settings = "".join(f'[[camera]]\nname = "{key}"\n{text}\n' for key, text in cameras.items())
        settings += "[mqtt]\n" + (mqtt or f'url = "{broker.url}"')
        nodes.append(keep(rig.Node(tmp_path / name, settings, **options)))
        return nodes[-1]

    yield start
    for node in nodes:
        print(node.output)
        assert "Traceback" not in node.output

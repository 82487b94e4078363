"""What a released version stored opens whole. tests/released/README.md says what the folder holds."""

import shutil

import pytest
from conftest import ROOT

from edgeface.demo.stage import SAMPLE
from edgeface.page.login import Login
from edgeface.recognition.model import Model
from edgeface.store.history import History
from edgeface.store.outbox import Outbox
from edgeface.vision import photos

FOREVER_DAYS = 36500


@pytest.fixture
def state(tmp_path):
    return shutil.copytree(ROOT / "tests/released/8dd7b19", tmp_path / "door")


def name_in(model, path):
    photo = photos.scan(path, model.find)
    [match] = model.identify(photo.image, photo.faces)
    return match.person and match.person.name, match.score


def test_the_model_recognises_as_it_did(state):
    model = Model.load(state / "model")
    assert name_in(model, SAMPLE / "Zoe.webp") == ("Zoe", pytest.approx(0.861, abs=0.005))
    assert name_in(model, SAMPLE / "Kofi.webp") == ("Kofi", pytest.approx(0.937, abs=0.005))
    assert name_in(model, SAMPLE / "stranger.webp")[0] is None
    assert model.recipe.false_naming_rate == 0.002


def test_the_history_has_its_visits_pictures_and_correction(state):
    history = History(state, FOREVER_DAYS, 100)
    visits = history.visits()
    assert [visit["name"] for visit in visits] == ["Mei", None, None, "Kofi", None, "Zoe"]
    assert [visit["repeats"] for visit in visits] == [2, 2, 2, 0, 2, 0]
    assert all(history.portrait(visit["id"]) for visit in visits)
    assert (state / "people/Mei/from camera" / visits[0]["correction"]).exists()


def test_the_outbox_has_its_events(state):
    events = [event for _, event in Outbox(state, "door").oldest(100)]
    assert [event.event for event in events[1::2]] == ["left"] * 6
    assert [event.name for event in events[::2]] == ["Zoe", None, "Kofi", None, None, None]


def test_the_login_keeps_its_password(state):
    login = Login(state)
    assert login.accepts("a released password")
    assert not login.accepts("another password")

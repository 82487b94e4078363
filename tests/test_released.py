"""What a released version stored opens whole. tests/released/README.md says what the folder holds."""

import shutil

import pytest
from conftest import ROOT, left_notice

from edgeface import config
from edgeface.demo.stage import SAMPLE, Pose, draw
from edgeface.household.service import HouseholdService
from edgeface.page.login import Login
from edgeface.recognition import model_folder
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.gallery import Person
from edgeface.recognition.model import Model, finder
from edgeface.store import likenesses
from edgeface.store.history import History
from edgeface.store.outbox import Outbox
from edgeface.vision import photos
from tools.rig import Node, until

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


def embedders_in(history):
    return [row["embedder"] for row in history.database.query("SELECT embedder FROM portraits")]


def config_of(state):
    return config.load(None, state=state)


def test_a_new_visit_joins_its_group_before_the_old_vectors_are_renewed(state):
    history = History(state, FOREVER_DAYS, 100)
    _, the_strangers_last, *_ = history.visits()
    image = draw([Pose("stranger")])
    [face] = finder()(image)
    history.add(left_notice(1), EMBEDDER.describe(image, face.points))
    assert history.visits(1, id="v1")[0]["lookalikes"] == the_strangers_last["lookalikes"]


def test_forgetting_finds_a_nameless_visit_before_the_old_vectors_are_renewed(state):
    history = History(state, FOREVER_DAYS, 100)
    assert history.forget("mei", None) == 2
    assert [visit["name"] for visit in history.visits()] == [None, "Kofi", None, "Zoe"]


def test_forgetting_knows_a_person_by_their_photos_alone(state):
    history = History(state, FOREVER_DAYS, 100)
    history.relabel(history.visits()[0]["id"], "stranger", None, None)
    said = HouseholdService(config_of(state), history, Outbox(state, "door")).forget(Person("mei", "Mei"))
    assert "2 visits" in said


def test_a_model_that_forgot_someone_still_recognises_the_others(state):
    household = HouseholdService(config_of(state), History(state, FOREVER_DAYS, 100), Outbox(state, "door"))
    household.forget(Person("mei", "Mei"))
    assert name_in(Model.load(state / "model"), SAMPLE / "Zoe.webp")[0] == "Zoe"
    assert model_folder.read(state / "model")[0].is_outdated


def test_forgetting_leaves_no_backup_of_the_history(state):
    history = History(state, FOREVER_DAYS, 100)
    assert len(list(state.glob("history.db.backup*"))) == 1
    history.forget("zoe", None)
    assert list(state.glob("history.db.backup*")) == []


def test_renewing_the_vectors_resumes_after_a_restart(state, monkeypatch):
    monkeypatch.setattr(likenesses, "BATCH", 4)
    for renewed in (4, 6):
        with History(state, FOREVER_DAYS, 100) as history:
            assert history.likenesses.renew_some()
            assert embedders_in(history).count(EMBEDDER.id) == renewed
    assert not History(state, FOREVER_DAYS, 100).likenesses.renew_some()


def test_a_damaged_picture_holds_up_no_other(state):
    history = History(state, FOREVER_DAYS, 100)
    history.database.query("UPDATE portraits SET jpeg = x'00' WHERE number = 1")
    assert history.forget("mei", None) == 2
    assert history.forget("zoe", None) == 1


@pytest.fixture
def upgraded(state, camera, keep):
    """Starts today's daemon on the folder."""
    settings = f'history.days = {FOREVER_DAYS}\n[[camera]]\nname = "front"\nsource = "{camera.url}/stream"'
    return lambda: keep(Node(state, settings))


def test_the_daemon_retrains_the_model_with_its_options(state, upgraded, camera):
    node = upgraded()
    until(lambda: node.output.count("using the model") == 2)
    manifest, _ = model_folder.read(state / "model")
    assert not manifest.is_outdated
    assert manifest.recipe.false_naming_rate == 0.002
    assert sorted(person.name for person in manifest.people) == ["Kofi", "Mei", "Zoe"]
    camera.show("Mei")
    until(lambda: '"name":"Mei"' in node.output)


def test_without_the_photos_the_daemon_says_so_and_recognises_as_before(state, upgraded, camera):
    shutil.rmtree(state / "people")
    node = upgraded()
    camera.show("Zoe")
    until(lambda: '"name":"Zoe"' in node.output and "from an older edgeface" in node.output)
    assert "no folder of photos" in node.output
    assert model_folder.read(state / "model")[0].format == 1


def test_the_daemon_renews_every_vector_and_then_drops_the_backup(state, upgraded):
    upgraded()
    until(lambda: not list(state.glob("history.db.backup*")))
    assert embedders_in(History(state, FOREVER_DAYS, 100)) == [EMBEDDER.id] * 6

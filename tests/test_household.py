"""The household service and its retraining, with the real trainer and no daemon."""

import io
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import left_notice, likeness
from PIL import Image

from edgeface.config import Config
from edgeface.demo.stage import SAMPLE
from edgeface.errors import UserError
from edgeface.household.forgetting import finish_forgetting
from edgeface.household.lock import locked
from edgeface.household.retrainer import Retrainer
from edgeface.household.retraining import obstacle_to_retraining, reason_to_retrain, retrain, retrain_if_due
from edgeface.household.service import HouseholdService, NotFoundError, open_household
from edgeface.household.survey import take_survey
from edgeface.recognition import model_folder
from edgeface.store.history import History
from edgeface.store.models import ModelKeeper
from edgeface.store.outbox import Outbox
from edgeface.training import pipeline
from tools.rig import until

PHOTO = (SAMPLE / "stranger.webp").read_bytes()


@pytest.fixture
def config(tmp_path, people, model_folder):
    shutil.copytree(model_folder, tmp_path / "model")
    return Config(node="door", state=tmp_path)


@pytest.fixture
def history(config, keep):
    return keep(History(config.state, 30, 10))


@pytest.fixture
def outbox(config, keep):
    return keep(Outbox(config.state, config.node))


@pytest.fixture
def household(config, history, outbox):
    """Nothing retrains after its changes, as if the process were killed at that point."""
    return HouseholdService(config, history, outbox)


def names_in_model(config):
    return [person.name for person in model_folder.read(config.model_folder)[0].people]


def names_after_retraining(config):
    retrain_if_due(config, pipeline.retrain)
    return names_in_model(config)


def reason(config):
    return reason_to_retrain(take_survey(config))


def obstacle(config):
    return obstacle_to_retraining(take_survey(config))


def photos_in(config):
    return {str(path.relative_to(config.people_folder)) for path in config.people_folder.rglob("*.*")}


# Changes


def test_an_upload_makes_a_person_who_is_learned_as_the_household_closes(config):
    with open_household(config, pipeline.retrain) as household:
        household.add_photo("Ann", PHOTO)
    assert names_in_model(config) == ["Ann", "Kofi", "Mei", "Zoe"]
    assert reason(config) is None


def test_an_upload_gets_the_suffix_of_its_content(household, people):
    heic = io.BytesIO()
    Image.open(SAMPLE / "people/Zoe/1.jpg").save(heic, "HEIF")
    household.add_photo("Ann", heic.getvalue())
    assert [path.suffix for path in (people / "Ann").iterdir()] == [".heic"]


@pytest.mark.parametrize(("name", "content"), [("../out", PHOTO), ("Ann", b"not a photo")], ids=["name", "content"])
def test_a_bad_upload_changes_nothing(config, household, name, content):
    before = photos_in(config)
    with pytest.raises(UserError):
        household.add_photo(name, content)
    assert photos_in(config) == before
    assert reason(config) is None


def test_a_refused_rename_asks_for_no_retraining(config, household):
    with pytest.raises(UserError, match="already someone called"):
        household.rename(household.find("Zoe"), "Kofi")
    assert reason(config) is None


def test_a_rename_reaches_the_history_and_the_model(config, household, history):
    history.add(left_notice(0, "zoe"), likeness(0))
    household.rename(household.find("Zoe"), "Zoë")
    assert [(visit["person"], visit["name"]) for visit in history.visits()] == [("zoe", "Zoë")]
    assert names_after_retraining(config) == ["Kofi", "Mei", "Zoë"]


def test_only_a_listed_photo_can_be_removed(household):
    with pytest.raises(NotFoundError):
        household.remove_photo("../model/manifest.json")


def test_whoever_loses_their_last_photo_at_the_owners_word_leaves_the_model(config, household):
    for number in range(1, 5):
        household.remove_photo(f"Mei/{number}.jpg")
    assert names_after_retraining(config) == ["Kofi", "Zoe"]


def test_a_second_correction_moves_the_picture(config, household, history):
    before = photos_in(config)
    history.add(left_notice(0), likeness(0))
    household.correct("v0", household.find("Zoe"))
    household.correct("v0", None)
    [added] = photos_in(config) - before
    assert added.startswith("_strangers/")


def test_an_undo_restores_the_visit_and_the_photos(config, household, history):
    before = photos_in(config)
    history.add(left_notice(0, "zoe"), likeness(0))
    household.correct("v0", household.find("Kofi"))
    assert history.visits()[0]["name"] == "Kofi"
    household.undo_correction("v0")
    assert (history.visits()[0]["name"], history.visits()[0]["correction"]) == ("Zoe", None)
    assert photos_in(config) == before


def test_several_visits_are_corrected_and_undone_together(config, household, history):
    before = photos_in(config)
    for number in range(3):
        history.add(left_notice(number), likeness(number))
    household.correct("v0", "Ann", also=["v1", "v2"])
    assert [visit["person"] for visit in history.visits()] == 3 * ["ann"]
    assert len(photos_in(config) - before) == 3
    household.undo_correction("v0", also=["v1", "v2"])
    assert photos_in(config) == before


@pytest.mark.parametrize(
    "spoil",
    [
        "UPDATE visits SET live = 0 WHERE id = 'v1'",
        "UPDATE visits SET quality = 0 WHERE id = 'v1'",
        "DELETE FROM portraits WHERE number = 2",
        "DELETE FROM visits WHERE id = 'v1'",
    ],
)
def test_one_visit_that_cannot_be_learned_from_refuses_them_all(config, household, history, spoil):
    before = photos_in(config)
    for number in range(2):
        history.add(left_notice(number), likeness(number))
    history.database.query(spoil)
    with pytest.raises(UserError):
        household.correct("v0", household.find("Zoe"), also=["v1"])
    assert (photos_in(config), reason(config)) == (before, None)


def test_a_correction_is_undone_after_its_visit_has_lost_its_picture(config, household, history):
    before = photos_in(config)
    history.add(left_notice(0, "zoe"), likeness(0))
    household.correct("v0", None)
    history.database.query("DELETE FROM portraits")
    household.undo_correction("v0")
    assert (history.visits()[0]["name"], photos_in(config)) == ("Zoe", before)


def test_a_photo_that_was_added_or_replaced_waits_for_the_trainer(household, people):
    (people / "Zoe/1.jpg").write_bytes(PHOTO)
    (people / "Zoe/new.webp").write_bytes(PHOTO)
    (people / "Zoe/notes.txt").write_text("not a photo")
    waiting = {photo.file for photo in household.album.on_disk() if photo.status != "used"}
    assert waiting == {"Zoe/1.jpg", "Zoe/new.webp"}
    household.remove_photo("Zoe/new.webp")
    assert not (people / "Zoe/new.webp").exists()


def test_a_change_is_refused_while_someones_photos_are_missing(household, people):
    shutil.rmtree(people / "Mei")
    with pytest.raises(UserError, match="knows Mei"):
        household.add_photo("Ann", PHOTO)
    assert not (people / "Ann").exists()


def test_a_change_waits_for_the_lock(config, household, people, caplog):
    caplog.set_level("INFO")
    with ThreadPoolExecutor() as pool, locked(config):
        pool.submit(household.add_photo, "Ann", PHOTO)
        until(lambda: "waiting for another" in caplog.text)
        assert not (people / "Ann").exists()
    assert (people / "Ann").exists()


# Forgetting


def test_forgetting_removes_photos_visits_events_and_templates(config, household, history, outbox, people):
    history.add(left_notice(0, "kofi"), likeness(0))
    outbox.put(left_notice(0, "kofi").event)
    assert "4 photos, 1 visit" in household.forget(household.find("Kofi"))
    assert not (people / "Kofi").exists()
    assert (history.visits(), len(outbox)) == ([], 0)
    assert names_in_model(config) == ["Mei", "Zoe"]


def test_forgetting_counts_one_photo_in_the_singular(household):
    assert "Forgot Ann: 1 photo, 0 visits." in household.forget(household.add_photo("Ann", PHOTO))


def test_someone_forgotten_during_a_retraining_does_not_come_back(config, household, people, tmp_path, caplog):
    caplog.set_level("INFO")
    has_read = threading.Event()

    def slow_train(folder, *arguments):
        as_read = shutil.copytree(folder, tmp_path / "as read")
        has_read.set()
        until(lambda: "waiting for another" in caplog.text or not (people / "Kofi").exists())
        return pipeline.retrain(as_read, *arguments)

    with ThreadPoolExecutor() as pool:
        training = pool.submit(retrain, config, slow_train, False)
        until(has_read.is_set)
        household.forget(household.find("Kofi"))
        training.result()
    assert names_in_model(config) == ["Mei", "Zoe"]


def test_what_a_daemon_stored_just_after_a_forgetting_is_removed_too(config, household, history, outbox):
    household.forget(household.find("Kofi"))
    for number, person in enumerate(["kofi", "merely-removed"]):
        history.add(left_notice(number, person), likeness(number))
        outbox.put(left_notice(number, person).event)
    finish_forgetting(config.state, history, outbox, still_named={"mei", "zoe"})
    assert [visit["person"] for visit in history.visits()] == ["merely-removed"]
    assert outbox.people() == {"merely-removed"}
    assert list(config.state.glob("forgetting/*")) == []


def test_forgetting_keeps_the_others_in_a_model_whose_photos_are_elsewhere(config, household, people):
    shutil.rmtree(people)
    household.forget(household.find("Kofi"))
    assert names_after_retraining(config) == ["Mei", "Zoe"]


@pytest.mark.parametrize("spoil", [lambda model: (model / "gallery.npz").write_bytes(b"cut"), shutil.rmtree])
def test_forgetting_with_a_damaged_or_lost_model_leaves_a_working_one(config, household, spoil):
    ModelKeeper(config.model_folder, config.state).first()
    spoil(config.model_folder)
    household.forget(household.find("Kofi"))
    assert len(ModelKeeper(config.model_folder, config.state).first().gallery.people) == 2


def test_forgetting_with_a_damaged_model_and_no_spare_changes_nothing(config, household, people):
    (config.model_folder / "gallery.npz").write_bytes(b"cut")
    with pytest.raises(UserError, match="damaged"):
        household.forget(household.find("Kofi"))
    assert len(list(people.glob("Kofi/*"))) == 4


# When to retrain


def test_a_model_that_was_moved_with_its_photos_is_current(config, people):
    (people / "Zoe/notes.txt").write_text("not a photo")
    assert reason(config) is None


@pytest.mark.parametrize(
    "change",
    [
        lambda people: (people / "Zoe/new.webp").write_bytes(PHOTO),
        lambda people: (people / "Zoe/1.jpg").write_bytes(PHOTO),
        lambda people: (people / "Zoe/1.jpg").unlink(),
        lambda people: (people / "Zoe").rename(people / "ZOE"),
    ],
    ids=["added", "overwritten", "deleted", "renamed"],
)
def test_photos_that_were_changed_by_hand_are_a_reason(config, people, change):
    change(people)
    assert (reason(config), obstacle(config)) == ("the photos were changed", None)


def test_a_photo_dated_in_the_future_is_no_reason(config, people):
    next_year_s = time.time() + 365 * 86400
    os.utime(people / "Zoe/1.jpg", (next_year_s, next_year_s))
    assert reason(config) is None


def test_another_false_naming_rate_is_learned(config):
    config.false_naming_rate = 0.001
    retrain_if_due(config, pipeline.retrain)
    assert model_folder.read(config.model_folder)[0].recipe.false_naming_rate == 0.001


def test_photos_without_a_model_are_learned(config):
    shutil.rmtree(config.model_folder)
    assert names_after_retraining(config) == ["Kofi", "Mei", "Zoe"]


def test_a_half_copied_model_is_left_alone(config, people):
    (config.model_folder / "gallery.npz").write_bytes(b"cut")
    (people / "Zoe/1.jpg").unlink()
    assert reason(config) is None


def test_a_model_on_a_device_without_photos_is_left_alone(config, people):
    shutil.rmtree(people)
    assert reason(config) is None


def test_nobody_is_lost_to_broken_links(config, people):
    for photo in list((people / "Mei").iterdir()):
        photo.unlink()
        photo.symlink_to(people.parent / "unmounted" / photo.name)
    (people / "Zoe/1.jpg").unlink()
    assert "knows Mei" in obstacle(config)
    assert names_after_retraining(config) == ["Kofi", "Mei", "Zoe"]


def test_a_model_from_other_photos_of_the_same_people_is_left_alone(config, people):
    for photo in list(people.rglob("*.jpg")):
        photo.rename(photo.with_stem(f"other {photo.stem}"))
    assert "was not trained from the photos" in obstacle(config)


def test_a_read_only_model_is_left_alone(config):
    config.model_folder.chmod(0o555)
    assert "cannot be written" in obstacle(config)
    config.model_folder.chmod(0o755)


def test_the_owners_retraining_goes_on_without_the_missing_if_asked(config, people):
    shutil.rmtree(people / "Mei")
    retrain(config, pipeline.retrain, allow_empty=False, drop_missing=True)
    assert names_in_model(config) == ["Kofi", "Zoe"]


# The daemon's retrainer


def test_changes_during_a_retraining_are_all_learned(config, history, outbox, keep):
    retrainer = keep(Retrainer(config, take_up_model=lambda: None))
    retrainer.start()
    household = HouseholdService(config, history, outbox, retrainer)
    household.add_photo("Ann", PHOTO)
    assert retrainer.busy
    household.rename(household.find("Zoe"), "Zoë")
    until(lambda: not retrainer.busy, 60)
    assert (names_in_model(config), retrainer.problem) == (["Ann", "Kofi", "Mei", "Zoë"], "")


def test_the_trainers_failure_is_the_retrainers_problem(config, people, keep):
    (config.model_folder / "notes.txt").write_text("the trainer does not replace this")
    (people / "Zoe/1.jpg").unlink()
    retrainer = keep(Retrainer(config, take_up_model=lambda: None))
    retrainer.start()
    assert "something other than a model" in until(lambda: retrainer.problem, 60)

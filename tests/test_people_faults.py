"""Nobody is lost, merged or half forgotten, whatever the names and the folders are."""

import json
import resource
import shutil
from pathlib import Path

import cv2
import pytest
from conftest import edgeface, left_notice, likeness
from test_household import PHOTO, config, history, household, names_after_retraining, names_in_model, outbox, reason
from test_household_property import portrait_of, run_forked
from test_train import names_of

from edgeface import people as folder
from edgeface.cli.train import MOST_LINES_EACH, MOST_MEMBERS_SHOWN
from edgeface.demo.stage import Pose, draw
from edgeface.errors import UserError
from edgeface.household.retraining import retrain
from edgeface.household.service import NotFoundError
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.model import Model
from edgeface.recognition.model_folder import read, write
from edgeface.recognition.recipe import Recipe
from edgeface.store.models import ModelKeeper
from edgeface.training import pipeline

__all__ = ["config", "history", "household", "outbox"]  # fixtures


def add_visit(history, number, face, person=None):
    portrait = portrait_of(face, number)
    notice = left_notice(number, person)._replace(portrait=portrait)
    history.add(notice, EMBEDDER.describe(portrait.image, portrait.points))
    return f"v{number}"


def name_of(face, config):
    names_after_retraining(config)
    return names_of(Model.load(config.model_folder), Pose(face))[0]


# Names


def test_a_name_that_is_also_anothers_id_is_refused(household):
    household.rename(household.find("Zoe"), "Zoella")
    household.add_photo("Zoe", PHOTO)
    with pytest.raises(UserError, match="could mean Zoella"):
        household.find("zoe")


def test_a_new_person_cannot_take_a_members_name(household, people):
    with pytest.raises(UserError, match="already someone called Zoe"):
        household.add_photo("zoe", PHOTO)
    assert len(list(people.glob("Zoe/*"))) == 4


def test_a_photo_follows_its_person_through_a_rename(household, people):
    zoe = household.find("Zoe")
    household.rename(zoe, "Zoella")
    household.add_photo(zoe, PHOTO)
    assert (len(list(people.glob("Zoella/[!.]*"))), (people / "Zoe").exists()) == (5, False)


def test_a_photo_does_not_bring_a_forgotten_person_back(household):
    zoe = household.find("Zoe")
    household.forget(zoe)
    with pytest.raises(NotFoundError):
        household.add_photo(zoe, PHOTO)


def test_a_rename_on_a_full_disk_changes_nothing(household, people):
    household.rename(household.find("Zoe"), "Zoella")
    zoella = household.find("Zoella")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        with pytest.raises(OSError):
            household.rename(zoella, "Zed")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert folder.folders(people)[zoella] == people / "Zoella"


def test_a_visit_that_ends_while_a_rename_is_learned_has_the_new_name(household, history):
    household.rename(household.find("Zoe"), "Zoella")
    history.add(left_notice(0, "zoe"), likeness(0))
    assert history.visits()[0]["name"] == "Zoella"


def test_photos_are_shown_while_a_rename_is_learned(household):
    household.rename(household.find("Zoe"), "Zoella")
    assert household.album.thumbnail(household.photo("Zoella/1.jpg"))


@pytest.fixture
def mei_without_photos(config, household, history):
    add_visit(history, 0, "Mei", "mei")
    for number in range(1, 5):
        household.remove_photo(f"Mei/{number}.jpg")
    names_after_retraining(config)


def test_someone_with_only_visits_left_can_be_forgotten(household, mei_without_photos):
    assert "0 photos, 1 visit." in household.forget(household.find("Mei"))


def test_a_namesake_does_not_inherit_visits(household, mei_without_photos):
    with pytest.raises(UserError, match="already someone called"):
        household.add_photo("Mei", PHOTO)


# Forgetting


def test_forgetting_refuses_a_folder_that_is_a_link(config, household, people, tmp_path):
    (people / "Mei").symlink_to((people / "Mei").rename(tmp_path / "elsewhere"))
    with pytest.raises(UserError, match="is a link to"):
        household.forget(household.find("Mei"))
    assert "Mei" in names_in_model(config)


def test_forgetting_does_not_count_a_link_whose_original_stays(household, people, tmp_path):
    (people / "Mei/1.jpg").symlink_to((people / "Mei/1.jpg").rename(tmp_path / "original.jpg"))
    said = household.forget(household.find("Mei"))
    assert "3 photos" in said
    assert "originals stay" in said


def test_forgetting_refuses_while_the_named_people_folder_is_missing(config):
    flags = ["--state", config.state, "--people", config.state / "unmounted", "--yes"]
    assert "cannot be deleted" in edgeface("forget", "Mei", *flags, status=1).stderr
    assert "Mei" in names_in_model(config)


def test_forgetting_says_when_the_photos_are_not_here(household, people):
    shutil.rmtree(people)
    assert "would bring them back" in household.forget(household.find("Mei"))


def test_forgetting_takes_their_face_from_the_strangers_even_after_its_visit_expired(household, history, people):
    for number, face in enumerate(["Kofi", "stranger"]):
        household.correct(add_visit(history, number, face), None)
    history.database.query("DELETE FROM visits")
    household.forget(household.find("Kofi"))
    assert [file.stem[-2:] for file in people.glob("_strangers/*")] == ["v1"]


def test_a_misfiled_photo_stays_out_once_its_subject_is_forgotten(config, household, people):
    (people / "Kofi/4.jpg").rename(people / "Mei/misfiled.jpg")
    names_after_retraining(config)
    assert "Mei/misfiled.jpg" in household.forget(household.find("Kofi"))
    names_after_retraining(config)
    assert household.photo("Mei/misfiled.jpg").status == "flagged"


def test_the_others_photos_stay_listed_after_a_forgetting(household):
    household.forget(household.find("Kofi"))
    assert len(household.album.listed()) == 8


# A member marked as a stranger


def test_rejecting_a_match_warns_at_once(household, history):
    assert "matches Kofi" in household.correct(add_visit(history, 0, "Kofi", "kofi"), None)


def test_marking_a_stranger_does_not_warn(household, history):
    assert household.correct(add_visit(history, 0, "stranger"), None) is None


def test_a_later_confirmation_overrules_a_mistaken_rejection(config, household, history):
    household.correct(add_visit(history, 0, "Kofi", "kofi"), None)
    assert name_of("Kofi", config) is None
    household.correct(add_visit(history, 1, "Kofi"), household.find("Kofi"))
    assert name_of("Kofi", config) == "Kofi"
    assert [photo.status for photo in household.album.listed() if photo.person is None] == ["flagged"]


def test_a_confirmation_leaves_other_strangers_in_the_model(config, household, history):
    household.correct(add_visit(history, 0, "stranger"), None)
    household.correct(add_visit(history, 1, "Kofi"), household.find("Kofi"))
    names_after_retraining(config)
    assert len(Model.load(config.model_folder).gallery.strangers) == 1


# Retraining


def test_retrain_loses_nobody_unless_asked(config, people):
    shutil.rmtree(people / "Mei")
    assert "--drop-missing" in edgeface("retrain", "--state", config.state, status=1).stderr
    assert "Mei" in names_in_model(config)


def test_nobody_is_lost_to_photos_that_have_become_unusable(config, people):
    for photo in people.glob("Mei/*"):
        photo.write_bytes(b"")
    with pytest.raises(UserError, match="knows Mei"):
        names_after_retraining(config)
    assert "Mei" in names_in_model(config)


@pytest.mark.parametrize("spoil", [lambda model: (model / "manifest.json").write_bytes(b"cut"), shutil.rmtree])
def test_the_options_outlast_the_model(config, people, spoil):
    recipe = Recipe(method="eigen", false_naming_rate=0.001)
    pipeline.train(people, config.model_folder, recipe, {})
    spoil(config.model_folder)
    assert retrain(config, pipeline.retrain, allow_empty=False)[0].recipe == recipe


def test_a_lost_model_is_trained_again_by_itself(config):
    ModelKeeper(config.model_folder, config.state).first()
    shutil.rmtree(config.model_folder)
    assert names_after_retraining(config) == ["Kofi", "Mei", "Zoe"]


def test_an_older_file_that_is_put_back_over_a_photo_is_learned(config, people):
    shutil.copy2(people / "Zoe/2.jpg", people / "Zoe/1.jpg")
    assert reason(config) == "the photos were changed"


# The model's folder


def test_ones_own_files_with_a_models_names_are_not_replaced(people, tmp_path):
    (tmp_path / "mine").mkdir()
    for name in ("manifest.json", "report.json"):
        (tmp_path / "mine" / name).write_text('{"format": 1}')
    with pytest.raises(UserError, match="something other than a model"):
        pipeline.train(people, tmp_path / "mine", Recipe(), {})


def test_the_current_folder_takes_a_model_and_stays_the_same_folder(people, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    for _ in range(2):
        pipeline.train(people, Path(), Recipe(), {})
    assert (tmp_path / "here").samefile(".")
    assert not list((tmp_path / "here").glob(".*"))
    assert len(Model.load(tmp_path / "here").gallery.people) == 3


def test_a_kill_at_any_step_of_writing_in_place_leaves_a_whole_model(config, household, model_folder, monkeypatch):
    household.forget(household.find("Mei"))
    smaller, larger = read(config.model_folder)[1], read(model_folder)[1]
    monkeypatch.chdir(config.model_folder)
    for at_write in range(0, 200, 2):
        write(config.model_folder, larger)
        if run_forked(config, lambda _: write(config.model_folder, smaller), "kill", at_write):
            break
        assert read(config.model_folder)[1] in (smaller, larger)
    assert read(config.model_folder)[1] == smaller


def modes_in(top):
    return {path.stat().st_mode & 0o777 for path in [top, *top.rglob("*")]}


def test_a_model_is_private(config):
    config.model_folder.chmod(0o755)
    retrain(config, pipeline.retrain, allow_empty=False)
    assert modes_in(config.model_folder) == {0o700, 0o600}


def test_a_model_that_was_opened_to_its_group_stays_so(config):
    config.model_folder.chmod(0o750)
    write(config.model_folder, read(config.model_folder)[1])
    assert modes_in(config.model_folder) == {0o750, 0o640}


def test_uploads_and_corrections_are_private(household, history, people):
    ann = household.add_photo("Ann", PHOTO)
    household.correct(add_visit(history, 0, "stranger"), ann)
    household.correct(add_visit(history, 1, "Mei"), None)
    assert modes_in(people / "Ann") | modes_in(people / "_strangers") == {0o700, 0o600}


# The command's output


def test_someone_left_out_shows_in_the_status_and_the_json(people, tmp_path):
    (people / "Ann").mkdir()
    cv2.imwrite(people / "Ann/wall.jpg", draw([]))
    done = edgeface("train", people, "-o", tmp_path / "model", "--json", status=3)
    assert json.loads(done.stdout)["people_left_out"] == ["Ann"]


def test_a_large_household_gets_a_summary(people, tmp_path):
    for number in range(MOST_MEMBERS_SHOWN):
        (people / f"P{number}").mkdir()
        shutil.copy(people / "Zoe/1.jpg", people / f"P{number}")
    lines = edgeface("train", people, "-o", tmp_path / "model").stdout.splitlines()
    assert len(lines) < 2 * MOST_LINES_EACH + 5
    assert "photos used" in lines[0]

import json
import os
import shutil

import cv2
import numpy as np
import pytest
from conftest import edgeface

from edgeface.demo.stage import Pose, draw
from edgeface.errors import UserError
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Person, surcharges
from edgeface.recognition.model import Model, networks
from edgeface.recognition.model_folder import read, write
from edgeface.recognition.recipe import Recipe
from edgeface.training import advice
from edgeface.training.background import background_for
from edgeface.training.enrol import Faces, enrol
from edgeface.training.pipeline import retrain, train
from edgeface.training.reading import Reader


def names_of(model, *poses):
    image = draw(poses)
    return [match.person and match.person.name for match in model.identify(image, model.find(image))]


def trained(people, recipe=None):
    _, report = train(people, people.parent / "model", recipe or Recipe(), {})
    return Model.load(people.parent / "model"), report


def test_every_messy_file_gets_its_outcome(shared, tmp_path):
    _, report = train(shared / "data/messy-people", tmp_path / "model", Recipe(), {})
    outcomes = {outcome.file: outcome for outcome in report.outcomes}
    for file, expected in json.loads((shared / "data/messy-people.json").read_text()).items():
        status, _, reason = expected.partition(": ")
        if status == "ignored":
            assert file not in outcomes
        elif "friend" in file:
            assert outcomes[file].box[0] > cv2.imread(shared / "data/messy-people" / file).shape[1] / 2
        else:
            assert (outcomes[file].status, outcomes[file].reason[: len(reason)]) == (status, reason), file


TINY = pytest.mark.parametrize(("members", "photos"), [(1, 1), (1, 4), (2, 1), (2, 4)])


def cut_down(people, members, photos):
    for name in ["Mei", "Kofi"][: 3 - members]:
        shutil.rmtree(people / name)
    for photo in people.glob(f"*/[{photos + 1}-9].jpg"):
        photo.unlink()
    return people


@TINY
def test_a_tiny_household_names_its_member_and_no_stranger(people, members, photos):
    model, _ = trained(cut_down(people, members, photos))
    assert names_of(model, Pose("Zoe")) == ["Zoe"]
    assert names_of(model, Pose("stranger", 180), Pose("Mei", 460)) == [None, None]


@TINY
def test_a_tiny_household_without_a_cohort_names_nobody_and_is_told_why(people, members, photos):
    model, report = trained(cut_down(people, members, photos), Recipe(cohort="none"))
    assert names_of(model, Pose("Zoe", 180), Pose("stranger", 460)) == [None, None]
    assert any("Without a cohort" in warning for warning in report.warnings)


def test_only_someone_with_few_photos_is_said_to_need_more(people):
    for photo in people.glob("Zoe/[2-9].jpg"):
        photo.unlink()
    _, report = trained(people)
    assert [warning.partition(":")[0] for warning in report.warnings] == ["Zoe needs more photos"]


def test_an_empty_gallery_names_nobody(tmp_path):
    (tmp_path / "people").mkdir()
    retrain(tmp_path / "people", tmp_path / "model", None, allow_empty=True)
    assert names_of(Model.load(tmp_path / "model"), Pose("Zoe")) == [None]


@pytest.mark.parametrize(
    "options",
    [
        "--method fisher",
        "--method eigen",
        "--method ebgm",
        "--features gabor --drop 1",
        "--features pixels --cohort none",
    ],
)
def test_each_method_trains_and_identifies(people, tmp_path, options):
    for photo in people.glob("*/4.jpg"):
        photo.rename(tmp_path / f"{photo.parent.name}.jpg")
    cv2.imwrite(tmp_path / "stranger.jpg", draw([Pose("stranger")]))
    edgeface("train", people, "-o", tmp_path / "model", *options.split())
    files = [tmp_path / f"{name}.jpg" for name in ("Zoe", "Kofi", "Mei", "stranger")]
    lines = edgeface("identify", "--model", tmp_path / "model", "--json", *files).stdout.splitlines()
    *members, stranger = (json.loads(line)["faces"][0] for line in lines)
    assert [face["closest"] for face in members] == ["Zoe", "Kofi", "Mei"]
    assert stranger["name"] is None


def test_a_close_pair_is_warned_of_and_a_face_between_them_gets_no_name(people):
    (people / "Twin").mkdir()
    for name in ("3.jpg", "4.jpg"):
        (people / "Zoe" / name).rename(people / "Twin" / name)
    model, report = trained(people)
    assert any(warning.startswith("Twin and Zoe may be confused") for warning in report.warnings)
    assert names_of(model, Pose("Zoe")) == [None]


def test_one_name_goes_to_one_face_of_a_picture(model):
    assert sorted(names_of(model, Pose("Kofi", 180), Pose("Kofi", 460)), key=str) == ["Kofi", None]


def test_the_owner_of_a_group_photo_is_the_face_that_the_other_photos_show(people):
    cv2.imwrite(people / "Mei/group.jpg", draw([Pose("stranger", 280, 1.3), Pose("Mei", 540, 0.7)]))
    model, report = trained(people)
    assert next(outcome.box[0] for outcome in report.outcomes if "group" in outcome.file) > 450
    assert names_of(model, Pose("stranger")) == [None]


def test_a_lower_rate_raises_every_threshold(people, model):
    assert (trained(people, Recipe(false_naming_rate=1e-4))[0].gallery.thresholds > model.gallery.thresholds).all()


def test_with_no_usable_photo_it_says_why_and_keeps_the_old_model(tmp_path, model_folder):
    (tmp_path / "people/Ann").mkdir(parents=True)
    cv2.imwrite(tmp_path / "people/Ann/wall.jpg", draw([]))
    shutil.copytree(model_folder, tmp_path / "model")
    assert "Ann/wall.jpg: no face" in edgeface("train", tmp_path / "people", "-o", tmp_path / "model", status=1).stderr
    assert len(Model.load(tmp_path / "model").gallery.people) == 3


def test_a_folder_that_is_no_model_is_never_replaced(people):
    assert "something other than a model" in edgeface("train", people, "-o", people, status=1).stderr
    assert len(list(people.glob("*/*.jpg"))) == 12


def test_a_kill_at_any_step_of_writing_leaves_a_whole_model(people, model_folder, monkeypatch):
    shutil.rmtree(people / "Mei")
    trained(people)
    new, sizes = read(people.parent / "model")[1], []
    while not sizes or sizes[-1] == 3:
        target = shutil.copytree(model_folder, people.parent / f"try{len(sizes)}")
        steps = iter(range(len(sizes)))

        def dying(real, steps=steps):
            return lambda *arguments: (next(steps), real(*arguments))[1]

        with monkeypatch.context() as patch, pytest.raises(StopIteration):
            patch.setattr(os, "fsync", dying(os.fsync))
            patch.setattr(os, "rename", dying(os.rename))
            write(target, new)
        sizes.append(len(Model.load(target).gallery.people))
    assert len(sizes) > 5
    assert sizes[-1] == 2


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("projection.onnx", lambda content: content[:-400] + bytes(400), "does not match its checksum"),
        ("gallery.npz", lambda content: content[:100], "damaged or incomplete"),
        ("manifest.json", lambda content: content[:100], "damaged or incomplete"),
        ("manifest.json", lambda content: content.replace(b'"format": 2', b'"format": 3'), "newer format 3"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, model_folder, file, spoil, message):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    (folder / file).write_bytes(spoil((folder / file).read_bytes()))
    with pytest.raises(UserError, match=message):
        Model.load(folder)


@pytest.mark.parametrize("turn", [cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE])
def test_photos_that_lie_on_their_side_or_head_are_used(people, turn):
    for photo in people.glob("Zoe/*.jpg"):
        cv2.imwrite(photo, cv2.rotate(cv2.imread(photo), turn))
    model, report = trained(people)
    assert {outcome.status for outcome in report.outcomes} == {"used"}
    assert names_of(model, Pose("Zoe")) == ["Zoe"]


def test_someone_whom_the_cohort_crowds_as_it_does_a_baby_is_warned_of():
    """The most crowded of the shipped averages is one of babies, and the least crowded one of adults."""
    recipe = Recipe()
    background = background_for(recipe, Reader(recipe.features, networks(recipe.features)))
    centred = unit(background.averages - background.scatter.mean)
    by_crowding = background.averages[np.argsort(surcharges(centred, centred))]
    faces = Faces(np.repeat(by_crowding[[0, -1]], 3, axis=0), np.repeat([0, 1], 3))
    enrolled = enrol([Person("ann", "Ann"), Person("baby", "Baby")], faces, recipe, background)
    [warning] = advice.warnings(enrolled, faces.labels, recipe)
    assert warning.startswith("Baby is hard to tell from other people")

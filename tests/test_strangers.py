"""Real photos of people whom no network or cohort was fitted on."""

import shutil

import numpy as np
import pytest

from edgeface.evaluate.bench import Bench
from edgeface.evaluate.datasets import Item
from edgeface.evaluate.households import draws, faces_in, play
from edgeface.evaluate.protocols import lfw_draws, same_camera
from edgeface.evaluate.video import video
from edgeface.recognition.model import Model, project
from edgeface.recognition.recipe import Recipe
from edgeface.training.pipeline import train


@pytest.fixture(scope="module")
def lfw(shared):
    """The trials of households with ten photos each, and with one."""
    bench, folder = Bench({}), shared / "data/lfw-test"
    items = [Item(path, path.stem[:-5]) for path in sorted(folder.glob("strangers/*.jpg"))]
    items += [Item(path, path.parent.name) for path in sorted(folder.glob("members/*/*.jpg"))]
    subjects = bench.describe(items, bench.front())
    return {photos: play(subjects, lfw_draws(subjects.labels, 5, photos), bench.enroller()) for photos in (10, 1)}


@pytest.mark.parametrize("photos", [10, 1])
def test_strangers_in_web_photos_get_no_name(lfw, photos):
    assert lfw[photos].strangers_named().of == 20_000
    assert lfw[photos].strangers_named().share <= 0.002


def test_members_in_web_photos_are_named(lfw):
    assert lfw[10].members_named().share >= 0.93
    assert lfw[10].named_at(0.01).share >= 0.98


@pytest.fixture(scope="module")
def own_camera(shared):
    """Each set is left out of the margin that it is measured with."""
    [table] = same_camera(Bench({name: shared / "data" / name for name in ("orl", "yale", "london")}))
    return table.rows


def test_strangers_on_the_households_own_camera_get_no_name(own_camera):
    assert max(strangers.share for *_, strangers in own_camera) <= 0.005


def test_members_on_the_households_own_camera_are_named(own_camera):
    assert min(members.share for _, shape, members, _ in own_camera if shape == "5 x 5") >= 0.9


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe("eigen", "pixels", cohort="none"),
        Recipe("fisher", "pixels"),
        Recipe(cohort="none"),
        Recipe("ebgm", "graphs"),
    ],
    ids=lambda recipe: f"{recipe.method} {recipe.features} {recipe.cohort}",
)
def test_a_weak_method_pays_in_names_missed_and_not_in_strangers_named(shared, recipe):
    bench = Bench({"yale": shared / "data/yale"}, recipe)
    for size in (1, 2, 5):
        weak, default = (
            play(subjects, draws(subjects.labels, size, 5, 12), bench.enroller(tried))
            for tried in (recipe, Recipe())
            for subjects in [bench.subjects("yale", bench.front(tried))]
        )
        assert weak.strangers_named().share <= 0.005
        assert weak.members_named().share < default.members_named().share


def test_a_rejected_match_pushes_back_without_costing_the_member(shared):
    """A lax rate is used to get a false match at all."""
    bench = Bench({"orl": shared / "data/orl"}, Recipe(false_naming_rate=0.2))
    subjects = bench.subjects("orl")
    split = next(draws(subjects.labels, 5, 5, 1))
    faces, _ = faces_in(subjects, split.enrolled)

    def named(rows, rejected=None):
        network, gallery = bench.enroller()(faces._replace(strangers=rejected))
        return gallery.match_all(gallery.probes(project(network, subjects.features[rows]))).named

    mistaken = split.strangers[named(split.strangers)]
    theirs = mistaken[subjects.labels[mistaken] == np.bincount(subjects.labels[mistaken]).argmax()]
    assert len(theirs) > 1
    assert not named(theirs, subjects.features[theirs[:1]]).any()
    assert (named(split.members, subjects.features[theirs[:1]]) == named(split.members)).all()


def test_the_strangers_folder_is_read(people):
    shutil.move(people / "Mei", people / "_strangers")
    train(people, people.parent / "model", Recipe(), {})
    gallery = Model.load(people.parent / "model").gallery
    assert (len(gallery.people), len(gallery.strangers)) == (2, 4)


@pytest.fixture(scope="module")
def signers(shared):
    """The visits of members, and of strangers."""
    [table] = video(Bench({"signers": shared / "data/videos/signers"}))
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]


def test_no_visit_in_real_video_gets_a_wrong_name(signers):
    assert [visits["Wrong name"] for visits in signers] == [0, 0]


def test_members_in_real_video_are_named_and_never_called_strangers_first(signers):
    members, _ = signers
    assert members["Stranger first"] == 0
    assert members["As wanted"].share >= 0.95


def test_strangers_in_real_video_are_called_strangers(signers):
    _, strangers = signers
    assert strangers["As wanted"].share >= 0.88

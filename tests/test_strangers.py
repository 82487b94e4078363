"""Real photos of people whom no network or cohort was fitted on."""

import shutil

import numpy as np
import pytest

from edgeface.evaluate.bench import Bench
from edgeface.evaluate.datasets import Item
from edgeface.evaluate.households import as_trained, draws, faces_in, numbered, play
from edgeface.evaluate.protocols import lfw_draws, same_camera
from edgeface.evaluate.video import video
from edgeface.recognition.manifest import Recipe
from edgeface.recognition.model import Model, project
from edgeface.train.enrol import enrol
from edgeface.train.pipeline import train


def test_lfw_strangers_stay_within_the_rate_and_members_are_named(shared):
    bench, folder = Bench({}), shared / "data/lfw-test"
    items = [Item(path, path.stem[:-5]) for path in sorted(folder.glob("strangers/*.jpg"))]
    items += [Item(path, path.parent.name) for path in sorted(folder.glob("members/*/*.jpg"))]
    subjects = bench.describe(items, bench.front(bench.recipe))
    trials = play(subjects, lfw_draws(subjects.labels), as_trained(bench.recipe))
    assert trials.strangers_named().of == 20_000
    assert trials.strangers_named().share <= 0.002
    assert trials.members_named().share >= 0.93
    assert trials.named_at(0.01).share >= 0.98


def test_strangers_on_the_households_own_camera_stay_strangers(shared):
    """With its set left out, one London row is just over the rate: docs/accuracy.md has it."""
    bench = Bench({name: shared / "data" / name for name in ("orl", "yale", "london")})
    [table], [shipped] = same_camera(bench), same_camera(bench, as_trained(bench.recipe))
    assert max(strangers.share for *_, strangers in table.rows) <= 0.0055
    assert max(strangers.share for *_, strangers in shipped.rows) <= 0.005
    assert min(members.share for _, shape, members, _ in table.rows if shape == "5 x 5") >= 0.9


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
def test_a_weak_method_pays_in_names_missed(shared, recipe):
    bench = Bench({"yale": shared / "data/yale"}, recipe)
    subjects = bench.subjects("yale", bench.front(recipe))
    for size in (1, 2, 5):
        trials = play(subjects, draws(subjects.labels, size, 5, 12), as_trained(recipe))
        assert trials.strangers_named().share <= 0.005


def test_a_rejected_match_pushes_back_without_costing_the_member(shared):
    """A lax rate is used to get a false match at all."""
    bench = Bench({"orl": shared / "data/orl"}, Recipe(false_naming_rate=0.2))
    subjects = bench.subjects("orl", bench.front(bench.recipe))
    split = next(draws(subjects.labels, 5, 5, 1))
    faces, _ = faces_in(subjects, split.enrolled)

    def named(rows, rejected=None):
        enrolled = enrol(numbered(faces.labels), faces._replace(strangers=rejected), bench.recipe)
        return np.array(
            [bool(enrolled.gallery.match(v).person) for v in project(enrolled.network, subjects.features[rows])]
        )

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


def test_visits_in_real_video_get_the_right_name_or_none(shared):
    [table] = video(Bench({"signers": shared / "data/videos/signers"}))
    members, strangers = (dict(zip(table.columns, row, strict=True)) for row in table.rows)
    assert members["Wrong name"] == strangers["Wrong name"] == members["Stranger first"] == 0
    assert members["As wanted"].share >= 0.93  # all but the signer with glaring glasses; see docs/accuracy.md
    assert strangers["As wanted"].share >= 0.9

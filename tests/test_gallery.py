"""The naming rule, on made-up vectors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Gallery, Person
from edgeface.training import calibrate
from edgeface.training.cohort import averages_around

SIZE = 128
CHILDHOOD = np.eye(SIZE, dtype=np.float32)[0]


def faces(seed, count, childlike=0.0):
    """Different people. Children share a direction, as they do to every network."""
    return unit(unit(np.random.default_rng(seed).standard_normal((count, SIZE), np.float32)) + childlike * CHILDHOOD)


def gallery_of(templates, cohort, margin=0):
    people = [Person(str(number), str(number)) for number in range(len(templates))]
    thresholds = calibrate.thresholds(templates, cohort, 0.005, margin)
    spread = calibrate.spread_of(templates, cohort)
    return Gallery(people, templates, np.arange(len(people)), thresholds, templates[:0], cohort, spread)


def share_named(gallery, vectors):
    return gallery.match_all(gallery.probes(vectors)).named.mean()


def test_children_in_the_cohort_keep_other_children_from_a_childs_name():
    child, others, adults = faces(0, 1, childlike=1), faces(1, 2000, childlike=1), faces(2, 1700)
    mixed, margin = np.vstack([adults, faces(3, 300, childlike=1)]), calibrate.margin_for("learned fld")
    assert share_named(gallery_of(child, adults, margin), others) > 0.5
    assert share_named(gallery_of(child, mixed, margin), others) < 0.005


def test_children_in_the_cohort_cost_an_adult_next_to_nothing():
    adult, adults = faces(0, 1), faces(2, 2000)
    mixed = np.vstack([adults[:1700], faces(3, 300, childlike=1)])
    assert gallery_of(adult, mixed).thresholds == pytest.approx(gallery_of(adult, adults).thresholds, abs=0.02)


def test_a_larger_household_gets_higher_thresholds():
    everyone, cohort = faces(0, 50), faces(1, 2000)
    assert (gallery_of(everyone, cohort).thresholds[:5] > gallery_of(everyone[:5], cohort).thresholds).all()


@pytest.mark.parametrize("size", [1, 2, 4])
def test_a_projection_with_few_dimensions_names_nobody(size):
    templates = unit(faces(0, 2)[:, :size])
    assert share_named(gallery_of(templates, unit(faces(1, 2000)[:, :size])), templates) == 0


@given(st.integers(0, 1000), st.floats(0, 1))
def test_a_mean_of_probes_has_the_mean_score_and_threshold(seed, share):
    gallery = gallery_of(faces(0, 1), faces(1, 200))
    probes = gallery.probes(faces(seed, 2, childlike=0.5))
    one, other, mean = map(gallery.match, (*probes, share * probes[0] + (1 - share) * probes[1]))
    assert mean.margin == pytest.approx(share * one.margin + (1 - share) * other.margin, abs=1e-4)


def test_no_average_of_the_cohort_is_one_persons_features():
    everyone = faces(0, 200)
    assert (averages_around(np.arange(200), everyone) @ everyone.T).max() < 0.8


def test_varied_photos_lower_a_threshold_but_only_so_far():
    template, cohort = faces(0, 1), faces(1, 2000)
    lone, one_camera, varied, mixed_up = (
        calibrate.thresholds(length * template, cohort, 0.005, margin=0)[0] for length in (1, 0.92, 0.7, 0.4)
    )
    assert lone == pytest.approx(one_camera)
    assert varied < lone - 0.03
    assert mixed_up == pytest.approx(varied)

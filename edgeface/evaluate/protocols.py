"""The open-set protocols: LFW households, degraded probes, and households on one camera."""

from collections.abc import Iterator

import numpy as np

from edgeface.evaluate.bench import SAME_CAMERA, Bench
from edgeface.evaluate.households import Enroller, Split, Trials, as_trained, draws, play, unprojected
from edgeface.evaluate.subjects import DEGRADATIONS, Subjects
from edgeface.evaluate.tables import Cell, Table
from edgeface.vision.align import Array

LFW_METHOD = (
    "20 households of 5 of the test identities with 15 photos or more, 10 photos enrolled and 5 as probes; strangers "
    "are all photos of the other test identities. Brackets hold counts and a 95% interval."
)
LFW_COLUMNS = ("Rank 1", "Members at 1%", "Members at 0.1%", "Members, default", "Strangers, default")
HOUSEHOLDS = 60


def lfw_draws(labels: Array, size: int = 5, photos: int = 10) -> Iterator[Split]:
    if size > 20:  # only 24 people have 15 photos
        return draws(labels, size, photos, 4, probes=5, fewest=photos + 1)
    return draws(labels, size, photos, 20, probes=5, fewest=15)


def figures_of(trials: Trials) -> list[Cell]:
    named = [trials.named_at(0.01), trials.named_at(0.001), trials.members_named(), trials.strangers_named()]
    return [trials.rank_one(), *named]


def lfw(bench: Bench) -> Iterator[Table]:
    subjects, enroller = bench.subjects("lfw", bench.front(bench.recipe)), as_trained(bench.recipe, bench.cohort)
    shapes = [(5, 10), (1, 10), (2, 10), (5, 1), (50, 5)]
    rows = [
        [f"{size} x {photos} photos", *figures_of(play(subjects, lfw_draws(subjects.labels, size, photos), enroller))]
        for size, photos in shapes
        if np.sum(np.bincount(subjects.labels) > photos) >= size
    ]
    raw = figures_of(play(subjects, lfw_draws(subjects.labels), unprojected()))
    rows.append(["5 x 10, features without the projection", *raw[:3], "-", "-"])
    yield Table("LFW households", f"The first row: {LFW_METHOD}", ["Household", *LFW_COLUMNS], rows)


def degraded(bench: Bench, enroller: Enroller | None = None) -> Iterator[Table]:
    front, enroller = bench.front(bench.recipe), enroller or as_trained(bench.recipe, bench.cohort)
    subjects, rows = bench.subjects("lfw", front), []
    for name, spoil in DEGRADATIONS.items():
        probes = bench.describe(bench.items["lfw"], front, spoil)
        rows.append([name, *figures_of(play(subjects, lfw_draws(subjects.labels), enroller, probes))])
    yield Table("Degraded probes", "LFW households, with the probes alone spoiled.", ["Probes", *LFW_COLUMNS], rows)


def same_camera_sets(bench: Bench) -> Iterator[tuple[str, Subjects]]:
    for name in SAME_CAMERA:
        if name in bench.items:
            yield name, bench.subjects(name, bench.front(bench.recipe))


def same_camera_draws(name: str, subjects: Subjects, size: int, photos: int, count: int) -> Iterator[Split]:
    """Nobody enrols Extended Yale B's hardest lighting, in which the lamp is beside or behind the head."""
    hardest = (subjects.conditions == "5") & (name == "yaleb")
    rows = np.flatnonzero(~hardest)
    for split in draws(subjects.labels[rows], size, photos, count):
        theirs = np.isin(subjects.labels, subjects.labels[rows[split.enrolled]])
        members = np.r_[rows[split.members], np.flatnonzero(hardest & theirs)]
        yield Split(rows[split.enrolled], members, np.flatnonzero(~theirs))


def same_camera_shapes(subjects: Subjects) -> list[tuple[int, int]]:
    """People in the household, and photos of each."""
    sizes = np.bincount(subjects.labels)
    large = [(50, 5)] if len(sizes) > 75 else [(15, 5)] if len(sizes) > 30 else []
    return [(1, 5), (2, 5), (5, 5), *large, *([(5, 1)] if sizes.min() > 2 else [])]


def same_camera(bench: Bench, enroller: Enroller | None = None, count: int = HOUSEHOLDS) -> Iterator[Table]:
    rows: list[list[Cell]] = []
    for name, subjects in same_camera_sets(bench):
        for size, photos in same_camera_shapes(subjects):
            splits = same_camera_draws(name, subjects, size, photos, count)
            trials = play(subjects, splits, enroller or as_trained(bench.recipe, bench.cohort, left_out=name))
            hardest = (subjects.conditions[trials.row] == "5") & (name == "yaleb")
            shape = f"{size} x {min(photos, np.bincount(subjects.labels).min() - 1)}"
            rows.append([name, shape, trials.members_named(~hardest), trials.strangers_named(~hardest)])
            if hardest.any() and (size, photos) == (5, 5):
                rows.append(["yaleb, subset 5", shape, trials.members_named(hardest), trials.strangers_named(hardest)])
    method = (
        f"{count} households for each row, at the default threshold. Everyone else in "
        "the set is a stranger. Brackets hold counts and a 95% interval."
    )
    yield Table("Same-camera households", method, ["Set", "People x photos", "Members named", "Strangers named"], rows)

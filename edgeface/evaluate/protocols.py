"""Adults: LFW households, degraded probes, covered faces, and households on one camera."""

from collections.abc import Iterator

import numpy as np

from edgeface.evaluate.bench import SAME_CAMERA, Bench
from edgeface.evaluate.households import Enroller, Split, Trials, by_cosine, draws, play
from edgeface.evaluate.subjects import DEGRADATIONS, Subjects
from edgeface.evaluate.tables import Cell, Table
from edgeface.vision.align import Array

LFW_METHOD = (
    "20 households of 5 of the test identities with 15 photos or more, 10 photos enrolled and 5 as probes; strangers "
    "are all photos of the other test identities. Brackets hold counts and a 95% interval."
)
LFW_COLUMNS = ("Rank 1", "Members at 1%", "Members at 0.1%", "Members, default", "Strangers, default")
LFW_SHAPES = ((5, 10), (1, 10), (2, 10), (5, 1), (50, 5))  # people, and photos of each
HOUSEHOLDS = 60


def lfw_draws(labels: Array, size: int = 5, photos: int = 10) -> Iterator[Split]:
    if size > 20:  # only 24 people have 15 photos
        return draws(labels, size, photos, 4, probes=5, fewest=photos + 1)
    return draws(labels, size, photos, 20, probes=5, fewest=15)


def figures_of(trials: Trials) -> list[Cell]:
    named = [trials.named_at(0.01), trials.named_at(0.001), trials.members_named(), trials.strangers_named()]
    return [trials.rank_one(), *named]


def lfw(bench: Bench) -> Iterator[Table]:
    subjects = bench.subjects("lfw")
    rows: list[list[Cell]] = []
    for size, photos in LFW_SHAPES:
        if np.sum(np.bincount(subjects.labels) > photos) >= size:
            trials = play(subjects, lfw_draws(subjects.labels, size, photos), bench.enroller())
            rows.append([f"{size} x {photos} photos", *figures_of(trials)])
    raw = figures_of(play(subjects, lfw_draws(subjects.labels), by_cosine()))
    rows.append(["5 x 10, features without the projection", *raw[:3], "-", "-"])
    yield Table("LFW households", f"The first row: {LFW_METHOD}", ["Household", *LFW_COLUMNS], rows)


def degraded(bench: Bench, enroller: Enroller | None = None) -> Iterator[Table]:
    subjects = bench.subjects("lfw")
    rows: list[list[Cell]] = []
    for name, spoil in DEGRADATIONS.items():
        probes = bench.describe(bench.items["lfw"], bench.front(), spoil)
        trials = play(subjects, lfw_draws(subjects.labels), enroller or bench.enroller(), probes)
        rows.append([name, *figures_of(trials)])
    yield Table("Degraded probes", "LFW households, with the probes alone spoiled.", ["Probes", *LFW_COLUMNS], rows)


def _draws_enrolling(subjects: Subjects, enrollable: Array, size: int, photos: int, count: int) -> Iterator[Split]:
    """Only the rows of the mask are enrolled. The others are probes too."""
    rows = np.flatnonzero(enrollable)
    for split in draws(subjects.labels[rows], size, photos, count):
        theirs = np.isin(subjects.labels, subjects.labels[rows[split.enrolled]])
        members = np.r_[rows[split.members], np.flatnonzero(theirs & ~enrollable)]
        yield Split(rows[split.enrolled], members, np.flatnonzero(~theirs))


def covered(bench: Bench) -> Iterator[Table]:
    subjects = bench.subjects("occluded")
    splits = _draws_enrolling(subjects, subjects.conditions == "neutral", 5, 5, HOUSEHOLDS)
    trials = play(subjects, splits, bench.enroller())
    rows: list[list[Cell]] = []
    for condition in ("neutral", "sunglasses", "masked"):
        chosen = subjects.conditions[trials.row] == condition
        rows.append([condition, trials.members_named(chosen), trials.strangers_named(chosen)])
    method = f"{HOUSEHOLDS} households of 5 from Real World Occluded Faces, each enrolled from 5 uncovered photos."
    yield Table("Masks and sunglasses", method, ["Probes", "Members named", "Strangers named"], rows)


def in_hardest_light(name: str, subjects: Subjects) -> Array:
    """Extended Yale B's subset 5, in which the lamp is beside or behind the head. It is reported apart."""
    return (subjects.conditions == "5") & (name == "yaleb")


def same_camera_draws(name: str, subjects: Subjects, size: int, photos: int, count: int) -> Iterator[Split]:
    return _draws_enrolling(subjects, ~in_hardest_light(name, subjects), size, photos, count)


def same_camera_shapes(subjects: Subjects) -> list[tuple[int, int]]:
    """People in the household, and photos of each."""
    sizes = np.bincount(subjects.labels)
    shapes = [(1, 5), (2, 5), (5, 5)]
    if len(sizes) > 30:
        shapes.append((50 if len(sizes) > 75 else 15, 5))
    if sizes.min() > 2:
        shapes.append((5, 1))
    return shapes


def same_camera(bench: Bench, enroller: Enroller | None = None, count: int = HOUSEHOLDS) -> Iterator[Table]:
    rows: list[list[Cell]] = []
    for name in [name for name in SAME_CAMERA if name in bench.items]:
        subjects = bench.subjects(name)
        for size, photos in same_camera_shapes(subjects):
            splits = same_camera_draws(name, subjects, size, photos, count)
            trials = play(subjects, splits, enroller or bench.enroller(left_out=name))
            hardest = in_hardest_light(name, subjects)[trials.row]
            shape = f"{size} x {min(photos, np.bincount(subjects.labels).min() - 1)}"
            rows.append([name, shape, trials.members_named(~hardest), trials.strangers_named(~hardest)])
            if hardest.any() and (size, photos) == (5, 5):
                rows.append(["yaleb, subset 5", shape, trials.members_named(hardest), trials.strangers_named(hardest)])
    method = (
        f"{count} households for each row, at the default threshold. Everyone else in "
        "the set is a stranger. Brackets hold counts and a 95% interval."
    )
    yield Table("Same-camera households", method, ["Set", "People x photos", "Members named", "Strangers named"], rows)

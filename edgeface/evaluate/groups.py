"""Strangers of the household's own age or origin, who look most like it."""

from collections.abc import Iterator

import numpy as np

from edgeface.evaluate.bench import Bench
from edgeface.evaluate.datasets import UTK_ORIGINS
from edgeface.evaluate.families import Families
from edgeface.evaluate.households import NO_ROWS, Split, play
from edgeface.evaluate.subjects import Subjects
from edgeface.evaluate.tables import Cell, Table
from edgeface.recognition.features import Pixels
from edgeface.vision.align import Array
from edgeface.vision.quality import USABLE

HOUSEHOLDS, MOST_STRANGERS = 100, 1000
CHILDREN, ADULTS = 2, 4  # in a household
DUPLICATE = 0.95  # the correlation of two faces' grey levels from which they are one photo


def _some(random: np.random.Generator, rows: Array) -> Array:
    return random.permutation(rows)[:MOST_STRANGERS]


def group_draws(pixels: Subjects, in_group: Array, size: int, count: int) -> Iterator[Split]:
    """Households of one photo each. `pixels` has the grey levels, by which copies of those photos are left out."""
    random = np.random.default_rng(size)
    usable = np.flatnonzero(in_group & (pixels.quality >= USABLE))
    for _ in range(count):
        enrolled, strangers = random.choice(usable, size, replace=False), _some(random, usable)
        correlations = pixels.features[strangers] @ pixels.features[enrolled].T
        yield Split(enrolled, NO_ROWS, strangers[correlations.max(axis=1) < DUPLICATE])


def sibling_draws(people: Families, strangers: Array, count: int) -> Iterator[Split]:
    """Households of children from the families, with several photos each."""
    random, children = np.random.default_rng(0), people.children()
    for _ in range(count):
        chosen = random.choice(len(children), CHILDREN, replace=False)
        yield Split(np.concatenate([children[index] for index in chosen]), NO_ROWS, _some(random, strangers))


def groups(bench: Bench) -> Iterator[Table]:
    subjects, pixels, enroller = bench.subjects("utk"), bench.subjects("utk", Pixels()), bench.enroller()
    ages = np.array([int(condition.split()[0]) for condition in subjects.conditions])
    origins = np.array([condition.split()[1] for condition in subjects.conditions])
    kinds = [
        ("Ages 0 to 3", ages <= 3, CHILDREN),
        ("Ages 4 to 12", (ages >= 4) & (ages <= 12), CHILDREN),
        ("Over 70", ages > 70, ADULTS),
        *((origin, origins == origin, ADULTS) for origin in UTK_ORIGINS),
    ]
    rows: list[list[Cell]] = []
    for title, in_group, size in kinds:
        trials = play(subjects, group_draws(pixels, in_group, size, HOUSEHOLDS), enroller)
        rows.append([title, f"{size} x 1", trials.strangers_named()])
    if "families" in bench.items:
        members = bench.subjects("families")
        for title, low, high in (("ages 0 to 3", 0, 3), ("ages 3 to 12", 3, 12)):
            in_group = (ages >= low) & (ages <= high) & (subjects.quality >= USABLE)
            strangers = len(members.labels) + np.flatnonzero(in_group)
            splits = sibling_draws(Families.of(bench.items["families"]), strangers, HOUSEHOLDS)
            trials = play(members.joined(subjects), splits, enroller)
            rows.append([f"The families' children, and {title}", f"{CHILDREN} x 5", trials.strangers_named()])
    method = (
        f"{HOUSEHOLDS} households for each group of UTKFace, each against up to {MOST_STRANGERS} other usable photos "
        "of that group, less duplicates. Brackets hold counts and a 95% interval."
    )
    yield Table("Age and origin", method, ["Group", "People x photos", "Strangers named"], rows)

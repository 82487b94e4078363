"""Each method as the product runs it, against lighting, head turn, roll and size. All figures are rank 1."""

from collections.abc import Iterator

import numpy as np

from edgeface.evaluate.bench import METHODS, Bench
from edgeface.evaluate.households import closed_set
from edgeface.evaluate.subjects import resized, rolled
from edgeface.evaluate.tables import Cell, Rate, Table
from edgeface.recognition.recipe import Recipe

PANS = (0, 15, 30, 45)
IMM_PROBES = {"Smiling": ["2"], "Turned about 30 degrees": ["3", "4"], "Side light": ["5"]}


def lighting(bench: Bench) -> Iterator[Table]:
    rows: list[list[Cell]] = []
    methods = bench.chosen() | METHODS | {"SKKUfaces, gabor": Recipe("skku", "gabor", cohort="none")}
    for title, recipe in methods.items():
        subjects = bench.subjects("yaleb", bench.front(recipe))
        trials = closed_set(subjects, subjects.conditions == "1", bench.enroller(recipe))
        rows.append([title, *(trials.rank_one(subjects.conditions[trials.row] == n) for n in "2345")])
    method = "Rank 1 on Extended Yale B, trained on subset 1, by the lamp's angle from the camera."
    yield Table("Lighting", method, ["Method", "To 25 degrees", "To 50", "To 77", "Beyond"], rows)


def turn(bench: Bench) -> Iterator[Table]:
    level = [item for item in bench.items["pointing"] if item.condition.split()[1] == "0"]
    series, _, pans = np.array([item.condition.split() for item in level], int).T
    rows: list[list[Cell]] = []
    for title, recipe in (bench.chosen() | METHODS).items():
        subjects, hits = bench.describe(level, bench.front(recipe)), np.zeros(len(level), bool)
        for known in (1, 2):
            trials = closed_set(subjects, (series == known) & (pans == 0), bench.enroller(recipe))
            hits[trials.row] |= trials.right & (series[trials.row] != known)
        rows.append([title, *(Rate.among(hits[np.abs(pans) == pan]) for pan in PANS)])
    method = "Rank 1 on Pointing'04: one frontal photo from one series against the other series, both ways."
    yield Table("Head turn", method, ["Method", *(f"{pan} degrees" for pan in PANS)], rows)


def pose(bench: Bench) -> Iterator[Table]:
    rows: list[list[Cell]] = []
    for title, recipe in (bench.chosen() | METHODS).items():
        subjects = bench.subjects("imm", bench.front(recipe))
        trials = closed_set(subjects, subjects.conditions == "1", bench.enroller(recipe))
        conditions = subjects.conditions[trials.row]
        rows.append([title, *(trials.rank_one(np.isin(conditions, kind)) for kind in IMM_PROBES.values())])
    yield Table("IMM", "Rank 1 with one neutral frontal photo of each person enrolled.", ["Method", *IMM_PROBES], rows)


def roll_and_size(bench: Bench) -> Iterator[Table]:
    items = [item for item in bench.items["orl"] if int(item.condition) <= 7]
    enrolled = np.array([int(item.condition) <= 5 for item in items])
    spoils = {
        "As taken": None,
        "Rolled 20": rolled(20),
        "Rolled 35": rolled(35),
        "Half size": resized(0.5),
        "Double": resized(2),
    }
    rows: list[list[Cell]] = []
    for title, recipe in (bench.chosen() | METHODS).items():
        views = [bench.describe(items, bench.front(recipe), spoil) for spoil in spoils.values()]
        rows.append(
            [title, *(closed_set(views[0], enrolled, bench.enroller(recipe), probes).rank_one() for probes in views)]
        )
    method = "Rank 1 on ORL through the detector: five photos enrolled, and two as probes. Roll is in degrees."
    yield Table("Roll and size", method, ["Method", *spoils], rows)

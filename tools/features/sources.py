"""The public sets behind the feature network: where they come from, and what each photo may be used for."""

import csv
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from edgeface.evaluate.datasets import Item, family_part, is_measured_with_occlusion, is_test_identity

# `train` also makes the cohort. `calibrate` fits thresholds, and `measure` is read only to keep its people out.
Use = Literal["train", "calibrate", "measure"]
UNKNOWN_AGE = -1
# The youngest of each FairFace band. A spreadsheet has turned two bands into dates.
FAIRFACE_AGES = {"0-2": 0, "03-Sep": 3, "Oct-19": 10, "more than 70": 70} | {
    f"{age}-{age + 9}": age for age in range(20, 70, 10)
}


class Photo(NamedTuple):
    item: Item
    use: Use
    age: int = UNKNOWN_AGE
    origin: str = ""


def lfw(folder: Path) -> Iterator[Photo]:
    for path in sorted(folder.glob("*/*.jpg")):
        yield Photo(Item(path, path.parent.name), "measure" if is_test_identity(path.parent.name) else "train")


def families(folder: Path) -> Iterator[Photo]:
    uses: dict[int, Use] = {1: "measure", 2: "train", 3: "calibrate"}
    for family in sorted(folder.iterdir()):
        if use := uses.get(family_part(family.name)):
            for path in sorted(family.glob("MID*/*.jpg")):
                yield Photo(Item(path, f"{family.name}/{path.parent.name}", tight=True), use)


def fairface(folder: Path) -> Iterator[Photo]:
    uses: dict[str, Use] = {"train": "train", "val": "calibrate"}
    for split, use in uses.items():
        for row in csv.DictReader((folder / f"fairface_label_{split}.csv").read_text().splitlines()):
            if (path := folder / row["file"]).exists():
                yield Photo(Item(path, row["file"], tight=True), use, FAIRFACE_AGES[row["age"]], row["race"])


def all_ages(folder: Path) -> Iterator[Photo]:
    for path in sorted(folder.glob("*.jpg")):
        yield Photo(Item(path, path.stem), "train", age=int(path.stem.partition("A")[2]))


def pins(folder: Path) -> Iterator[Photo]:
    for path in sorted(folder.glob("pins_*/*.jpg")):
        yield Photo(Item(path, path.parent.name, tight=True), "train")


def cacd(folder: Path) -> Iterator[Photo]:
    distinct = {path.read_bytes(): path for path in sorted(folder.glob("*.jpg"))}
    for path in distinct.values():
        yield Photo(Item(path, path.stem), "train")


def occluded(folder: Path) -> Iterator[Photo]:
    for path in sorted(folder.glob("*/*/*.jpg")):
        person = path.parent.name.partition("_wearing_")[0]
        item = Item(path, person, path.parent.parent.name, tight=True)
        yield Photo(item, "measure" if is_measured_with_occlusion(person) else "train")


# By the name of the set's folder. models/README.md lists the repository and the commit of each.
SOURCES: dict[str, Callable[[Path], Iterator[Photo]]] = {
    "lfw": lfw,
    "fiw": families,
    "rof": occluded,
    "fairface": fairface,
    "aaf": all_ages,
    "pins": pins,
    "cacd": cacd,
}

"""The peers on edgeface's own protocols."""

import time
from pathlib import Path
from typing import Any

import click
import numpy as np

from edgeface.evaluate import protocols
from edgeface.evaluate.bench import METHODS, SAME_CAMERA, Bench
from edgeface.evaluate.datasets import Item
from edgeface.evaluate.households import Enroller, by_cosine, play
from edgeface.evaluate.papers import CLOSE
from edgeface.evaluate.report import show
from edgeface.evaluate.subjects import locator
from edgeface.evaluate.tables import Table
from edgeface.recognition.features import Pixels
from edgeface.recognition.manifest import FEATURES
from edgeface.recognition.recipe import Recipe
from edgeface.training.enrol import Faces
from edgeface.training.projection import folds_of
from edgeface.vision.align import Array, box_of, grey_of
from edgeface.vision.detect import Detector
from edgeface.vision.landmarks import Face
from tools.networks.label import FILE, FOLDER

TEXTBOOK = METHODS["Fisherfaces, pixels"]


def set_folders(options: tuple[str, ...]) -> dict[str, Path]:
    return {name: Path(folder) for name, _, folder in (option.partition("=") for option in options)}


def with_yunet(bench: Bench, yunet: Detector) -> Bench:
    """As in the usual loop: YuNet's own points, and no measure of quality."""

    def find(image: Array) -> list[Face]:
        rows = yunet.once(image, min(320 / max(image.shape), 1))
        return [Face(points, box_of(points), 1, 0, 1, 50) for points in rows[:, 4:14].reshape(-1, 5, 2)]

    def locate(item: Item, image: Array) -> tuple[Array, float] | None:
        place = locator(find)(item, image)
        return place and (place[0], 1.0)

    bench.locate = locate
    return bench


@click.group()
def main() -> None:
    """SETS are NAME=FOLDER, with the names of `edgeface evaluate`."""


@main.command()
@click.option("--yunet", type=FILE, required=True)
@click.option("--mobilefacenet", type=FILE, required=True)
@click.argument("sets", nargs=-1)
def accuracy(yunet: Path, mobilefacenet: Path, sets: tuple[str, ...]) -> None:
    """Neither peer has a default threshold, so each gets the one that names 0.2% of LFW's strangers."""
    deep = Bench(set_folders(sets), Recipe(features="arcface"), {FEATURES: mobilefacenet.read_bytes()})
    textbook = Bench(set_folders(sets), TEXTBOOK)
    peers: dict[str, tuple[Bench, Enroller | None]] = {
        "YuNet with MobileFaceNet": (with_yunet(deep, Detector(yunet.read_bytes(), 0.6)), None),
        "Textbook Fisherfaces": (textbook, textbook.enroller()),
    }
    for title, (bench, projected_as) in peers.items():
        subjects = bench.subjects("lfw")
        splits = list(protocols.lfw_draws(subjects.labels))
        threshold = play(subjects, splits, by_cosine(0, projected_as)).shift_for(0.002)
        enroller = by_cosine(threshold, projected_as)
        figures = protocols.figures_of(play(subjects, splits, enroller))
        show(Table(title, f"LFW households; the threshold is {threshold:.3f}.", protocols.LFW_COLUMNS, [figures]))
        for table in protocols.same_camera(bench, enroller) if set(SAME_CAMERA) & set(bench.items) else ():
            show(table)
        for table in protocols.degraded(bench, enroller) if bench is deep else ():
            show(table)


@main.command()
@click.argument("work", type=FOLDER)
@click.argument("sets", nargs=-1)
def crops(work: Path, sets: tuple[str, ...]) -> None:
    """Write WORK/crops.npz from yale, orl and yaleb, and time our Fisherfaces on 1,000 of the last."""

    class Raw(Pixels):
        def __call__(self, pixels: Array) -> Array:
            return grey_of(pixels)

    bench, arrays = Bench(set_folders(sets)), dict[str, Any]()
    for name in ("yale", "orl", "yaleb"):
        pixels, _, labels, _ = bench.subjects(name, Raw())
        folds = np.eye(len(labels), dtype=bool) if name == "yale" else folds_of(labels, 10)
        arrays |= {f"{name} crops": pixels, f"{name} labels": labels, f"{name} folds": folds}
    np.savez(work / "crops.npz", **arrays)
    enroller = bench.enroller(TEXTBOOK)
    enroller(Faces(np.array([CLOSE(crop) for crop in pixels[:100]]), labels[:100]))  # loads what it needs
    started_s = time.process_time()
    enroller(Faces(np.array([CLOSE(crop) for crop in pixels[:1000]]), labels[:1000]))
    print(f"Our Fisherfaces trains and exports on 1,000 faces in {time.process_time() - started_s:.2f} s")


if __name__ == "__main__":
    main()

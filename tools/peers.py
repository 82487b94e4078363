"""The peers on edgeface's own protocols."""

import time
from pathlib import Path
from typing import Any

import click
import numpy as np

from edgeface.evaluate import protocols
from edgeface.evaluate.bench import METHODS, SAME_CAMERA, Bench
from edgeface.evaluate.datasets import Item
from edgeface.evaluate.households import Enroller, numbered, play, unprojected
from edgeface.evaluate.papers import CLOSE
from edgeface.evaluate.report import show
from edgeface.evaluate.subjects import locator
from edgeface.evaluate.tables import Table
from edgeface.recognition.features import Pixels
from edgeface.recognition.gallery import Gallery
from edgeface.recognition.manifest import FEATURES, Recipe
from edgeface.train.enrol import Faces, enrol
from edgeface.train.projection import folds_of
from edgeface.vision.align import Array, box_of, grey_of
from edgeface.vision.detect import Detector
from edgeface.vision.landmarks import Face
from edgeface.vision.network import Network
from tools.networks.label import FILE, FOLDER

TEXTBOOK = METHODS["Fisherfaces, pixels"]


def set_folders(options: tuple[str, ...]) -> dict[str, Path]:
    return {name: Path(folder) for name, _, folder in (option.partition("=") for option in options)}


def textbook(threshold: float = 1.0) -> Enroller:
    def enroller(faces: Faces) -> tuple[Network | None, Gallery]:
        trained = enrol(numbered(faces.labels), faces, TEXTBOOK)
        return trained.network, unprojected(threshold)(faces._replace(features=trained.vectors))[1]

    return enroller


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
    peers = {
        "YuNet with MobileFaceNet": (with_yunet(deep, Detector(yunet.read_bytes(), 0.6)), unprojected),
        "Textbook Fisherfaces": (Bench(set_folders(sets), TEXTBOOK), textbook),
    }
    for title, (bench, make) in peers.items():
        subjects = bench.subjects("lfw", bench.front(bench.recipe))
        threshold = play(subjects, protocols.lfw_draws(subjects.labels), make()).threshold_for(0.002)
        figures = protocols.figures_of(play(subjects, protocols.lfw_draws(subjects.labels), make(threshold)))
        show(Table(title, f"LFW households; the threshold is {threshold:.3f}.", protocols.LFW_COLUMNS, [figures]))
        for table in protocols.same_camera(bench, make(threshold)) if set(SAME_CAMERA) & set(bench.items) else ():
            show(table)
        for table in protocols.degraded(bench, make(threshold)) if bench is deep else ():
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
    enrol(numbered(labels[:100]), Faces(np.array([CLOSE(crop) for crop in pixels[:100]]), labels[:100]), TEXTBOOK)
    started_s = time.process_time()
    enrol(numbered(labels[:1000]), Faces(np.array([CLOSE(crop) for crop in pixels[:1000]]), labels[:1000]), TEXTBOOK)
    print(f"Our Fisherfaces trains and exports on 1,000 faces in {time.process_time() - started_s:.2f} s")


if __name__ == "__main__":
    main()

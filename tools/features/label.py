"""Label real and invented faces with the teacher once, so that tuning on a CPU spends its time on the student."""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import torch
from torch import Tensor

from edgeface.vision.align import TEMPLATE, Array, Framing, crop
from tools.features.draws import mirror_half
from tools.features.invent import invent
from tools.features.lessons import Crops, Lessons
from tools.features.teacher import load_teacher
from tools.networks.fit import seed

STORED = Framing(80, 80, -4, 4, 120)  # the network's crop, with room to turn and shift it
BATCH = 32


def stored(batch: Tensor) -> list[Array]:
    red, green, blue = batch.unbind(1)
    greys = (255 * (0.299 * red + 0.587 * green + 0.114 * blue)).round().byte().numpy()
    return [crop(grey, TEMPLATE, STORED) for grey in greys]


def batches(crops: Crops, lessons: Lessons, invented: int) -> Iterator[Tensor]:
    """Every real face, and then the invented ones."""
    for pixels in crops.pixels.split(BATCH):
        yield pixels / 255
    for _ in range(invented // BATCH):
        faces, partners = lessons.pairs(BATCH)
        yield invent(faces / 255, partners / 255, changed=torch.ones(BATCH, 1, 1, 1))


@click.command()
@click.option("--teacher", type=Path, required=True)
@click.option("--invented", default=220_000)
@click.argument("work", type=Path)
def main(teacher: Path, invented: int, work: Path) -> None:
    """Write WORK/labelled.npz from WORK/train-N.npz."""
    seed(0)
    crops = Crops.read(sorted(work.glob("train-*.npz")), torch.device("cpu"))
    lessons = Lessons(crops, load_teacher(teacher), compiled=False)
    greys, targets = [], []
    for batch in batches(crops, lessons, invented):
        greys += stored(batch)
        targets.append(lessons.targets(mirror_half(batch)).half().numpy())
    np.savez(work / "labelled.npz", crops=np.array(greys), targets=np.concatenate(targets), shares=crops.shares.numpy())


if __name__ == "__main__":
    main()

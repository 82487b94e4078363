"""Train the appearance network: long on composites alone, and then briefly with real sources mixed in.

So a network that has never seen a fold of the sources costs only one short tuning.
"""

import random
from pathlib import Path
from random import gauss, uniform
from typing import NamedTuple

import click
import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from edgeface.liveness.appearance import INPUT_PX, PLANES, inside_of, planes_of
from edgeface.liveness.surroundings import OUTSIDE
from edgeface.vision.align import Array
from tools.liveness import composites, drawing
from tools.liveness.composites import MAP_PX, Example
from tools.liveness.sources import FOLDS, SOURCES
from tools.networks import fit
from tools.networks.fit import Residual, conv
from tools.networks.label import FOLDER

BATCH = 64
DRAWN = ["composites", "close-ups", "close-ups"]  # the close-ups are fewer, and harder
REAL_SHARE = 0.45  # of a batch, while tuning
SMOOTHING = 0.01  # keeps the log odds within about 5, so that no one view outvotes the others
GREY_SHARE = 0.15
WIDENED_SHARE = 0.35  # of the real examples
TILT_PX = 3  # an example's frame is a little askew, so this much of it is left off


class Network(nn.Module):
    """Its output is the log odds of a live face. In training, the logits of the picture's cover follow that."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(conv(PLANES, 32, 4, kernel=6), conv(32, 48, 2), Residual(48))
        self.coarse = nn.Sequential(conv(48, 96, 2), Residual(96))
        self.whole = nn.Sequential(
            conv(96, 96, 2), nn.Flatten(), nn.Linear(96 * 3 * 3, 96), nn.ReLU(), nn.Linear(96, 1)
        )
        self.surface = nn.Sequential(nn.Conv2d(96, 4, 3, padding=1), nn.PixelShuffle(2), nn.Flatten())

    def forward(self, planes: Tensor) -> Tensor:
        features = self.coarse(self.fine(planes))
        live = self.whole(features)
        return torch.cat([live, self.surface(features)], dim=1) if self.training else live


def _varied(pixels: Array, surface: Array) -> tuple[Array, Array]:
    """An example's planes and its cover. It is shown many times, so it is mirrored, nudged and tinted anew."""
    matrix = cv2.getRotationMatrix2D(((INPUT_PX - 1) / 2,) * 2, 0, uniform(0.97, 1.1))
    matrix[:, 2] += np.array([gauss(0, 1), gauss(0, 1)])
    if random.random() < 0.5:
        matrix[0] = (0, 0, INPUT_PX - 1) - matrix[0]
        surface = surface[:, ::-1]
    size = (INPUT_PX, INPUT_PX)
    inside = cv2.warpAffine(inside_of(pixels), matrix, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    pixels = cv2.warpAffine(pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    pixels = drawing.toned(pixels, uniform(0.75, 1.2), uniform(0.8, 1.25), cast=drawing.any_cast(0.03))
    if random.random() < GREY_SHARE:
        pixels = drawing.saturated(pixels, 0)
    return planes_of(pixels, inside), surface


def _widened(example: Example) -> Example:
    """With its edges drawn out to fill the cut. In the real sources only pictures are far from the frame's edges."""
    x, y, width, height = cv2.boundingRect(inside_of(example.pixels))
    left, top, right, bottom = x + TILT_PX, y + TILT_PX, x + width - TILT_PX, y + height - TILT_PX
    kept = example.pixels[top:bottom, left:right]
    streaked = cv2.copyMakeBorder(kept, top, INPUT_PX - bottom, left, INPUT_PX - right, cv2.BORDER_REPLICATE)
    pixels = cv2.blur(streaked, (7, 7))
    pixels[top:bottom, left:right] = kept
    return example._replace(pixels=np.maximum(pixels, OUTSIDE + 1))


def _sample(sets: list[Array], count: int) -> list[Example]:
    if not count:
        return []
    chosen = random.choices(sets, [len(examples) for examples in sets], k=count)
    return [Example(*examples[random.randrange(len(examples))]) for examples in chosen]


def _loss(network: Network, drawn: list[Array], real: list[Array]) -> Tensor:
    real_count = round(REAL_SHARE * BATCH) if real else 0
    batch = _sample(drawn, BATCH - real_count)
    batch += [_widened(each) if random.random() < WIDENED_SHARE else each for each in _sample(real, real_count)]
    planes, surfaces = zip(*(_varied(example.pixels, example.surface) for example in batch), strict=True)
    outputs = fit.run(network, list(planes))

    live = torch.tensor([float(example.live) for example in batch]).clamp(SMOOTHING, 1 - SMOOTHING)
    covers = torch.tensor(np.reshape(surfaces, (BATCH, MAP_PX**2)) / np.float32(255))
    mapped = torch.tensor([[float(example.mapped)] for example in batch])
    label_loss = binary_cross_entropy_with_logits(outputs[:, 0], live)
    return label_loss + binary_cross_entropy_with_logits(outputs[:, 1:], covers, mapped)


class Stage(NamedTuple):
    start: str | None  # the stage whose weights it starts from
    drawn: list[str]
    real: list[str]
    steps: int
    peak: float  # the share of the full learning rate


def _tuning(real: list[str]) -> Stage:
    return Stage("drawn", [*DRAWN, "visitors", "visitors", "visitors"], real, steps=500, peak=0.2)


STAGES = {
    "base": Stage(None, ["composites"], [], steps=6500, peak=1.0),
    "drawn": Stage("base", DRAWN, [], steps=3500, peak=0.5),
    **{
        f"without-{fold}": _tuning([source for source in SOURCES if source not in left_out])
        for fold, left_out in FOLDS.items()
    },
    "all": _tuning(SOURCES),
}


def _train(work: Path, name: str) -> None:
    stage = STAGES[name]
    fit.seed(0)
    network = Network()
    if stage.start:
        network.load_state_dict(torch.load(work / f"{stage.start}.pt")[0])
    drawn = [composites.load(work, kind) for kind in stage.drawn]
    real = [composites.load(work, source) for source in stage.real]
    fit.fit(network, lambda _: _loss(network, drawn, real), stage.steps, work / f"{name}.pt", stage.peak)
    path = work / f"{name}.onnx"
    fit.export(network, torch.zeros(1, PLANES, INPUT_PX, INPUT_PX), path, ["live"], [])
    fit.halve(path)


@click.command()
@click.argument("work", type=FOLDER)
@click.argument("names", type=click.Choice(list(STAGES)), nargs=-1)
def main(work: Path, names: tuple[str, ...]) -> None:
    """Write WORK/NAME.onnx for the stages NAMES, or for every one. `all` is the one that is shipped."""
    torch.set_num_threads(1)
    for name in names or STAGES:
        _train(work, name)


if __name__ == "__main__":
    main()

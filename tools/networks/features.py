"""Distil the feature network: a spoiled grey crop in, the teacher's vector of the clean colour face out."""

from pathlib import Path
from random import choice, choices, gauss, randint, random, randrange, uniform
from random import seed as reseed

import click
import cv2
import numpy as np
import torch
from torch import Tensor, nn

from edgeface.recognition.features import LEARNED, planes
from edgeface.vision.align import Array
from tools.networks import augment
from tools.networks.fit import Residual, conv, export, fit, halve, run, seed
from tools.networks.invent import STORED
from tools.networks.label import FOLDER

BATCH, REAL_IN_BATCH = 256, 56
PER_CAMERA = 8  # faces of a batch that are spoiled in the same way
STEP = LEARNED.span / LEARNED.width
Y, X = (np.mgrid[:64, :64] + 0.5) * STEP - 0.5 + np.reshape([LEARNED.top, LEARNED.left], (2, 1, 1))
UNITS = np.array([[1, 0, -LEARNED.left], [0, 1, -LEARNED.top]]) / STEP


def network() -> nn.Module:
    return nn.Sequential(
        conv(2, 32, stride=4, kernel=8),
        Residual(32),
        conv(32, 64, stride=2),
        *(Residual(64) for _ in range(3)),
        conv(64, 128, stride=2),
        *(Residual(128) for _ in range(2)),
        nn.Flatten(),
        nn.Linear(2048, 128),
    )


def view() -> Array:
    """Where to sample a stored crop for a slightly misaligned, turned and perhaps mirrored view."""
    depth, yaw, pitch = augment.depth_of(X, Y), gauss(0, 0.24), gauss(0, 0.24)
    at = (X - 56) * (1 + yaw**2 / 4) + depth * yaw + 1j * ((Y - 72) * (1 + pitch**2 / 4) + depth * pitch)
    at = at * complex(gauss(1, 0.025), gauss(0, 0.025)) + complex(gauss(0, 1.1), gauss(0, 1.1))
    units = np.dstack([56 + at.real * choice([-1, 1]) - STORED.left, 72 + at.imag - STORED.top])
    return ((units + 0.5) * STORED.width / STORED.span - 0.5).astype(np.float32)


def spoil(stored: Array, views: list[Array], lamps: list[Array]) -> Array:
    image = cv2.remap(stored, choice(views), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    if random() < 0.22:
        image = augment.accessorise(image, UNITS)
    if random() < 0.05:
        image = augment.hide(image, UNITS)
    if random() < 0.28:
        lit = cv2.multiply(image, choice(lamps), dtype=cv2.CV_32F)
        image = cv2.convertScaleAbs(lit + augment.noise(lit.shape) * uniform(0, 1))
    if random() < 0.1:  # a photo cut close to the face, or a face at the frame's edge
        top, bottom, left, right = (randint(1, most) for most in (14, 6, 13, 13))
        image = cv2.copyMakeBorder(image[top:-bottom, left:-right], top, bottom, left, right, cv2.BORDER_REPLICATE)
    if random() < 0.6:
        image = augment.retone(image)
    if random() < 0.45:
        image = augment.degrade(image, 1)
    return planes(image)


def loss_of(output: Tensor, target: Tensor) -> Tensor:
    """The cosine distance to the teacher, and a penalty where one camera makes different people look more alike."""
    ours, theirs = (nn.functional.normalize(rows).view(-1, PER_CAMERA, 128) for rows in (output, target))
    excess = ours @ ours.mT - theirs @ theirs.mT
    return 1 - (ours * theirs).sum(2).mean() + 4 * excess.relu().square().mean()


@click.command()
@click.option("--steps", default=24_000)
@click.argument("work", type=FOLDER)
@click.argument("output", type=Path)
def main(steps: int, work: Path, output: Path) -> None:
    """Train on WORK/real.npz and WORK/invented-*.npz."""
    seed(0)
    parts = [np.load(path) for path in [work / "real.npz", *sorted(work.glob("invented-*.npz"))]]
    crops, targets = (np.concatenate([part[key] for part in parts]) for key in ("crops", "targets"))
    totals = np.cumsum(parts[0]["weights"]).tolist()
    views, lamps = [view() for _ in range(4000)], [augment.shading(X, Y) for _ in range(1000)]
    model = network()

    def loss_at(step: int) -> Tensor:
        chosen = choices(range(len(totals)), cum_weights=totals, k=REAL_IN_BATCH)
        chosen += [randrange(len(totals), len(crops)) for _ in range(BATCH - REAL_IN_BATCH)]
        images = []
        for place, index in enumerate(chosen):
            reseed(step * BATCH + place // PER_CAMERA)
            images.append(spoil(crops[index], views, lamps))
        return loss_of(run(model, images), torch.from_numpy(targets[chosen]).float())

    fit(model, loss_at, steps, work / "features.pt")
    export(model, torch.zeros(2, 2, 64, 64), output, ["features"], [0])
    halve(output)


if __name__ == "__main__":
    main()

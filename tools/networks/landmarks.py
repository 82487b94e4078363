"""Train the landmark network: five points, is it a face, is part of it hidden, and how clear is it."""

from pathlib import Path
from random import choice, gauss, random, uniform

import click
import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeface.vision.align import TEMPLATE, Array, standardise, to_crop, to_image, transform, warp
from edgeface.vision.detect import Detector
from edgeface.vision.landmarks import FRAMING
from tools.networks import augment
from tools.networks.corpus import UNITS, Corpus, similarity
from tools.networks.fit import Residual, conv, export, fit, halve, run, seed
from tools.networks.label import FILE, FOLDER

SIZE, BATCH = FRAMING.width, 160
MIDDLE = complex(SIZE - 1, SIZE - 1) / 2
RESTING = transform(TEMPLATE, to_crop(TEMPLATE, FRAMING))
Sample = tuple[Array, list[float]]  # the crop; then 10 coordinates, face, hidden and clarity


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv(1, 32, stride=4, kernel=8),
            conv(32, 32),
            conv(32, 64, stride=2),
            Residual(64),
            conv(64, 96, stride=2),
            Residual(96),
            nn.Flatten(),
            nn.Linear(96 * 9, 128),
            nn.BatchNorm1d(128),
            nn.ReLU(),
        )
        self.head = nn.Linear(128, 13)
        self.resting = torch.tensor([*RESTING.ravel(), 0, 0, 0], dtype=torch.float32)

    def forward(self, crops: Tensor) -> Tensor:
        summary = self.body(crops)
        with torch.autocast("cpu", enabled=False):  # bfloat16 is too coarse for coordinates
            output: Tensor = self.head(summary.float()) * 2 + self.resting
        return output


def detail(image: Array) -> Array:
    inner = image[10:40, 10:38].astype(np.float32)
    return (inner - cv2.GaussianBlur(inner, (7, 7), 1.2)).ravel()


def spoil(image: Array) -> tuple[Array, float]:
    """Also returns the clarity: the squared correlation of fine detail before and after."""
    image = augment.retone(image)
    if random() < 0.5:
        return standardise(image), 1.0
    spoiled = augment.degrade(image, uniform(0.3, 1.1))
    before, after = detail(image), detail(spoiled)
    return standardise(spoiled), float(
        max(float(before @ after), 0) ** 2 / ((before @ before) * (after @ after) + 1e-3)
    )


def face_sample(corpus: Corpus, missed: bool = False, printed: bool = False) -> Sample:
    """A face off its mark as a detector or a moving head leaves it; if `missed`, so far off as to count as none."""
    patch, points, hidden = corpus.decoy() if printed else corpus.face()
    error = choice([0.25, 0.25, 0.6, 1.0, 1.4])
    scale = np.exp(complex(gauss(0, 0.14), gauss(0, 0.2)) * error)
    shift = complex(gauss(0, 4.5), gauss(0, 4.5)) * error
    if missed:
        scale, shift = np.exp(complex(uniform(-1.1, 0), gauss(0, 0.4))), uniform(21, 28) * np.exp(1j * uniform(0, 6.3))
    matrix = to_image(points, FRAMING) @ np.vstack([similarity(scale, MIDDLE, MIDDLE + shift), (0, 0, 1)])
    image, inverse = warp(patch, matrix, SIZE, SIZE), cv2.invertAffineTransform(matrix)
    if random() < 0.1:
        image = augment.accessorise(image, inverse @ np.vstack([UNITS, (0, 0, 1)]))
    elif random() < 0.1:
        image, hidden = augment.hide(image, inverse @ np.vstack([UNITS, (0, 0, 1)])), True
    image, clarity = spoil(image)
    return image, [*transform(points, inverse).ravel(), not (missed or printed), hidden, clarity]


def mistakes_of(detector: Detector, corpus: Corpus) -> list[tuple[int, complex, complex]]:
    """Everything that the detector half believes in the faceless scenes."""
    found = []
    for index, scene in enumerate(corpus.scenes):
        for scale in (1.25, 0.7, 0.35):
            for row in detector.once(scene, scale)[:6]:
                matrix = to_image(row[4:14].reshape(5, 2), FRAMING)
                middle = transform(np.array([MIDDLE.real, MIDDLE.imag]), matrix)
                found.append((index, complex(*middle), complex(*matrix[:, 0])))
    return found


@click.command()
@click.option("--detector", type=FILE, required=True)
@click.option("--steps", default=15_000)
@click.argument("work", type=FOLDER)
@click.argument("output", type=Path)
def main(detector: Path, steps: int, work: Path, output: Path) -> None:
    """Train on WORK/faces.npz, and on the detector's mistakes in WORK/scenes.npz."""
    seed(0)
    corpus, net = Corpus(work), Net()
    mistakes = mistakes_of(Detector(detector.read_bytes(), 0.04), corpus)
    print(len(mistakes), "mistakes of the detector", flush=True)

    def sample(kind: float) -> Sample:
        if kind < 0.76:
            return face_sample(corpus, missed=kind < 0.03, printed=kind > 0.7)
        return spoil(corpus.background(SIZE, choice(mistakes) if kind < 0.94 else None))[0], [0.0] * 13

    def loss_at(_: int) -> Tensor:
        images, labels = zip(*(sample(i / BATCH) for i in range(BATCH)), strict=True)
        output, target = run(net, list(images)), torch.tensor(np.array(labels, np.float32))
        face = target[:, 10] == 1
        distance = ((output[face, :10] - target[face, :10]).view(-1, 5, 2).square().sum(2) + 0.01).sqrt()
        is_face = functional.binary_cross_entropy_with_logits(output[:, 10], target[:, 10])
        quality = functional.binary_cross_entropy_with_logits(output[face, 11:], target[face, 11:])
        return torch.log1p(distance).mean() * 2 + 2 * is_face + quality

    fit(net, loss_at, steps, work / "landmarks.pt")
    export(net, torch.zeros(1, 1, SIZE, SIZE), output, ["landmarks"], [0])
    halve(output)


if __name__ == "__main__":
    main()

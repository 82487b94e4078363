"""Train the landmark network: five points, is it a face, is part of it hidden, and how clear is it."""

from pathlib import Path
from random import choice, choices, gauss, random, randrange, uniform

import click
import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeface.vision.align import TEMPLATE, Array, grey_of, standardise, to_crop, to_image, transform, warp
from edgeface.vision.detect import Detector
from edgeface.vision.landmarks import FRAMING
from tools.networks import augment
from tools.networks.corpus import UNITS, Corpus, Place, similarity
from tools.networks.fit import Residual, conv, export, fit, halve, run, seed
from tools.networks.label import FILE, FOLDER, photos_in, read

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


def _place(index: int, points: Array) -> Place:
    matrix = to_image(points, FRAMING)
    middle = transform(np.array([MIDDLE.real, MIDDLE.imag]), matrix)
    return index, complex(*middle), complex(*matrix[:, 0])


def mistakes_of(detector: Detector, corpus: Corpus) -> list[Place]:
    """Everything that the detector half believes in the faceless scenes."""
    return [
        _place(index, row[4:14].reshape(5, 2))
        for index, scene in enumerate(corpus.scenes)
        for scale in (1.25, 0.7, 0.35)
        for row in detector.once(scene, scale)[:6]
    ]


@torch.no_grad()
def own_mistakes(net: Net, corpus: Corpus, starts: list[Place]) -> list[Place]:
    """Follow each place as the tracker would, which climbs towards whatever is most like a face; keep the worst."""
    net.eval()
    found: list[tuple[float, Place]] = []
    for first in range(0, len(starts), 500):
        places = starts[first : first + 500]
        for _ in range(3):
            matrices = [similarity(scale, MIDDLE, middle) for _, middle, scale in places]
            crops = [warp(corpus.scenes[p[0]], matrix, SIZE, SIZE) for p, matrix in zip(places, matrices, strict=True)]
            rows = run(net, list(map(standardise, crops))).numpy()
            found += zip(rows[:, 10].tolist(), places, strict=True)
            moves = zip(places, rows[:, :10].reshape(-1, 5, 2), matrices, strict=True)
            places = [_place(place[0], transform(points, matrix)) for place, points, matrix in moves]
    net.train()
    return [place for _, place in sorted(found, key=lambda pair: -pair[0])[:1500]]


@click.command()
@click.option("--detector", type=FILE, required=True)
@click.option("--drawings", type=FOLDER, required=True, help="Square black and white pictures, such as icons.")
@click.option("--steps", default=20_000)
@click.argument("work", type=FOLDER)
@click.argument("output", type=Path)
def main(detector: Path, drawings: Path, steps: int, work: Path, output: Path) -> None:
    """Train on WORK/faces.npz, and on what looks like a face in WORK/scenes.npz and in drawings."""
    seed(0)
    corpus, net, hardest = Corpus(work), Net(), list[Place]()
    inks = [np.pad(grey_of(read(path, 160)[0]), 32) for path in photos_in(drawings)]
    corpus.scenes += [augment.on_cloth(ink if random() < 0.8 else ~ink) for ink in inks]
    mistakes = mistakes_of(Detector(detector.read_bytes(), 0.04), corpus)
    print(len(mistakes), "mistakes of the detector", flush=True)

    def anywhere() -> Place:
        height, width = corpus.scenes[index := randrange(len(corpus.scenes))].shape
        return index, complex(gauss(0.5, 0.12) * width, gauss(0.5, 0.12) * height), complex(uniform(0.7, 4.5))

    def sample(kind: float) -> Sample:
        if kind < 0.74:
            return face_sample(corpus, missed=kind < 0.03, printed=kind > 0.68)
        near = None if kind > 0.96 else choice(hardest if hardest and kind < 0.86 else mistakes)
        image = corpus.background(SIZE, near)
        image = augment.hide(image, to_crop(TEMPLATE, FRAMING)) if random() < 0.2 else image
        return spoil(image)[0], [0.0] * 13

    def loss_at(step: int) -> Tensor:
        if step % 1000 == 1:
            hardest.extend(
                own_mistakes(net, corpus, [*choices(mistakes, k=6000), *(anywhere() for _ in range(14_000))])
            )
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

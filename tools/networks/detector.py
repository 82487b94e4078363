"""Train the face detector on mosaics of faces and scenes, and export it in YuNet's format."""

from pathlib import Path
from random import choice, gauss, random, uniform

import click
import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeface.vision.align import FACE_HEIGHT, FACE_WIDTH, Array, transform, warp
from tools.networks import augment
from tools.networks.corpus import UNITS, Corpus, Place, similarity
from tools.networks.fit import Residual, conv, export, fit, run, seed
from tools.networks.label import FOLDER, PATCH

SIZE, BATCH = 160, 48
WIDTHS_PX = {16: (20, 72), 32: (56, 170)}  # the faces that each stride answers for
CELLS = np.array(
    [(x, y, stride) for stride in WIDTHS_PX for y in range(SIZE // stride) for x in range(SIZE // stride)], np.float32
)
RANGES = np.array([WIDTHS_PX[int(stride)] for stride in CELLS[:, 2]])
MIDDLE = complex(56 - PATCH.left, 63 - PATCH.top)


class Net(nn.Module):
    """Each cell gives a logit, a box and five points."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(conv(1, 16, 4, kernel=4), conv(16, 32, 2), conv(32, 48, 2), Residual(48))
        self.coarse = nn.Sequential(conv(48, 64, 2), Residual(64))
        self.heads = nn.ModuleList([nn.Conv2d(48, 15, 1), nn.Conv2d(64, 15, 1)])

    def maps(self, image: Tensor) -> list[Tensor]:
        fine = self.fine(image)
        return [self.heads[0](fine), self.heads[1](self.coarse(fine))]

    def forward(self, image: Tensor) -> Tensor:
        return torch.cat([level.flatten(2) for level in self.maps(image)], 2).transpose(1, 2)


class AsYuNet(nn.Module):
    """Gives the twelve outputs that cv2.FaceDetectorYN reads. Green stands in for grey; stride 8 never fires."""

    NAMES = tuple(f"{kind}_{stride}" for stride in (8, 16, 32) for kind in ("cls", "obj", "bbox", "kps"))

    def __init__(self, net: Net) -> None:
        super().__init__()
        self.net = net

    def forward(self, image: Tensor) -> list[Tensor]:
        rows = [level.permute(0, 2, 3, 1).reshape(1, -1, 15) for level in self.net.maps(image[:, 1:2])]
        silent = torch.cat([rows[0] * 0] * 4, 1)
        outputs = [silent[..., :1], silent[..., 1:2], silent[..., 1:5], silent[..., 5:]]
        for level in rows:
            outputs += [level[..., :1].sigmoid(), level[..., :1].sigmoid(), level[..., 1:5], level[..., 5:]]
        return outputs


def paste(canvas: Array, patch: Array, points: Array, centre: complex, width: float) -> Array:
    """Put a face with some of its surroundings on the canvas, and return its points."""
    roll = uniform(-0.72, 0.72) if random() < 0.4 else gauss(0, 0.12)
    reach = uniform(0.62, 1.25) * width
    left, top = max(round(centre.real - reach), 0), max(round(centre.imag - reach * 1.2), 0)
    area = canvas[top : round(centre.imag + reach * 1.2), left : round(centre.real + reach)]
    forward = similarity(width / FACE_WIDTH * np.exp(1j * roll), MIDDLE, centre - complex(left, top))
    face = warp(patch, cv2.invertAffineTransform(forward), max(area.shape), max(area.shape))
    if random() < 0.2:
        face = choice([augment.hide, augment.accessorise])(face, forward @ np.vstack([UNITS, (0, 0, 1)]))
    face = (augment.flatten if random() < 0.25 else augment.retone)(face)[: area.shape[0], : area.shape[1]]
    if random() < 0.3:
        area[:] = face
    else:
        y, x = np.ogrid[: area.shape[0], : area.shape[1]]
        distance = np.hypot(x - (centre.real - left), (y - (centre.imag - top)) / 1.2)
        share = ((1 - distance / reach) * 6).clip(0, 1).astype(np.float32)
        area[:] = cv2.blendLinear(face, area, share, 1 - share)
    return transform(points, forward) + (left, top)


def mosaic(corpus: Corpus, mistakes: list[Place]) -> tuple[Array, Array]:
    """An image, and for each cell its label (1, 0, or -1 to ignore), box and points."""
    hard = bool(mistakes) and random() < 0.2
    canvas = corpus.background(SIZE, choice(mistakes) if hard else None)
    targets, placed = np.zeros((len(CELLS), 15), np.float32), list[tuple[complex, float]]()
    for attempt in range(0 if hard else 5):
        width = 22 * (uniform(1, 2.65) ** 2 if attempt == 0 else uniform(1, 1.65) ** 2)
        centre = complex(uniform(0.3 * width, SIZE - 0.3 * width), uniform(0.35 * width, SIZE - 0.35 * width))
        if any(abs(centre - other) < 1.1 * width + 0.75 * size for other, size in placed):
            continue
        placed.append((centre, width))
        patch, points, _ = corpus.face()
        if random() < 0.15:  # pasted the same way, so that the seam is no clue
            paste(
                canvas, corpus.decoy()[0] if random() < 0.4 else corpus.background(PATCH.width), points, centre, width
            )
            continue
        points = paste(canvas, patch, points, centre, width)
        offsets = (centre.real, centre.imag) / CELLS[:, 2:] - CELLS[:, :2]
        away = np.abs(offsets - 0.5).max(axis=1)
        own = (away < 0.7) & (RANGES[:, 0] <= width) & (width <= RANGES[:, 1])
        targets[(away < np.maximum(0.4 * width / CELLS[:, 2], 1.1)) & (targets[:, 0] == 0), 0] = -1
        sizes = np.log(np.array([1, FACE_HEIGHT / FACE_WIDTH]) * width / CELLS[own, 2:])
        marks = points / CELLS[own, 2:, None] - CELLS[own, None, :2]
        targets[own] = np.c_[np.ones(own.sum()), offsets[own], sizes, marks.reshape(-1, 10)]
    canvas = augment.flatten(canvas) if random() < 0.15 else canvas
    canvas = augment.degrade(canvas, 0.6) if random() < 0.5 else canvas
    return canvas, targets


@torch.no_grad()
def mine(net: Net, corpus: Corpus) -> list[Place]:
    """The places in faceless scenes that look most like faces to the network so far."""
    net.eval()
    found = []
    for index, scene in enumerate(corpus.scenes):
        scale = uniform(0.3, 1.1) * min(480 / max(scene.shape), 1.5)
        image = torch.from_numpy(cv2.resize(scene, None, fx=scale, fy=scale)).float()[None, None]
        for stride, level in zip(WIDTHS_PX, net.maps(image), strict=True):
            y, x = divmod(int(level[0, 0].argmax()), level.shape[3])
            found.append(
                (float(level[0, 0, y, x]), (index, complex(x + 0.5, y + 0.5) * stride / scale, 1 / scale + 0j))
            )
    net.train()
    return [place for _, place in sorted(found, key=lambda pair: -pair[0])[:700]]


@click.command()
@click.option("--steps", default=16_000)
@click.argument("work", type=FOLDER)
@click.argument("output", type=Path)
def main(steps: int, work: Path, output: Path) -> None:
    """Train on WORK/faces.npz and WORK/scenes.npz."""
    seed(0)
    corpus, net, mistakes = Corpus(work), Net(), []

    def loss_at(step: int) -> Tensor:
        if step and step % 1000 == 0:
            mistakes.extend(mine(net, corpus))
        images, labels = zip(*(mosaic(corpus, mistakes) for _ in range(BATCH)), strict=True)
        output, target = run(net, list(images)), torch.from_numpy(np.stack(labels))
        face, counted = target[..., 0] == 1, target[..., 0] >= 0
        scores = functional.binary_cross_entropy_with_logits(
            output[..., 0][counted], face[counted].float(), reduction="sum"
        )
        errors = (output[face] - target[face])[:, 1:].abs() / target[face][:, 3:4].exp()  # in face widths
        return scores / face.sum() + 6 * errors.mean()

    fit(net, loss_at, steps, work / "detector.pt")
    export(AsYuNet(net), torch.zeros(1, 3, SIZE, SIZE), output, list(AsYuNet.NAMES), [2, 3])


if __name__ == "__main__":
    main()

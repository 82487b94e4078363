"""Invent faces by blending real ones, and have the teacher label real and invented alike."""

import random
from pathlib import Path
from random import gauss, uniform

import click
import cv2
import numpy as np

from edgeface.evaluate.datasets import is_test_identity
from edgeface.vision.align import ARCFACE, Array, Framing, crop, grey_of, turn_of
from edgeface.vision.detect import Detector
from edgeface.vision.network import Network
from tools.networks.augment import depth_of, smooth_noise
from tools.networks.label import FILE, FOLDER, photos_in, read

WIDE = Framing(128, 128, -8, 0, 128)
STORED = Framing(80, 80, -4, 4, 120)
Y, X = np.mgrid[:128, :128].astype(np.float32)
DEPTH = depth_of(X - 8, Y).astype(np.float32)


def embed(teacher: Network, arcface: Array) -> Array:
    vector = teacher(cv2.dnn.blobFromImage(arcface, 1 / 128, mean=(127.5,) * 3, swapRB=True))[0]
    return vector / np.linalg.norm(vector)


def mirrored_if(face: Array, wanted: bool) -> Array:
    return cv2.flip(face, 1) if wanted else face


def region() -> Array:
    """Where a second face shows through: everywhere, above or below a line, in a band, or in the middle."""
    kind = random.random()
    if kind < 0.3:
        return np.full_like(X, uniform(0.35, 0.6))
    if kind < 0.55:
        inside = (Y - uniform(55, 85)) * random.choice([-1, 1])
    elif kind < 0.75:
        inside = uniform(9, 18) - np.abs(Y - uniform(40, 90))
    else:
        inside = (1 - np.hypot((X - 64) / uniform(14, 34), (Y - uniform(60, 85)) / uniform(20, 40))) * 25
    return (inside / 12 + 0.5).clip(0, 1) * np.float32(uniform(0.7, 1))


def blend(faces: list[Array]) -> Array:
    """Mix faces of like pose, then reshape and turn the result."""
    mixed = faces[0]
    for face in faces[1:]:
        share = region()
        gain = mixed[40:100, 40:88].mean() / (face[40:100, 40:88].mean() + 1)
        mixed = cv2.blendLinear(mixed, cv2.convertScaleAbs(face, alpha=gain), 1 - share, share)
    mixed = cv2.addWeighted(mixed, 1 + (sharpen := uniform(0, 0.7)), cv2.GaussianBlur(mixed, (0, 0), 2), -sharpen, 0)
    across, down, amount = smooth_noise(128, 6), smooth_noise(128, 6), uniform(0, 1.3)
    across, down = across - across[:, ::-1], down + down[:, ::-1]  # faces are symmetric
    x, y = X + across * amount + DEPTH * gauss(0, 0.15), Y + down * amount + DEPTH * gauss(0, 0.15)
    return cv2.remap(mixed, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def test_identities(teacher: Network, yunet: Detector, lfw: Path) -> Array:
    """One vector for each LFW test identity, used only to keep their photos in other sets out of training."""
    vectors = []
    for folder in sorted(lfw.iterdir()):
        if folder.is_dir() and is_test_identity(folder.name):
            image, _ = read(photos_in(folder)[0], 250)
            if found := [row[4:14].reshape(5, 2) for row in yunet.once(image, 0.5)]:
                points = min(found, key=lambda face: float(np.abs(face[2] - 125).sum()))
                vectors.append(embed(teacher, crop(image, points, ARCFACE)))
    return np.array(vectors)


@click.command()
@click.option("--teacher", "teacher_file", type=FILE, required=True)
@click.option("--yunet", type=FILE, required=True)
@click.option("--lfw", type=FOLDER, required=True)
@click.option("--count", default=150_000)
@click.option(
    "--part", default=0, help="Parts differ by seed and can be made side by side; part 0 adds the real faces."
)
@click.argument("work", type=FOLDER)
def main(teacher_file: Path, yunet: Path, lfw: Path, count: int, part: int, work: Path) -> None:
    """Write WORK/invented-PART.npz, and WORK/real.npz."""
    random.seed(part)
    teacher, corpus = Network(teacher_file.read_bytes()), dict(np.load(work / "faces.npz"))
    usable = np.isin(corpus["sources"], ["lfw", "lfpw", "masks"])
    points, from_lfw, people = corpus["points"][usable], corpus["sources"][usable] == "lfw", corpus["people"][usable]
    faces = np.array([crop(patch, at, WIDE) for patch, at in zip(corpus.pop("patches")[usable], points, strict=True)])
    targets = np.array([embed(teacher, face[:112, 8:120]) for face in faces])
    unseen = test_identities(teacher, Detector(yunet.read_bytes(), 0.5), lfw)
    keep = np.flatnonzero(from_lfw | ((targets @ unseen.T).max(axis=1) < 0.5))
    faces, targets, points, from_lfw, people = (array[keep] for array in (faces, targets, points, from_lfw, people))
    alike = targets @ targets.T > 0.6
    weights = 1 / alike.sum(axis=1) ** 0.75  # a much-photographed person counts for little more than anyone else

    def stored(face: Array) -> Array:
        return cv2.resize(grey_of(face)[4:124, 4:124], STORED[:2], interpolation=cv2.INTER_AREA)

    turns = np.array([turn_of(at)[0] for at in points])
    weights *= 1 + np.minimum(np.abs(turns), 15) / 8
    if part == 0:
        same = alike | (from_lfw[:, None] & (people[:, None] == people) & (targets @ targets.T > 0.3))
        pulled = targets + (same @ targets) / same.sum(axis=1, keepdims=True)  # halfway to the person's mean
        np.savez(work / "real.npz", crops=[stored(face) for face in faces], targets=pulled, weights=weights)
    order = np.argsort(np.abs(turns))
    totals, crops, labels = np.cumsum(weights[order]), [], []
    for _ in range(count):
        place = random.random()
        places = [place + gauss(0, 0.06) * (i > 0) for i in range(random.choice([1, 2, 2, 2, 2, 3, 3, 3]))]
        chosen = order[np.searchsorted(totals, (1 - np.abs(1 - np.abs(places))) * totals[-1])]
        face = blend([mirrored_if(faces[i], turns[i] < 0) for i in chosen])
        crops.append(stored(face))
        labels.append(embed(teacher, mirrored_if(face, random.random() < 0.5)[:112, 8:120]))
    np.savez(work / f"invented-{part}.npz", crops=crops, targets=labels)
    print(len(faces), "real faces,", usable.sum() - len(faces), "dropped as test identities")


if __name__ == "__main__":
    main()

"""Cut training faces and faceless scenes out of public photos, with YuNet as the labeller."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import cv2
import numpy as np

from edgeface.evaluate.datasets import is_test_identity
from edgeface.vision.align import MIRRORED, Array, Framing, box_of, crop, grey_of, overlap, to_crop, to_image, transform
from edgeface.vision.detect import Detector, shrink

PATCH = Framing(208, 208, -48, -40, 208)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class Labelled(NamedTuple):
    patch: Array
    points: Array  # in the patch
    source: str
    person: str
    published: Array | None  # in the patch, where the set has points of its own


def is_held_out(scene: Path) -> bool:
    return zlib.crc32(scene.name.encode()) % 5 == 0


def photos_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in {".jpg", ".jpeg", ".png"})


def read(path: Path, longest_px: int) -> tuple[Array, float]:
    image = cv2.imread(str(path))
    assert image is not None, f"cannot read {path}"
    scale = min(longest_px / max(image.shape), 1.0)
    return shrink(image, (round(image.shape[1] * scale), round(image.shape[0] * scale))), scale


def steady_points(yunet: Detector, image: Array, points: Array) -> Array | None:
    """YuNet's points averaged over upright, mirrored and resized views, which removes most of their noise."""
    views = []
    for span, mirror in ((150, False), (165, True), (185, False), (200, True)):
        framing = Framing(128, 128, 56 - span / 2, 64 - span / 2, span)
        view = crop(image, points, framing)
        rows = yunet.once(cv2.flip(view, 1) if mirror else view)
        if len(rows):
            found = rows[np.argmin(np.abs(rows[:, 8:10] - 64).sum(axis=1)), 4:14].reshape(5, 2)
            found = (found * (-1, 1) + (127, 0))[MIRRORED] if mirror else found
            views.append(transform(found, to_image(points, framing)))
    spread = np.std(views, axis=0).mean() if len(views) > 2 else np.inf
    return np.mean(views, axis=0) if spread < 0.05 * box_of(points)[2] else None


def label(yunet: Detector, path: Path, source: str) -> Labelled | None:
    """The photo's main face, with any other face blurred away so that it cannot count as background."""
    image, scale = read(path, 400)
    margin = max(image.shape) // 4 if source == "masks" else 0  # many of these are cut to the face
    padded = cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    rows = yunet.once(padded, min(224 / max(padded.shape), 1.0))
    faces = [row[4:14].reshape(5, 2) - margin for row in rows]
    published = None
    if source == "lfpw":
        marks = (np.loadtxt(path.with_suffix(".pts"), skiprows=3, max_rows=68) - 0.5) * scale - 0.5
        published = np.array([marks[36:42].mean(0), marks[42:48].mean(0), marks[30], marks[48], marks[54]])
    if not faces:
        return None
    centre = np.array(image.shape[1::-1]) / 2 if published is None else published[2]
    main = min(faces, key=lambda face: float(np.linalg.norm(face[2] - centre)))
    points = steady_points(yunet, image, main)
    if points is None or box_of(points)[2] < 44:
        return None
    for x, y, width, height in (box_of(face) for face in faces if overlap(box_of(face), box_of(main)) < 0.15):
        other = image[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
        if other.size:
            other[:] = cv2.blur(other, (width, width))
    to_patch = to_crop(points, PATCH)
    published = None if published is None else transform(published, to_patch)
    source = "masked" if path.parent.name == "with_mask" else source
    return Labelled(crop(image, points, PATCH), transform(points, to_patch), source, path.parent.name, published)


def in_published_style(faces: list[Labelled]) -> Array:
    """Published points where there are any; elsewhere YuNet's, moved by the bias that it shows on those."""
    ours = np.array([face.points.ravel() for face in faces])
    known = [i for i, face in enumerate(faces) if face.published is not None]
    published = np.array([np.ravel(faces[i].published) for i in known])  # type: ignore[arg-type]
    agree = np.abs(published - ours[known]).max(axis=1) < 15
    design = np.c_[(ours - ours.mean(axis=0)) / 3, np.ones(len(ours))]
    given, wanted = design[known][agree], (published - ours[known])[agree]
    ours += design @ np.linalg.solve(given.T @ given + 20 * np.eye(11), given.T @ wanted)
    ours[np.array(known)[agree]] = published[agree]
    return ours.reshape(-1, 5, 2)


def faceless(yunet: Detector, paths: list[Path]) -> Iterator[tuple[Path, Array]]:
    for path in paths:
        image, _ = read(path, 480)
        if not len(yunet.once(image)):
            yield path, grey_of(image)


@click.group()
def main() -> None:
    """Write the corpus that the three training programs read."""


@main.command()
@click.option("--yunet", type=FILE, required=True)
@click.option("--lfw", type=FOLDER, required=True)
@click.option("--lfpw", type=FOLDER, required=True)
@click.option("--masks", type=FOLDER, required=True)
@click.option("--pointing", type=FOLDER, required=True)
@click.argument("work", type=FOLDER)
def faces(yunet: Path, lfw: Path, lfpw: Path, masks: Path, pointing: Path, work: Path) -> None:
    """Write WORK/faces.npz. LFW's test identities and Pointing'04 within 45 degrees are left out."""
    labeller = Detector(yunet.read_bytes(), 0.5)
    sources = {
        "lfw": [path for path in photos_in(lfw) if not is_test_identity(path.parent.name)],
        "lfpw": [path for path in photos_in(lfpw) if path.with_suffix(".pts").exists()],
        "masks": photos_in(masks),
        "pointing": sorted(pointing.glob("person?????*[+-][67][05]*.jpg")),
    }
    found = [face for source, paths in sources.items() for path in paths if (face := label(labeller, path, source))]
    np.savez(
        work / "faces.npz",
        patches=np.array([face.patch for face in found]),
        points=in_published_style(found),
        sources=[face.source for face in found],
        people=[face.person for face in found],
    )
    print(np.unique([face.source for face in found], return_counts=True))


@main.command()
@click.option("--yunet", type=FILE, required=True)
@click.argument("work", type=FOLDER)
@click.argument("folders", type=FOLDER, nargs=-1)
def scenes(yunet: Path, work: Path, folders: tuple[Path, ...]) -> None:
    """Write WORK/scenes.npz: photos in which YuNet sees no face. One in five is kept back for measuring."""
    paths = [path for folder in folders for path in photos_in(folder) if not is_held_out(path)]
    found = [image for _, image in faceless(Detector(yunet.read_bytes(), 0.6), paths)]
    np.savez(work / "scenes.npz", *found)
    print(len(found), "scenes")


if __name__ == "__main__":
    main()

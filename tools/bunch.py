"""Build the face bunch graph from LFPW's published points, and measure it on LFPW's test set."""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from scipy.spatial import Delaunay

from edgeface.recognition.ebgm.jets import Jets
from edgeface.recognition.ebgm.match import FRAMING, Bunch, Graphs, Transform
from edgeface.recognition.model import finder
from edgeface.vision.align import Array, crop, to_crop, transform
from tools.networks.label import FOLDER, read

MODELS = 70
# A node is the mean of some of the 68 points, counted from 0.
NODES = [
    *([n] for n in (36, 39, 42, 45, 48, 54, 8)),  # the corners of the eyes and the mouth, and the chin
    [37, 38, 40, 41],
    [43, 44, 46, 47],
    *([n] for n in (17, 19, 21, 22, 24, 26)),  # brows
    *([n] for n in (27, 28, 29, 30, 31, 33, 35, 51, 57)),  # nose and lips
    *([40, 41, n] for n in (2, 31)),  # below the eyes
    *([46, 47, n] for n in (14, 35)),
    *([3, 31], [13, 35], [5, 48], [11, 54], [8, 57]),  # cheeks and jaw
]


def marked_faces(folder: Path) -> Iterator[tuple[Array, Array]]:
    """Crops as the product makes them, with the published nodes in each."""
    find = finder()
    for points_file in sorted(folder.glob("*.pts")):
        if not (photo := points_file.with_suffix(".png")).exists():
            continue
        image, scale = read(photo, 640)
        marks = (np.loadtxt(points_file, skiprows=3, max_rows=68) - 0.5) * scale - 0.5
        for face in find(image):
            if np.linalg.norm(face.points[2] - marks[30]) < 0.2 * face.box[2] and face.box[2] >= 70:
                nodes = np.array([marks[node].mean(axis=0) for node in NODES])
                yield crop(image, face.points, FRAMING), transform(nodes, to_crop(face.points, FRAMING))


@click.command()
@click.option("--lfpw", type=FOLDER, required=True)
@click.argument("output", type=Path)
def main(lfpw: Path, output: Path) -> None:
    faces = [face for face, _ in zip(marked_faces(lfpw / "trainset"), range(MODELS), strict=False)]
    responses, nodes = Transform(), np.mean([nodes for _, nodes in faces], axis=0)
    jets = [Jets.at(responses(pixels), marks) for pixels, marks in faces]
    triangles = np.sort(Delaunay(nodes).simplices)
    edges = np.unique(np.vstack([triangles[:, :2], triangles[:, 1:], triangles[:, ::2]]), axis=0)
    bunch = Bunch(nodes, edges, *(np.stack(part, axis=1) for part in zip(*jets, strict=True)))
    np.savez_compressed(output, **bunch._asdict())

    graphs = Graphs(output.read_bytes())
    tests = [(graphs.fit(responses(pixels)), marks) for pixels, marks in marked_faces(lfpw / "testset")]
    before, after = (np.mean([np.linalg.norm((nodes, fit)[i] - marks, axis=1) for fit, marks in tests]) for i in (0, 1))
    print(f"{len(tests)} test faces, eyes 35 px apart: nodes start {before:.2f} px off, and end {after:.2f} px off")


if __name__ == "__main__":
    main()

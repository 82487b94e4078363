"""What the methods see."""

from collections.abc import Iterator

import cv2
import numpy as np

from edgeface.evaluate.bench import METHODS, Bench
from edgeface.evaluate.papers import CLOSE
from edgeface.evaluate.report import picture
from edgeface.evaluate.tables import Table
from edgeface.recognition.ebgm.match import Graphs
from edgeface.training.subspace import Scatter, fold, principal_axes
from edgeface.vision import photos
from edgeface.vision.align import Array, crop


def _tiled(tiles: Array, columns: int, zoom: int) -> Array:
    """Each tile is stretched to the full range of grey."""
    shown = [
        cv2.normalize(np.ascontiguousarray(tile), np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U) for tile in tiles
    ]
    sheet = np.vstack([np.hstack(shown[start : start + columns]) for start in range(0, len(shown), columns)])
    return cv2.resize(sheet, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)


def _fitted(graphs: Graphs, pixels: Array) -> Array:
    nodes = np.rint((graphs.fit(graphs.transform(pixels)) + 0.5) * 3).astype(int)
    image = cv2.resize(pixels, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    cv2.polylines(image, list(nodes[graphs.bunch.edges].astype(np.int32)), False, (187, 209, 79), 1, cv2.LINE_AA)
    for node in nodes.tolist():
        cv2.circle(image, node, 3, (94, 180, 245), cv2.FILLED, cv2.LINE_AA)
    return image


def pictures(bench: Bench) -> Iterator[Table]:
    subjects, shape = bench.subjects("yale", CLOSE), (-1, CLOSE.framing.height, CLOSE.framing.width)
    scatter = Scatter.of(subjects.features, subjects.labels)
    axes, graphs = principal_axes(scatter.total, 100), bench.front(METHODS["EBGM"])
    assert isinstance(graphs, Graphs)
    kernels = np.fft.fftshift(np.fft.ifft2(graphs.transform.bank.spectra).real, (1, 2))[:, 40:88, 40:88]
    figures = [
        picture(_tiled(scatter.mean.reshape(shape), 1, 3), "The mean face"),
        picture(_tiled(axes.T[:6].reshape(shape), 6, 3), "Eigenfaces: the first ones are mostly lighting"),
        picture(_tiled(fold(scatter, axes, 0, 6, 0.1).T.reshape(shape), 6, 3), "Fisherfaces"),
        picture(_tiled(kernels, 8, 1), "The 40 Gabor kernels, real part"),
    ]
    item = bench.items["yale"][2]
    image, _ = photos.read(item.path)
    place = bench.place(item, image)
    if place:
        figures.append(picture(_fitted(graphs, crop(image, place[0], graphs.framing)), "A fitted graph"))
    yield Table("Pictures", "From the Yale face database (Belhumeur, Hespanha and Kriegman).", figures=figures)

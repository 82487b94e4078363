"""Fit a face bunch graph to a face, coarse to fine, and describe the face by the jets at the nodes."""

import io
from typing import NamedTuple

import numpy as np

from edgeface.recognition.ebgm.jets import Jets, amplitude_similarity, phase_similarity
from edgeface.recognition.features import even_light, unit
from edgeface.recognition.gabor import ORIENTATIONS, FilterBank
from edgeface.vision.align import Array, Framing, grey_of

FRAMING = Framing(128, 128, -8, 4, 128)
RIGIDITY = 2.0  # lambda, the weight of the distortion term
SMALL_BUNCH = 30  # the first models of the bunch find the face; all of them place the nodes


class Bunch(NamedTuple):
    nodes: Array  # (N, 2): mean positions
    edges: Array  # (E, 2): pairs of nodes
    amplitudes: Array  # (N, models, 40)
    phases: Array

    def jets(self, models: int | None = None) -> Jets:
        return Jets(self.amplitudes[:, :models], self.phases[:, :models])


def _grid(reach: int, step: int) -> Array:
    steps = np.arange(-reach, reach + 1, step)
    return np.dstack(np.meshgrid(steps, steps)).reshape(-1, 1, 2)


def best_experts(responses: Array, nodes: Array, bunch: Jets, focus: int) -> tuple[Array, Array]:
    """For graphs (..., N, 2): each node's similarity to its best model, and where that model says the node is."""
    here = Jets.at(responses, nodes[..., None, :])
    similarity, shift = phase_similarity(here, bunch, focus)
    best = similarity.argmax(axis=-1)[..., None, None]
    return similarity.max(axis=-1), nodes - np.take_along_axis(shift, best, -2)[..., 0, :].clip(-8, 8)


def distortion(nodes: Array, reference: Array, edges: Array) -> Array:
    """For each edge, its squared change relative to its length in the reference graph."""
    now, then = (graph[..., edges[:, 0], :] - graph[..., edges[:, 1], :] for graph in (nodes, reference))
    return ((now - then) ** 2).sum(axis=-1) / (then**2).sum(axis=-1)


def graph_similarity(jet_similarity: Array, nodes: Array, reference: Array, edges: Array) -> Array:
    """S_B: the mean similarity of the nodes to their best models, less the mean distortion."""
    return jet_similarity.mean(axis=-1) - RIGIDITY * distortion(nodes, reference, edges).mean(axis=-1)


class Transform:
    """Gabor responses of a crop, faded towards its edges so that they do not wrap around."""

    def __init__(self) -> None:
        self.bank = FilterBank(FRAMING.width)
        fade = np.minimum(np.arange(FRAMING.width), np.arange(FRAMING.width)[::-1]).clip(0, 12) / 12
        self._window = np.outer(fade, fade).astype(np.float32)

    def __call__(self, pixels: Array) -> Array:
        return self.bank(even_light(grey_of(pixels)) * self._window)


class Graphs:
    """A front end whose vectors multiply to the mean amplitude similarity of two graphs' jets."""

    framing = FRAMING

    def __init__(self, packed: bytes) -> None:
        self.bunch = Bunch(**np.load(io.BytesIO(packed)))
        self.transform = Transform()
        flipped = self.bunch.nodes * (-1, 1) + (FRAMING.width - 1, 0)
        self._twins = np.linalg.norm(flipped[:, None] - self.bunch.nodes, axis=2).argmin(axis=1)

    def __call__(self, pixels: Array) -> Array:
        """Each jet is added to the mirror image of its twin across the face, which a turn changes the other way."""
        responses = self.transform(pixels)
        jets = Jets.at(responses, self.fit(responses)).amplitudes.reshape(len(self._twins), -1, ORIENTATIONS)
        both_ways = jets + jets[self._twins][..., -np.arange(ORIENTATIONS)]
        return unit(unit(both_ways.reshape(len(jets), -1)).ravel())

    def fit(self, responses: Array) -> Array:
        nodes = self._position(responses)
        nodes = self._stretch(responses, nodes, (0.88, 1, 1.14), focus=1, axes=(0, 1))
        nodes = self._stretch(responses, nodes, (1,), focus=5, axes=(0,))
        # The crop is already aligned, and on a turned head the rigid steps can lead away from the face.
        fits = [self._distort(responses, rigid) for rigid in (self.bunch.nodes, nodes)]
        return max(fits, key=lambda fit: fit[0])[1]

    def _position(self, responses: Array) -> Array:
        """Step 1: slide the rigid graph, by amplitudes alone; every 4 pixels, then every 2."""
        nodes, models = self.bunch.nodes, self.bunch.amplitudes[:, :SMALL_BUNCH]
        for reach, step in ((8, 4), (2, 2)):
            graphs = nodes + _grid(reach, step)
            similarity = amplitude_similarity(Jets.at(responses, graphs).amplitudes[:, :, None], models)
            nodes = graphs[similarity.max(axis=2).mean(axis=1).argmax()]
        return nodes

    def _stretch(
        self, responses: Array, nodes: Array, sizes: tuple[float, ...], focus: int, axes: tuple[int, ...]
    ) -> Array:
        """Steps 2 and 3: try each size, then move and scale the best so as to minimise its displacements.

        With `axes` (0, 1) both directions share one scale; with (0,) each has its own, which sets the aspect ratio.
        """
        graphs = nodes.mean(axis=0) + (nodes - nodes.mean(axis=0)) * np.reshape(sizes, (-1, 1, 1))
        similarity, wanted = best_experts(responses, graphs, self.bunch.jets(SMALL_BUNCH), focus)
        best = similarity.mean(axis=1).argmax()
        weights = similarity[best, :, None].clip(0.01) ** 2
        spread, target = (g[best] - np.average(g[best], 0, weights[:, 0]) for g in (graphs, wanted))
        scale = (weights * spread * target).sum(axis=axes) / (weights * spread**2).sum(axis=axes)
        return wanted[best] - target + spread * scale

    def _distort(self, responses: Array, rigid: Array) -> tuple[float, Array]:
        """Step 4: the whole bunch proposes places near each node; each node takes the one that raises S_B most."""
        starts = rigid + np.array([(2, 0), (-1, 2), (-1, -2)])[:, None]
        similarity, places = best_experts(responses, starts, self.bunch.jets(), focus=5)
        nodes, chosen = rigid.copy(), np.zeros(len(rigid), np.float32)
        for node in range(len(rigid)):
            graphs, scores = np.tile(nodes, (len(starts), 1, 1)), np.tile(chosen, (len(starts), 1))
            graphs[:, node], scores[:, node] = places[:, node], similarity[:, node]
            best = graph_similarity(scores, graphs, rigid, self.bunch.edges).argmax()
            nodes, chosen = graphs[best], scores[best]
        return float(graph_similarity(chosen, nodes, rigid, self.bunch.edges)), nodes

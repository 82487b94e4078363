"""Features to a projection and a calibrated gallery. The trainer and the evaluations share this."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Gallery, Person
from edgeface.recognition.model import project
from edgeface.recognition.recipe import Recipe
from edgeface.training import calibrate, projection
from edgeface.training.background import Background
from edgeface.training.export import projection_graph
from edgeface.training.projection import Projection
from edgeface.training.subspace import class_means
from edgeface.vision.align import Array
from edgeface.vision.network import Network


class Faces(NamedTuple):
    features: Array
    labels: Array  # indexes into the people
    from_camera: Array | None = None  # a mask
    strangers: Array | None = None


@dataclass(frozen=True)
class Enrolled:
    """EBGM has no projection, and so no graph or network."""

    projection: Projection | None
    graph: bytes | None
    network: Network | None
    gallery: Gallery
    vectors: Array  # of the photos


def enrol(
    people: list[Person], faces: Faces, recipe: Recipe, background: Background, left_out: str = calibrate.ALL_SETS
) -> Enrolled:
    """Vectors go through the exported graph, so the gallery holds exactly what the daemon will compute.

    An evaluation on a public set names it as `left_out`, and gets thresholds that were fitted without it.
    """
    fitted = graph = network = None
    if recipe.method != "ebgm":
        fitted = projection.fit(faces.features, faces.labels, background.scatter, recipe)
        graph = projection_graph(fitted.mean, fitted.weight)
        network = Network(graph)
    vectors = project(network, faces.features)

    def vectors_of(features: Array | None) -> Array:
        if features is None or not len(features):
            return vectors[:0]
        return project(network, features)

    means, owners = _means(vectors, faces, recipe)
    templates = unit(means)
    cohort = vectors_of(background.averages)
    margin = calibrate.margin_for(calibrate.kind_of(background.name, recipe), left_out)
    gallery = Gallery(
        people,
        templates,
        owners,
        thresholds=calibrate.thresholds(means, cohort, recipe.false_naming_rate, margin),
        strangers=vectors_of(faces.strangers),
        cohort=cohort,
        spread=calibrate.spread_of(templates, cohort),
    )
    return Enrolled(fitted, graph, network, gallery, vectors)


def _means(vectors: Array, faces: Faces, recipe: Recipe) -> tuple[Array, Array]:
    """The mean vector behind each template, and its owner.

    A person's pictures from the camera also get a template of their own, which thirty phone photos cannot drown.
    """
    if recipe.method == "ebgm":  # the nearest graph wins
        return vectors, faces.labels
    counts = np.bincount(faces.labels)
    means, owners = class_means(vectors, faces.labels), np.arange(len(counts))
    if faces.from_camera is not None and faces.from_camera.any():
        camera_labels = faces.labels[faces.from_camera]
        camera_counts = np.bincount(camera_labels, minlength=len(counts))
        camera_means = class_means(vectors[faces.from_camera], camera_labels)
        with_both_kinds = np.flatnonzero((camera_counts > 0) & (camera_counts < counts))
        means = np.vstack([means, camera_means[with_both_kinds]])
        owners = np.r_[owners, with_both_kinds]
    return means, owners

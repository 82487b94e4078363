"""Features to a projection and a calibrated gallery. The trainer and the evaluations share this."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Gallery, Person
from edgeface.recognition.manifest import Recipe
from edgeface.recognition.model import project
from edgeface.train import calibrate, cohort, projection
from edgeface.train.export import projection_graph
from edgeface.train.subspace import Scatter, class_means
from edgeface.vision.align import Array
from edgeface.vision.network import Network


class Faces(NamedTuple):
    features: Array
    labels: Array  # indexes into the people
    from_camera: Array | None = None  # a mask
    strangers: Array | None = None


@dataclass(frozen=True)
class Enrolled:
    graph: bytes | None
    network: Network | None
    dropped: int
    gallery: Gallery
    vectors: Array  # of the photos
    statistics: calibrate.Statistics


def enrol(
    people: list[Person],
    faces: Faces,
    recipe: Recipe,
    own_cohort: Scatter | None = None,
    left_out: str = "none",
) -> Enrolled:
    """Vectors go through the exported graph, so the gallery holds exactly what the daemon will compute.

    An evaluation on a public set names it as `left_out`, and gets thresholds that were fitted without it.
    """
    background = cohort.shipped(recipe.features) or own_cohort
    fitted = graph = network = None
    if recipe.method != "ebgm":
        company = None if recipe.cohort == "none" else own_cohort or background
        fitted = projection.fit(faces.features, faces.labels, company, recipe)
        network = Network(graph := projection_graph(fitted.mean, fitted.weight))
    vectors = project(network, faces.features)
    means, owners, counts = _templates(vectors, faces, recipe)
    statistics = calibrate.measure(means, owners, counts, fitted, background)
    rule = calibrate.rule_for(calibrate.kind_of(recipe, vectors.shape[1]), left_out)
    thresholds = calibrate.thresholds(statistics, rule, recipe.false_naming_rate)
    known = faces.strangers is not None and len(faces.strangers)
    strangers = project(network, faces.strangers) if known else vectors[:0]  # type: ignore[arg-type]
    gallery = Gallery(people, unit(means), owners, thresholds, strangers, statistics.spread)
    return Enrolled(graph, network, fitted.dropped if fitted else 0, gallery, vectors, statistics)


def _templates(vectors: Array, faces: Faces, recipe: Recipe) -> tuple[Array, Array, Array]:
    """Mean vectors, their owners, and the photos behind each.

    A person's pictures from the camera also get a template of their own, which thirty phone photos cannot drown.
    """
    if recipe.method == "ebgm":  # the nearest graph wins
        order = np.argsort(faces.labels, kind="stable")
        return vectors[order], faces.labels[order], np.ones(len(order), int)
    counts = np.bincount(faces.labels)
    means, owners = class_means(vectors, faces.labels), np.arange(len(counts))
    if faces.from_camera is not None and faces.from_camera.any():
        theirs = np.bincount(faces.labels[faces.from_camera])
        mixed = np.flatnonzero((theirs > 0) & (theirs < counts[: len(theirs)]))
        means = np.vstack([means, class_means(vectors[faces.from_camera], faces.labels[faces.from_camera])[mixed]])
        owners, counts = np.r_[owners, mixed], np.r_[counts, theirs[mixed]]
    order = np.argsort(owners, kind="stable")
    return means[order], owners[order], counts[order]

"""Choose the sizes of the subspaces and how many components to drop, and fit the one weight matrix."""

from typing import NamedTuple

import numpy as np

from edgeface.errors import UserError
from edgeface.recognition.features import unit
from edgeface.recognition.manifest import Recipe
from edgeface.train.subspace import Scatter, class_means, fold, principal_axes
from edgeface.vision.align import Array

DROPS = (0, 1, 2, 3, 5)
FOLDS = 3


class Sizes(NamedTuple):
    components: int
    discriminants: int
    shrinkage: float


SIZES = {
    "pixels": Sizes(300, 150, 0.1),
    "gabor": Sizes(500, 200, 0.1),
    "learned": Sizes(128, 128, 0.9),
    "arcface": Sizes(512, 512, 0.9),
}


class Projection(NamedTuple):
    mean: Array
    weight: Array
    dropped: int

    def __call__(self, features: Array) -> Array:
        return unit((features - self.mean) @ self.weight)


def folds_of(labels: Array, folds: int = FOLDS) -> list[Array]:
    """Masks that hold each photo out once. A person's only photo is never held out."""
    order = np.argsort(labels, kind="stable")
    turn = np.empty(len(labels), int)
    turn[order] = np.arange(len(labels)) % folds
    return [held for i in range(folds) if (held := (turn == i) & (np.bincount(labels)[labels] > 1)).any()]


def fit(features: Array, labels: Array, cohort: Scatter | None, recipe: Recipe) -> Projection:
    """SKKUfaces. Fisherfaces drop nothing, and Eigenfaces stop before FLD."""
    sizes = SIZES[recipe.features]
    scatter = Scatter.of(features, labels) + cohort
    axes = principal_axes(scatter.total, sizes.components)
    most = None if recipe.method == "eigen" else sizes.discriminants

    def errors(drop: int) -> int:
        """Held-out photos that are nearest to the wrong person. PCA uses no labels, so the folds share it."""
        points, background, wrong = features @ axes, cohort.onto(axes) if cohort else None, 0
        for held in folds_of(labels):
            known = Scatter.of(points[~held], labels[~held]) + background
            vectors = Projection(
                known.mean, fold(known, np.eye(axes.shape[1], dtype="f"), drop, most, sizes.shrinkage), drop
            )(points)
            nearest = (vectors[held] @ unit(class_means(vectors[~held], labels[~held])).T).argmax(axis=1)
            wrong += int((nearest != labels[held]).sum())
        return wrong

    if recipe.method == "fisher":
        drop = 0
    elif recipe.drop != "auto":
        drop = recipe.drop
        if drop and drop >= axes.shape[1]:
            raise UserError(f"cannot drop {drop} of {axes.shape[1]} components; lower --drop, or add photos")
    elif axes.shape[1] < 2 or not (baseline := errors(0)):
        drop = 0
    else:  # a gain within the noise of the count is no reason to throw components away
        counts = {0: baseline - baseline**0.5} | {k: errors(k) for k in DROPS[1:] if k < axes.shape[1]}
        drop = min(counts, key=counts.__getitem__)
    weight = fold(scatter, axes, drop, most, sizes.shrinkage)
    if not weight.size:  # one person and no cohort leave nothing to tell apart
        weight = np.zeros((features.shape[1], 1), np.float32)
    return Projection(scatter.mean, weight, drop)

"""Choose the sizes of the subspaces and how many components to drop, and fit the one weight matrix."""

from typing import NamedTuple

import numpy as np

from edgeface.errors import OptionError
from edgeface.recognition.features import unit
from edgeface.recognition.recipe import Recipe
from edgeface.training.subspace import Scatter, class_means, discriminants, principal_axes
from edgeface.vision.align import Array

DROPS = (1, 2, 3, 5)  # what `auto` tries beside 0
FOLDS = 3


class Sizes(NamedTuple):
    components: int
    discriminants: int
    shrinkage: float


SIZES = {
    "pixels": Sizes(300, 150, 0.1),
    "gabor": Sizes(500, 200, 0.1),
    "learned": Sizes(192, 192, 0.8),
    "arcface": Sizes(512, 512, 0.9),
}


class Projection(NamedTuple):
    mean: Array  # (D,)
    w_pca: Array  # (D, components), with those that are dropped
    dropped: int
    w_fld: Array  # (components - dropped, outputs); the identity for Eigenfaces

    @property
    def weight(self) -> Array:
        if not self.w_fld.size:  # one person and no cohort leave nothing to tell apart
            return np.zeros((len(self.mean), 1), np.float32)
        return self.w_pca[:, self.dropped :] @ self.w_fld

    def __call__(self, features: Array) -> Array:
        return unit((features - self.mean) @ self.weight)


def folds_of(labels: Array, folds: int = FOLDS) -> list[Array]:
    """Masks that hold each photo out once. A person's only photo is never held out."""
    turn = np.empty(len(labels), int)
    turn[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % folds
    has_others = np.bincount(labels)[labels] > 1
    masks = [(turn == fold) & has_others for fold in range(folds)]
    return [mask for mask in masks if mask.any()]


def fit(features: Array, labels: Array, cohort: Scatter | None, recipe: Recipe) -> Projection:
    """SKKUfaces. Fisherfaces drop nothing, and Eigenfaces stop before FLD."""
    scatter = Scatter.of(features, labels) + cohort
    axes = principal_axes(scatter.total, recipe.components or SIZES[recipe.features].components)
    if recipe.method == "fisher":
        drop = 0
    elif recipe.drop == "auto":
        drop = _best_drop(features @ axes, labels, cohort.onto(axes) if cohort else None, recipe)
    else:
        drop = recipe.drop
    if drop and drop >= axes.shape[1]:
        raise OptionError(f"cannot drop {drop} of {axes.shape[1]} components; drop fewer, or add photos")
    return _projection(scatter, axes, drop, recipe)


def _projection(scatter: Scatter, axes: Array, drop: int, recipe: Recipe) -> Projection:
    kept, sizes = axes[:, drop:], SIZES[recipe.features]
    if recipe.method == "eigen":
        w_fld = np.eye(kept.shape[1], dtype=axes.dtype)
    else:
        w_fld, _ = discriminants(scatter.onto(kept), sizes.discriminants, sizes.shrinkage)
    return Projection(scatter.mean, axes, drop, w_fld)


def _best_drop(points: Array, labels: Array, cohort: Scatter | None, recipe: Recipe) -> int:
    """By cross-validation on the photos' principal components. PCA uses no labels, so the folds share it."""
    components = points.shape[1]

    def errors(drop: int) -> int:
        """Held-out photos that are nearest to the wrong person."""
        wrong = 0
        for held in folds_of(labels):
            known = Scatter.of(points[~held], labels[~held]) + cohort
            vectors = _projection(known, np.eye(components, dtype=np.float32), drop, recipe)(points)
            templates = unit(class_means(vectors[~held], labels[~held]))
            nearest = (vectors[held] @ templates.T).argmax(axis=1)
            wrong += int((nearest != labels[held]).sum())
        return wrong

    baseline = errors(0) if components > 1 else 0
    if not baseline:
        return 0
    counts = {0: baseline - baseline**0.5}  # a gain within the noise of the count is no reason to drop anything
    counts |= {drop: errors(drop) for drop in DROPS if drop < components}
    return min(counts, key=counts.__getitem__)

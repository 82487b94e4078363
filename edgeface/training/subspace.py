"""PCA, dropping the first components, and Fisher's linear discriminant (Yi, Yang and Kim's SKKUfaces).

Faces are rows. Scatter matrices are kept as their factors, as in the paper's equations 9 to 12, so no matrix of
the full feature size squared is built unless it is the smaller choice.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from edgeface.vision.align import Array


@dataclass(frozen=True)
class Scatter:
    """S_b = between.T @ between (equation 9) and S_w = within.T @ within (equation 11)."""

    count: int
    mean: Array  # (D,)
    between: Array  # (any, D)
    within: Array  # (any, D)

    @classmethod
    def of(cls, features: Array, labels: Array) -> "Scatter":
        _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        means, mean = class_means(features, classes), features.mean(axis=0)
        between = (means - mean) * np.sqrt(sizes, dtype=features.dtype)[:, None]
        return cls(len(features), mean, between, (features - means[classes])[sizes[classes] > 1])

    def __add__(self, other: "Scatter | None") -> "Scatter":
        """The scatter of two disjoint groups of people together."""
        if other is None:
            return self
        count = self.count + other.count
        mean = (self.count * self.mean + other.count * other.mean) / count
        apart = (self.count * other.count / count) ** 0.5 * (self.mean - other.mean)
        return Scatter(
            count, mean, np.vstack([self.between, other.between, apart]), np.vstack([self.within, other.within])
        )

    @property
    def total(self) -> Array:
        return np.vstack([self.between, self.within])

    def onto(self, basis: Array) -> "Scatter":
        """Equations 10 and 12: project the factors, not the matrices."""
        return Scatter(self.count, self.mean @ basis, self.between @ basis, self.within @ basis)


def class_means(features: Array, classes: Array) -> Array:
    """One row for each class from 0 to the largest; zeros for a class without faces."""
    sizes = np.bincount(classes)
    shares = sparse.csr_array(((1 / sizes[classes]).astype(features.dtype), (classes, np.arange(len(classes)))))
    return shares @ features


def _signed(columns: Array) -> Array:
    """An eigenvector's sign is arbitrary; make its largest entry positive so that results repeat."""
    largest = np.take_along_axis(columns, np.abs(columns).argmax(axis=0)[None], 0) if columns.size else 1
    return columns * np.sign(largest)


def principal_axes(factor: Array, most: int) -> Array:
    """The leading eigenvectors of factor.T @ factor, as columns, through the smaller of it and the Gram matrix."""
    through_gram = len(factor) < factor.shape[1]
    values, vectors = linalg.eigh(factor @ factor.T if through_gram else factor.T @ factor, driver="evd")
    keep = np.flatnonzero(values > max(values[-1] * 1e-6, 1e-12))[::-1][:most]
    axes = factor.T @ (vectors[:, keep] / np.sqrt(values[keep])) if through_gram else vectors[:, keep]  # equation 4
    return _signed(axes)


def discriminants(scatter: Scatter, most: int, shrinkage: float) -> tuple[Array, Array]:
    """The leading solutions of S_b w = value S_w w: columns, and their values.

    S_w is moved towards a multiple of the identity by `shrinkage`, and never inverted: one photo each, or
    duplicates, make it singular.
    """
    between, within = (factor.T.astype(float) @ factor for factor in (scatter.between, scatter.within))
    if not (size := len(between)):
        return np.zeros((0, 0), np.float32), np.zeros(0)
    floor = 1e-8 * np.trace(between + within) / size
    within = (1 - shrinkage) * within + (shrinkage * np.trace(within) / size + floor) * np.eye(size)
    values, vectors = linalg.eigh(between, within)
    keep = np.flatnonzero(values > max(values[-1] * 1e-7, 1e-12))[::-1][:most]
    return _signed(vectors[:, keep] * np.sqrt(scatter.count)).astype(scatter.mean.dtype), values[keep]


def fold(scatter: Scatter, axes: Array, drop: int, most: int | None, shrinkage: float) -> Array:
    """W_pca without its first `drop` columns, times W_fld. Eigenfaces have no W_fld: `most` is None."""
    kept = axes[:, drop:]
    return kept if most is None else kept @ discriminants(scatter.onto(kept), most, shrinkage)[0]

"""The papers' experiments, with their own input and classifier: grey levels, and the Euclidean nearest neighbour."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from edgeface.evaluate.bench import METHODS, Bench
from edgeface.evaluate.households import NO_ROWS, Split, play
from edgeface.evaluate.report import chart
from edgeface.evaluate.subjects import Subjects
from edgeface.evaluate.tables import Cell, Rate, Table
from edgeface.recognition.features import Pixels, unit
from edgeface.recognition.recipe import Recipe
from edgeface.training.projection import folds_of
from edgeface.training.subspace import Scatter, discriminants, fold, principal_axes
from edgeface.vision.align import Array, Framing, grey_of, standardise


class Greys(NamedTuple):
    """A front end that does nothing about the lighting."""

    framing: Framing

    def __call__(self, pixels: Array) -> Array:
        return unit(standardise(grey_of(pixels)).ravel())


class Variant(NamedTuple):
    drop: int
    fld: bool
    published: tuple[float, float] | None = None  # errors on Yale, close crop and full face
    shrinkage: float = 0.0  # with any, the distance is the cosine, as in the product


CLOSE, FULL = Greys(Pixels.framing), Greys(Framing(48, 56, -10, -26, 132))
EIGENFACES = 30
VARIANTS = {
    "Eigenfaces": Variant(0, False, (24.4, 19.4)),
    "Eigenfaces without the first three": Variant(3, False, (15.3, 10.8)),
    "Fisherfaces": Variant(0, True, (7.3, 0.6)),
    "SKKUfaces, k = 1": Variant(1, True),
    "Fisherfaces, shrinkage and cosine": Variant(0, True, shrinkage=0.1),
}
YALE_CONDITIONS = {
    "Lighting": ["centerlight", "leftlight", "rightlight"],
    "Expression": ["happy", "normal", "sad", "sleepy", "surprised", "wink"],
    "Eyewear": ["glasses", "noglasses"],
}


def _weight(scatter: Scatter, axes: Array, rank: int, variant: Variant) -> Array:
    """`rank` is that of S_w: N - c in the papers, and less here, since Yale holds duplicates."""
    if not variant.fld:
        return axes[:, variant.drop : variant.drop + EIGENFACES]
    if variant.shrinkage:
        return fold(scatter, axes, variant.drop, len(axes), variant.shrinkage)
    return unit(fold(scatter, axes[:, :rank], variant.drop, len(axes), 0).T).T


def mistakes(features: Array, labels: Array, folds: list[Array], variants: list[Variant]) -> Array:
    """Whether each held-out photo's nearest neighbour is of another class: (variants, photos)."""
    # Coordinates in the photos' own span keep every distance, and make each fold small.
    features = features @ np.linalg.qr(features.T.astype(float))[0]
    wrong = np.zeros((len(variants), len(labels)), bool)
    for held in folds:
        scatter = Scatter.of(features[~held], labels[~held])
        axes, rank = principal_axes(scatter.total, len(labels)), principal_axes(scatter.within, len(labels)).shape[1]
        for row, variant in zip(wrong, variants, strict=True):
            points = (features - scatter.mean) @ _weight(scatter, axes, rank, variant)
            points = unit(points) if variant.shrinkage else points
            distances = np.sum(points[~held] ** 2, axis=1) - 2 * points[held] @ points[~held].T
            row[held] = labels[~held][distances.argmin(axis=1)] != labels[held]
    return wrong


def _errors(subjects: Subjects, folds: list[Array], variants: list[Variant]) -> Array:
    return mistakes(subjects.features, subjects.labels, folds, variants) | (subjects.quality == 0)


def _errors_as_trained(bench: Bench, name: str, folds: list[Array], recipe: Recipe) -> Rate:
    """With the product's own projection and classifier."""
    subjects = bench.subjects(name, bench.front(recipe))
    splits = [Split(np.flatnonzero(~held), np.flatnonzero(held), NO_ROWS) for held in folds]
    return Rate.among(~play(subjects, splits, bench.enroller(recipe)).right)


def _table(bench: Bench, name: str, folds: list[Array]) -> tuple[list[list[Cell]], Array]:
    """Rows of errors for the close crop and the full face, and which photos each variant got wrong in the crop."""
    variants = list(VARIANTS.values())
    close, full = (_errors(bench.subjects(name, front), folds, variants) for front in (CLOSE, FULL))
    rows: list[list[Cell]] = [
        [title, Rate.among(a), Rate.among(b)] for title, a, b in zip(VARIANTS, close, full, strict=True)
    ]
    for features in ("gabor", "learned"):
        wrong = _errors(bench.subjects(name, bench.front(Recipe(features=features))), folds, variants[-1:])
        rows.append([f"The same on {features} features", Rate.among(wrong[0]), "-"])
    for title, recipe in ({"EBGM": METHODS["EBGM"]} | bench.chosen()).items():
        rows.append([title, _errors_as_trained(bench, name, folds, recipe), "-"])
    return rows, close


def yale(bench: Bench) -> Iterator[Table]:
    subjects = bench.subjects("yale", CLOSE)
    rows, wrong = _table(bench, "yale", list(np.eye(len(subjects.labels), dtype=bool)))
    for row in rows:
        published = VARIANTS.get(str(row[0]), Variant(0, False)).published
        row.append("{}% / {}%".format(*published) if published else "-")
    method = f"Errors, leaving one photo out at a time. Eigenfaces keep {EIGENFACES} components."
    yield Table("Yale", method, ["Method", "Close crop", "Full face", "Published"], rows)

    kinds = [np.isin(subjects.conditions, conditions) for conditions in YALE_CONDITIONS.values()]
    rows = [[title, *(Rate.among(row[kind]) for kind in kinds)] for title, row in zip(VARIANTS, wrong, strict=True)]
    yield Table("Yale by condition", "The same errors on the close crop.", ["Method", *YALE_CONDITIONS], rows)

    eyewear = subjects.among(kinds[-1])
    folds = [eyewear.labels == person for person in np.unique(eyewear.labels)]
    wrong = mistakes(eyewear.features, eyewear.conditions, folds, list(VARIANTS.values()))
    rows = [[title, Rate.among(row)] for title, row in zip(VARIANTS, wrong, strict=True)]
    method = f"Two classes in {len(eyewear.labels)} close crops, leaving each person out."
    yield Table("Glasses or no glasses", method, ["Method", "Errors"], rows)


def orl(bench: Bench) -> Iterator[Table]:
    rows, _ = _table(bench, "orl", folds_of(bench.subjects("orl", CLOSE).labels, 10))
    method = "Errors, leaving out one photo of each person at a time. ORL stands in for the SKKU database."
    yield Table("ORL", method, ["Method", "Close crop", "Full face"], rows)


def sweep(bench: Bench) -> Iterator[Table]:
    subjects, drops, shrinkage = bench.subjects("yaleb", CLOSE), np.arange(11), 0.1
    held = subjects.conditions != "1"
    variants = [Variant(int(k), True, shrinkage=shrinkage) for k in drops]
    scatter = Scatter.of(subjects.features[~held], subjects.labels[~held])
    axes = principal_axes(scatter.total, len(held))
    wrong = mistakes(subjects.features @ axes, subjects.labels, [held], variants)
    subsets = {f"Subset {n}": [Rate.among(row[subjects.conditions == n]) for row in wrong] for n in "2345"}
    traces = [float(discriminants(scatter.onto(axes[:, k:100]), 100, 0)[1].sum()) for k in drops]
    rows: list[list[Cell]] = [[int(k), *(rates[k] for rates in subsets.values()), traces[k]] for k in drops]
    figure = chart(
        drops, {name: [100 * r.share for r in rates] for name, rates in subsets.items()}, "Errors in per cent against k"
    )
    method = (
        "Errors of SKKUfaces on grey levels in Extended Yale B, trained on subset 1, with shrinkage and cosine. "
        "Separability is the trace of inv(Sw) Sb on the training photos, in components k to 100."
    )
    yield Table("Dropping the first k components", method, ["k", *subsets, "Separability"], rows, [figure])


def _cost(job: Callable[[], object]) -> list[Cell]:
    tracemalloc.start()
    started_s = time.process_time()
    job()
    spent_s, peak = time.process_time() - started_s, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [1000 * spent_s, peak / 1e6]


def _through_matrices(scatter: Scatter, axes: Array) -> list[Array]:
    return [axes.T @ (factor.T @ factor) @ axes for factor in (scatter.between, scatter.within)]


def _through_factors(scatter: Scatter, axes: Array) -> list[Array]:
    reduced = scatter.onto(axes)
    return [factor.T @ factor for factor in (reduced.between, reduced.within)]


def savings(bench: Bench) -> Iterator[Table]:
    rows: list[list[Cell]] = []
    for front in (CLOSE, Greys(Framing(80, 100, *Pixels.framing[2:]))):
        subjects = bench.subjects("orl", front)
        scatter = Scatter.of(subjects.features, subjects.labels)
        axes = principal_axes(scatter.total, 200)
        explicit, factored = (_cost(partial(job, scatter, axes)) for job in (_through_matrices, _through_factors))
        rows.append(["{} x {}".format(*front.framing), *explicit, *factored])
    columns = ["Pixels", "Explicit, ms", "Explicit, MB", "Factored, ms", "Factored, MB"]
    yield Table(
        "What equations 9 to 12 save", "Both scatter matrices of ORL in 200 principal components.", columns, rows
    )

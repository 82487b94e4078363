"""Cross-validation on a user's own people folder."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgeface.errors import UserError
from edgeface.evaluate.bench import METHODS, Bench
from edgeface.evaluate.households import NO_ROWS, Split, Trials, faces_in, numbered, play
from edgeface.evaluate.report import chart, picture
from edgeface.evaluate.subjects import Subjects
from edgeface.evaluate.tables import Cell, Rate, Table
from edgeface.people import Outcome
from edgeface.recognition.features import FrontEnd, features_of
from edgeface.recognition.recipe import Recipe
from edgeface.training.enrol import enrol
from edgeface.training.projection import folds_of
from edgeface.training.reading import stack
from edgeface.training.sorting import SortedPhotos, chosen, sort_photos, why_empty
from edgeface.vision import photos
from edgeface.vision.align import TEMPLATE

MOST_IN_MATRIX, HARDEST = 15, 8
MOST_COMPARED = 2000  # photos; beyond this the slower methods are not run


def _subjects(household: SortedPhotos) -> Subjects:
    """The members' faces, then those of _strangers under one more label."""
    groups = [*map(chosen, household.shots.values()), household.strangers]
    faces = [face for group in groups for face in group]
    labels = np.repeat(range(len(groups)), [len(group) for group in groups])
    features, quality = stack([face.features for face in faces]), np.array([face.quality for face in faces])
    return Subjects(features, quality, labels, conditions=labels)


def _splits(subjects: Subjects, people: int) -> list[Split]:
    """Each photo is held out once as a member's. Each person is also left out once, and is then a stranger."""
    labels = subjects.labels[subjects.labels < people]
    splits = [Split(np.flatnonzero(~held), np.flatnonzero(held), NO_ROWS) for held in folds_of(labels)]
    for group in range(min(people, 3) if people > 1 else 0):
        splits.append(Split(np.flatnonzero(labels % 3 != group), NO_ROWS, np.flatnonzero(labels % 3 == group)))
    return [*splits, Split(np.arange(len(labels)), NO_ROWS, np.flatnonzero(subjects.labels == people))]


def _face_ms(front: FrontEnd, repeats: int = 10) -> float:
    noise = np.random.default_rng(0).integers(0, 255, (112, 112, 3), np.uint8)
    started_s = time.process_time()
    for _ in range(repeats):
        features_of(front, noise, TEMPLATE)
    return 1000 * (time.process_time() - started_s) / repeats


def _validate(bench: Bench, household: SortedPhotos, recipe: Recipe) -> tuple[Trials, list[Cell]]:
    subjects = _subjects(household)
    splits = _splits(subjects, len(household.shots))
    trials = play(subjects, splits, bench.enroller(recipe))
    faces, _ = faces_in(subjects, splits[-1].enrolled)
    started_s = time.process_time()
    enrolled = enrol(numbered(faces.labels), faces, recipe, bench.background(recipe))
    fitting_s = time.process_time() - started_s
    size_kb = (len(enrolled.graph or b"") + enrolled.gallery.templates.nbytes) // 1000
    strangers = Rate.among(trials.named[~trials.is_member])
    named = Rate.among((trials.named & trials.right)[trials.is_member])
    return trials, [trials.rank_one(), named, strangers, _face_ms(bench.front(recipe)), fitting_s, size_kb]


def _confusion(trials: Trials, subjects: Subjects, names: list[str]) -> Table:
    given = np.where(trials.named, trials.closest, len(names))[trials.is_member]
    counts = Counter(zip(subjects.labels[trials.row[trials.is_member]].tolist(), given.tolist(), strict=True))
    answers = [*names, "No name"]
    tested = {person for person, _ in counts}
    method = "Held-out photos of each person, by the name that they were given."
    if len(tested) < len(names):
        untested = ", ".join(name for person, name in enumerate(names) if person not in tested)
        method += f" Not tested, because their only usable photo cannot be held out: {untested}."
    if len(names) > MOST_IN_MATRIX:
        pairs: list[list[Cell]] = [[names[a], answers[b], n] for (a, b), n in counts.most_common() if a != b]
        return Table("Confusion", method, ["Person", "Given", "Photos"], pairs)
    rows: list[list[Cell]] = [[names[a], *(counts[a, b] for b in range(len(answers)))] for a in sorted(tested)]
    return Table("Confusion", method, ["Person", *answers], rows)


def _distributions(trials: Trials, threshold: float) -> Table:
    groups = {"Members": trials.score[trials.is_member], "Strangers": trials.score[~trials.is_member]}
    groups = {name: scores for name, scores in groups.items() if len(scores)}
    edges = np.linspace(min(np.floor(trials.score.min() * 10) / 10, 0.9), 1, 31)
    shares = {name: list(100 * np.histogram(scores, edges)[0] / len(scores)) for name, scores in groups.items()}
    figure = chart(
        (edges[1:] + edges[:-1]) / 2, shares, "Per cent of photos by score; the threshold is dashed", threshold
    )
    rows: list[list[Cell]] = [[name, len(s), *np.quantile(s, [0, 0.5, 1]).tolist()] for name, s in groups.items()]
    method = f"The best score of each photo. The median threshold is {threshold:.2f}."
    return Table("Scores", method, ["Photos of", "Count", "Lowest", "Median", "Highest"], rows, [figure])


def _hardest(trials: Trials, folder: Path, outcomes: list[Outcome], names: list[str]) -> Table:
    order = [i for i in np.lexsort((trials.score, trials.right)) if trials.is_member[i]][:HARDEST]
    hard = [outcomes[trials.row[i]] for i in order]
    rows: list[list[Cell]] = [
        [o.file, names[trials.closest[i]], float(trials.score[i])] for i, o in zip(order, hard, strict=True)
    ]
    figures = [
        picture(photos.thumbnail(folder / o.file, o.box, o.turns, o.time_s), o.file)
        for o in hard
        if (folder / o.file).exists()
    ]
    return Table(
        "The hardest photos", "Wrong ones first, then the lowest scores.", ["File", "Closest", "Score"], rows, figures
    )


def _left_out(outcomes: list[Outcome]) -> Table:
    rows: list[list[Cell]] = [[outcome.file, outcome.reason] for outcome in outcomes]
    return Table(
        "Photos left out", "The trainer does not use these, so no figure here counts them.", ["File", "Why"], rows
    )


def own(bench: Bench) -> Iterator[Table]:
    folder, recipe = bench.folders["people"], bench.recipe
    household = sort_photos(folder, bench.reader(recipe))
    households = {recipe.features: household}
    if not household.shots:
        raise why_empty(folder, household)
    if all(len(shots) < 2 for shots in household.shots.values()):
        raise UserError(f"nobody in {folder} has two usable photos, so none can be held out; add photos")
    trials, figures = _validate(bench, household, recipe)
    names = [person.name for person in household.shots]
    outcomes = [shot.outcome for shots in household.shots.values() for shot in shots]
    rows = [[f"Chosen: {recipe.method}, {recipe.features}", *figures]]
    for title, other in METHODS.items() if len(outcomes) <= MOST_COMPARED else ():
        if other != recipe:
            if other.features not in households:
                households[other.features] = sort_photos(folder, bench.reader(other))
            rows.append([title, *_validate(bench, households[other.features], other)[1]])
    method = (
        f"{len(outcomes)} photos of {len(names)} people in three folds. Strangers are members left out in turn, and "
        "the faces in _strangers. Size is that of the projection and the gallery. The methods on pixels have no "
        "cohort, and keep strangers out by naming few faces, or none."
    )
    columns = ["Method", "Rank 1", "Members named", "Strangers named", "ms a face", "Fit, s", "Size, kB"]
    yield Table("Your photos", method, columns, rows)
    unused = [outcome for outcome in household.outcomes if outcome.status != "used"]
    if unused:
        yield _left_out(unused)
    yield _confusion(trials, _subjects(household), names)
    yield _distributions(trials, float(np.median(trials.score - trials.excess)))
    yield _hardest(trials, folder, outcomes, names)

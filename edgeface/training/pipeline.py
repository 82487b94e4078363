"""The whole trainer: a people folder in, a model folder out."""

import io
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from edgeface.people import Report, WouldLoseError
from edgeface.recognition import model_folder
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Gallery, Person
from edgeface.recognition.manifest import CACHE, MANIFEST, PHOTOS, PROJECTION, REPORT, SUBSPACE, Files, Manifest
from edgeface.recognition.model import networks, pack
from edgeface.recognition.recipe import Recipe
from edgeface.store.orders import Order, keep_order, last_order
from edgeface.training import advice
from edgeface.training.background import background_for
from edgeface.training.enrol import Enrolled, Faces, enrol
from edgeface.training.reading import Reader, stack
from edgeface.training.sorting import SortedPhotos, chosen, likeness_of, sort_photos, why_empty


def train(
    people: Path, model: Path, recipe: Recipe, own: Files, allow_empty: bool = False, must_stay: Sequence[Person] = ()
) -> tuple[Manifest, Report]:
    """`own` holds the user's own networks, if any. Nothing is written if anyone in `must_stay` would be left out."""
    model_folder.check_replaceable(model)
    files = networks(recipe.features, own)
    read = Reader(recipe.features, files, model / CACHE)
    background = background_for(recipe, read)
    photos = sort_photos(people, read)
    _check_nobody_leaves(must_stay, photos, people)
    report = _report_on(photos)
    if photos.shots:
        faces = _faces_of(photos)
        enrolled = enrol(list(photos.shots), faces, recipe, background)
        report.told_apart = advice.told_apart(enrolled, faces.labels)
        report.warnings += advice.warnings(enrolled, faces.labels, recipe)
        files = _packed(enrolled, _rows_of_files(photos), recipe, files)
    elif allow_empty:
        files = pack(recipe, 0, Gallery.empty(), files)
    else:
        raise why_empty(people, photos)
    model_folder.write(model, files | {REPORT: msgspec.json.encode(report), CACHE: read.cache()})
    keep_order(model, Order(recipe, own))
    return msgspec.json.decode(files[MANIFEST], type=Manifest), report


def retrain(
    people: Path,
    model: Path,
    rate: float | None,
    allow_empty: bool,
    must_stay: Sequence[Person] = (),
    spare: Path | None = None,
) -> tuple[Manifest, Report]:
    """Train with the options of the last training, even if its model is damaged or lost."""
    recipe, own = last_order(model, spare)
    recipe = msgspec.structs.replace(recipe, false_naming_rate=rate or recipe.false_naming_rate)
    return train(people, model, recipe, own, allow_empty, must_stay)


def _check_nobody_leaves(must_stay: Sequence[Person], photos: SortedPhotos, people: Path) -> None:
    enrolled = {person.id for person in photos.shots}
    leaving = [person for person in must_stay if person.id not in enrolled]
    if leaving:
        raise WouldLoseError(leaving, people)


def _rows_of_files(photos: SortedPhotos) -> list[int]:
    """Among all shots, the first of each file: the report lists a video once."""
    shots = [shot for theirs in photos.shots.values() for shot in theirs]
    listed = {id(outcome) for outcome in photos.outcomes}
    return [row for row, shot in enumerate(shots) if id(shot.outcome) in listed]


def _faces_of(photos: SortedPhotos) -> Faces:
    shots = [shot for theirs in photos.shots.values() for shot in theirs]
    counts = [len(theirs) for theirs in photos.shots.values()]
    return Faces(
        features=stack([face.features for face in chosen(shots)]),
        labels=np.repeat(np.arange(len(counts)), counts),
        from_camera=np.array([shot.is_from_camera for shot in shots]),
        strangers=stack([face.features for face in photos.strangers]),
    )


def _report_on(photos: SortedPhotos) -> Report:
    """Its outcomes come person by person, in the order of the gallery."""
    places = {person.id: place for place, person in enumerate(photos.shots)}
    outcomes = sorted(photos.outcomes, key=lambda outcome: places.get(outcome.person or "", len(places)))
    report = Report(outcomes, photos.warnings, people_left_out=photos.people_left_out, embedder=EMBEDDER.id)
    for person, shots in photos.shots.items():
        mean = unit(likeness_of(chosen(shots)).mean(axis=0))
        report.likeness[person.id] = mean.astype(float).round(3).tolist()
    return report


def _packed(enrolled: Enrolled, listed_rows: list[int], recipe: Recipe, files: Files) -> Files:
    vectors = io.BytesIO()
    np.save(vectors, enrolled.vectors[listed_rows].astype(np.float16))
    by_products, dropped = {PHOTOS: vectors.getvalue()}, 0
    if enrolled.projection and enrolled.graph:
        subspace = io.BytesIO()
        np.savez(subspace, **enrolled.projection._asdict())
        by_products[SUBSPACE] = subspace.getvalue()
        files, dropped = files | {PROJECTION: enrolled.graph}, enrolled.projection.dropped
    return pack(recipe, dropped, enrolled.gallery, files) | by_products

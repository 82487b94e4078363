"""The whole trainer: a people folder in, a model folder out."""

import io
from pathlib import Path

import msgspec
import numpy as np

from edgeface.errors import ModelError
from edgeface.people import FROM_CAMERA, Report
from edgeface.recognition import model_folder
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Gallery
from edgeface.recognition.manifest import CACHE, MANIFEST, PHOTOS, PROJECTION, REPORT, SUBSPACE, Files, Manifest
from edgeface.recognition.model import networks, pack
from edgeface.recognition.recipe import Recipe
from edgeface.training import advice
from edgeface.training.background import background_for
from edgeface.training.enrol import Enrolled, Faces, enrol
from edgeface.training.options import Order
from edgeface.training.reading import Reader, stack
from edgeface.training.sorting import SortedPhotos, chosen, likeness_of, sort_photos, why_empty


def train(people: Path, model: Path, recipe: Recipe, own: Files, allow_empty: bool = False) -> tuple[Manifest, Report]:
    """`own` holds the user's own networks, if any."""
    model_folder.check_replaceable(model)
    files = networks(recipe.features, own)
    read = Reader(recipe.features, files, model / CACHE)
    background = background_for(recipe, read)
    photos = sort_photos(people, read)
    report = _report_on(photos)
    if photos.shots:
        faces = _faces_of(photos)
        enrolled = enrol(list(photos.shots), faces, recipe, background)
        report.told_apart = advice.told_apart(enrolled, faces.labels)
        report.warnings += advice.warnings(enrolled, faces.labels, recipe)
        files = _packed(enrolled, recipe, files)
    elif allow_empty:
        files = pack(recipe, 0, Gallery.empty(), files)
    else:
        raise why_empty(people, photos)
    model_folder.write(model, files | {REPORT: msgspec.json.encode(report), CACHE: read.cache()})
    return msgspec.json.decode(files[MANIFEST], type=Manifest), report


def retrain(people: Path, model: Path, rate: float | None, allow_empty: bool) -> tuple[Manifest, Report]:
    """Train as the present model was trained; with the defaults if there is none that can be read."""
    try:
        recipe, own = Order.behind(*model_folder.read(model))
    except model_folder.NewerFormatError:
        raise
    except ModelError:
        recipe, own = Recipe(), {}
    recipe = msgspec.structs.replace(recipe, false_naming_rate=rate or recipe.false_naming_rate)
    return train(people, model, recipe, own, allow_empty)


def _faces_of(photos: SortedPhotos) -> Faces:
    shots = [shot for theirs in photos.shots.values() for shot in theirs]
    counts = [len(theirs) for theirs in photos.shots.values()]
    return Faces(
        features=stack([face.features for face in chosen(shots)]),
        labels=np.repeat(np.arange(len(counts)), counts),
        from_camera=np.array([shot.outcome.file.split("/")[1] == FROM_CAMERA for shot in shots]),
        strangers=stack([face.features for face in photos.strangers]),
    )


def _report_on(photos: SortedPhotos) -> Report:
    """Its outcomes come person by person, in the order of the gallery."""
    places = {person.id: place for place, person in enumerate(photos.shots)}
    outcomes = sorted(photos.outcomes, key=lambda outcome: places.get(outcome.person or "", len(places)))
    report = Report(outcomes, photos.warnings, embedder=EMBEDDER.id)
    for person, shots in photos.shots.items():
        mean = unit(likeness_of(chosen(shots)).mean(axis=0))
        report.likeness[person.id] = mean.astype(float).round(3).tolist()
    return report


def _packed(enrolled: Enrolled, recipe: Recipe, files: Files) -> Files:
    vectors = io.BytesIO()
    np.save(vectors, enrolled.vectors.astype(np.float16))
    by_products, dropped = {PHOTOS: vectors.getvalue()}, 0
    if enrolled.projection and enrolled.graph:
        subspace = io.BytesIO()
        np.savez(subspace, **enrolled.projection._asdict())
        by_products[SUBSPACE] = subspace.getvalue()
        files, dropped = files | {PROJECTION: enrolled.graph}, enrolled.projection.dropped
    return pack(recipe, dropped, enrolled.gallery, files) | by_products

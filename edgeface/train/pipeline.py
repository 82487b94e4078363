"""The whole trainer: a people folder in, a model folder out."""

import io
from pathlib import Path

import msgspec
import numpy as np

from edgeface.errors import UserError
from edgeface.people import FROM_CAMERA, Report
from edgeface.recognition import manifest as disk
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Gallery
from edgeface.recognition.manifest import Files, Manifest, Recipe
from edgeface.recognition.model import networks, pack
from edgeface.train import advice, cohort
from edgeface.train.enrol import Faces, enrol
from edgeface.train.household import Household, chosen, gather, likeness_of, stack, why_empty
from edgeface.train.reading import Reader


def faces_of(household: Household) -> Faces:
    shots = [shot for shots in household.shots.values() for shot in shots]
    return Faces(
        features=stack([face.features for face in chosen(shots)]),
        labels=np.repeat(np.arange(len(household.shots)), [len(shots) for shots in household.shots.values()]),
        from_camera=np.array([shot.outcome.file.split("/")[1] == FROM_CAMERA for shot in shots]),
        strangers=stack([face.features for face in household.strangers]),
    )


def train(people: Path, model: Path, recipe: Recipe, own: Files, allow_empty: bool = False) -> tuple[Manifest, Report]:
    """`own` holds the user's own networks, if any."""
    disk.check_replaceable(model)
    files = networks(recipe.features, own)
    read = Reader(recipe.features, files, model / disk.CACHE)
    household = gather(people, read)
    order = {person.id: index for index, person in enumerate(household.shots)}
    report = Report(
        sorted(household.outcomes, key=lambda outcome: order.get(outcome.person or "", len(order))), household.warnings
    )
    if household.shots:
        background = None if recipe.cohort in ("shipped", "none") else cohort.from_folder(Path(recipe.cohort), read)
        faces = faces_of(household)
        enrolled = enrol(list(household.shots), faces, recipe, background)
        report.told_apart = advice.told_apart(enrolled, faces.labels)
        report.warnings += advice.warnings(enrolled, faces.labels, recipe)
        report.likeness = {
            person.id: unit(likeness_of(chosen(shots)).mean(axis=0)).astype(float).round(3).tolist()
            for person, shots in household.shots.items()
        }
        files = pack(
            recipe,
            enrolled.dropped,
            enrolled.gallery,
            files | ({disk.PROJECTION: enrolled.graph} if enrolled.graph else {}),
        )
        np.save(vectors := io.BytesIO(), enrolled.vectors.astype(np.float16))
        files[disk.PHOTOS] = vectors.getvalue()
    elif allow_empty:
        files = pack(recipe, 0, Gallery.empty(), files)
    else:
        raise why_empty(people, household)
    disk.write(model, files | {disk.REPORT: msgspec.json.encode(report), disk.CACHE: read.cache()})
    return msgspec.json.decode(files[disk.MANIFEST], type=Manifest), report


def retrain(people: Path, model: Path, rate: float | None, allow_empty: bool) -> tuple[Manifest, Report]:
    """Train as the present model was trained; with the defaults if there is none that can be read."""
    try:
        manifest, files = disk.read(model)
    except disk.NewerFormatError:
        raise
    except UserError:
        recipe, own = Recipe(), {}
    else:
        recipe = manifest.recipe
        theirs = {disk.DETECTOR: recipe.own_detector, disk.FEATURES: recipe.features == "arcface"}
        own = {name: files[name] for name, kept in theirs.items() if kept}
    recipe = msgspec.structs.replace(recipe, false_naming_rate=rate or recipe.false_naming_rate)
    return train(people, model, recipe, own, allow_empty)

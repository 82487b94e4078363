"""Forgetting a person, for the command line and the review page alike."""

import shutil
import time
from pathlib import Path

import numpy as np

from edgeface import people
from edgeface.errors import UserError
from edgeface.recognition import manifest as disk
from edgeface.recognition.gallery import Person
from edgeface.recognition.model import Model, pack
from edgeface.store.history import History
from edgeface.store.models import SPARES
from edgeface.store.outbox import Outbox

OUT_OF_REACH = (
    "edgeface cannot reach: backups, copies of the model on other devices, what subscribers such as Home Assistant "
    "recorded, the system journal, photos of them in other people's folders, and visits in which they were not "
    "recognisable."
)


def find(name: str, people_folder: Path, model_folder: Path, history: History) -> Person:
    """The person with this name or id, wherever a trace of them is left."""
    known = list(people.folders(people_folder))
    if disk.locate(model_folder).exists():
        known += disk.read(model_folder)[0].people
    rows = history.database.query("SELECT DISTINCT person, name FROM visits WHERE person IS NOT NULL")
    known += [Person(*row) for row in rows]
    matches = [person for person in known if person.id == name]
    matches += [person for person in known if people.id_of(person.name) == people.id_of(name)]
    if not matches:
        raise UserError(f"nobody is called {name!r} in {people_folder}, the model or the history; check the name")
    return matches[0]


def forget(person: Person, people_folder: Path, model_folder: Path, history: History, outbox: Outbox) -> str:
    """Remove every trace that this device holds, and say what was done. Retrain afterwards to refit the projection."""
    likeness = None
    shutil.rmtree(history.database.path.parent / SPARES, ignore_errors=True)
    if disk.locate(model_folder).exists():
        manifest, files = disk.read(model_folder)
        if known := people.read_report(model_folder).likeness.get(person.id):
            likeness = np.array(known, np.float32)
        gallery = Model.of(manifest, files).gallery.without(person.id)
        disk.write(model_folder, pack(manifest.recipe, manifest.dropped, gallery, files))  # drops the cache too
        time.sleep(1)  # a running daemon takes this model up, and then records nothing more under their name
    people_folder.mkdir(parents=True, exist_ok=True)
    photos = 0
    for known_person, folder in people.folders(people_folder).items():
        if known_person.id == person.id:
            photos = sum(1 for _ in people.files_in(folder))
            folder.unlink() if folder.is_symlink() else shutil.rmtree(folder)
    visits = history.forget(person.id, likeness)
    outbox.forget(person.id)
    return (
        f"Forgot {person.name}: {photos} photos, {visits} visits, and their place in the model. Their MQTT topics and "
        f"Home Assistant entities go when the daemon next reaches the broker. {OUT_OF_REACH}"
    )

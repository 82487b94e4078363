"""Removing every trace of a person that this device holds."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

import msgspec
import numpy as np

from edgeface import people
from edgeface.config import Config
from edgeface.errors import ModelError
from edgeface.household import folders
from edgeface.household.hub_only import is_satellite
from edgeface.household.journal import Forgetting
from edgeface.household.request import RetrainingRequest, read_request, write_request
from edgeface.people import Report
from edgeface.recognition import manifest, model_folder
from edgeface.recognition.gallery import Person
from edgeface.recognition.manifest import Files, Manifest
from edgeface.recognition.model import pack_without
from edgeface.store.devices import Devices
from edgeface.store.files import make_private_folder, write_whole
from edgeface.store.history import History
from edgeface.store.models import SPARES, sound_manifest, spare_folder
from edgeface.store.outbox import Outbox
from edgeface.store.roles import OWN_MODEL, has_been_hub

MARKS = "forgetting"  # in the state folder: a file for each person whom a running daemon may still name


def remove_traces(
    change: Forgetting, config: Config, history: History, outbox: Outbox, keeps_photos: bool = False
) -> None:
    """Under the lock.

    A running daemon names them until it has taken up the model without them. So the model goes first, and a mark is
    left, by which `finish_forgetting` removes what the daemon stored in between.
    """
    person = change.person
    likeness = np.array(change.likeness, np.float32) if change.likeness else None
    is_hub = _must_tell_satellites(config, history)
    visits = history.visits_showing(person.id, likeness) if is_hub else []  # before a running daemon deletes any
    _remove_from_model(person, config)
    make_private_folder(config.state / MARKS)
    write_whole(_mark_of(person.id, config.state), b"")
    if not keeps_photos:
        _remove_photos(change, config.people_folder)
    try:
        if is_hub:  # first: from here on, it takes no visit that may be theirs
            history.forgettings.add(person.id, change.likeness, visits)
        history.forget(person.id, likeness)
    finally:  # their waiting events must not go out because the history is held up
        outbox.forget(person.id)
    request = read_request(config)
    if request and person.id in request.may_leave:
        write_request(config, RetrainingRequest(request.may_leave - {person.id}))


def finish_forgetting(state: Path, history: History, outbox: Outbox, still_named: Collection[str]) -> None:
    """For the daemon, once all is stored that it saw with earlier models. `still_named` are the ids in its model."""
    marks = set((state / MARKS).glob("[!.]*"))  # a hidden one is still being written
    if not marks:
        return
    marks -= {_mark_of(person_id, state) for person_id in still_named}
    for person_id in history.ids() | outbox.people():
        if _mark_of(person_id, state) in marks:
            history.forget(person_id, None)
            outbox.forget(person_id)
    for mark in marks:
        mark.unlink(missing_ok=True)


def is_being_forgotten(person_id: str, state: Path) -> bool:
    return _mark_of(person_id, state).exists()


def _must_tell_satellites(config: Config, history: History) -> bool:
    """Also on a hub that stands alone for a while, or has been restored and not yet started."""
    if is_satellite(config):
        return False
    return config.role == "hub" or has_been_hub(config.state) or bool(Devices(history.database).all())


def _mark_of(person_id: str, state: Path) -> Path:
    return state / MARKS / manifest.checksum(person_id.encode())


def _remove_from_model(person: Person, config: Config) -> None:
    """The spares go only once a whole model stands. The projection is refitted at the next retraining."""
    working = _working_model(config)
    if working:
        _write_without(person, config.model_folder, *working)
    if (config.state / SPARES).exists():
        shutil.rmtree(config.state / SPARES)
    set_aside = config.state / OWN_MODEL
    if sound_manifest(model_folder.locate(set_aside)):
        _write_without(person, set_aside, *model_folder.read(set_aside))
    elif set_aside.exists():  # it serves nobody, and may hold their templates
        shutil.rmtree(set_aside)


def _write_without(person: Person, folder: Path, old: Manifest, files: Files) -> None:
    names = [person.name] + [known.name for known in old.people if known.id == person.id]
    report = _report_without(person.id, names, people.read_report(model_folder.locate(folder)))
    model_folder.write(folder, pack_without(person.id, old, files) | {manifest.REPORT: msgspec.json.encode(report)})


def _working_model(config: Config) -> tuple[Manifest, Files] | None:
    """The one that the daemon would use."""
    for folder in (config.model_folder, spare_folder(config.model_folder, config.state)):
        try:
            return model_folder.read(folder)
        except model_folder.NewerFormatError:
            raise
        except ModelError:
            continue
    return None


def _report_without(person_id: str, names: list[str], report: Report) -> Report:
    """It goes on listing the others' photos. Its warnings may name anyone, and go."""
    outcomes = [outcome for outcome in report.outcomes if outcome.person != person_id]
    for outcome in outcomes:
        if any(outcome.reason.endswith(f" {name}") for name in names):
            outcome.reason = people.LOOKS_FORGOTTEN
    likeness = {other: mean for other, mean in report.likeness.items() if other != person_id}
    return Report(outcomes, embedder=report.embedder, likeness=likeness)


def _remove_photos(change: Forgetting, people_folder: Path) -> None:
    for within in change.misfiled:
        file = Path(os.fsdecode(within))
        if (people_folder / file).exists():
            folders.leave_out(people_folder / file.parts[0], [people_folder / file])
    for within in change.among_strangers:
        folders.remove_photo(people_folder, people_folder / os.fsdecode(within))
    folder = folders.folder_of(people_folder, change.person.id)
    if folder:
        folders.discard(people_folder, folder)

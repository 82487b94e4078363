"""What is on disk: the photos, and the model with what it was trained from."""

import os
import stat
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edgeface import people
from edgeface.config import Config
from edgeface.household.journal import unfinished_change
from edgeface.household.lock import can_create
from edgeface.household.request import RetrainingRequest, read_request
from edgeface.people import Report
from edgeface.recognition import manifest, model_folder
from edgeface.recognition.gallery import Person
from edgeface.recognition.manifest import Manifest
from edgeface.store.models import sound_manifest, spare_folder
from edgeface.vision import photos, videos


class PeopleFile(NamedTuple):
    file: str  # relative to the people folder, as in the trainer's report
    person: str | None
    modified_s: float | None  # None for a broken link
    size_bytes: int | None


@dataclass(frozen=True)
class Survey:
    config: Config
    photos: list[PeopleFile]
    manifest: Manifest | None  # the model's; if that is damaged, its spare's
    model_is_damaged: bool  # or half copied, or of a newer format
    model_is_lost: bool  # only its spare is left
    model_is_writable: bool
    report: Report
    trained_s: float
    request: RetrainingRequest | None
    has_unfinished_change: bool

    def photos_differ(self) -> bool:
        """Whether a photo has come, gone, moved or been written to since the training."""
        now = {(photo.file, photo.person) for photo in self.photos}
        then = {(outcome.file, outcome.person) for outcome in self.report.outcomes}
        if now != then:
            return True
        sizes = {outcome.file: outcome.size_bytes for outcome in self.report.outcomes}
        if any(sizes[photo.file] not in (None, photo.size_bytes) for photo in self.photos):
            return True
        now_s = time.time()  # a date in the future would be newer than every training
        return any(self.trained_s < photo.modified_s <= now_s for photo in self.photos if photo.modified_s)

    def people_at_risk(self) -> list[Person]:
        """Those in the model whom a retraining would lose, though the owner did not ask for that."""
        if self.manifest is None:
            return []
        rejected = {outcome.file for outcome in self.report.outcomes if outcome.status != "used"}
        safe = {photo.person for photo in self.photos if photo.modified_s is not None and photo.file not in rejected}
        if self.request:
            safe |= self.request.may_leave
        return [person for person in self.manifest.people if person.id not in safe]

    def model_is_foreign(self) -> bool:
        """Whether none of the photos that it learned from is here. A path would not tell: folders move together."""
        if self.manifest is None or not self.manifest.people or self.model_is_lost:
            return False
        here = {(photo.person, people.within_person(photo.file)) for photo in self.photos}
        return here.isdisjoint((outcome.person, people.within_person(outcome.file)) for outcome in self.report.outcomes)


def is_photo(file: Path) -> bool:
    """By its name. A video counts as one."""
    return file.suffix.lower() in photos.SUFFIXES or videos.is_video(file)


def people_in_model(config: Config) -> list[Person]:
    """Also of a damaged model, or of a lost one's spare."""
    for folder in (config.model_folder, spare_folder(config.model_folder, config.state)):
        contents = model_folder.unverified_manifest(folder)
        if contents:
            return contents.people
    return []


def take_survey(config: Config) -> Survey:
    model = model_folder.locate(config.model_folder)
    spare = spare_folder(config.model_folder, config.state)
    current = sound_manifest(model)
    report = people.read_report(model)
    reported = {outcome.file for outcome in report.outcomes}
    trained_s, _ = _date_and_size(model / manifest.REPORT)
    files = list_files(config.people_folder)
    return Survey(
        config=config,
        photos=[entry for entry in files if entry.file in reported or is_photo(Path(entry.file))],
        manifest=current or sound_manifest(spare),
        model_is_damaged=current is None and _has_files(model),
        model_is_lost=not _has_files(model) and spare.exists(),
        model_is_writable=_is_writable(model),
        report=report,
        trained_s=trained_s or 0.0,
        request=read_request(config),
        has_unfinished_change=unfinished_change(config.state) is not None,
    )


def list_files(folder: Path) -> list[PeopleFile]:
    if not folder.is_dir():
        return []
    ids = {path.name: person.id for person, path in people.folders(folder).items()}
    files = []
    for path in people.files_in(folder):
        relative = path.relative_to(folder)
        files.append(PeopleFile(people.readable(relative), ids.get(relative.parts[0]), *_date_and_size(path)))
    return files


def _date_and_size(path: Path) -> tuple[float | None, int | None]:
    try:
        status = path.stat()
    except OSError:
        return None, None
    return status.st_mtime, status.st_size


def _has_files(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def _is_writable(model: Path) -> bool:
    """One that was made read-only is left alone, by root too."""
    if not model.exists():
        return can_create(model)
    return os.access(model, os.W_OK) and bool(model.stat().st_mode & stat.S_IWUSR)

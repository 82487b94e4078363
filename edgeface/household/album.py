"""The photos in the people folder, and what the last training made of them."""

import os
import threading
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from edgeface import people
from edgeface.household.survey import is_photo, list_files
from edgeface.people import Outcome, Report
from edgeface.recognition import model_folder
from edgeface.recognition.manifest import PHOTOS, REPORT
from edgeface.vision import photos
from edgeface.vision.align import Array

THUMBNAIL_QUALITY = 85  # no loss shows at a thumbnail's size
NEAREST_COUNT = 4  # one row on a phone


class Photo(msgspec.Struct, frozen=True):
    """A file as it is now. It is `waiting` until the trainer has judged it."""

    file: str  # relative to the people folder
    person: str | None
    status: Literal["waiting", "used", "skipped", "flagged"]
    reason: str = ""  # why it is left out; for one that is used, a doubt
    views: int = 0  # how many of a video's frames are used


class Album:
    def __init__(self, people_folder: Path, model_folder: Path) -> None:
        self._people_folder = people_folder
        self._model_folder = model_folder
        self._report = Report()
        self._report_changed_ns: int | None = None
        self._decoding = threading.Lock()  # one photo in memory at a time

    @property
    def report(self) -> Report:
        model = model_folder.locate(self._model_folder)
        try:
            changed_ns = (model / REPORT).stat().st_ctime_ns
        except FileNotFoundError:
            changed_ns = None
        if changed_ns != self._report_changed_ns:
            self._report = people.read_report(model)
            self._report_changed_ns = changed_ns
        return self._report

    def listed(self) -> list[Outcome]:
        """Those that are still there, under the names that their folders have now."""
        return [outcome for outcome in self._renamed() if self._is_there(outcome)]

    def on_disk(self) -> list[Photo]:
        """Every photo, also those that have come or been replaced since the training."""
        judged = {outcome.file: outcome for outcome in self._renamed()}
        found = []
        for entry in list_files(self._people_folder):
            outcome = judged.get(entry.file)
            if outcome and outcome.size_bytes in (None, entry.size_bytes):
                found.append(Photo(entry.file, entry.person, outcome.status, outcome.reason, outcome.views))
            elif outcome or is_photo(Path(entry.file)):
                found.append(Photo(entry.file, entry.person, "waiting"))
        return found

    def advice(self) -> list[str]:
        """The trainer's warnings, without those that a photo's own reason already gives."""
        report = self.report
        about_photos = tuple(f"{outcome.file} looks " for outcome in report.outcomes if outcome.reason)
        return [warning for warning in report.warnings if not warning.startswith(about_photos)]

    def _renamed(self) -> list[Outcome]:
        folder_names = {person.id: folder.name for person, folder in people.folders(self._people_folder).items()}
        outcomes = []
        for outcome in self.report.outcomes:
            file = outcome.file
            if outcome.person in folder_names:
                file = f"{people.readable(folder_names[outcome.person])}/{people.within_person(file)}"
            elif outcome.person:  # their folder is gone, and its name may be someone else's by now
                file = ""
            outcomes.append(msgspec.structs.replace(outcome, file=file))
        return outcomes

    def _is_there(self, outcome: Outcome) -> bool:
        has_unreadable_name = "\N{REPLACEMENT CHARACTER}" in outcome.file
        return bool(outcome.file) and (has_unreadable_name or os.path.lexists(self._people_folder / outcome.file))

    def find(self, file: str) -> Outcome | None:
        """Only files from a listing can be named, so no request reaches outside the people folder."""
        for outcome in self._renamed():
            if outcome.file == file and self._is_there(outcome):
                return outcome
        for photo in self.on_disk():
            if photo.file == file:
                return Outcome(file, photo.person, "skipped")  # it is waiting, and has no face marked yet
        return None

    def thumbnail(self, outcome: Outcome) -> bytes:
        with self._decoding:
            image = photos.thumbnail(self._people_folder / outcome.file, outcome.box, outcome.turns, outcome.time_s)
            return photos.jpeg(image, THUMBNAIL_QUALITY)

    def nearest(self, vector: Array) -> list[tuple[Outcome, float]]:
        """The people's photos that score highest against a face, with their scores."""
        used = [outcome for outcome in self._renamed() if outcome.status == "used" and outcome.person]
        file = self._model_folder / PHOTOS
        if not used or not file.exists():
            return []
        vectors = np.load(file, mmap_mode="r")
        if vectors.shape != (len(used), len(vector)):  # a new model, which is not yet in use
            return []
        scores = vectors @ vector
        best = np.argsort(-scores)[:NEAREST_COUNT]
        return [(used[row], float(scores[row])) for row in best if self._is_there(used[row])]

"""The enrolled photos, as the last training saw them."""

import threading
from pathlib import Path

import numpy as np

from edgeface import people
from edgeface.people import Outcome, Report
from edgeface.recognition.manifest import PHOTOS, REPORT
from edgeface.vision import photos
from edgeface.vision.align import Array

THUMBNAIL_QUALITY = 85  # no loss shows at a thumbnail's size
NEAREST_COUNT = 4  # one row on a phone


class Album:
    def __init__(self, people_folder: Path, model_folder: Path) -> None:
        self._people_folder = people_folder
        self._model_folder = model_folder
        self._report = Report()
        self._report_changed_ns: int | None = None
        self._decoding = threading.Lock()  # one photo in memory at a time

    @property
    def report(self) -> Report:
        try:
            changed_ns = (self._model_folder / REPORT).stat().st_ctime_ns
        except FileNotFoundError:
            changed_ns = None
        if changed_ns != self._report_changed_ns:
            self._report = people.read_report(self._model_folder)
            self._report_changed_ns = changed_ns
        return self._report

    def find(self, file: str) -> Outcome | None:
        """Only files that the trainer listed can be named, so no request reaches outside the people folder."""
        return next((outcome for outcome in self.report.outcomes if outcome.file == file), None)

    def thumbnail(self, outcome: Outcome) -> bytes:
        with self._decoding:
            image = photos.thumbnail(self._people_folder / outcome.file, outcome.box)
            return photos.jpeg(image, THUMBNAIL_QUALITY)

    def nearest(self, vector: Array) -> list[tuple[Outcome, float]]:
        """The people's photos that score highest against a face, with their scores."""
        used = [outcome for outcome in self.report.outcomes if outcome.status == "used" and outcome.person]
        file = self._model_folder / PHOTOS
        if not used or not file.exists():
            return []
        vectors = np.load(file, mmap_mode="r")
        if vectors.shape != (len(used), len(vector)):  # a new model, which is not yet in use
            return []
        scores = vectors @ vector
        best = np.argsort(-scores)[:NEAREST_COUNT]
        return [(used[row], float(scores[row])) for row in best]

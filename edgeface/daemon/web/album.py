"""The enrolled photos, as the last training saw them."""

import threading
from pathlib import Path

import numpy as np

from edgeface import people
from edgeface.people import Outcome, Report
from edgeface.recognition.manifest import PHOTOS, REPORT
from edgeface.vision import photos
from edgeface.vision.align import Array


class Album:
    def __init__(self, people_folder: Path, model: Path) -> None:
        self._people, self._model = people_folder, model
        self._stamp: int | None = None
        self._report = Report()
        self._decoding = threading.Lock()  # one photo in memory at a time

    @property
    def report(self) -> Report:
        stamp = (self._model / REPORT).stat().st_ctime_ns if (self._model / REPORT).exists() else None
        if stamp != self._stamp:
            self._stamp, self._report = stamp, people.read_report(self._model)
        return self._report

    def find(self, file: str) -> Outcome | None:
        """Only files that the trainer listed can be named, so no request reaches outside the people folder."""
        return next((outcome for outcome in self.report.outcomes if outcome.file == file), None)

    def thumbnail(self, outcome: Outcome) -> bytes:
        with self._decoding:
            return photos.jpeg(photos.thumbnail(self._people / outcome.file, outcome.box), 85)

    def nearest(self, vector: Array, count: int = 4) -> list[tuple[Outcome, float]]:
        used = [outcome for outcome in self.report.outcomes if outcome.status == "used" and outcome.person]
        vectors = (
            np.load(self._model / PHOTOS, mmap_mode="r") if used and (self._model / PHOTOS).exists() else np.empty(0)
        )
        if vectors.shape != (len(used), len(vector)):  # no photos, or a new model that is not yet in use
            return []
        scores = vectors @ vector
        return [(used[i], float(scores[i])) for i in np.argsort(-scores)[:count]]

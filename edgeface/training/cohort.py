"""Background people, of all ages and origins.

They serve twice. A household alone gives FLD so few directions that every stranger lands on somebody, so the projection
is fitted on both. And each face's scores against them say how much its score against a member is worth.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeface import people
from edgeface.errors import OptionError
from edgeface.parallel import each
from edgeface.recognition.features import unit
from edgeface.training.reading import Reader, stack
from edgeface.training.subspace import Scatter, class_means, principal_axes
from edgeface.vision.align import Array

MOST_EACH = 20  # photos of one person
FEWEST_PEOPLE = 20
MOST_AVERAGES = 2000  # each costs a product for every face that is looked at
PEOPLE_AVERAGED = 4  # so that no one person's features are passed on


class Cohort(NamedTuple):
    scatter: Scatter
    averages: Array  # (C, D) features, each the mean of several similar people

    def save(self, path: Path, components: int) -> None:
        """Everything is kept along the leading axes, and each scatter matrix as a triangular factor."""
        axes = principal_axes(self.scatter.total, components)
        reduced = self.scatter.onto(axes)
        arrays = {
            "axes": axes,
            "between": np.linalg.qr(reduced.between, "r"),
            "within": np.linalg.qr(reduced.within, "r"),
            "averages": (self.averages - self.scatter.mean) @ axes,
        }
        halved = {name: np.array(array, np.float16) for name, array in arrays.items()}
        np.savez_compressed(path, allow_pickle=False, count=self.scatter.count, mean=self.scatter.mean, **halved)

    @classmethod
    def load(cls, path: Path) -> "Cohort":
        saved = np.load(path)
        to_features = saved["axes"].astype(np.float32).T
        between, within, averages = (saved[name] @ to_features for name in ("between", "within", "averages"))
        return cls(Scatter(int(saved["count"]), saved["mean"], between, within), saved["mean"] + averages)


def averages_around(chosen: Array, everyone: Array) -> Array:
    """For each of the `chosen` rows, the mean of it and its nearest others. Each row is another person's features."""
    directions = unit(everyone - everyone.mean(axis=0))
    scores = directions[chosen] @ directions.T
    nearest = np.argpartition(scores, -PEOPLE_AVERAGED, axis=1)[:, -PEOPLE_AVERAGED:]
    return unit(everyone[nearest].mean(axis=1))


def from_folder(folder: Path, read: Reader) -> Cohort:
    """One subfolder for each person. A loose photo is a person of its own, and shows them nearest its centre."""
    if not folder.is_dir():
        raise OptionError(f"there is no cohort folder {folder}; give a folder of other people's photos, or none")
    groups: dict[Path, list[Path]] = {}
    for path in people.files_in(folder):
        groups.setdefault(path if path.parent == folder else path.parent, []).append(path)
    labelled = [(label, path) for label, paths in enumerate(groups.values()) for path in paths[:MOST_EACH]]
    readings = each(read, [path for _, path in labelled], "Reading the cohort")
    labels, rows = [], []
    for (label, _), reading in zip(labelled, readings, strict=True):
        if reading and reading.faces:
            labels.append(label)
            rows.append(min(reading.faces, key=lambda face: face.off_centre).features)
    count = len(set(labels))
    if count < FEWEST_PEOPLE:
        raise OptionError(
            f"the cohort shows {count} people; it needs {FEWEST_PEOPLE} or more, and is best with hundreds"
        )
    features, classes = stack(rows), np.unique(labels, return_inverse=True)[1]
    chosen = np.linspace(0, count - 1, min(count, MOST_AVERAGES)).astype(int)
    return Cohort(Scatter.of(features, classes), averages_around(chosen, class_means(features, classes)))

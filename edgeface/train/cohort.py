"""Background people. A household alone gives FLD so few directions that every stranger lands on somebody."""

from functools import cache
from pathlib import Path

import numpy as np

from edgeface import people
from edgeface.errors import UserError
from edgeface.parallel import each
from edgeface.train.household import stack
from edgeface.train.reading import Reader
from edgeface.train.subspace import Scatter, principal_axes
from edgeface.vision.network import SHIPPED

MOST_EACH = 20  # photos of one person
FEWEST_PEOPLE = 20


def from_photos(groups: list[list[Path]], read: Reader) -> Scatter:
    """Each group shows one person: the face nearest the centre."""
    labelled = [(label, path) for label, paths in enumerate(groups) for path in paths[:MOST_EACH]]
    readings = each(read, [path for _, path in labelled], "Reading the cohort")
    faces = [
        (label, min(reading.faces, key=lambda face: face.off_centre))
        for (label, _), reading in zip(labelled, readings, strict=True)
        if reading and reading.faces
    ]
    if (count := len({label for label, _ in faces})) < FEWEST_PEOPLE:
        raise UserError(f"the cohort shows {count} people; it needs {FEWEST_PEOPLE} or more, and is best with hundreds")
    return Scatter.of(stack([face.features for _, face in faces]), np.array([label for label, _ in faces]))


def from_folder(folder: Path, read: Reader) -> Scatter:
    """One subfolder for each person. A loose photo is a person of its own."""
    if not folder.is_dir():
        raise UserError(f"there is no cohort folder {folder}; give a folder of other people's photos, or none")
    groups: dict[Path, list[Path]] = {}
    for path in people.files_in(folder):
        groups.setdefault(path if path.parent == folder else path.parent, []).append(path)
    return from_photos(list(groups.values()), read)


def save(scatter: Scatter, components: int, path: Path) -> None:
    """Keep statistics only: the leading axes, and a triangular factor of each scatter matrix along them."""
    axes = principal_axes(scatter.total, components)
    small = scatter.onto(axes)
    between, within = (np.array(np.linalg.qr(factor, "r"), np.float16) for factor in (small.between, small.within))
    axes = axes.astype(np.float16)
    np.savez_compressed(path, count=scatter.count, mean=scatter.mean, axes=axes, between=between, within=within)


@cache
def shipped(features: str) -> Scatter | None:
    """None for a user's own network."""
    if not (path := SHIPPED / f"cohort-{features}.npz").exists():
        return None
    saved = np.load(path)
    between, within, axes = (saved[name].astype(np.float32) for name in ("between", "within", "axes"))
    return Scatter(int(saved["count"]), saved["mean"], between @ axes.T, within @ axes.T)

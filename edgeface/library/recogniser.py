"""A model, as a program uses it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import get_args

import numpy as np

from edgeface.config import camera_to_replay
from edgeface.errors import ModelError, UserError
from edgeface.library.feed import Feed
from edgeface.library.images import checked_image
from edgeface.liveness.rules import Mode
from edgeface.recognition import model_folder
from edgeface.recognition.manifest import SUBSPACE
from edgeface.recognition.model import Model
from edgeface.vision import photos
from edgeface.vision.align import Array, Box
from edgeface.visits.events import Event
from edgeface.visits.watcher import Watcher


@dataclass(frozen=True)
class Identification:
    name: str | None  # the safe answer: None unless the face is surely this person's
    closest: str | None  # the best candidate, even for a stranger
    score: float
    box: Box  # x, y, width and height


@dataclass(frozen=True)
class Subspace:
    """The projection is `(features - mean) @ w_pca[:, dropped:] @ w_fld`."""

    mean: Array  # (features,)
    w_pca: Array  # (features, components)
    dropped: int
    w_fld: Array  # (components - dropped, outputs)


class Recogniser:
    """Made by `load`. Any number of threads may use one."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._model = folder, Model.load(folder)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(person.name for person in self._model.gallery.people)

    def identify(self, image: Array | str | PathLike[str]) -> list[Identification]:
        """The faces in a BGR uint8 array or a photo file, largest first."""
        source = Path(image) if isinstance(image, str | PathLike) else checked_image(image)
        photo = photos.scan(source, self._model.find)
        matches = self._model.identify(photo.image, photo.faces)
        return [
            Identification(
                name=match.person.name if match.person else None,
                closest=match.closest.name if match.closest else None,
                score=round(match.score, 4),
                box=photo.box_in_file(face),
            )
            for face, match in zip(photo.faces, matches, strict=True)
        ]

    def replay(
        self,
        video: str | PathLike[str],
        annotate: str | PathLike[str] | None = None,
        *,
        detail: str | PathLike[str] | None = None,
        config: str | PathLike[str] | None = None,
        camera: str | None = None,
        liveness: Mode | None = None,
    ) -> Iterator[Event]:
        """The events of a video file, the same on every run. Their times count from its start.

        `annotate` names an MP4 file to write, with the boxes and names drawn in. `detail` is the same recording in more
        pixels. `config` is the daemon's file, whose `camera` of that name, or first camera, gives the settings.
        `liveness` overrides that camera's: "on", "off" or "strict".
        """
        from edgeface.library.replay import events_of  # FFmpeg takes 15 MB, which a program for photos can do without

        settings = camera_to_replay(_path(config), camera, Path(video), _path(detail))
        if liveness is not None:
            settings.liveness = _checked_mode(liveness)
        yield from events_of(self._model, settings, _path(annotate))

    def feed(self, camera: str = "video", node: str = "library", *, liveness: Mode = "on") -> Feed:
        """For one camera whose frames the caller reads. Events carry these two names."""
        return Feed(Watcher(self._model, node, camera, liveness=_checked_mode(liveness), run=os.urandom(8).hex()))

    def subspace(self) -> Subspace:
        """The two factors of the projection, read from the model's folder."""
        try:
            saved = np.load(model_folder.locate(self._folder) / SUBSPACE)
        except FileNotFoundError as error:
            raise ModelError(
                f"{self._folder} has no {SUBSPACE}; train it again, with a method other than ebgm"
            ) from error
        return Subspace(saved["mean"], saved["w_pca"], int(saved["dropped"]), saved["w_fld"])


def _checked_mode(liveness: Mode) -> Mode:
    if liveness not in get_args(Mode):
        raise UserError(f'{liveness!r} is no `liveness`; give "on", "off" or "strict"')
    return liveness


def _path(name: str | PathLike[str] | None) -> Path | None:
    return None if name is None else Path(name)


def load(model: str | PathLike[str]) -> Recogniser:
    """Read a folder that training wrote."""
    return Recogniser(Path(model))

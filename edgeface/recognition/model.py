"""A loaded model: everything between an image and a name."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import msgspec
import numpy as np

from edgeface.errors import UserError
from edgeface.recognition import manifest as disk
from edgeface.recognition.ebgm.match import Graphs
from edgeface.recognition.features import ArcFace, FrontEnd, Gabor, Learned, Pixels, features_of, unit
from edgeface.recognition.gallery import Gallery, Match
from edgeface.recognition.manifest import Files, FrontEndName, Manifest, Recipe
from edgeface.vision.align import Array
from edgeface.vision.finder import Finder
from edgeface.vision.landmarks import Face
from edgeface.vision.network import SHIPPED, Network
from edgeface.vision.quality import quality_of

T = TypeVar("T")
# By name: each front end, and the files that it is made from
_FRONT_ENDS: dict[FrontEndName, tuple[Callable[..., FrontEnd], list[str]]] = {
    "pixels": (Pixels, []),
    "gabor": (Gabor, []),
    "learned": (Learned, [disk.FEATURES]),
    "arcface": (ArcFace, [disk.FEATURES]),
    "graphs": (Graphs, [disk.BUNCH]),
}
_IN_USE = WeakValueDictionary[object, Any]()


def networks(features: FrontEndName, own: Files | None = None) -> Files:
    """The files that a front end and the finder need: the user's `own`, or else the shipped ones."""
    names = [disk.DETECTOR, disk.LANDMARKS, *_FRONT_ENDS[features][1]]
    return {name: (own or {}).get(name) or (SHIPPED / name).read_bytes() for name in names}


def _shared(make: Callable[..., T], *contents: bytes) -> T:
    """A retrained model nearly always has the networks of the last one, and then uses the same copy of them."""
    key = (make, *map(disk.checksum, contents))
    return _IN_USE.get(key) or _IN_USE.setdefault(key, make(*contents))


def finder(files: Files | None = None) -> Finder:
    files = files or networks("pixels")
    return _shared(Finder, files[disk.DETECTOR], files[disk.LANDMARKS])


def front_end(name: FrontEndName, files: Files | None = None) -> FrontEnd:
    make, needs = _FRONT_ENDS[name]
    return _shared(make, *(networks(name, files)[file] for file in needs))


def project(projection: Network | None, features: Array) -> Array:
    """Rows of features to the unit vectors that a gallery compares."""
    return unit(projection(features)) if projection else features


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    find: Finder
    front: FrontEnd
    projection: Network | None
    gallery: Gallery

    @classmethod
    def load(cls, folder: Path) -> "Model":
        return cls.of(*disk.read(folder))

    @classmethod
    def of(cls, manifest: Manifest, files: Files) -> "Model":
        try:
            arrays = np.load(io.BytesIO(files[disk.GALLERY]))
            thresholds = np.array(manifest.thresholds)
            gallery = Gallery(manifest.people, thresholds=thresholds, spread=manifest.spread, **arrays)
            projection = Network(files[disk.PROJECTION]) if disk.PROJECTION in files else None
            model = cls(manifest.recipe, finder(files), front_end(manifest.recipe.features, files), projection, gallery)
            if len(thresholds) != len(gallery.owners) or len(gallery.people) != len(set(gallery.owners.tolist())):
                raise ValueError("its people or thresholds are not those of the gallery")
            if manifest.alignment != model.front.framing:
                raise ValueError("its alignment is not that of the front end")
        except (KeyError, ValueError) as error:
            raise UserError(f"the model's manifest is damaged ({error}); train it again") from error
        return model

    @classmethod
    def empty(cls) -> "Model":
        """Knows nobody, but tells one stranger from the next."""
        return cls(Recipe(), finder(), front_end("learned"), None, Gallery.empty())

    def describe(self, image: Array, points: Array) -> Array:
        vector: Array = project(self.projection, features_of(self.front, image, points)[None])[0]
        return vector

    @cached_property
    def _learned(self) -> FrontEnd:
        return self.front if self.recipe.features == "learned" else front_end("learned")

    def describe_twice(self, image: Array, points: Array) -> tuple[Array, Array]:
        """Also as learned features, which tell one face from the next whatever the method, and outlive a retraining."""
        likeness = features_of(self._learned, image, points)
        features = likeness if self._learned is self.front else features_of(self.front, image, points)
        return project(self.projection, features[None])[0], likeness

    def identify(self, image: Array, faces: list[Face]) -> list[Match]:
        vectors = [self.describe(image, face.points) for face in faces]
        return self.gallery.match_together(vectors, [quality_of(face, image.shape) for face in faces])


def pack(recipe: Recipe, dropped: int, gallery: Gallery, files: Files) -> Files:
    """`files`, which are the networks, with the gallery and a manifest added."""
    arrays = io.BytesIO()
    np.savez(arrays, templates=gallery.templates, owners=gallery.owners, strangers=gallery.strangers)
    files = {name: content for name, content in files.items() if name != disk.MANIFEST}
    files[disk.GALLERY] = arrays.getvalue()
    manifest = Manifest(
        format=disk.FORMAT,
        recipe=recipe,
        alignment=front_end(recipe.features, files).framing,
        dropped=dropped,
        people=gallery.people,
        thresholds=gallery.thresholds.tolist(),
        spread=gallery.spread,
        checksums={name: disk.checksum(content) for name, content in files.items()},
    )
    return files | {disk.MANIFEST: msgspec.json.format(msgspec.json.encode(manifest))}

"""A loaded model: everything between an image and a name."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from edgeface.errors import ModelError
from edgeface.recognition import model_folder
from edgeface.recognition.ebgm.match import Graphs
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.features import ArcFace, FrontEnd, Gabor, Pixels, features_of, unit
from edgeface.recognition.gallery import Gallery, Match
from edgeface.recognition.grey_network import GreyNetwork
from edgeface.recognition.manifest import (
    BUNCH,
    DETECTOR,
    FEATURES,
    FORMAT,
    GALLERY,
    LANDMARKS,
    MANIFEST,
    PROJECTION,
    Files,
    Manifest,
    checksum,
)
from edgeface.recognition.recipe import FrontEndName, Recipe
from edgeface.vision.align import Array
from edgeface.vision.finder import Finder
from edgeface.vision.landmarks import Face
from edgeface.vision.network import SHIPPED, Network, shared
from edgeface.vision.quality import quality_of

# By name: each front end, and the files that it is made from
_FRONT_ENDS: dict[FrontEndName, tuple[Callable[..., FrontEnd], list[str]]] = {
    "pixels": (Pixels, []),
    "gabor": (Gabor, []),
    "learned": (EMBEDDER.preprocessing, [FEATURES]),
    "arcface": (ArcFace, [FEATURES]),
    "graphs": (Graphs, [BUNCH]),
}


def _network_file(name: str, own: Files) -> bytes:
    if name in own:
        return own[name]
    return (EMBEDDER.weights if name == FEATURES else SHIPPED / name).read_bytes()


def networks(features: FrontEndName, own: Files | None = None) -> Files:
    """The files that a front end and the finder need: the user's `own`, or else the shipped ones."""
    _, front_end_files = _FRONT_ENDS[features]
    return {name: _network_file(name, own or {}) for name in (DETECTOR, LANDMARKS, *front_end_files)}


def finder(files: Files | None = None) -> Finder:
    return shared(Finder, *(_network_file(name, files or {}) for name in (DETECTOR, LANDMARKS)))


def front_end(features: FrontEndName, files: Files | None = None) -> FrontEnd:
    make, names = _FRONT_ENDS[features]
    return shared(make, *(_network_file(name, files or {}) for name in names))


def project(projection: Network | None, features: Array) -> Array:
    """Rows of features to unit vectors in the gallery's space."""
    return unit(projection(features)) if projection else features


class Description(NamedTuple):
    probe: Array  # for this model's gallery
    likeness: Array  # the embedder's features, which tell one face from the next whatever the model


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    find: Finder
    front: FrontEnd
    projection: Network | None
    gallery: Gallery

    @classmethod
    def load(cls, folder: Path) -> "Model":
        return cls.of(*model_folder.read(folder))

    @classmethod
    def of(cls, manifest: Manifest, files: Files) -> "Model":
        try:
            front = _front_end_of(manifest, files)
            gallery = _gallery_of(manifest, files)
        except (KeyError, ValueError) as error:
            raise ModelError(f"the model's manifest is damaged ({error}); train it again") from error
        projection = Network(files[PROJECTION]) if PROJECTION in files else None
        return cls(manifest.recipe, finder(files), front, projection, gallery)

    @classmethod
    def empty(cls) -> "Model":
        """Knows nobody, but tells one stranger from the next."""
        return cls(Recipe(), finder(), EMBEDDER.front, None, Gallery.empty())

    def vector(self, image: Array, points: Array) -> Array:
        """The face with these five points, as a unit vector in the gallery's space."""
        return project(self.projection, features_of(self.front, image, points)[None])[0]

    def describe(self, image: Array, points: Array) -> Description:
        likeness = EMBEDDER.describe(image, points)
        features = likeness if self.front is EMBEDDER.front else features_of(self.front, image, points)
        [probe] = self.gallery.probes(project(self.projection, features[None]))
        return Description(probe, likeness)

    def identify(self, image: Array, faces: list[Face]) -> list[Match]:
        probes = [self.gallery.probes(self.vector(image, face.points)[None])[0] for face in faces]
        return self.gallery.match_together(probes, [quality_of(face, image.shape) for face in faces])


def _front_end_of(manifest: Manifest, files: Files) -> FrontEnd:
    """A model keeps its own network, and so the preprocessing that goes with it, whatever today's embedder is."""
    front: FrontEnd
    if manifest.recipe.features == "learned" and manifest.alignment == GreyNetwork.framing:
        front = shared(GreyNetwork, files[FEATURES])
    else:
        front = front_end(manifest.recipe.features, files)
    if manifest.alignment != front.framing:
        raise ValueError("its alignment is not that of the front end")
    return front


def _gallery_of(manifest: Manifest, files: Files) -> Gallery:
    arrays = np.load(io.BytesIO(files[GALLERY]))
    templates, owners = arrays["templates"], arrays["owners"]
    if len(manifest.thresholds) != len(owners) or len(manifest.people) != len(set(owners.tolist())):
        raise ValueError("its people or thresholds are not those of the gallery")
    cohort = templates[:0] if manifest.format == 1 else arrays["cohort"].astype(np.float32)
    thresholds = np.array(manifest.thresholds)
    return Gallery(manifest.people, templates, owners, thresholds, arrays["strangers"], cohort, manifest.spread)


def pack(recipe: Recipe, dropped: int, gallery: Gallery, files: Files) -> Files:
    """`files`, which are the networks, with the gallery and a manifest added."""
    alignment = front_end(recipe.features, files).framing
    return _with_gallery(Manifest(FORMAT, recipe, alignment, dropped, [], [], gallery.spread, {}), gallery, files)


def pack_without(person_id: str, manifest: Manifest, files: Files) -> Files:
    """A model as it was read, less one person. It keeps its format, since it keeps its networks and thresholds."""
    return _with_gallery(manifest, _gallery_of(manifest, files).without(person_id), files)


def _with_gallery(manifest: Manifest, gallery: Gallery, files: Files) -> Files:
    arrays = io.BytesIO()
    np.savez(
        arrays,
        templates=gallery.templates,
        owners=gallery.owners,
        strangers=gallery.strangers,
        cohort=gallery.cohort.astype(np.float16),
    )
    covered = {name: content for name, content in files.items() if name != MANIFEST}
    covered[GALLERY] = arrays.getvalue()
    manifest = msgspec.structs.replace(
        manifest,
        people=gallery.people,
        thresholds=gallery.thresholds.tolist(),
        checksums={name: checksum(content) for name, content in covered.items()},
    )
    return covered | {MANIFEST: msgspec.json.format(msgspec.json.encode(manifest))}

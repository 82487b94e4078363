"""What a model folder holds."""

import hashlib

import msgspec

from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.gallery import Person
from edgeface.recognition.recipe import Recipe
from edgeface.vision.align import Framing

FORMAT = 2
MANIFEST, GALLERY, PROJECTION = "manifest.json", "gallery.npz", "projection.onnx"
DETECTOR, LANDMARKS, FEATURES, BUNCH = "detector.onnx", "landmarks.onnx", "features.onnx", "bunch.npz"
# The trainer's by-products. A device recognises without them, so the manifest does not cover them.
REPORT, PHOTOS, CACHE, SUBSPACE = "report.json", "photos.npy", "cache.msgpack", "subspace.npz"
NAMES = {MANIFEST, GALLERY, PROJECTION, DETECTOR, LANDMARKS, FEATURES, BUNCH, REPORT, PHOTOS, CACHE, SUBSPACE}

Files = dict[str, bytes]


class Manifest(msgspec.Struct, frozen=True):
    format: int
    recipe: Recipe
    alignment: Framing
    dropped: int
    people: list[Person]
    thresholds: list[float]
    spread: float
    checksums: dict[str, str]

    @property
    def is_outdated(self) -> bool:
        """It still recognises as it did, but training again would give it safer thresholds or a better network."""
        if self.format < FORMAT:
            return True
        return self.recipe.features == "learned" and not self.checksums[FEATURES].startswith(EMBEDDER.id)


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

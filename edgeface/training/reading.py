"""Each photo file to the faces in it, described, through a cache keyed by content."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from edgeface import __version__
from edgeface.errors import ImageError
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.features import features_of
from edgeface.recognition.manifest import Files, checksum
from edgeface.recognition.model import finder, front_end
from edgeface.recognition.recipe import FrontEndName
from edgeface.vision import photos
from edgeface.vision.align import Array, Box, overlap
from edgeface.vision.landmarks import Face
from edgeface.vision.quality import quality_of, worst_aspect

WHOLE = 0.85  # the share of a face's box that must be inside the photo
_RAW = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2", ".jxl"}


class Found(msgspec.Struct, array_like=True):
    """One face. The vectors are float32."""

    box: Box
    quality: float
    weakness: str
    whole: bool  # not cut by the edge of the photo
    off_centre: float  # as a share of the photo's size
    likeness: bytes  # the embedder's features: they sort photos reliably whatever front end is being trained
    features: bytes


class Reading(NamedTuple):
    digest: str
    faces: list[Found]
    problem: str = ""


class _Cache(msgspec.Struct):
    networks: str  # everything that its vectors depend on
    photos: dict[str, list[Found]]


def stack(vectors: list[bytes]) -> Array:
    """Those of `Found`, as rows."""
    if not vectors:
        return np.zeros((0, 0), np.float32)
    return np.frombuffer(b"".join(vectors), np.float32).reshape(len(vectors), -1)


def _cached_photos(file: Path, networks: str) -> dict[str, list[Found]]:
    try:
        cache = msgspec.msgpack.decode(file.read_bytes(), type=_Cache)
    except (OSError, msgspec.DecodeError):
        return {}  # the photos are simply read again
    return cache.photos if cache.networks == networks else {}


class Reader:
    """May be called from several threads."""

    def __init__(self, features: FrontEndName, files: Files, cache: Path | None = None) -> None:
        self._find, self.front = finder(files), front_end(features, files)
        networks = " ".join([__version__, EMBEDDER.id, features, *map(checksum, files.values())])
        self._cached = _cached_photos(cache, networks) if cache else {}
        self._read = _Cache(networks, {})

    def cache(self) -> bytes:
        """Only the photos read this time, so nothing lingers of a deleted one."""
        return msgspec.msgpack.encode(self._read)

    def __call__(self, path: Path) -> Reading | None:
        """None for a file that does not claim to be a photo."""
        if path.suffix.lower() in _RAW:
            return Reading("", [], f"{path.suffix} files are not read; export it as JPEG")
        try:
            with photos.opened(path), path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            faces = self._cached[digest] if digest in self._cached else self._faces(path)
        except ImageError as error:
            other_kind = isinstance(error, photos.NotAnImageError) and path.suffix.lower() not in photos.SUFFIXES
            return None if other_kind else Reading("", [], str(error))
        self._read.photos[digest] = faces
        return Reading(digest, faces, "" if faces else "no face")

    def _faces(self, path: Path) -> list[Found]:
        photo = photos.scan(path, self._find)
        return [self._describe(photo, face) for face in photo.faces]

    def _describe(self, photo: photos.Photo, face: Face) -> Found:
        height, width = photo.image.shape[:2]
        likeness = EMBEDDER.describe(photo.image, face.points)
        features = likeness if self.front is EMBEDDER.front else features_of(self.front, photo.image, face.points)
        nose = face.points[2] / (width, height)
        return Found(
            box=photo.box_in_file(face),
            quality=quality_of(face, photo.image.shape),
            weakness=worst_aspect(face, photo.image.shape),
            whole=overlap(face.box, (0, 0, width, height)) > WHOLE,
            off_centre=float(np.linalg.norm(nose - 0.5)),
            likeness=likeness.astype(np.float32).tobytes(),
            features=features.astype(np.float32).tobytes(),
        )

"""Each photo file to the faces in it, described, through a cache keyed by content."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from edgeface import __version__
from edgeface.errors import UserError
from edgeface.recognition import manifest as disk
from edgeface.recognition.features import features_of
from edgeface.recognition.model import finder, front_end
from edgeface.vision import photos
from edgeface.vision.align import Box, overlap
from edgeface.vision.landmarks import Face
from edgeface.vision.quality import quality_of, worst_aspect

_RAW = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2", ".jxl"}


class Found(msgspec.Struct, array_like=True):
    """One face. The vectors are float32."""

    box: Box
    quality: float
    weakness: str
    whole: bool  # not cut by the edge of the photo
    off_centre: float  # as a share of the photo's size
    likeness: bytes  # the learned features: they sort photos reliably whatever front end is being trained
    features: bytes


class Reading(NamedTuple):
    digest: str
    faces: list[Found]
    problem: str = ""


class _Cache(msgspec.Struct):
    networks: str
    photos: dict[str, list[Found]]


class Reader:
    """May be called from several threads."""

    def __init__(self, features: disk.FrontEndName, files: disk.Files, cache: Path | None = None) -> None:
        self._find, self._front, self._learned = finder(files), front_end(features, files), front_end("learned")
        networks = " ".join([__version__, features, *map(disk.checksum, files.values())])
        self._old, self._new = _Cache(networks, {}), _Cache(networks, {})
        try:
            if cache and (old := msgspec.msgpack.decode(cache.read_bytes(), type=_Cache)).networks == networks:
                self._old = old
        except (OSError, msgspec.DecodeError):
            pass  # the photos are simply read again

    def cache(self) -> bytes:
        """Only the photos read this time, so nothing lingers of a deleted one."""
        return msgspec.msgpack.encode(self._new)

    def __call__(self, path: Path) -> Reading | None:
        """None for a file that does not claim to be a photo."""
        if path.suffix.lower() in _RAW:
            return Reading("", [], f"{path.suffix} files are not read; export it as JPEG")
        try:
            with photos.opened(path), path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            faces = self._old.photos[digest] if digest in self._old.photos else self._faces(path)
        except UserError as error:
            other_kind = isinstance(error, photos.NotAnImageError) and path.suffix.lower() not in photos.SUFFIXES
            return None if other_kind else Reading("", [], str(error))
        self._new.photos[digest] = faces
        return Reading(digest, faces, "" if faces else "no face")

    def _faces(self, path: Path) -> list[Found]:
        photo = photos.scan(path, self._find)
        return [self._describe(photo, face) for face in photo.faces]

    def _describe(self, photo: photos.Photo, face: Face) -> Found:
        height, width = shape = photo.image.shape[:2]
        likeness = features_of(self._learned, photo.image, face.points)
        features = likeness if self._front is self._learned else features_of(self._front, photo.image, face.points)
        return Found(
            box=photo.box_in_file(face),
            quality=quality_of(face, shape),
            weakness=worst_aspect(face, shape),
            whole=overlap(face.box, (0, 0, width, height)) > 0.85,
            off_centre=float(np.linalg.norm(face.points[2] / (width, height) - 0.5)),
            likeness=likeness.astype(np.float32).tobytes(),
            features=features.astype(np.float32).tobytes(),
        )

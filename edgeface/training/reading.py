"""Each photo or video to the faces in it, described, through a cache keyed by content."""

from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from edgeface import __version__
from edgeface.errors import ImageError
from edgeface.people import digest_of
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.features import features_of
from edgeface.recognition.manifest import Files, checksum
from edgeface.recognition.model import finder, front_end
from edgeface.recognition.recipe import FrontEndName
from edgeface.training.views import best_views
from edgeface.vision import photos, videos
from edgeface.vision.align import Array, Box, overlap
from edgeface.vision.landmarks import Face
from edgeface.vision.quality import GOOD, USABLE, quality_of, worst_aspect

WHOLE = 0.85  # the share of a face's box that must be inside the photo
REVISION = "2"  # of how files are read: a change makes the cache stale
OTHER_TURNS = (1, 3, 2)  # quarter turns, for a scan or a photo that has lost its EXIF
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
    turns: int = 0  # the quarter turns to the left after which `box` holds
    time_s: float = 0.0  # of its frame, in a video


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


def _checked_digest(path: Path) -> str:
    """The header comes first, so that a large file of no use is not read."""
    if videos.is_video(path):
        videos.check(path)
        return digest_of(path)
    with photos.opened(path):
        return digest_of(path)


def _usable(faces: list[Found]) -> list[Found]:
    return [face for face in faces if face.quality >= USABLE]


def _best_quality(faces: list[Found]) -> float:
    return max((face.quality for face in faces), default=0.0)


class Reader:
    """May be called from several threads."""

    def __init__(self, features: FrontEndName, files: Files, cache: Path | None = None) -> None:
        self._find, self.front = finder(files), front_end(features, files)
        networks = " ".join([__version__, REVISION, EMBEDDER.id, features, *map(checksum, files.values())])
        self._cached = _cached_photos(cache, networks) if cache else {}
        self._read = _Cache(networks, {})

    def cache(self) -> bytes:
        """Only the photos read this time, so nothing lingers of a deleted one."""
        return msgspec.msgpack.encode(self._read)

    def __call__(self, path: Path) -> Reading | None:
        """None for a file that does not claim to be a photo or a video."""
        if path.suffix.lower() in _RAW:
            return Reading("", [], f"{path.suffix} files are not read; export it as JPEG")
        try:
            digest = _checked_digest(path)
            faces = self._cached[digest] if digest in self._cached else self._faces(path)
        except ImageError as error:
            other_kind = isinstance(error, photos.NotAnImageError) and path.suffix.lower() not in photos.SUFFIXES
            return None if other_kind else Reading("", [], str(error))
        self._read.photos[digest] = faces
        return Reading(digest, faces, "" if faces else "no face")

    def _faces(self, path: Path) -> list[Found]:
        """As the file stands if that shows a usable face, and otherwise turned as shows the best one."""
        upright = self._faces_after(0, path)
        if _usable(upright):
            return upright
        turned = max((self._faces_after(turns, path) for turns in OTHER_TURNS), key=_best_quality)
        return turned if _best_quality(turned) >= GOOD else upright

    def _faces_after(self, turns: int, path: Path) -> list[Found]:
        if not videos.is_video(path):
            return self._faces_in(path, turns, time_s=0.0)
        faces = [face for time_s, frame in videos.samples(path) for face in self._faces_in(frame, turns, time_s)]
        usable = _usable(faces)
        if not usable:
            return faces[:1]  # enough to say what is wrong
        views = best_views(
            likenesses=stack([face.likeness for face in usable]),
            qualities=np.array([face.quality for face in usable]),
            widths_px=np.array([face.box[2] for face in usable]),
        )
        times_s = dict.fromkeys(usable[view].time_s for view in views)
        return [face for time_s in times_s for face in usable if face.time_s == time_s]

    def _faces_in(self, source: Path | Array, turns: int, time_s: float) -> list[Found]:
        photo = photos.scan(source, self._find, turns)
        return [self._describe(photo, face, turns, time_s) for face in photo.faces]

    def _describe(self, photo: photos.Photo, face: Face, turns: int, time_s: float) -> Found:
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
            turns=turns,
            time_s=time_s,
        )

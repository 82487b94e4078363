"""The model folder on disk: what it holds, reading it whole, and replacing it all or nothing."""

import contextlib
import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec

from edgeface.errors import UserError
from edgeface.recognition.gallery import Person
from edgeface.vision.align import Framing

FORMAT = 1
MANIFEST, GALLERY, PROJECTION = "manifest.json", "gallery.npz", "projection.onnx"
DETECTOR, LANDMARKS, FEATURES, BUNCH = "detector.onnx", "landmarks.onnx", "features.onnx", "bunch.npz"
# The trainer's by-products. A device recognises without them, so the manifest does not cover them.
REPORT, PHOTOS, CACHE = "report.json", "photos.npy", "cache.msgpack"
_OURS = {MANIFEST, GALLERY, PROJECTION, DETECTOR, LANDMARKS, FEATURES, BUNCH, REPORT, PHOTOS, CACHE, ".DS_Store"}

Files = dict[str, bytes]
Method = Literal["skku", "fisher", "eigen", "ebgm"]
FrontEndName = Literal["learned", "gabor", "pixels", "arcface", "graphs"]


class Recipe(msgspec.Struct, frozen=True):
    """What the user asked the trainer for. Retraining asks for the same again."""

    method: Method = "skku"
    features: FrontEndName = "learned"
    drop: int | Literal["auto"] = "auto"
    cohort: str = "shipped"  # or "none", or a folder
    false_naming_rate: float = 0.005
    own_detector: bool = False


class Manifest(msgspec.Struct, frozen=True):
    format: int
    recipe: Recipe
    alignment: Framing
    dropped: int
    people: list[Person]
    thresholds: list[float]
    spread: float
    checksums: dict[str, str]


class NewerFormatError(UserError):
    """The model is sound, but a later edgeface wrote it."""


class _Version(msgspec.Struct):
    format: int


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _beside(folder: Path, suffix: str) -> Path:
    return folder.resolve().with_name(f".{folder.resolve().name}.{suffix}")


def locate(folder: Path) -> Path:
    """Where the model is: `write` moves it aside for an instant, and a kill may leave it there."""
    return _beside(folder, "old") if not folder.exists() and _beside(folder, "old").exists() else folder


def read(folder: Path) -> tuple[Manifest, Files]:
    """The manifest, and the verified content of every file that it covers and of itself."""
    folder = locate(folder)
    if not folder.is_dir():
        raise UserError(f"there is no model folder at {folder}; make one with `edgeface train PEOPLE -o {folder}`")
    try:
        files = {MANIFEST: (folder / MANIFEST).read_bytes()}
        if (version := msgspec.json.decode(files[MANIFEST], type=_Version).format) > FORMAT:
            raise NewerFormatError(
                f"the model {folder} has the newer format {version}; upgrade edgeface, or train it here"
            )
        manifest = msgspec.json.decode(files[MANIFEST], type=Manifest)
        for name, expected in manifest.checksums.items():
            if name not in _OURS or checksum(files.setdefault(name, (folder / name).read_bytes())) != expected:
                raise ValueError(f"{name} does not match its checksum")
    except PermissionError as error:
        raise UserError(f"cannot read {error.filename}; give this user the model, with chown -R") from error
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise UserError(f"the model {folder} is damaged or incomplete ({error}); copy or train it again") from error
    return manifest, files


def check_replaceable(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and all(path.name in _OURS for path in folder.iterdir())):
        raise UserError(f"{folder} holds something other than a model, and would be replaced; name a new folder")


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def write(folder: Path, files: Files) -> None:
    """Replace the folder. After a kill or a power cut at any point, `read` gives the old model or the new one."""
    folder, new, old = folder.resolve(), _beside(folder, "new"), _beside(folder, "old")
    check_replaceable(folder)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _locked(folder.parent) as parent:
            shutil.rmtree(new, ignore_errors=True)
            new.mkdir()
            for name, content in files.items():
                with (new / name).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            with _locked(new) as entries:
                os.fsync(entries)
            if folder.exists():
                shutil.copymode(folder, new)
                shutil.rmtree(old, ignore_errors=True)
                folder.rename(old)
            new.rename(folder)
            os.fsync(parent)
            shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        shutil.rmtree(new, ignore_errors=True)
        raise UserError(f"cannot write the model {folder}: {error.strerror}; any earlier model is kept") from error


def remove(folder: Path) -> None:
    check_replaceable(folder)
    for path in (_beside(folder, "new"), _beside(folder, "old"), folder):
        shutil.rmtree(path, ignore_errors=True)

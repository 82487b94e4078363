"""The model folder on disk: reading it whole, and replacing it all or nothing."""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from edgeface.errors import ModelError
from edgeface.recognition.manifest import FORMAT, MANIFEST, NAMES, Files, Manifest, checksum

_HARMLESS = {".DS_Store"}


class NewerFormatError(ModelError):
    """The model is sound, but a later edgeface wrote it."""


class _Version(msgspec.Struct):
    format: int


def _beside(folder: Path, suffix: str) -> Path:
    return folder.resolve().with_name(f".{folder.resolve().name}.{suffix}")


def locate(folder: Path) -> Path:
    """Where the model is: `write` moves it aside for an instant, and a kill may leave it there."""
    aside = _beside(folder, "old")
    return aside if not folder.exists() and aside.exists() else folder


def read(folder: Path) -> tuple[Manifest, Files]:
    """The manifest, and the verified content of every file that it covers and of itself."""
    folder = locate(folder)
    if not folder.is_dir():
        raise ModelError(f"there is no model folder at {folder}; train a model first, or check the path")
    try:
        return _verified(folder)
    except PermissionError as error:
        raise ModelError(f"cannot read {error.filename}; give this user the model, with chown -R") from error
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise ModelError(f"the model {folder} is damaged or incomplete ({error}); copy or train it again") from error


def _verified(folder: Path) -> tuple[Manifest, Files]:
    files = {MANIFEST: (folder / MANIFEST).read_bytes()}
    version = msgspec.json.decode(files[MANIFEST], type=_Version).format
    if version > FORMAT:
        raise NewerFormatError(f"the model {folder} has the newer format {version}; upgrade edgeface, or train it here")
    manifest = msgspec.json.decode(files[MANIFEST], type=Manifest)
    for name, expected in manifest.checksums.items():
        if name not in NAMES:
            raise ValueError(f"{name} is no part of a model")
        files[name] = (folder / name).read_bytes()
        if checksum(files[name]) != expected:
            raise ValueError(f"{name} does not match its checksum")
    return manifest, files


def check_replaceable(folder: Path) -> None:
    if not folder.exists():
        return
    if not folder.is_dir() or {path.name for path in folder.iterdir()} - NAMES - _HARMLESS:
        raise ModelError(f"{folder} holds something other than a model, and would be replaced; name a new folder")


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def _fill(folder: Path, files: Files) -> None:
    """Make the folder anew, and see it onto the disk."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, content in files.items():
        with (folder / name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    with _locked(folder) as entries:
        os.fsync(entries)


def write(folder: Path, files: Files) -> None:
    """Replace the folder. After a kill or a power cut at any point, `read` gives the old model or the new one."""
    folder = folder.resolve()
    new, old = _beside(folder, "new"), _beside(folder, "old")
    check_replaceable(folder)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _locked(folder.parent) as parent:
            _fill(new, files)
            if folder.exists():
                shutil.copymode(folder, new)
                shutil.rmtree(old, ignore_errors=True)
                folder.rename(old)
            new.rename(folder)
            os.fsync(parent)
            shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        shutil.rmtree(new, ignore_errors=True)
        raise ModelError(f"cannot write the model {folder}: {error.strerror}; any earlier model is kept") from error

"""The model folder on disk: reading it whole, and replacing it all or nothing."""

import contextlib
import errno
import fcntl
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from edgeface.errors import ModelError
from edgeface.recognition.manifest import FORMAT, MANIFEST, NAMES, REPORT, Files, Manifest, checksum

# Inside a folder that cannot be replaced: a new model as it is written, once it is whole, and after it is in place
_FILLING, _READY, _SPENT = ".edgeface-filling", ".edgeface-ready", ".edgeface-spent"
_HARMLESS = {".DS_Store", "lost+found", _FILLING, _READY, _SPENT}
_TELLING_FILES = 3  # so many of a model's networks and arrays, by their names, do not meet by chance


class NewerFormatError(ModelError):
    """The model is sound, but a later edgeface wrote it."""


class _Version(msgspec.Struct):
    format: int


def beside(folder: Path, suffix: str) -> Path:
    """A hidden file that belongs to a model, and outlasts its folder."""
    return folder.resolve().with_name(f".{folder.resolve().name}.{suffix}")


def locate(folder: Path) -> Path:
    """Where the model is: `write` moves it aside for an instant, and a kill may leave it there."""
    if os.path.isdir(folder / _READY):  # noqa: PTH112, since Path raises for another user's folder
        return folder / _READY
    aside = beside(folder, "old")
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


def parse_manifest(content: bytes, model: Path | str) -> Manifest:
    """The files that it covers all have names of our own, and so are safe in a path. `model` is for messages."""
    version = msgspec.json.decode(content, type=_Version).format
    if version > FORMAT:
        raise NewerFormatError(f"the model {model} has the newer format {version}; upgrade edgeface, or train it here")
    manifest = msgspec.json.decode(content, type=Manifest)
    for name in manifest.checksums:
        if name not in NAMES:
            raise ValueError(f"{name} is no part of a model")
    return manifest


def _verified(folder: Path) -> tuple[Manifest, Files]:
    files = {MANIFEST: (folder / MANIFEST).read_bytes()}
    manifest = parse_manifest(files[MANIFEST], folder)
    for name, expected in manifest.checksums.items():
        files[name] = (folder / name).read_bytes()
        if checksum(files[name]) != expected:
            raise ValueError(f"{name} does not match its checksum")
    return manifest, files


def unverified_manifest(folder: Path) -> Manifest | None:
    """What a model says of itself, even if its other files are damaged."""
    try:
        return msgspec.json.decode((locate(folder) / MANIFEST).read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError):
        return None


def check_replaceable(folder: Path) -> None:
    """Only a model is replaced, whole or damaged. A file's name alone does not make it part of one."""
    if folder.exists() and not (folder.is_dir() and _is_empty_or_model(folder)):
        raise ModelError(f"{folder} holds something other than a model, and would be replaced; name a new folder")


def _is_empty_or_model(folder: Path) -> bool:
    names = {path.name for path in folder.iterdir()} - _HARMLESS
    if names - NAMES:
        return False
    return not names or unverified_manifest(folder) is not None or len(names - {MANIFEST, REPORT}) >= _TELLING_FILES


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _sync(folder: Path) -> None:
    with _opened(folder) as entries:
        os.fsync(entries)


class _Access(NamedTuple):
    """Who may read a model. Its templates are biometric data."""

    mode: int  # of the folder
    user: int  # -1 leaves it to the writer
    group: int

    @classmethod
    def of(cls, folder: Path) -> "_Access":
        """Its owner alone, unless they opened it to a group and nobody else. Root keeps it for its owner."""
        present = folder.stat() if folder.exists() else None
        user = (present or folder.parent.stat()).st_uid if os.geteuid() == 0 else -1
        if present and not present.st_mode & stat.S_IRWXO:
            return cls(stat.S_IRWXU | present.st_mode & stat.S_IRWXG, user, present.st_gid)
        return cls(stat.S_IRWXU, user, -1)

    def grant(self, path: Path) -> None:
        with contextlib.suppress(OSError):  # not every file system has owners and modes
            path.chmod(self.mode if path.is_dir() else self.mode & ~(stat.S_IXUSR | stat.S_IXGRP))
            os.chown(path, self.user, self.group)


def _fill(folder: Path, files: Files, access: _Access) -> None:
    """Make the folder anew, and see it onto the disk."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(stat.S_IRWXU)
    try:
        for name, content in files.items():
            with (folder / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            access.grant(folder / name)
        access.grant(folder)
        _sync(folder)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def write(folder: Path, files: Files) -> None:
    """Replace the model. After a kill or a power cut at any point, `read` gives the old one or the new one."""
    folder = folder.resolve()
    check_replaceable(folder)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _opened(folder.parent) as parent:
            fcntl.flock(parent, fcntl.LOCK_EX)
            if _must_stay_in_place(folder) or not _replace_folder(folder, files):
                _replace_contents(folder, files)
    except OSError as error:
        raise ModelError(f"cannot write the model {folder}: {error.strerror}; any earlier model is kept") from error


def _must_stay_in_place(folder: Path) -> bool:
    if not folder.exists():
        return False
    return folder.samefile(os.curdir) or folder.is_mount() or not os.access(folder.parent, os.W_OK)


def _replace_folder(folder: Path, files: Files) -> bool:
    """False for a bind mount, which shows only as it refuses to move."""
    new, old = beside(folder, "new"), beside(folder, "old")
    _fill(new, files, _Access.of(folder))
    if folder.exists():
        shutil.rmtree(old, ignore_errors=True)
        try:
            folder.rename(old)
        except OSError as error:
            shutil.rmtree(new, ignore_errors=True)
            if error.errno == errno.EBUSY:
                return False
            raise
    new.rename(folder)
    _sync(folder.parent)
    shutil.rmtree(old, ignore_errors=True)
    return True


def _replace_contents(folder: Path, files: Files) -> None:
    """Readers use a whole copy inside the folder for as long as the files around it are a mixture."""
    access = _Access.of(folder)
    if (folder / _READY).exists():  # an earlier write was cut short
        _unpack_ready(folder, access)
    _fill(folder / _FILLING, files, access)
    (folder / _FILLING).rename(folder / _READY)
    _sync(folder)
    _unpack_ready(folder, access)


def _unpack_ready(folder: Path, access: _Access) -> None:
    _fill(folder / _FILLING, {path.name: path.read_bytes() for path in (folder / _READY).iterdir()}, access)
    for name in NAMES:
        if (folder / _FILLING / name).exists():
            (folder / _FILLING / name).replace(folder / name)
        else:
            (folder / name).unlink(missing_ok=True)
    (folder / _FILLING).rmdir()
    _sync(folder)
    shutil.rmtree(folder / _SPENT, ignore_errors=True)
    (folder / _READY).rename(folder / _SPENT)
    shutil.rmtree(folder / _SPENT)

"""The backup file: a gzipped tar, whose first member gives its format. gzip's checksum covers all of it."""

import gzip
import io
import os
import shutil
import tarfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import IO

import msgspec

from edgeface.errors import UserError
from edgeface.store.files import PRIVATE_FILE, make_private_folder, replacing

FORMAT = 1
HEADER = "edgeface-backup.json"
# The other members: two folders, and files
PEOPLE, MODEL, OPTIONS, REQUEST, HISTORY = "people", "model", "options", "request", "history.db"
LOGIN_FILES = ("login.json", "first-password")
_COMPRESSION = 1  # the quickest: photos and networks hardly shrink
_CHUNK_BYTES = 1 << 20
_DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, msgspec.DecodeError)


class _Header(msgspec.Struct):
    format: int


def write(file: Path, members: Mapping[str, Path]) -> None:
    """A link is stored as the file that it leads to."""
    header = msgspec.json.encode(_Header(FORMAT))
    with (
        replacing(file) as output,
        tarfile.open(fileobj=output, mode="w:gz", compresslevel=_COMPRESSION) as archive,
    ):
        archive.addfile(_entry(HEADER, len(header), 0), io.BytesIO(header))
        for name, path in members.items():
            with path.open("rb") as content:
                status = os.fstat(content.fileno())
                archive.addfile(_entry(name, status.st_size, status.st_mtime), content)


def _entry(name: str, size_bytes: int, modified_s: float) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.size = size_bytes
    entry.mtime = modified_s
    entry.mode = PRIVATE_FILE
    return entry


def is_backup(file: Path) -> bool:
    try:
        with tarfile.open(file, "r|gz") as archive:
            first = archive.next()
    except _DAMAGE:
        return False
    return first is not None and first.name == HEADER


def unpack(file: Path, people: Path, rest: Path) -> None:
    """The photos into one new folder, and all else into another. Returns only if every byte was sound."""
    if not is_backup(file):
        raise UserError(f"{file} is damaged, or no backup of edgeface; give a file that `edgeface backup` wrote")
    try:
        with gzip.open(file) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for entry in archive:
                content = archive.extractfile(entry) if entry.isfile() else None
                if content is None:
                    raise tarfile.TarError(f"{entry.name!r} is no plain file")
                if entry.name == HEADER:
                    _check_format(file, content)
                else:
                    _save(content, _place_of(entry.name, people, rest), entry.mtime)
            while stream.read(_CHUNK_BYTES):  # the checksum comes last
                pass
    except _DAMAGE as error:
        raise UserError(f"the backup {file} is damaged ({error}); copy it again, or use an earlier one") from error


def _check_format(file: Path, header: IO[bytes]) -> None:
    version = msgspec.json.decode(header.read(_CHUNK_BYTES), type=_Header).format
    if version > FORMAT:
        raise UserError(f"the backup {file} has the newer format {version}; upgrade edgeface")


def _place_of(name: str, people: Path, rest: Path) -> Path:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise tarfile.TarError(f"{name!r} lies outside it")
    top, *within = path.parts
    return people.joinpath(*within) if top == PEOPLE and within else rest / path


def _save(content: IO[bytes], path: Path, modified_s: float) -> None:
    make_private_folder(path.parent)
    with replacing(path) as file:
        shutil.copyfileobj(content, file)
    os.utime(path, (modified_s, modified_s))  # dates tell which photos the model has learned

"""Writing a private file all or nothing."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700
PARTIAL_FILES = ".*.new"  # what a kill can leave; hidden, so the trainer passes it by


def hand_over(path: Path) -> None:
    """What root writes in a user's folder becomes that user's, or the service could not read it."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        with contextlib.suppress(OSError):  # not every file system has owners
            os.chown(path, folder.st_uid, folder.st_gid)


def make_private_folder(folder: Path) -> None:
    """With any that are missing above it. One that exists stays as its owner made it."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
        hand_over(folder)


@contextlib.contextmanager
def replacing(path: Path, mode: int = PRIVATE_FILE) -> Iterator[BinaryIO]:
    """After a kill, a power cut or a full disk, the file is the old one or all that was written here."""
    partial = path.with_name(f".{path.name}.new")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(mode=mode)
        hand_over(partial)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes | bytearray, mode: int = PRIVATE_FILE) -> None:
    with replacing(path, mode) as file:
        file.write(content)

"""A note of the one change under way that takes several steps. Every step can be repeated."""

from pathlib import Path

import msgspec

from edgeface.recognition.gallery import Person
from edgeface.store.files import make_private_folder, write_whole

JOURNAL = "unfinished-change.json"  # in the state folder


class Correction(msgspec.Struct, frozen=True, tag=True):
    """It holds once its picture is among the photos."""

    visit: str
    person: Person | None  # None: nobody in the household
    picture: str  # the file's name


class Undoing(msgspec.Struct, frozen=True, tag=True):
    visit: str


class Forgetting(msgspec.Struct, frozen=True, tag=True):
    person: Person
    likeness: list[float]  # their mean features; empty if no photo gave any
    # Paths within the people folder, as bytes since a name need not be text
    among_strangers: list[bytes]
    misfiled: list[bytes]


class Restoring(msgspec.Struct, frozen=True, tag=True):
    digest: str  # of the backup


Change = Correction | Undoing | Forgetting | Restoring


def unfinished_change(state: Path) -> Change | None:
    try:
        return msgspec.json.decode((state / JOURNAL).read_bytes(), type=Change)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def begin(state: Path, change: Change) -> None:
    make_private_folder(state)
    write_whole(state / JOURNAL, msgspec.json.encode(change))


def end(state: Path) -> None:
    (state / JOURNAL).unlink(missing_ok=True)

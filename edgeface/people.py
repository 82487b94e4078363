"""The people folder: who is in it, under which id, and what the trainer made of each file."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec

from edgeface.errors import UserError
from edgeface.recognition.gallery import Person
from edgeface.recognition.manifest import REPORT
from edgeface.vision.align import Box

STRANGERS = "_strangers"
FROM_CAMERA = "from camera"  # the subfolder in which the review page keeps a person's confirmed visits
ID_FILE = ".edgeface-id"
LEFT_OUT_FILE = ".edgeface-left-out"  # the digests of photos in this folder that seem to show someone forgotten
LOOKS_FORGOTTEN = "looks like someone who was forgotten; delete it"
_SLUG_CHARS = 40  # with a hash, an id stays within the 64 characters that a pinned one may have
_MOST_NAMED = 5  # people in one message
_MOST_NAME_BYTES = 200  # a folder's name may have 255
# What keyboards and autocorrection put for an apostrophe or a hyphen
_PLAIN_MARKS = str.maketrans(dict.fromkeys("’‘ʼʻ`´′", "'") | dict.fromkeys("‐‑‒–—−", "-"))
# What file servers and other systems leave in folders
_CLUTTER = {"@eaDir", "__MACOSX", "#recycle", "#snapshot", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


class WouldLoseError(UserError):
    """A retraining would take people out of the model, and the owner has not asked for that."""

    def __init__(self, leaving: list[Person], people: Path) -> None:
        names = ", ".join(person.name for person in leaving[:_MOST_NAMED])
        if len(leaving) > _MOST_NAMED:
            names += f" and {len(leaving) - _MOST_NAMED} more"
        super().__init__(
            f"the model knows {names}, with no folder of photos in {people} that can be used, so retraining would "
            "lose them; bring their photos there, or forget them"
        )


class Outcome(msgspec.Struct):
    """What became of one file."""

    file: str  # relative to the people folder
    person: str | None
    status: Literal["used", "skipped", "flagged"]
    reason: str = ""
    box: Box | None = None
    turns: int = 0  # the quarter turns to the left after which `box` holds
    time_s: float = 0.0  # of a video's best view
    views: int = 0  # how many of a video's frames are used
    size_bytes: int | None = None  # tells of another file by the same name, even if that is dated earlier


class Report(msgspec.Struct):
    """Row i of the model's photos.npy belongs to the i-th used photo of a person."""

    outcomes: list[Outcome] = []
    warnings: list[str] = []
    told_apart: dict[str, tuple[int, int]] = {}  # by person: held-out photos ranked first, and tried
    people_left_out: list[Person] = []  # who have a folder, and no usable photo
    embedder: str = ""  # the id of the one that made `likeness`
    likeness: dict[str, list[float]] = {}  # by person: mean learned features, to find their nameless visits


def read_report(model: Path) -> Report:
    """Empty for a model that was copied without it."""
    try:
        return msgspec.json.decode((model / REPORT).read_bytes(), type=Report)
    except (OSError, msgspec.DecodeError):
        return Report()


def readable(name: str | Path) -> str:
    """A file name as text that can be stored and shown, whatever bytes it has."""
    return os.fsencode(name).decode(errors="replace")


def id_of(name: str) -> str:
    """A slug, with a hash where the slug loses more than case and spaces."""
    plain = " ".join(unicodedata.normalize("NFC", name).lower().split())
    letters = "".join(char for char in unicodedata.normalize("NFKD", plain) if not unicodedata.combining(char))
    words = re.findall("[a-z0-9]+", letters)
    slug = "-".join(words)[:_SLUG_CHARS].strip("-")
    if slug and slug.replace("-", " ") == plain:
        return slug
    digest = hashlib.sha256(os.fsencode(plain)).hexdigest()[:8]
    return f"{slug or 'person'}-{digest}"


def look_of(name: str) -> str:
    """Equal for names that a reader would take for one."""
    plain = unicodedata.normalize("NFKC", name.translate(_PLAIN_MARKS)).casefold()
    visible = "".join(char for char in plain if unicodedata.category(char) != "Cf")
    return " ".join(visible.split())


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def left_out_in(folder: Path) -> set[str]:
    listing = folder / LEFT_OUT_FILE
    return set(listing.read_text(errors="replace").split()) if listing.exists() else set()


def within_person(file: str) -> str:
    """The part of a path that a rename leaves alone."""
    return file.partition("/")[2]


def looks_like(name: str) -> str:
    """The reason for which a misfiled photo is flagged."""
    return f"looks like {name}"


def person_at(folder: Path) -> Person:
    name = unicodedata.normalize("NFC", readable(folder.name)).strip()
    pin = folder / ID_FILE
    pinned = pin.read_text("utf-8-sig", errors="replace").strip() if pin.exists() else ""
    if not pinned:
        return Person(id_of(folder.name), name)
    if not re.fullmatch("[a-z0-9_-]{1,64}", pinned):
        raise UserError(f"{pin} must hold one id of lower-case letters, digits and hyphens; mend or delete it")
    return Person(pinned, name)


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER


def is_strangers(folder: Path) -> bool:
    return folder.name.lower() == STRANGERS


def strangers_folders(people: Path) -> list[Path]:
    """There may be several, since its name counts in any case."""
    return [folder for folder in sorted(people.glob("_*")) if is_strangers(folder) and folder.is_dir()]


def folders(people: Path) -> dict[Person, Path]:
    if not people.is_dir():
        return {}
    found: dict[Person, Path] = {}
    names_by_id: dict[str, str] = {}
    for folder in sorted(people.iterdir()):
        if not folder.is_dir() or is_clutter(folder.name) or is_strangers(folder):
            continue
        person = person_at(folder)
        if person.id in names_by_id:
            raise UserError(
                f"the folders {names_by_id[person.id]!r} and {folder.name!r} have the same id, {person.id}; "
                "merge them, or rename one"
            )
        names_by_id[person.id] = folder.name
        found[person] = folder
    return found


def files_in(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Files at any depth, through links but not round in circles. Shorter names come first, so originals do."""
    above |= {folder.resolve()}
    for path in sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name)):
        if is_clutter(path.name):
            continue
        if path.is_dir():
            if path.resolve() not in above:
                yield from files_in(path, above)
        elif path.is_file() or not path.exists():  # a broken link is reported; a pipe is left alone
            yield path


def checked_name(name: str) -> str:
    """A name typed by a user, made ready to be a folder's."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    has_control_characters = any(unicodedata.category(char) in ("Cc", "Cs") for char in name)
    if not look_of(name) or has_control_characters or len(name.encode()) > _MOST_NAME_BYTES:
        raise UserError(f"a name needs between 1 and {_MOST_NAME_BYTES} bytes of ordinary text")
    if "/" in name or "\\" in name or is_clutter(name) or name.lower() == STRANGERS:
        raise UserError(
            f"a name is also a folder's name, so it cannot hold a slash, start with a dot or be {STRANGERS}"
        )
    return name

"""Changes to the people folder. After a kill or a full disk each has happened whole, or not at all."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from edgeface import people
from edgeface.errors import UserError
from edgeface.recognition.gallery import Person
from edgeface.store.files import PARTIAL_FILES, make_private_folder, write_whole

IN_TRANSIT = ".edgeface-transit"  # a folder while it is being filled or emptied


def folder_of(people_folder: Path, person_id: str) -> Path | None:
    return next((folder for person, folder in people.folders(people_folder).items() if person.id == person_id), None)


def free_name(name: str, others: Iterable[Person]) -> str:
    """The name as a folder can have it, unless it could be taken for someone else's."""
    name = people.checked_name(name)
    for other in others:
        if people.look_of(other.name) == people.look_of(name):
            raise UserError(f"there is already someone called {other.name}; choose them, or another name")
    return name


def add_file(people_folder: Path, person: Person | None, within: Path, content: bytes | bytearray) -> None:
    """To a person's folder, or for None to the strangers'. The folder is made if need be."""
    home = folder_of(people_folder, person.id) if person else people_folder / people.STRANGERS
    if home:
        _write(home / within, content)
    elif person:
        _make_folder(people_folder, person, within, content)


def _write(file: Path, content: bytes | bytearray) -> None:
    make_private_folder(file.parent)
    write_whole(file, content)


def _make_folder(people_folder: Path, person: Person, within: Path, content: bytes | bytearray) -> None:
    name = free_name(person.name, people.folders(people_folder))
    incoming = people_folder / IN_TRANSIT
    shutil.rmtree(incoming, ignore_errors=True)
    try:
        _write(incoming / within, content)
        if person.id != people.id_of(name):
            _pin(incoming, person.id)
        incoming.rename(people_folder / name)
    finally:
        shutil.rmtree(incoming, ignore_errors=True)


def _pin(folder: Path, person_id: str) -> None:
    write_whole(folder / people.ID_FILE, f"{person_id}\n".encode())


def rename(folder: Path, name: str) -> Person:
    """The id is pinned first, so that topics and entities stay."""
    _pin(folder, people.person_at(folder).id)
    return people.person_at(folder.rename(folder.with_name(name)))


def leave_out(folder: Path, photos: Iterable[Path]) -> None:
    """Have the trainer pass these photos of the folder by, under whatever name."""
    digests = people.left_out_in(folder) | {people.digest_of(photo) for photo in photos}
    write_whole(folder / people.LEFT_OUT_FILE, "".join(f"{digest}\n" for digest in sorted(digests)).encode())


def remove_photo(people_folder: Path, file: Path) -> None:
    """With the folders that this leaves empty of all but edgeface's own notes."""
    file.unlink(missing_ok=True)
    for folder in file.parents:
        if folder == people_folder or folder.is_symlink():
            break
        if not folder.exists():
            continue
        if {path.name for path in folder.iterdir()} - {people.ID_FILE, people.LEFT_OUT_FILE}:
            break
        discard(people_folder, folder)


def discard(people_folder: Path, folder: Path) -> None:
    """A person's folder is moved aside first, since half of it, without the pin, would be somebody else's."""
    if folder.parent == people_folder:
        shutil.rmtree(people_folder / IN_TRANSIT, ignore_errors=True)
        folder = folder.rename(people_folder / IN_TRANSIT)
    shutil.rmtree(folder)


def remove_leftovers(people_folder: Path) -> None:
    """What a kill left outside anyone's folder."""
    if (people_folder / IN_TRANSIT).exists():
        shutil.rmtree(people_folder / IN_TRANSIT)
    for folder in people.strangers_folders(people_folder):
        for partial in folder.glob(PARTIAL_FILES):
            partial.unlink()

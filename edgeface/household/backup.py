"""One file with all that a household would miss on another device, and bringing it onto an empty one."""

import contextlib
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from edgeface import people
from edgeface.config import Config
from edgeface.errors import UserError
from edgeface.household import archive, folders, journal
from edgeface.household.lock import beside_model, locked
from edgeface.household.recovery import recover
from edgeface.household.survey import is_photo, people_in_model
from edgeface.recognition import manifest, model_folder
from edgeface.store import history, roles
from edgeface.store.files import make_private_folder, write_whole
from edgeface.store.models import sound_manifest, spare_folder
from edgeface.store.orders import order_file
from edgeface.wording import counted

SCRATCH = folders.IN_TRANSIT  # in the state folder, since /tmp may be small, or in memory


class Contents(NamedTuple):
    people: int
    photos: int
    visits: int

    def __str__(self) -> str:
        members = counted(self.people, "person", "people")
        return f"{members}, {counted(self.photos, 'photo')} and {counted(self.visits, 'visit')}"


def back_up(config: Config, file: Path) -> Contents:
    """Also while the daemon runs: the lock holds its changes off, and SQLite copies the history as of one moment."""
    if file.exists() and not (file.is_file() and archive.is_backup(file)):
        raise UserError(f"{file} is something other than a backup, and would be replaced; name a new file")
    if not file.parent.is_dir():
        raise UserError(f"there is no folder {file.parent}; make it, or name another file")
    if not config.state.is_dir():
        raise UserError(f"there is no state folder at {config.state}; give the daemon's")
    with locked(config), contextlib.ExitStack() as stack:
        recover(config)
        scratch = stack.enter_context(_scratch(config.state / SCRATCH))
        members = _photos(config) | _model(config)
        singles = {
            archive.OPTIONS: order_file(config.model_folder),
            archive.REQUEST: beside_model(config, "request"),
            archive.HISTORY: _copy_of_history(config.state, scratch),
            **{name: config.state / name for name in archive.LOGIN_FILES},
        }
        members |= {name: path for name, path in singles.items() if path.exists()}
        if not members:
            raise UserError(f"{config.state} holds nothing to back up; give the daemon's state folder")
        archive.write(file, members)
        return _contents(config, scratch / archive.HISTORY)


@contextlib.contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    shutil.rmtree(folder, ignore_errors=True)
    make_private_folder(folder)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _photos(config: Config) -> dict[str, Path]:
    top = config.people_folder
    if not top.is_dir():
        if config.people or top.is_symlink():
            raise UserError(
                f"there is no folder {top}, so the backup would lack its photos; mount it, or check the path"
            )
        return {}
    files = list(people.files_in(top))
    for file in files:
        if not file.exists():
            raise UserError(f"{file} is a broken link, so the backup would lack it; mount its place, or delete it")
    for folder in people.folders(top).values():
        files += [folder / note for note in (people.ID_FILE, people.LEFT_OUT_FILE) if (folder / note).exists()]
    return {f"{archive.PEOPLE}/{file.relative_to(top)}": file for file in files}


def _model(config: Config) -> dict[str, Path]:
    """The one that the daemon would use. With none, the restored device trains from the photos."""
    for folder in (model_folder.locate(config.model_folder), spare_folder(config.model_folder, config.state)):
        if sound_manifest(folder):
            return {f"{archive.MODEL}/{path.name}": path for path in folder.iterdir() if path.name in manifest.NAMES}
    return {}


def _copy_of_history(state: Path, scratch: Path) -> Path:
    original, copy = state / archive.HISTORY, scratch / archive.HISTORY
    if original.exists():
        try:
            with _connected(original) as source, _connected(copy) as target:
                source.backup(target)
        except sqlite3.Error as error:
            raise UserError(f"cannot copy {original} ({error}); check the free space") from error
    return copy


def _connected(database: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(database, timeout=1))


def _visits_in(database: Path) -> int:
    if not database.exists():
        return 0
    with _connected(database) as connection:
        if not connection.execute("SELECT * FROM sqlite_master WHERE name = 'visits'").fetchone():
            return 0
        return int(connection.execute("SELECT count(*) FROM visits").fetchone()[0])


def _contents(config: Config, database: Path) -> Contents:
    top = config.people_folder
    ids = {person.id for person in [*people.folders(top), *people_in_model(config)]}
    photos = sum(map(is_photo, people.files_in(top))) if top.is_dir() else 0
    return Contents(len(ids), photos, _visits_in(database))


def restore(config: Config, file: Path) -> Contents:
    """Nothing changes until the whole file has proved sound. If a kill cuts it short, running it again finishes it."""
    try:
        change = journal.Restoring(people.digest_of(file))
    except OSError as error:
        raise UserError(f"cannot read the backup {file}: {error.strerror}; check the path") from error
    with locked(config):
        _check_no_daemon(config.state / archive.HISTORY)
        if journal.unfinished_change(config.state) != change:
            _check_empty(config)
        model_folder.check_replaceable(config.model_folder)
        with (
            _scratch(config.people_folder / folders.IN_TRANSIT) as photos,
            _scratch(config.state / SCRATCH) as rest,
        ):
            archive.unpack(file, photos, rest)
            _check_versions(file, rest)
            journal.begin(config.state, change)
            _move_in(config, photos, rest)
        journal.end(config.state)
        return _contents(config, config.state / archive.HISTORY)


def _check_no_daemon(database: Path) -> None:
    """A daemon holds its history open, and would go on with the file that it has."""
    if not database.exists():
        return
    try:
        with _connected(database) as connection:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.OperationalError as error:
        raise UserError(f"{database} is in use ({error}); stop the daemon first") from error
    except sqlite3.DatabaseError as error:
        raise UserError(f"{database} is damaged ({error}); move it away") from error


def _check_empty(config: Config) -> None:
    present = _contents(config, config.state / archive.HISTORY)
    if any(present):
        raise UserError(
            f"this device already holds {present}, which a restore would replace; "
            f"move {config.people_folder}, {config.model_folder} and the state folder away first"
        )


def _check_versions(file: Path, unpacked: Path) -> None:
    newer = UserError(f"the backup {file} is from a newer edgeface; upgrade edgeface")
    if (unpacked / archive.MODEL).exists():
        try:
            model_folder.read(unpacked / archive.MODEL)
        except model_folder.NewerFormatError as error:
            raise newer from error
    if (unpacked / archive.HISTORY).exists():
        with _connected(unpacked / archive.HISTORY) as connection:
            if connection.execute("PRAGMA user_version").fetchone()[0] > len(history.MIGRATIONS):
                raise newer


def _move_in(config: Config, photos: Path, rest: Path) -> None:
    for path in list(photos.iterdir()):
        target = config.people_folder / path.name
        if target.is_dir() and not target.is_symlink():  # an earlier try left it, or it holds no photo
            shutil.copytree(path, target, dirs_exist_ok=True)
        else:
            path.replace(target)
    if (rest / archive.MODEL).exists():
        model = {path.name: path.read_bytes() for path in (rest / archive.MODEL).iterdir()}
        model_folder.write(config.model_folder, model)
    for name, target in {
        archive.OPTIONS: order_file(config.model_folder),
        archive.REQUEST: beside_model(config, "request"),
    }.items():
        if (rest / name).exists():
            write_whole(target, (rest / name).read_bytes())
    if (rest / archive.LOGIN_FILES[0]).exists():
        (config.state / archive.LOGIN_FILES[1]).unlink(missing_ok=True)  # this device's own no longer opens the page
    roles.begin_anew(config.state)
    for name in (archive.HISTORY, *archive.LOGIN_FILES):
        if (rest / name).exists():
            (rest / name).replace(config.state / name)

"""A private SQLite file with versioned migrations, which survives its own damage."""

import contextlib
import logging
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from edgeface.errors import UserError

log = logging.getLogger(__name__)
BUSY_TIMEOUT_S = 2.0  # for another process's write, such as that of `edgeface forget`
_SETTINGS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;  -- a write survives a kill, and a power cut loses only the last few
    PRAGMA secure_delete = ON;  -- a forgotten face is overwritten
    PRAGMA wal_autocheckpoint = 64;  -- pages; with the next line, it keeps the journal near 256 kB
    PRAGMA journal_size_limit = 262144;
"""


class Database:
    """One connection for all threads. Migration n takes the file from version n to n + 1; never edit a released one.

    While the file cannot be opened, as on a full disk, each use tries again and raises `sqlite3.OperationalError`.
    """

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        self._migrations = migrations
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._is_closed = False
        with contextlib.suppress(sqlite3.OperationalError):  # the first use reports it
            self._connected(BUSY_TIMEOUT_S)

    @contextlib.contextmanager
    def transaction(self, wait_s: float = BUSY_TIMEOUT_S) -> Iterator[sqlite3.Connection]:
        """Waits `wait_s` for another process. After an `OperationalError` the same work may succeed later."""
        with self._lock:
            connection = self._connected(wait_s)
            connection.execute(f"PRAGMA busy_timeout = {round(wait_s * 1000)}")
            try:
                with connection:
                    yield connection
            except sqlite3.Error as error:
                if not _is_damage(error):
                    raise
                connection.close()
                self._connection = None
                self._set_aside(error)
                raise sqlite3.OperationalError(str(error)) from error

    def query(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self.transaction() as connection:
            return connection.execute(sql, values).fetchall()

    def check_open(self) -> None:
        """Before a change that must not begin without this file."""
        try:
            self.query("SELECT 1")
        except sqlite3.OperationalError as error:
            raise UserError(
                f"{self.path} cannot be written ({error}); free some space, or end what holds it locked"
            ) from error

    def drop_backups(self) -> None:
        """For when a migration is complete: a copy would outlive the age limit of its rows."""
        for backup in self.path.parent.glob(f"{self.path.name}.backup-*"):
            backup.unlink(missing_ok=True)

    def empty_journal(self, wait_s: float = BUSY_TIMEOUT_S) -> bool:
        """It holds old copies of rows. False if another program's open transaction keeps it from being emptied."""
        with self.transaction(wait_s) as connection:
            is_blocked, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not is_blocked

    def scrub(self) -> None:
        """Leave no copy of deleted rows: not in the journal, a backup, or a damaged file set aside earlier."""
        self.drop_backups()
        for kept in self.path.parent.glob(f"{self.path.name}.damaged-*"):
            kept.unlink(missing_ok=True)
        if not self.empty_journal():
            raise UserError(
                f"another program is reading {self.path}, so what was deleted is still in that file or its journal; "
                "close that program, and the daemon wipes it within ten minutes, or as it starts"
            )

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._connection:
                self._connection.close()

    def _connected(self, wait_s: float) -> sqlite3.Connection:
        if self._is_closed:
            raise sqlite3.ProgrammingError(f"{self.path} has been closed")
        if self._connection is None:
            try:
                self._connection = self._open(wait_s)
            except sqlite3.Error as error:
                if not _is_damage(error):
                    raise
                self._set_aside(error)
                self._connection = self._open(wait_s)
        return self._connection

    def _open(self, wait_s: float) -> sqlite3.Connection:
        with _as_database_error():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)  # SQLite gives its journal files the same mode
        connection = sqlite3.connect(self.path, timeout=wait_s, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        [version] = connection.execute("PRAGMA user_version").fetchone()
        if version > len(self._migrations):
            raise UserError(f"{self.path} was written by a newer edgeface; upgrade, or move the file away")
        if version == 0:  # this is a write, which a file in use could refuse
            connection.execute("PRAGMA auto_vacuum = FULL")  # the file shrinks as rows go, so its size can be capped
        connection.executescript(_SETTINGS)
        if 0 < version < len(self._migrations):
            _back_up(connection, Path(f"{self.path}.backup-{version}"))
        for number, script in enumerate(self._migrations[version:], version + 1):
            connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")

    def _set_aside(self, damage: sqlite3.Error) -> None:
        with _as_database_error():
            kept = self.path.rename(f"{self.path}.damaged-{time.time_ns()}")
        log.error("%s is damaged (%s); it is kept as %s, and a new one begun", self.path, damage, kept.name)


@contextlib.contextmanager
def _as_database_error() -> Iterator[None]:
    """So that callers have one exception for a file that cannot be had."""
    try:
        yield
    except OSError as error:
        raise sqlite3.OperationalError(str(error)) from error


def _back_up(connection: sqlite3.Connection, backup: Path) -> None:
    """A disk without room for it does not stop a migration, which is all or nothing anyway."""
    try:
        backup.touch(mode=0o600)
        with contextlib.closing(sqlite3.connect(backup)) as copy:
            connection.backup(copy)
    except (sqlite3.Error, OSError) as error:
        backup.unlink(missing_ok=True)
        log.warning("cannot write %s (%s); going on without it", backup, error)


def _is_damage(error: Exception) -> bool:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # the higher bits only refine it
    return primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

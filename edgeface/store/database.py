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
BUSY_TIMEOUT_S = 2  # for another process's write, such as that of `edgeface forget`
_SETTINGS = """
    PRAGMA auto_vacuum = FULL;  -- the file shrinks as rows go, so its size can be capped
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;  -- a write survives a kill, and a power cut loses only the last few
    PRAGMA secure_delete = ON;  -- a forgotten face is overwritten
    PRAGMA wal_autocheckpoint = 64;  -- pages; with the next line, it keeps the journal near 256 kB
    PRAGMA journal_size_limit = 262144;
"""


class Database:
    """One connection for all threads. Migration n takes the file from version n to n + 1; never edit a released one."""

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        self.in_memory = False
        self._migrations = migrations
        self._lock = threading.RLock()
        self._supersedes_file = False  # the rows in memory include all of the file's
        try:
            self._connection = self._open(path)
        except (sqlite3.Error, OSError) as error:
            self._connection = self._replacement(error)

    def _open(self, path: Path | None) -> sqlite3.Connection:
        if path:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)  # SQLite gives its journal files the same mode
        connection = sqlite3.connect(path or ":memory:", timeout=BUSY_TIMEOUT_S, check_same_thread=False)
        try:
            connection.row_factory = sqlite3.Row
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > len(self._migrations):
                raise UserError(f"{path} was written by a newer edgeface; upgrade, or move the file away")
            connection.executescript(_SETTINGS)
            if path and 0 < version < len(self._migrations):
                _back_up(connection, Path(f"{path}.backup-{version}"))
            for number, script in enumerate(self._migrations[version:], version + 1):
                connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")
        except BaseException:
            connection.close()
            raise
        return connection

    def _replacement(self, error: Exception) -> sqlite3.Connection:
        """A new file in place of a damaged one, which is kept; memory if no file can be had."""
        if _is_damage(error):
            with contextlib.suppress(sqlite3.Error, OSError):
                kept = self.path.rename(f"{self.path}.damaged-{time.time_ns()}")
                log.error("%s is damaged (%s); it is kept as %s, and a new one begun", self.path, error, kept.name)
                return self._open(self.path)
        log.error("cannot write %s (%s); its data stays in memory until a restart", self.path, error)
        self.in_memory = True
        return self._open(None)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                with self._connection:
                    yield self._connection
            except sqlite3.Error as error:
                if _is_damage(error):
                    self._connection.close()
                    self._connection = self._replacement(error)
                raise

    def query(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self.transaction() as connection:
            return connection.execute(sql, values).fetchall()

    def move_to_memory(self, error: Exception) -> None:
        """Carry on with the same rows when the disk fails. The file stays as it was."""
        with self._lock:
            log.error("cannot write %s (%s); its data stays in memory for now", self.path, error)
            memory = self._open(None)
            with contextlib.suppress(sqlite3.Error):
                self._connection.backup(memory)
                self._supersedes_file = True
            self._connection.close()
            self._connection = memory
            self.in_memory = True

    def return_to_disk(self) -> None:
        """Undo `move_to_memory`, if there is room again."""
        with self._lock, contextlib.suppress(sqlite3.Error, OSError):
            if not self._supersedes_file:
                return
            with contextlib.closing(sqlite3.connect(self.path, timeout=0)) as file:
                self._connection.backup(file)
            self._connection = self._open(self.path)
            self.in_memory = False
            self._supersedes_file = False
            log.info("%s can be written again", self.path)

    def drop_backups(self) -> None:
        """For when a migration is complete: a copy would outlive the age limit of its rows."""
        for backup in self.path.parent.glob(f"{self.path.name}.backup-*"):
            backup.unlink(missing_ok=True)

    def scrub(self) -> None:
        """Leave no copy of deleted rows: not in the journal, a backup, or a damaged file set aside earlier."""
        self.drop_backups()
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")
        for kept in self.path.parent.glob(f"{self.path.name}.damaged-*"):
            kept.unlink(missing_ok=True)

    def close(self) -> None:
        with self._lock:
            self._connection.close()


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

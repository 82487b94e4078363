"""Finishing the change in the journal: just after it was noted, or after a kill or a full disk cut it short."""

import contextlib
import shutil
import sqlite3
from collections.abc import Iterator

from edgeface import people
from edgeface.config import Config
from edgeface.errors import UserError
from edgeface.household import corrections, folders, forgetting, journal
from edgeface.store.files import hand_over
from edgeface.store.history import History
from edgeface.store.outbox import Outbox


class UnfinishedError(UserError):
    """A change has begun, and the next change or retraining goes on with it."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(f"a change is not yet finished, and goes on once this is mended: {cause}")


@contextlib.contextmanager
def open_stores(config: Config) -> Iterator[tuple[History, Outbox]]:
    with (
        History(config.state, config.history.days, config.history.megabytes, config.history.pictures) as history,
        Outbox(config.state, config.node) as outbox,
    ):
        for database in (history.database, outbox.database):
            hand_over(database.path)  # in case root has just made it
        yield history, outbox


def finish_change(config: Config, history: History, outbox: Outbox) -> None:
    """Under the lock. The history also takes the names that the folders have."""
    change = journal.unfinished_change(config.state)
    if isinstance(change, journal.Restoring):
        raise UserError("a restore was cut short; stop the daemon, and restore the same backup again")
    try:
        _finish(change, config, history, outbox)
    except (UserError, OSError, sqlite3.Error) as error:
        if change:
            raise UnfinishedError(error) from error
        raise
    # A rename is whole once the folder has its name. If the history cannot follow now, it does at the next change.
    with contextlib.suppress(sqlite3.Error):
        history.use_names(people.folders(config.people_folder))


def _finish(change: journal.Change | None, config: Config, history: History, outbox: Outbox) -> None:
    match change:
        case journal.Correction():
            corrections.finish_correction(change, config, history)
        case journal.Undoing():
            corrections.finish_undoing(change, config, history)
        case journal.Forgetting():
            forgetting.remove_traces(change, config, history, outbox)
    folders.remove_leftovers(config.people_folder)
    shutil.rmtree(config.state / folders.IN_TRANSIT, ignore_errors=True)  # a killed backup leaves a copy of the history
    if change:
        check_on_disk(history, outbox)
        journal.end(config.state)


def check_on_disk(history: History, outbox: Outbox) -> None:
    history.database.check_open()
    outbox.database.check_open()


def recover(config: Config) -> None:
    """`finish_change`, for a process that holds the lock and has no store open."""
    if journal.unfinished_change(config.state) or (config.state / "history.db").exists():
        with open_stores(config) as (history, outbox):
            finish_change(config, history, outbox)

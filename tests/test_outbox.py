"""The outbox, the database and the recorder, when the file is locked or cannot be opened, or the clock is set."""

import contextlib
import sqlite3
import time

import pytest
from conftest import left_notice
from msgspec.structs import replace

from edgeface import uptime
from edgeface.daemon.recorder import Recorder
from edgeface.errors import UserError
from edgeface.store.history import History
from edgeface.store.outbox import Outbox
from tools.rig import locked, until


def ids(outbox):
    return [event.id for _, event in outbox.oldest(10)]


def ids_on_disk(state):
    with Outbox(state, "door") as other:
        return ids(other)


@contextlib.contextmanager
def unreadable(database):
    """Unlike a write, this lock keeps readers out too."""
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        connection.execute("BEGIN EXCLUSIVE")
        yield


@contextlib.contextmanager
def being_read(database):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.execute("BEGIN")
        connection.execute("SELECT * FROM sqlite_master").fetchall()
        yield


@pytest.mark.parametrize("step_s", [-1800, 365 * 86400])
def test_setting_the_clock_does_not_change_an_events_age(outbox, monkeypatch, step_s):
    outbox.put(left_notice(0, age_s=600).event)
    stepped_s = time.time() + step_s
    monkeypatch.setattr(time, "time", lambda: stepped_s)
    [(happened, _)] = outbox.oldest(10)
    assert 600 <= happened.age_s() < 1200


def test_an_event_dated_in_the_future_has_no_known_age(outbox):
    outbox.put(left_notice(0, age_s=-1800).event)
    assert outbox.oldest(1)[0].happened == uptime.UNKNOWN


def test_the_last_run_before_a_reboot_has_no_known_age(outbox, monkeypatch):
    outbox.track(replace(left_notice(0, "zoe").event, event="identified"))
    monkeypatch.setattr(uptime, "BOOT", "the next boot")
    assert outbox.resume().stopped.age_s() == float("inf")


def test_events_can_be_delivered_while_the_file_is_locked(outbox, tmp_path):
    outbox.put(left_notice(0).event)
    with locked(outbox.database.path):
        for number in (1, 2):
            outbox.put(left_notice(number).event)
        for number in (0, 1):
            outbox.delivered(left_notice(number).event)
        assert (ids(outbox), len(outbox)) == (["e2"], 1)
        assert "locked" in outbox.problem
    until(lambda: outbox.save() or not outbox.problem)
    assert ids_on_disk(tmp_path) == ["e2"]


def test_an_outbox_that_starts_without_its_file_keeps_old_and_new_events(tmp_path):
    with Outbox(tmp_path, "door") as earlier:
        earlier.put(left_notice(0).event)
    with unreadable(tmp_path / "outbox.db"):
        outbox = Outbox(tmp_path, "door")
        outbox.put(left_notice(1).event)
    with outbox:
        assert ids(outbox) == ["e0", "e1"]
    assert ids_on_disk(tmp_path) == ["e0", "e1"]


def test_forgetting_takes_the_events_that_wait_in_memory(outbox):
    with locked(outbox.database.path):
        outbox.put(left_notice(0, "zoe").event)
    outbox.forget("zoe")
    assert ids(outbox) == []


def test_an_unclear_visit_is_unfinished_until_it_has_left(outbox):
    left = left_notice(0).event
    unclear = replace(left, event="unclear", reason="poor_view", duration=None)
    outbox.track(unclear)
    assert outbox.resume().unfinished == [unclear]
    outbox.track(left)
    assert outbox.resume().unfinished == []


def test_forgetting_says_so_if_a_reader_keeps_the_name_on_disk(outbox):
    outbox.put(left_notice(0, "zoe").event)
    with being_read(outbox.database.path), pytest.raises(UserError, match="another program is reading"):
        outbox.forget("zoe")


def test_the_daemon_wipes_what_a_reader_kept(outbox, tmp_path, keep):
    outbox.put(left_notice(0, "zoe-o-neil").event)
    with being_read(outbox.database.path), contextlib.suppress(UserError):
        outbox.forget("zoe-o-neil")
    with Recorder(keep(History(tmp_path, 30, 10)), outbox, tmp_path) as recorder:
        recorder.start()
        until(lambda: (tmp_path / "outbox.db-wal").stat().st_size == 0)
    assert b"zoe-o-neil" not in (tmp_path / "outbox.db").read_bytes()


def test_a_history_that_cannot_be_opened_does_not_pass_for_empty(tmp_path):
    History(tmp_path, 30, 10).database.close()
    with unreadable(tmp_path / "history.db"), pytest.raises(sqlite3.OperationalError, match="locked"):
        History(tmp_path, 30, 10).forget("zoe", None)


def test_a_file_that_cannot_be_opened_is_named(tmp_path):
    (tmp_path / "outbox.db").mkdir()
    with pytest.raises(UserError, match=r"outbox\.db cannot be written"):
        Outbox(tmp_path, "door").database.check_open()


def test_a_visit_that_ends_during_a_lock_waits(outbox, tmp_path, keep):
    history = keep(History(tmp_path, 30, 10))
    recorder = keep(Recorder(history, outbox, tmp_path))
    with locked(history.database.path):
        recorder.record(left_notice(0))
        recorder.start()
        until(lambda: "locked" in recorder.problem)
    until(lambda: history.visits(id="v0") and not recorder.problem)

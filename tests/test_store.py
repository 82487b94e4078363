import sqlite3
import time

import pytest
from conftest import left_notice, likeness
from msgspec.structs import replace

from edgeface.errors import UserError
from edgeface.store.database import Database
from edgeface.store.files import write_whole
from edgeface.store.history import History
from edgeface.store.outbox import Outbox

YEAR_S = 365 * 86400
STEPS = ["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "ALTER TABLE t ADD b DEFAULT 2"]


@pytest.fixture
def history(tmp_path, keep):
    return keep(History(tmp_path, days=1, megabytes=5))


def ids(history):
    return [visit["id"] for visit in history.visits()]


def test_the_oldest_visits_go_to_keep_the_history_under_its_size(history, tmp_path):
    for number in range(2000):
        history.add(left_notice(number, "zoe"), likeness(0))
    assert 4e6 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 5e6
    assert history.visits(id="v1999")
    assert not history.visits(id="v0")


def test_the_history_and_its_journal_are_private(history, tmp_path):
    history.add(left_notice(0), likeness(0))
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def run_for(monkeypatch, seconds):
    later_s = time.monotonic() + seconds
    monkeypatch.setattr(time, "monotonic", lambda: later_s)


def test_old_visits_expire_with_their_pictures(history, monkeypatch):
    history.add(left_notice(0, age_s=90_000), likeness(0))
    run_for(monkeypatch, 90_000)
    history.add(left_notice(1), likeness(1))
    assert ids(history) == ["v1"]
    assert len(history.database.query("SELECT * FROM portraits")) == 1


def test_visits_go_on_ageing_after_a_restart(history, tmp_path, monkeypatch):
    history.add(left_notice(0, age_s=90_000), likeness(0))
    run_for(monkeypatch, 45_000)
    history.prune(time.time())
    with History(tmp_path, days=1, megabytes=5) as restarted:
        run_for(monkeypatch, 45_000)
        restarted.prune(time.time())
        assert ids(restarted) == []


def test_a_clock_that_is_a_year_ahead_deletes_nothing(history):
    history.add(left_notice(0), likeness(0))
    history.add(left_notice(1, age_s=-YEAR_S), likeness(1))
    history.prune(time.time() + YEAR_S)
    assert ids(history) == ["v1", "v0"]


def test_setting_a_clock_that_was_behind_deletes_nothing(history):
    history.add(left_notice(0, age_s=YEAR_S), likeness(0))
    history.prune(time.time())
    assert ids(history) == ["v0"]


def test_a_visit_has_the_times_at_which_the_face_was_seen(history):
    notice = left_notice(0, "zoe")._replace(unseen_s=3)
    history.add(notice, likeness(0))
    assert history.visits()[0]["started"] == pytest.approx(notice.event.time_s - 3 - notice.event.duration, abs=1e-3)
    assert history.last_seen()["zoe"].time_s == pytest.approx(notice.event.time_s - 3, abs=1e-3)


def test_last_seen_is_the_visit_that_ended_last(history):
    short, long = left_notice(0, "zoe", age_s=50), left_notice(1, "zoe", age_s=10)
    history.add(short, likeness(0))
    history.add(long._replace(event=replace(long.event, camera="back", duration=100)), likeness(0))
    assert history.last_seen()["zoe"].camera == "back"


def test_a_visit_dated_by_a_clock_that_was_ahead_does_not_stay_the_last_seen(history):
    history.add(left_notice(0, "zoe", age_s=-YEAR_S), likeness(0))
    history.add(left_notice(1, "zoe"), likeness(0))
    assert history.last_seen()["zoe"].time_s < time.time() + 1


def test_last_seen_outlasts_its_visit_until_the_person_is_forgotten_or_removed(history, monkeypatch):
    for number, person in enumerate(["zoe", "mei", "kofi"]):
        history.add(left_notice(number, person, age_s=90_000), likeness(number))
    seen = history.last_seen()
    run_for(monkeypatch, 90_000)
    history.prune(time.time())
    assert (ids(history), history.last_seen()) == ([], seen)
    history.forget("zoe", None)
    history.limits.keep_last_seen_of({"zoe", "mei"})
    assert list(history.last_seen()) == ["mei"]


def test_a_visit_of_which_a_crash_left_only_the_announcement_is_recorded(history):
    history.add(left_notice(0, "zoe")._replace(portrait=None))
    [visit] = history.visits()
    assert (visit["person"], visit["score"], visit["threshold"], visit["has_picture"]) == ("zoe", 0.5, 0.4, False)


def test_a_visit_that_comes_twice_has_one_row(history):
    for _ in range(2):
        history.add(left_notice(0, "zoe"), likeness(0))
    assert ids(history) == ["v0"]


def test_repeat_visits_of_a_stranger_are_grouped(history):
    for number, seed in enumerate([1, 2, 1]):
        history.add(left_notice(number, age_s=10 - number), likeness(seed))
    assert [visit["repeats"] for visit in history.visits()] == [2, 1, 2]


def test_forgetting_takes_the_visits_in_which_they_had_no_name_yet(history):
    for number, (person, seed) in enumerate([(None, 1), ("zoe", 1), (None, 2)]):
        history.add(left_notice(number, person), likeness(seed))
    assert history.forget("zoe", None) == 2
    assert ids(history) == ["v2"]


def test_forgetting_finds_someone_never_named_by_their_likeness(history):
    for number in range(2):
        history.add(left_notice(number), likeness(number))
    history.forget("zoe", likeness(0))
    assert ids(history) == ["v1"]


def test_forgetting_leaves_no_name_in_the_files(history, tmp_path):
    def is_on_disk():
        return any(b"zoe-o-neil" in path.read_bytes() for path in tmp_path.iterdir())

    history.add(left_notice(0, "zoe-o-neil"), likeness(0))
    assert is_on_disk()
    history.forget("zoe-o-neil", None)
    assert not is_on_disk()


def test_a_migration_keeps_the_rows(tmp_path):
    Database(tmp_path / "a.db", STEPS[:1]).close()
    [row] = Database(tmp_path / "a.db", STEPS).query("SELECT * FROM t")
    assert tuple(row) == (1, 2)


def test_a_newer_file_is_refused_and_left_alone(tmp_path):
    Database(tmp_path / "a.db", STEPS).close()
    with pytest.raises(UserError, match="newer edgeface"):
        Database(tmp_path / "a.db", STEPS[:1])
    assert sqlite3.connect(tmp_path / "a.db").execute("SELECT * FROM t").fetchall() == [(1, 2)]


def test_a_full_outbox_drops_its_oldest(tmp_path):
    outbox = Outbox(tmp_path, "door", most=3)
    for number in range(5):
        outbox.put(left_notice(number).event)
    assert [event.id for _, event in outbox.oldest(10)] == ["e2", "e3", "e4"]


def test_events_outlast_their_outbox(tmp_path):
    event = left_notice(0).event
    with Outbox(tmp_path, "door") as outbox:
        outbox.put(event)
    assert [kept for _, kept in Outbox(tmp_path, "door").oldest(10)] == [event]


def test_a_write_that_fails_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(IsADirectoryError):
        write_whole(tmp_path / "taken", b"new")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]

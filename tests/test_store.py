import sqlite3
import time

import numpy as np
import pytest

from edgeface.errors import UserError
from edgeface.recognition.features import unit
from edgeface.store.database import Database
from edgeface.store.history import History
from edgeface.store.outbox import Outbox
from edgeface.vision.align import TEMPLATE
from edgeface.visits.events import Event, Notice, Portrait, timestamp

PORTRAIT = Portrait(np.random.default_rng(0).integers(0, 256, (48, 48, 3), np.uint8), TEMPLATE, 0.9)


def visit(number, person=None, age_s=0):
    when = timestamp(time.time() - age_s)
    event = Event("left", f"e{number}", f"v{number}", "door", "front", when, person, person, 0.5, (0, 0, 9, 9), 2.0)
    return Notice(event, "identified" if person else "stranger", PORTRAIT)


def face(seed):
    return unit(np.random.default_rng(seed).normal(size=128))


def test_five_thousand_visits_stay_under_the_cap_and_private(tmp_path):
    history = History(tmp_path, days=30, megabytes=5)
    for number in range(5000):
        history.add(visit(number, "zoe"), face(0))
    assert 4e6 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 5e6
    assert history.visits(1)[0]["id"] == "v4999"
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_old_visits_expire_with_their_pictures(tmp_path):
    history = History(tmp_path, days=1, megabytes=5)
    history.add(visit(0, age_s=90_000), face(0))
    history.add(visit(1), face(1))
    assert [row["id"] for row in history.visits()] == ["v1"]
    assert len(history.database.query("SELECT * FROM portraits")) == 1


def test_repeat_visits_of_a_stranger_are_grouped(tmp_path):
    history = History(tmp_path, 30, 5)
    for number, seed in enumerate([1, 2, 1]):
        history.add(visit(number, age_s=10 - number), face(seed))
    assert [row["repeats"] for row in history.visits()] == [2, 1, 2]


def test_forgetting_takes_the_visits_in_which_they_had_no_name_yet(tmp_path):
    history = History(tmp_path, 30, 5)
    for number, (person, seed) in enumerate([(None, 1), ("zoe", 1), (None, 2)]):
        history.add(visit(number, person), face(seed))
    assert history.forget("zoe", None) == 2
    assert not any(b"zoe" in path.read_bytes() for path in tmp_path.iterdir())


def test_migrations_keep_rows_and_a_newer_file_is_left_alone(tmp_path):
    steps = ["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "ALTER TABLE t ADD b DEFAULT 2"]
    Database(tmp_path / "a.db", steps[:1]).close()
    assert tuple(Database(tmp_path / "a.db", steps).query("SELECT * FROM t")[0]) == (1, 2)
    with pytest.raises(UserError, match="newer edgeface"):
        Database(tmp_path / "a.db", steps[:1])
    assert sqlite3.connect(tmp_path / "a.db").execute("SELECT * FROM t").fetchall() == [(1, 2)]


def test_the_outbox_is_bounded_ordered_and_on_disk(tmp_path):
    outbox = Outbox(tmp_path, "door", most=3)
    for number in range(5):
        outbox.put(visit(number).event)
    assert [event.id for _, event in Outbox(tmp_path, "door").oldest(10)] == ["e2", "e3", "e4"]

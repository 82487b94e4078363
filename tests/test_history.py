"""Reading the history: filters, paging, reasons and exports."""

import csv
import io
import json
import time
from datetime import UTC

import pytest
from conftest import left_notice, likeness
from msgspec.structs import replace

from edgeface.errors import UserError
from edgeface.recognition.gallery import Match, Person
from edgeface.store import export
from edgeface.store.history import History
from edgeface.visits.events import timestamp

NOON_S = round(time.time()) - 3600
ZOE = Person("zoe", "Zoe")


@pytest.fixture
def history(tmp_path, keep):
    return keep(History(tmp_path, days=1, megabytes=50))


def add(history, number, person=None, started_s=NOON_S, verdict=None, match=None, **fields):
    notice = left_notice(number, person)
    event = replace(notice.event, time=timestamp(started_s + fields.get("duration", 2)), **fields)
    notice = notice._replace(event=event, verdict=verdict or notice.verdict, match=match or Match())
    history.add(notice, likeness(number))


def ids(visits):
    return [visit["id"] for visit in visits]


def test_since_is_included_and_until_is_not(history):
    for number in range(4):
        add(history, number, started_s=NOON_S + number)
    assert ids(history.visits(since=NOON_S + 1, until=NOON_S + 3)) == ["v2", "v1"]
    assert history.visits(until=0) == []


def test_a_cursor_loses_nothing_among_equal_times_and_outlives_its_visit(history):
    for number in range(5):
        add(history, number, f"p{number}")
    first = history.visits(2)
    history.forget("p3", None)
    assert ids(first + history.visits(cursor=first[-1]["cursor"])) == ["v4", "v3", "v2", "v1", "v0"]


@pytest.mark.parametrize("cursor", ["x", "1.5", "nan_1", f"1.5_{2**64}"])
def test_a_made_up_cursor_is_refused(history, cursor):
    with pytest.raises(UserError, match="cursor"):
        history.visits(cursor=cursor)


def test_every_visit_comes_once_across_batches(history, monkeypatch):
    monkeypatch.setattr("edgeface.store.history.BATCH_VISITS", 2)
    for number in range(5):
        add(history, number, camera="back" if number == 2 else "front")
    assert ids(history.every_visit(camera="front")) == ["v4", "v3", "v1", "v0"]
    assert history.cameras() == ["back", "front"]


def test_the_revision_follows_the_changes_of_another_connection_and_nothing_else(history, tmp_path):
    revisions = [history.revision()]
    with History(tmp_path, days=1, megabytes=50) as other:
        other.prune(time.time())
        assert history.revision() == revisions[0]
        for change in (
            lambda: add(other, 0),
            lambda: other.relabel("v0", "identified", ZOE, "a.jpg"),
            lambda: other.use_names([Person("zoe", "Zoë")]),
            lambda: other.forget("zoe", None),
        ):
            change()
            revisions.append(history.revision())
    assert len(set(revisions)) == 5


@pytest.mark.parametrize(
    ("verdict", "reason", "match", "held_back"),
    [
        ("identified", None, Match(ZOE, 0.7, 0.5, margin=2, ahead=True), None),
        ("stranger", None, Match(), "nobody_enrolled"),
        ("stranger", None, Match(ZOE, 0.3, 0.5, margin=-2, ahead=True), "under_threshold"),
        ("stranger", None, Match(ZOE, 0.7, 0.5, margin=-2, ahead=True), "stranger_photo"),
        ("unclear", "poor_view", Match(), "no_view"),
        ("unclear", "between_people", Match(ZOE, 0.7, 0.5, margin=2, ahead=False), "runner_up"),
        ("unclear", "between_people", Match(ZOE, 0.7, 0.5, margin=2, ahead=True), "name_taken"),
        ("unclear", "near_threshold", Match(ZOE, 0.51, 0.5, margin=0.1, ahead=True), "too_little_evidence"),
        ("unclear", "picture", Match(ZOE, 0.7, 0.5, margin=2, ahead=True), "picture"),
    ],
)
def test_a_visit_keeps_what_decided_it(history, verdict, reason, match, held_back):
    live = False if reason == "picture" else None
    add(history, 0, verdict=verdict, match=match, reason=reason, live=live)
    [visit] = history.visits()
    assert (visit["reason"], visit["held_back"]) == (reason, held_back)
    assert visit["live"] is live


def exported_rows(history):
    content = b"".join(export.as_csv(history.every_visit(), UTC))
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", " =1", "＝1"])
def test_a_name_like_a_formula_stays_text_in_csv_and_is_untouched_in_json(history, name):
    add(history, 0, name, camera=name, match=Match(ZOE, -0.25))
    [row] = exported_rows(history)
    assert (row["name"], row["camera"], row["score"]) == (f"'{name}", f"'{name}", "-0.25")
    [record] = json.loads(b"".join(export.as_json(history.every_visit())))
    assert record["name"] == name


def test_an_export_in_many_pieces_holds_every_name_whole(history, monkeypatch):
    monkeypatch.setattr(export, "PIECE_BYTES", 200)
    names = ["Zoë O'Neil", 'Ann "Nan", Sr', "李雷"]
    for number, name in enumerate(names):
        add(history, number, name, started_s=NOON_S - number)
    pieces = list(export.as_json(history.every_visit()))
    assert len(pieces) > 1
    assert [record["name"] for record in json.loads(b"".join(pieces))] == names
    assert [row["name"] for row in exported_rows(history)] == names
    assert exported_rows(history)[0]["time"] == timestamp(NOON_S)


def test_an_empty_export_is_well_formed(history):
    assert json.loads(b"".join(export.as_json([]))) == []
    assert exported_rows(history) == []

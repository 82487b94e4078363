"""`edgeface visits`, with names and dates as people type them."""

import json
import time
from datetime import datetime

import pytest
from click.testing import CliRunner
from conftest import edgeface, left_notice, likeness
from msgspec.structs import replace

from edgeface.cli.dates import period_of
from edgeface.cli.visits import visits
from edgeface.errors import UserError
from edgeface.store.history import History
from edgeface.visits.events import timestamp
from tools.rig import locked

NOW = datetime(2027, 3, 31, 15, 0)  # a Wednesday
VISITS = [
    ("2027-01-01 23:59", "front", "Zoë O'Neil"),
    ("2027-01-02 00:00", "back", "Ann Lee"),
    ("2027-01-02 23:59", "front", "Ann Roe"),
    ("2027-01-03 00:00", "front", None),
]


@pytest.fixture(autouse=True)
def berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def state(tmp_path, keep):
    history = keep(History(tmp_path, days=36500, megabytes=10))
    for number, (started, camera, name) in enumerate(VISITS):
        notice = left_notice(number, f"p{number}" if name else None)
        ended = timestamp(datetime.fromisoformat(started).timestamp() + notice.event.duration)
        history.add(
            notice._replace(event=replace(notice.event, time=ended, camera=camera, name=name)), likeness(number)
        )
    return tmp_path


def run(state, *arguments):
    return CliRunner().invoke(visits, ["--state", str(state), *arguments], catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "numbers"),
    [
        ([], [3, 2, 1, 0]),
        (["--on", "2027-01-02"], [2, 1]),
        (["--since", "2027-01-02", "--until", "2027-01-02"], [2, 1]),
        (["--until", "2027-01-02 12:00", "--camera", "Front"], [0]),
        (["--person", "zoe o’neil"], [0]),
        (["--person", "Zoe"], [0]),
        (["--person", "p2"], [2]),
        (["--outcome", "stranger"], [3]),
        (["--limit", "1"], [3]),
    ],
)
def test_visits_are_picked(state, arguments, numbers):
    assert [record["visit"] for record in json.loads(run(state, "--json", *arguments).stdout)] == [
        f"v{n}" for n in numbers
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--person", "Ann"], "could mean Ann Lee .* or Ann Roe"),
        (["--person", "Zoey"], "did you mean .Zoë"),
        (["--person", "' OR 1=1 --"], "the people are: Ann Lee, Ann Roe, Zoë"),
        (["--person", ""], "nobody is called"),
        (["--person", "strangers"], "--outcome stranger"),
        (["--camera", "yard"], "the cameras are: back, front"),
        (["--since", "02/01/2027"], "day and month"),
        (["--since", "2027-02-30"], "no such day"),
        (["--since", "99999999999 days"], "not a date"),
        (["--until", "soon"], "--until 'soon' is not a date; write 2027-01-31"),
        (["--since", "2027-01-03", "--until", "2027-01-02"], "swap them"),
        (["--on", "3d"], "is a moment"),
        (["--csv", "--json"], "give one"),
    ],
)
def test_a_mistake_is_named(state, arguments, message):
    with pytest.raises(UserError, match=message):
        run(state, *arguments)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("Yesterday", "2027-03-30", "2027-03-31"),
        ("sun", "2027-03-28T00:00+01:00", "2027-03-29T00:00+02:00"),  # the day of 23 hours
        ("2027-1-2", "2027-01-02", "2027-01-03"),
        ("20270102", "2027-01-02", "2027-01-03"),
        ("Jan 2, 2027", "2027-01-02", "2027-01-03"),
        ("2026-12", "2026-12-01", "2027-01-01"),
        ("8:30", "2027-03-31 08:30", "2027-03-31 08:30"),
        ("yesterday 18:00", "2027-03-30 18:00", "2027-03-30 18:00"),
        ("2 days ago", "2027-03-29 15:00", "2027-03-29 15:00"),
        ("2027-01-02T14:03:07.120Z", "2027-01-02 15:03:07.120", "2027-01-02 15:03:07.120"),
    ],
)
def test_a_date_is_read_in_local_time(text, start, end):
    assert period_of(text, "--since", NOW) == tuple(datetime.fromisoformat(edge).timestamp() for edge in (start, end))


def test_the_table_says_when_it_is_cut_short(state):
    result = run(state, "--limit", "2")
    assert result.stdout.splitlines() == [
        "Time                  Length  Camera  Who",
        "2027-01-03 00:00:00      2 s  front   (stranger)",
        "2027-01-02 23:59:00      2 s  front   Ann Roe",
    ]
    assert "--limit 0" in result.stderr


def test_it_reads_while_the_daemon_writes(state):
    with locked(state / "history.db"):
        assert "Zoë O'Neil" in edgeface("visits", "--state", state, "--csv").stdout


def test_a_wrong_state_folder_is_named_and_not_made(tmp_path):
    assert "there is no history" in edgeface("visits", "--state", tmp_path / "typo", status=1).stderr
    assert not (tmp_path / "typo").exists()

"""edgeface visits."""

import difflib
import itertools
import sqlite3
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edgeface.cli import options
from edgeface.cli.dates import period_of
from edgeface.errors import UserError

if TYPE_CHECKING:
    from edgeface.config import Config
    from edgeface.recognition.gallery import Person
    from edgeface.store.history import History
    from edgeface.store.selection import Visit

TABLE_VISITS = 50  # about a screen
MOST_LISTED = 12  # names in an error


@click.command()
@click.option("--person", metavar="NAME", help="Only this person's: a name or an id.")
@click.option("--camera", metavar="NAME", help="Only this camera's.")
@click.option("--outcome", type=click.Choice(["identified", "stranger", "unclear"]), help="Only those of this kind.")
@click.option("--since", metavar="DATE", help="From the start of this day, or from this time.")
@click.option("--until", metavar="DATE", help="To the end of this day, or to this time.")
@click.option("--on", metavar="DAY", help="Only this day or month.")
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"The newest N; 0 is all.  [default: {TABLE_VISITS} in a table]",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet.")
@options.as_json
@options.config
@options.state
def visits(config_file: Path | None, state: Path | None, as_csv: bool, as_json: bool, **wanted: Any) -> None:
    """List past visits, newest first.

    A DATE is 2027-01-31, '2027-01-31 18:30', 2027-01, 18:30, today, yesterday, monday, or an age such as 3d or 12h.
    """
    from edgeface.config import load
    from edgeface.store import export

    if as_csv and as_json:
        raise UserError("--csv and --json are two formats; give one")
    filters: dict[str, Any] = _period(wanted["since"], wanted["until"], wanted["on"])
    config = load(config_file, state=state)
    try:
        with _open_history(config) as history:
            filters["outcome"] = wanted["outcome"]
            if wanted["person"] is not None:
                filters["person"] = _person_id(wanted["person"], config, history)
            if wanted["camera"] is not None:
                filters["camera"] = _camera(wanted["camera"], config, history)
            found = history.every_visit(**filters)
            limit = wanted["limit"]
            if as_csv or as_json:
                write = export.as_csv if as_csv else export.as_json
                for piece in write(itertools.islice(found, limit or None)):
                    click.echo(piece, nl=False)
            else:
                _print_table(found, TABLE_VISITS if limit is None else limit)
    except sqlite3.OperationalError as error:
        raise UserError(
            f"cannot read the history in {config.state} ({error}); run this as the daemon's user, and check the disk"
        ) from error


def _period(since: str | None, until: str | None, on: str | None) -> dict[str, float]:
    now = datetime.now()
    if on is not None:
        if since is not None or until is not None:
            raise UserError("--on is a period of its own; leave out --since and --until")
        day = period_of(on, "--on", now)
        if day.start_s == day.end_s:
            raise UserError(f"--on {on!r} is a moment; give a day or a month, or use --since")
        return {"since": day.start_s, "until": day.end_s}
    period = {}
    if since is not None:
        period["since"] = period_of(since, "--since", now).start_s
    if until is not None:
        period["until"] = period_of(until, "--until", now).end_s
    if len(period) == 2 and period["since"] >= period["until"]:
        raise UserError(f"--since {since!r} is not before --until {until!r}; swap them, or give a longer period")
    return period


def _open_history(config: "Config") -> "History":
    """Opening one that is not there would make it, and a mistyped folder would pass for a quiet door."""
    from edgeface.store.history import History

    if not (config.state / "history.db").exists():
        raise UserError(f"there is no history in {config.state}; give the daemon's --config or --state")
    return History(config.state, config.history.days, config.history.megabytes)


def _person_id(typed: str, config: "Config", history: "History") -> str:
    """The closest reading of a name that fits anybody: as it is, without accents, or as a part such as a first name."""
    from edgeface import people
    from edgeface.household.survey import people_in_model

    known = [*history.people(), *people_in_model(config), *people.folders(config.people_folder)]
    everyone = sorted({person.id: person for person in known}.values(), key=lambda person: person.name)
    look = people.look_of(typed)
    plain = _without_accents(look)
    names = {person: _without_accents(people.look_of(person.name)) for person in everyone}
    readings = (
        [person for person in everyone if person.id == typed or people.look_of(person.name) == look],
        [person for person in everyone if names[person] == plain],
        [person for person in everyone if plain in names[person].split()],
    )
    for found in readings:
        if len(found) == 1:
            return found[0].id
        if found:
            choices = " or ".join(f"{person.name} (id {person.id})" for person in found)
            raise UserError(f"{typed!r} could mean {choices}; give a name or an id that only one of them has")
    raise _nobody_called(typed, plain, names)


def _nobody_called(typed: str, plain: str, names: dict["Person", str]) -> UserError:
    if plain in ("stranger", "strangers", "unknown", "unclear"):
        return UserError(f"nobody is called {typed!r}; for visits without a name, give --outcome stranger or unclear")
    for person, name in names.items():
        if difflib.get_close_matches(plain, [name, *name.split()], cutoff=0.7):
            return UserError(f"nobody is called {typed!r}; did you mean {person.name!r}?")
    return UserError(f"nobody is called {typed!r}; the people are: {_listed([person.name for person in names])}")


def _without_accents(text: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))


def _camera(typed: str, config: "Config", history: "History") -> str:
    cameras = sorted({*history.cameras(), *(camera.name for camera in config.camera)})
    if typed in cameras:
        return typed
    alike = [camera for camera in cameras if camera.lower() == typed.strip().lower()]
    if len(alike) != 1:
        raise UserError(f"no camera is called {typed!r}; the cameras are: {_listed(cameras)}")
    return alike[0]


def _listed(names: list[str]) -> str:
    listed = ", ".join(names[:MOST_LISTED]) or "none yet"
    if len(names) > MOST_LISTED:
        listed += f" and {len(names) - MOST_LISTED} more"
    return listed


def _print_table(found: Iterable["Visit"], limit: int) -> None:
    """The name comes last, so that letters of any width leave the columns straight."""
    rest = iter(found)
    rows = [_cells(visit) for visit in itertools.islice(rest, limit or None)]
    if not rows:
        click.echo("No visits match.", err=True)
        return
    camera_width = max(len("Camera"), *(len(camera) for _, _, camera, _ in rows))
    for time, length, camera, who in [("Time", "Length", "Camera", "Who"), *rows]:
        click.echo(f"{time:19}  {length:>7}  {camera:{camera_width}}  {who}")
    if next(rest, None):
        click.echo(f"These are the newest {limit}; --limit 0 shows all.", err=True)


def _cells(visit: "Visit") -> tuple[str, str, str, str]:
    from edgeface.store.export import record_of

    record = record_of(visit)
    who = record.name or f"({record.outcome})"
    if record.reason:
        who = f"({record.outcome}: {record.reason.replace('_', ' ')})"
    if record.corrected:
        who += ", corrected"
    length = f"{record.duration:.0f} s" if record.duration < 120 else f"{record.duration / 60:.0f} min"
    printable = "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in who)
    return record.local_time, length, record.camera, printable

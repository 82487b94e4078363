"""edgeface train."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import edgeface
from edgeface.cli import options

STATUS_PEOPLE_LEFT_OUT = 3  # 1 is a failure with no model written, and 2 is click's for a mistake in the options
MOST_MEMBERS_SHOWN = 30  # with the lists below, about two screens
MOST_LINES_EACH = 15


def _number_if_decimal(_context: click.Context, _option: click.Parameter, text: str) -> int | str:
    return int(text) if text.isdecimal() else text


_RECIPE_OPTIONS = (
    click.option("--method", type=click.Choice(["skku", "fisher", "eigen", "ebgm"]), default="skku"),
    click.option("--features", metavar="learned|gabor|pixels|FILE.onnx", help="The front end.  [default: learned]"),
    click.option(
        "--drop",
        metavar="K|auto",
        default="auto",
        callback=_number_if_decimal,
        help="How many leading principal components to drop.",
    ),
    click.option("--components", type=int, metavar="N", help="The most principal components to find."),
    click.option("--cohort", metavar="DIR|none", help="Photos of background people.  [default: the shipped cohort]"),
    click.option("--detector", type=options.PATH, metavar="FILE.onnx", help="Another detector in YuNet's format."),
    options.false_naming_rate,
)


def recipe_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_RECIPE_OPTIONS):
        command = option(command)
    return command


def _summary(model: Path, training: "edgeface.Training") -> str:
    contents, recipe = f"{len(training.members)} people", training.recipe
    if training.stranger_photos:
        contents += f", {training.stranger_photos} photos of strangers"
    return (
        f"Wrote {model}: {contents}; {recipe.method} on {recipe.features} features, "
        f"{training.dropped} components dropped; false-naming rate {recipe.false_naming_rate:g}."
    )


def _table(training: "edgeface.Training") -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table("Person", "Id", "Used", "Left out", "Told apart", box=None, pad_edge=False)
    for member in training.members:
        told_apart = "{} of {}".format(*member.told_apart) if member.told_apart else "-"
        table.add_row(member.name, member.id, str(member.photos_used), str(member.photos_left_out), told_apart)
    Console(markup=False, highlight=False, emoji=False).print(table)
    click.echo()


def _totals(training: "edgeface.Training") -> str:
    used = sum(member.photos_used for member in training.members)
    trials = [member.told_apart for member in training.members if member.told_apart]
    told_apart = sum(right for right, _ in trials)
    tried = sum(tried for _, tried in trials)
    return f"{used} photos used, {len(training.left_out)} left out; {told_apart} of {tried} told apart."


def _first_few(lines: list[str], what: str) -> list[str]:
    if len(lines) <= MOST_LINES_EACH:
        return lines
    return [*lines[:MOST_LINES_EACH], f"and {len(lines) - MOST_LINES_EACH} more {what}; --json lists all"]


def _print_words(model: Path, training: "edgeface.Training") -> None:
    lines = []
    if len(training.members) <= MOST_MEMBERS_SHOWN:
        _table(training)
    else:
        lines.append(_totals(training))
    lines += _first_few([f"{photo.status} {photo.file}: {photo.reason}" for photo in training.left_out], "files")
    lines += _first_few([f"warning: {warning}" for warning in training.warnings], "warnings")
    lines.append(_summary(model, training))
    click.echo("\n".join(lines).encode(errors="replace").decode())  # a path may hold any bytes


def show(model: Path, training: "edgeface.Training", as_json: bool) -> None:
    """Ends the command with its own status if the model lacks someone who has a folder."""
    import msgspec

    if as_json:
        click.echo(msgspec.json.encode(training))
    else:
        _print_words(model, training)
    if training.people_left_out:
        names = ", ".join(_first_few(list(training.people_left_out), "people"))
        click.echo(f"Not in the model, for want of a usable photo: {names}. Add one, or remove the folder.", err=True)
        raise SystemExit(STATUS_PEOPLE_LEFT_OUT)


@click.command()
@click.argument("people", type=options.PATH)
@click.option("-o", "--output", "model", type=options.PATH, metavar="MODEL", required=True, help="The folder to write.")
@recipe_options
@options.as_json
def train(people: Path, model: Path, rate: float | None, as_json: bool, **choices: Any) -> None:
    """Make a model from a folder of photos for each person."""
    show(model, edgeface.train(people, model, false_naming_rate=rate, **choices), as_json)

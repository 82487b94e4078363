"""edgeface train."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import edgeface
from edgeface.cli import options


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


def show(model: Path, training: "edgeface.Training") -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table("Person", "Id", "Used", "Left out", "Told apart", box=None, pad_edge=False)
    for member in training.members:
        told_apart = "{} of {}".format(*member.told_apart) if member.told_apart else "-"
        table.add_row(member.name, member.id, str(member.photos_used), str(member.photos_left_out), told_apart)
    Console(markup=False, highlight=False, emoji=False).print(table)
    lines = [f"{photo.status} {photo.file}: {photo.reason}" for photo in training.left_out]
    lines += [f"warning: {warning}" for warning in training.warnings]
    lines.append(_summary(model, training))
    click.echo("\n" + "\n".join(lines).encode(errors="replace").decode())  # a path may hold any bytes


@click.command()
@click.argument("people", type=options.PATH)
@click.option("-o", "--output", "model", type=options.PATH, metavar="MODEL", required=True, help="The folder to write.")
@recipe_options
def train(people: Path, model: Path, rate: float | None, **choices: Any) -> None:
    """Make a model from a folder of photos for each person."""
    show(model, edgeface.train(people, model, false_naming_rate=rate, **choices))

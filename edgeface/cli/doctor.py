"""edgeface doctor."""

from pathlib import Path
from typing import Any

import click

from edgeface.cli import options

MARKS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command()
@options.config
@options.model
@options.source
@options.broker
@options.state
@options.people
@click.option(
    "--frames", type=options.PATH, metavar="DIR", help="Where to save a frame of each camera.  [default: the state]"
)
@click.option("--seconds", type=click.FloatRange(0.5, 60), default=4, help="How long to watch each camera.")
def doctor(config_file: Path | None, frames: Path | None, seconds: float, **flags: Any) -> None:
    """Check the set-up, and say what to change. Stand in front of the cameras."""
    from edgeface.config import load, unlock
    from edgeface.daemon.doctor import examine

    config, failed = unlock(load(config_file, **flags), config_file), False
    for level, subject, text in examine(config, frames or config.state, seconds):
        click.echo(f"{click.style(f'{level:<4}', MARKS[level])}  {subject}: {text}")
        failed |= level == "fail"
    raise SystemExit(int(failed))

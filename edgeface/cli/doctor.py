"""edgeface doctor."""

from pathlib import Path
from typing import Any

import click

from edgeface.cli import options

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command()
@options.config
@options.model
@options.source
@options.broker
@options.node
@options.state
@options.people
@click.option(
    "--frames", type=options.PATH, metavar="DIR", help="Where to save a frame of each camera.  [default: the state]"
)
@click.option("--seconds", type=click.FloatRange(0.5, 60), default=4, help="How long to watch each camera.")
def doctor(config_file: Path | None, frames: Path | None, seconds: float, **flags: Any) -> None:
    """Check the set-up, and say what to change. Stand in front of the cameras."""
    from edgeface.cameras.network import bypass_proxy
    from edgeface.config import load, unlock
    from edgeface.daemon.doctor import examine

    bypass_proxy()
    config = unlock(load(config_file, **flags), config_file)
    failed = False
    for level, subject, text in examine(config, frames or config.state, seconds):
        mark = click.style(level.ljust(len("warn")), COLOURS[level])
        click.echo(f"{mark}  {subject}: {text}")
        if level == "fail":
            failed = True
    if failed:
        raise SystemExit(1)

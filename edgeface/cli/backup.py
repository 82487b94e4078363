"""edgeface backup and edgeface restore."""

from pathlib import Path
from typing import Any

import click

from edgeface.cli import options


@click.command()
@click.argument("file", type=options.PATH)
@options.config
@options.state
@options.people
@options.model
def backup(file: Path, config_file: Path | None, **flags: Any) -> None:
    """Write the photos, model, options, history and login to one file."""
    from edgeface.config import load
    from edgeface.household.backup import back_up

    contents = back_up(load(config_file, **flags), file)
    click.echo(f"Wrote {click.format_filename(file)}: {contents}. It is not encrypted; keep it private.")


@click.command()
@click.argument("file", type=options.PATH)
@options.config
@options.state
@options.people
@options.model
def restore(file: Path, config_file: Path | None, **flags: Any) -> None:
    """Bring a backup onto an empty device, whose daemon is stopped."""
    from edgeface.config import load
    from edgeface.household import backup

    contents = backup.restore(load(config_file, **flags), file)
    click.echo(f"Restored {contents}. Start the daemon.")

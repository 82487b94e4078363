"""edgeface forget."""

from pathlib import Path
from typing import Any

import click

from edgeface.cli import options


@click.command()
@click.argument("name")
@options.config
@options.state
@options.people
@options.model
@click.option("--yes", is_flag=True, help="Do not ask first.")
def forget(name: str, config_file: Path | None, yes: bool, **flags: Any) -> None:
    """Delete a person's photos, visits and place in the model."""
    from edgeface.config import load
    from edgeface.household.service import open_household
    from edgeface.training import pipeline

    with open_household(load(config_file, **flags), pipeline.retrain) as household:
        person = household.find(name)
        if not yes:
            click.confirm(f"Delete the photos and visits of {person.name} for good?", abort=True, err=True)
        click.echo(household.forget(person))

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
    from edgeface import people
    from edgeface.config import load
    from edgeface.recognition import manifest as disk
    from edgeface.store import forget as traces
    from edgeface.store.history import History
    from edgeface.store.outbox import Outbox
    from edgeface.train import pipeline

    config = load(config_file, **flags)
    folder, model = config.people_folder, config.model_folder
    history = History(config.state, config.history.days, config.history.megabytes)
    person = traces.find(name, folder, model, history)
    if not yes:
        click.confirm(f"Delete the photos and visits of {person.name} for good?", abort=True, err=True)
    click.echo(traces.forget(person, folder, model, history, Outbox(config.state, config.node)))
    if model.exists() and not people.without_photos(folder, disk.read(model)[0].people):
        pipeline.retrain(folder, model, config.false_naming_rate, allow_empty=True)

"""edgeface retrain."""

from pathlib import Path
from typing import Any

import click

from edgeface.cli import options
from edgeface.cli.train import show


@click.command()
@options.config
@options.state
@options.people
@options.model
@options.false_naming_rate
@click.option("--allow-empty", is_flag=True, help="With no usable photo, write a model that knows nobody.")
@click.option("--drop-missing", is_flag=True, help="Let those leave the model who no longer have a usable photo.")
@options.as_json
@click.option("--if-due", is_flag=True, hidden=True, help="Decide as the daemon does, whose child this is.")
def retrain(
    config_file: Path | None,
    rate: float | None,
    allow_empty: bool,
    drop_missing: bool,
    as_json: bool,
    if_due: bool,
    **flags: Any,
) -> None:
    """Train the daemon's model again, with the options that made it."""
    from edgeface.config import load
    from edgeface.household import retraining
    from edgeface.library.trainer import Training
    from edgeface.people import WouldLoseError
    from edgeface.training import pipeline

    config = load(config_file, **flags)
    if rate:
        config.false_naming_rate = rate
    if if_due:
        retraining.retrain_if_due(config, pipeline.retrain)
        return
    try:
        manifest, report = retraining.retrain(config, pipeline.retrain, allow_empty, drop_missing)
    except WouldLoseError as error:
        raise click.ClickException(f"{error}; --drop-missing goes on without them") from error
    show(config.model_folder, Training.of(manifest, report), as_json)

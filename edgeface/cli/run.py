"""edgeface run."""

from pathlib import Path
from typing import Any

import click

from edgeface.cli import options


@click.command()
@options.config
@options.model
@options.source
@options.broker
@options.node
@options.state
@options.people
@options.liveness
@click.option("--web", metavar="HOST:PORT|off", help="Where to serve the review page.  [default: 127.0.0.1:8590]")
def run(config_file: Path | None, **flags: Any) -> None:
    """Watch the cameras and publish who comes. Options override the file."""
    from edgeface.daemon.tuning import tune_process

    tune_process()

    from edgeface.cameras.network import bypass_proxy
    from edgeface.config import load, unlock
    from edgeface.daemon.service import serve

    bypass_proxy()
    serve(lambda: unlock(load(config_file, **flags), config_file))

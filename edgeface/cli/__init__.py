"""The command line. Each command imports what is heavy inside itself, so that --help is instant."""

import logging
from typing import Any

import click

from edgeface import __version__, process
from edgeface.cli import backup, demo, doctor, evaluate, forget, identify, replay, retrain, run, train, visits
from edgeface.errors import UserError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            raise click.ClickException(f"{error}; check the path, its permissions and the free space") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="edgeface")
def main() -> None:
    """Face recognition for a camera device: photos in, names out over MQTT."""
    process.claim()
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("edgeface").setLevel(logging.INFO)


for _command in (
    backup.backup,
    backup.restore,
    demo.demo,
    doctor.doctor,
    evaluate.evaluate,
    forget.forget,
    identify.identify,
    replay.replay,
    retrain.retrain,
    run.run,
    train.train,
    visits.visits,
):
    main.add_command(_command)

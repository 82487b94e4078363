"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path, readable=False)

config = click.option("--config", "config_file", type=PATH, metavar="FILE", help="The TOML configuration file.")
state = click.option("--state", type=PATH, metavar="DIR", help="The state folder.  [default: ~/.local/state/edgeface]")
people = click.option(
    "--people", type=PATH, metavar="PEOPLE", help="The people folder.  [default: people/ in the state]"
)
model = click.option("--model", type=PATH, metavar="MODEL", help="The model folder.  [default: model/ in the state]")
trained_model = click.option("--model", type=PATH, metavar="MODEL", required=True, help="A folder made by `train`.")
# Other users can read a process's arguments, but not its environment.
source = click.option(
    "--source", envvar="EDGEFACE_SOURCE", show_envvar=True, help="A camera's index, device or URL, or a video file."
)
broker = click.option(
    "--broker", envvar="EDGEFACE_BROKER", show_envvar=True, metavar="URL", help="mqtt://host:port or mqtts://host:port."
)
node = click.option("--node", metavar="NAME", help="This device's name in topics.  [default: the host name]")
liveness = click.option(
    "--liveness",
    type=click.Choice(["on", "off", "strict"]),
    help="Withhold the name from a print or a screen; with `strict`, from all that is not plainly live.  [default: on]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
false_naming_rate = click.option(
    "--false-naming-rate",
    "rate",
    type=click.FloatRange(1e-6, 0.2),
    metavar="RATE",
    help="The share of strangers' photos that may get a name, on a hard camera.  [default: 0.005]",
)

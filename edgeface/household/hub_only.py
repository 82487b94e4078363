"""In a household of several devices, people are changed on the hub alone."""

from edgeface.config import Config
from edgeface.errors import UserError
from edgeface.store.roles import last_ran_as_satellite


def is_satellite(config: Config) -> bool:
    """A command may be given the state folder without the configuration."""
    if config.role:
        return config.role == "satellite"
    return last_ran_as_satellite(config.state)


def refuse_on_satellite(config: Config) -> None:
    if is_satellite(config):
        raise UserError("this device is a satellite, so people are changed on the household's hub; do this there")

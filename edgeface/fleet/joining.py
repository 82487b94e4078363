"""The daemon's way into this package."""

from edgeface.fleet.hub import Hub
from edgeface.fleet.member import Member
from edgeface.fleet.member import Parts as Parts
from edgeface.fleet.satellite import Satellite


def join(parts: Parts) -> tuple[Member, Hub | None]:
    """The worker for this device's role, and the same again if that is the hub, which has more to show."""
    if parts.config.role == "satellite":
        return Satellite(parts), None
    hub = Hub(parts)
    return hub, hub

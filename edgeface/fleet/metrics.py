"""A hub's Prometheus figures for each device of the household."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from edgeface.store.devices import DeviceState

_FIGURES: dict[str, tuple[str, Callable[[DeviceState], float]]] = {
    "online": ("1 while the hub hears the device", lambda device: device.online),
    "healthy": ("1 while it is online and its /healthz answers 200", lambda device: device.healthy),
    "behind": ("1 while it lacks the hub's model, or a forgetting", lambda device: device.behind),
    "unconfirmed_forgettings": ("Those it has yet to confirm", lambda device: len(device.unconfirmed_forgettings)),
    "waiting_visits": ("Visits that it has yet to hand to the hub", lambda device: device.waiting_visits),
}


def render(devices: list[DeviceState]) -> bytes:
    """In Prometheus's text format."""
    registry = CollectorRegistry()
    info = Gauge("edgeface_device_info", "Always 1", ["node", "role", "version", "model"], registry=registry)
    for device in devices:
        info.labels(device.node, device.role, device.version, device.model or "").set(1)
    for name, (meaning, value_of) in _FIGURES.items():
        gauge = Gauge(f"edgeface_device_{name}", meaning, ["node"], registry=registry)
        for device in devices:
            gauge.labels(device.node).set(value_of(device))
    return generate_latest(registry)

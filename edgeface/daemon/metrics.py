"""Prometheus metrics. Their labels are cameras and kinds of event, never people."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.events = Counter("edgeface_events", "Identity events", ["camera", "event"], registry=registry)
        self.frame_age = Histogram(
            "edgeface_frame_age_seconds",
            "From a frame's arrival to the end of the work on it",
            ["camera"],
            buckets=(0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1),
            registry=registry,
        )
        self.camera_ok = Gauge("edgeface_camera_ok", "1 while the camera's health is ok", ["camera"], registry=registry)
        self.connected = Gauge("edgeface_broker_connected", "1 while connected to the broker", registry=registry)
        self.waiting = Gauge("edgeface_outbox_events", "Events that wait for the broker", registry=registry)
        self.people = Gauge("edgeface_people", "People in the model", registry=registry)

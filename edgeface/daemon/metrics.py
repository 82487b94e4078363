"""Prometheus metrics. Their labels are cameras, kinds of event and causes, never people."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from edgeface.control import Status
from edgeface.store.outbox import Outbox


class Metrics:
    def __init__(self, outbox: Outbox) -> None:
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._registry = registry
        self._outbox = outbox
        self.events = Counter("edgeface_events", "Identity events", ["camera", "event"], registry=registry)
        self.frame_age = Histogram(
            "edgeface_frame_age_seconds",
            "From a frame's arrival to the end of the work on it",
            ["camera"],
            buckets=(0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5),
            registry=registry,
        )
        self._camera_ok = Gauge(
            "edgeface_camera_ok", "1 while the camera's health is ok", ["camera"], registry=registry
        )
        self._connected = Gauge("edgeface_broker_connected", "1 while connected to the broker", registry=registry)
        self._waiting = Gauge("edgeface_outbox_events", "Events that wait for the broker", registry=registry)
        self._people = Gauge("edgeface_people", "People in the model", registry=registry)
        self._healthy = Gauge("edgeface_healthy", "1 while /healthz answers 200", registry=registry)
        self._problems = Gauge("edgeface_problem", "1 for each present problem", ["part", "cause"], registry=registry)

    def render(self, status: Status) -> bytes:
        """In Prometheus's text format."""
        for name, camera in status.cameras.items():
            self._camera_ok.labels(name).set(camera.health == "ok")
        self._connected.set(status.broker == "connected")
        self._waiting.set(len(self._outbox))
        self._people.set(len(status.people))
        now_s = time.monotonic()
        self._healthy.set(status.is_healthy(now_s))
        self._problems.clear()
        for problem in status.all_problems(now_s):
            self._problems.labels(problem.part, problem.cause).set(1)
        return generate_latest(self._registry)

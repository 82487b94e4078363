"""A daemon with its broker and camera, and every way in which the soak breaks them."""

import contextlib
import itertools
import signal
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from edgeface.demo import stage
from edgeface.recognition.recipe import Recipe
from edgeface.training.pipeline import train
from tools import rig
from tools.probe import Probe

Part = Literal["daemon", "broker", "camera", "clock", "rival"]
DAY_S = 86400
CLOCK_OFFSETS_S = [-1800, 365 * DAY_S, 0, -40 * DAY_S, 1800, 0]  # in turn; each stays until the next
STOP_S = 5  # what systemd allows
LAST_EVENTS_S = 2  # from the broker to the subscriber


class Fault(NamedTuple):
    name: str
    part: Part
    lasting: Callable[[], AbstractContextManager[None]]  # it begins on entry, and is mended on exit


class Site(contextlib.ExitStack):
    def __init__(self, folder: Path, protocol: str) -> None:
        super().__init__()
        self.visits_deleted = 0
        self._folder = folder
        self._visits: set[str] = set()
        self._offsets_s = itertools.cycle(CLOCK_OFFSETS_S)
        train(stage.SAMPLE / "people", folder / "door/model", Recipe(), {})
        rig.encode(stage.scene(), folder / "scene.mp4")
        # The broker saves each change, so that what it acknowledged reaches the subscriber after a kill.
        saving = f"persistence true\npersistence_location {folder}/\nautosave_on_changes true\nautosave_interval 1"
        with contextlib.ExitStack() as stack:
            self.probe = stack.enter_context(Probe(folder))
            self._broker = stack.enter_context(rig.GuardedBroker(folder, settings=saving))
            self.heard = stack.enter_context(rig.Subscriber(self._broker.port, session="soak"))
            self._camera = stack.enter_context(rig.Rtsp(folder, folder / "scene.mp4"))
            flags = "--source", self._camera.url, "--broker", self._broker.door_url
            node = rig.Node(folder / "door", f'mqtt.protocol = "{protocol}"', *flags, program=self.probe.program)
            self.node = stack.enter_context(node)
            self.push(stack.pop_all())

    def faults(self) -> list[Fault]:
        faults = [
            Fault("full disk", "daemon", lambda: self._unwritable(rig.full_disk(self.node.child.pid))),
            Fault("lock outbox", "daemon", lambda: self._unwritable(rig.locked(self.node.state / "outbox.db"))),
            Fault("lock history", "daemon", lambda: self._unwritable(rig.locked(self.node.state / "history.db"))),
            Fault("deny all topics", "broker", partial(self._denied, "#")),
            Fault("deny events", "broker", partial(self._denied, "edgeface/door/identity")),
            Fault("step clock", "clock", self._stepped_clock),
            Fault("restart with another clock", "clock", self._restarted_with_another_clock),
            Fault("second daemon", "rival", self._second_daemon),
            Fault("second device", "rival", self._second_device),
        ]
        processes: dict[Part, rig.Process] = {
            "daemon": self.node,
            "broker": self._broker,
            "camera": self._camera.server,
        }
        for part, process in processes.items():
            faults.append(Fault(f"kill {part}", part, partial(self._stopped, process, signal.SIGKILL)))
            faults.append(Fault(f"restart {part}", part, partial(self._stopped, process, signal.SIGTERM)))
            faults.append(Fault(f"freeze {part}", part, partial(self._frozen, process)))
        return faults

    def check_after(self, fault: Fault) -> None:
        assert self.node.child.poll() is None, f"the daemon crashed after: {fault.name}\n{self.node.output[-2000:]}"
        with contextlib.closing(sqlite3.connect(self.node.state / "history.db")) as history:
            visits = {visit for (visit,) in history.execute("SELECT id FROM visits")}
        self.visits_deleted += len(self._visits - visits)
        self._visits = visits

    def finish(self) -> None:
        """The daemon must still name people, and be well."""
        before = len(self.heard.events("identified"))
        rig.until(lambda: len(self.heard.events("identified")) > before and self.node.health()["ok"], 60)
        self.node.stop(signal.SIGTERM)
        time.sleep(LAST_EVENTS_S)

    @contextmanager
    def _stopped(self, process: rig.Process, number: int) -> Iterator[None]:
        status = process.stop(number, STOP_S)
        assert status in (0, -number), f"status {status} after signal {number}"
        yield
        if process is self._camera.server:
            self._camera.restart()
        else:
            process.start()

    @contextmanager
    def _frozen(self, process: rig.Process) -> Iterator[None]:
        process.freeze()
        yield
        process.freeze(False)

    @contextmanager
    def _unwritable(self, cause: AbstractContextManager[None]) -> Iterator[None]:
        """Afterwards the daemon must go back to its files."""
        with cause:
            yield
        rig.until(lambda: not self.node.causes("outbox") and not self.node.causes("history"))

    @contextmanager
    def _denied(self, pattern: str) -> Iterator[None]:
        self._broker.allow(f"topic deny {pattern}\n{self._broker.ALL}")
        yield
        self._broker.allow(self._broker.ALL)

    @contextmanager
    def _stepped_clock(self) -> Iterator[None]:
        self.probe.set_clock(next(self._offsets_s))
        yield

    @contextmanager
    def _restarted_with_another_clock(self) -> Iterator[None]:
        with self._stopped(self.node, signal.SIGKILL), self._stepped_clock():
            yield

    @contextmanager
    def _second_daemon(self) -> Iterator[None]:
        refused = subprocess.run(self.node.command, capture_output=True, text=True, timeout=30)
        assert refused.returncode == 1 and "already running" in refused.stderr, refused.stderr
        yield

    @contextmanager
    def _second_device(self) -> Iterator[None]:
        rig.until(lambda: self.node.health()["broker"] == "connected")
        flags = "--node", "door", "--source", "mqtt:pictures", "--broker", self._broker.url
        with rig.Node(self._folder / "rival", "", *flags) as rival:
            rig.until(lambda: "name_taken" in rival.causes("broker"))
            yield

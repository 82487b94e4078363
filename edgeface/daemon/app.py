"""The vision loop. It owns all tracking state, and it alone feeds the watchdog."""

import contextlib
import logging
import os
import sqlite3
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from edgeface.cameras.camera import Camera
from edgeface.cameras.decoder import video_frames
from edgeface.config import Camera as CameraSettings
from edgeface.config import Config
from edgeface.daemon import heap, systemd
from edgeface.daemon.metrics import Metrics
from edgeface.daemon.publisher import Publisher
from edgeface.daemon.recorder import Recorder
from edgeface.daemon.roster import Roster
from edgeface.errors import UserError
from edgeface.recognition import manifest as disk
from edgeface.store.history import History
from edgeface.store.models import ModelKeeper
from edgeface.store.outbox import Outbox
from edgeface.visits.events import Notice
from edgeface.visits.presence import Presence
from edgeface.visits.watcher import LEAVE_AFTER_S, Watcher

log = logging.getLogger(__name__)
CHORES_S = 0.5


def print_event(notice: Notice) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(notice.event) + b"\n")
    sys.stdout.buffer.flush()


def check(config: Config) -> None:
    """Mistakes that would otherwise leave a daemon running that can never do anything."""
    if not config.camera:
        raise UserError("no camera is given; pass --source, or add a [[camera]] to the configuration file")
    for camera in config.camera:
        if camera.kind == "file":
            next(video_frames(Path(camera.address)))
    if config.model and not config.web.listen and not disk.locate(config.model).exists():
        disk.read(config.model)  # says that there is none; with a page, the first one can be made there
    try:
        config.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"cannot make the state folder {config.state}: {error.strerror}; choose one with --state"
        ) from error


class Daemon:
    def __init__(self, config: Config) -> None:
        check(config)
        self.config, self.metrics = config, Metrics()
        self.keeper = ModelKeeper(config.model_folder, config.state)
        self.model = self.keeper.first()
        heap.tighten()
        self.history = History(config.state, config.history.days, config.history.megabytes)
        self.outbox = Outbox(config.state, config.node)
        self.recorder = Recorder(self.history)
        self.beat_s = time.monotonic()
        self._arrived, self._pause_file = threading.Event(), config.state / f"paused-{config.node}"
        self.paused = self._pause_file.exists()
        self._was_paused: bool | None = None
        self.watchers = dict(map(self._watched, config.camera))
        self.publisher = Publisher(config, self.outbox, list(self.watchers), self.pause) if config.mqtt.url else None
        self._presence = Presence(*self.outbox.unfinished(), time.time())
        self.roster = Roster(self._presence, self._last_seen(), self.publisher)
        self._sinks: list[Callable[[Notice], None]] = [self.publisher or print_event, self.roster, self.recorder]
        self._noted_alive_s = 0.0

    def _watched(self, camera: CameraSettings) -> tuple[Camera, Watcher]:
        def to_epoch(time_s: float) -> float:  # asked anew each time: a Pi sets its clock after it has started
            return time.time() - time.monotonic() + time_s

        watcher = Watcher(
            self.model,
            self.config.node,
            camera.name,
            smallest_px=camera.min_face_px,
            ignore=camera.ignore,
            run=os.urandom(8).hex(),
            to_epoch=to_epoch,
        )
        return Camera(camera, self._arrived, watcher.wants), watcher

    def _last_seen(self) -> dict[str, tuple[str, float]]:
        try:
            return self.history.last_seen()
        except sqlite3.Error as error:
            log.error("cannot read the history (%s); recognition goes on", error)
            return {}

    def pause(self, paused: bool) -> None:
        """From any thread. A pause closes the cameras, and outlasts a restart."""
        with contextlib.suppress(OSError):
            self._pause_file.touch() if paused else self._pause_file.unlink()
        self.paused = paused
        self._arrived.set()

    def run(self, keep_going: Callable[[], bool]) -> None:
        """Until `keep_going` says no, or every camera is a file that has ended."""
        self.roster.use(self.model.gallery.people)
        self._chores()
        if self.publisher:
            self.publisher.link.start()
        systemd.notify("READY=1")
        while keep_going() and not self.finished:
            self._arrived.wait(CHORES_S)
            self._arrived.clear()
            self._watch()
            if time.monotonic() - self.beat_s >= CHORES_S or self._was_paused != self.paused:
                self._chores()
        self._stop(for_good=self.finished)

    @property
    def finished(self) -> bool:
        return all(camera.finished for camera in self.watchers)

    def _watch(self) -> None:
        for camera, watcher in self.watchers.items():
            if frame := camera.take():
                watcher.leave_after_s = max(LEAVE_AFTER_S, 2.5 * camera.settings.poll_s * frame.still)
                self.emit(watcher.step(frame))
                self.metrics.frame_age.labels(camera.settings.name).observe(time.monotonic() - frame.time_s)

    def emit(self, notices: list[Notice]) -> None:
        for notice in filter(None, map(self._presence.note, notices)):
            for sink in self._sinks:
                sink(notice)
            self.outbox.track(notice.event)
            self.metrics.events.labels(notice.event.camera, notice.event.event).inc()

    def _chores(self) -> None:
        now_s = self.beat_s = time.monotonic()
        if self._was_paused != self.paused:
            self._was_paused = self.paused
            for camera, watcher in self.watchers.items():
                camera.stop() if self._was_paused else camera.start()
                self.emit(watcher.finish(now_s))
        if model := self.keeper.newer():
            self.model = model
            self.roster.use(model.gallery.people)
            for watcher in self.watchers.values():
                self.emit(watcher.use(model, now_s))
            heap.tighten()
        for camera, watcher in self.watchers.items():
            self.emit(watcher.tick(now_s))
            self.roster.set_health(camera.settings.name, *camera.health(now_s))
        self.emit(self._presence.tick(time.time()))
        if now_s - self._noted_alive_s > 10:
            self._noted_alive_s = now_s
            self.outbox.still_running(time.time())
        if self.publisher:
            self.publisher.show_pause(self.paused)
        systemd.notify("WATCHDOG=1", f"STATUS={self.status()}")

    @property
    def broker(self) -> str:
        return "none" if not self.publisher else "connected" if self.publisher.link.connected else "unreachable"

    def status(self) -> str:
        cameras = ", ".join(f"{name} {state.health}" for name, state in self.roster.cameras.items())
        return f"{len(self.roster.people)} people; cameras: {cameras}; broker: {self.broker}"

    def _stop(self, for_good: bool) -> None:
        """A named visit stays open for the next run to resume, so that a restart is not a second arrival."""
        self._watch()
        now_s = time.monotonic()
        for camera, watcher in self.watchers.items():
            camera.stop()
            for notice in watcher.finish(now_s):
                resumable = notice.event.event == "left" and notice.event.person and not for_good
                self.recorder(notice) if resumable else self.emit([notice])
        if for_good:
            self.emit(self._presence.tick(float("inf")))
        self.outbox.still_running(time.time())
        self.recorder.stop(0.5)
        if self.publisher:
            self.publisher.link.stop(10 if for_good else 2)
            if waiting := len(self.outbox):
                log.warning("%d events wait in the outbox for the next start", waiting)
        for camera in self.watchers:
            camera.join(now_s + 1 - time.monotonic())

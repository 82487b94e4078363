"""The vision loop. It owns all tracking state, it alone feeds the watchdog, and it waits for no other thread."""

import contextlib
import dataclasses
import os
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edgeface.cameras.camera import Camera
from edgeface.config import Config
from edgeface.config_camera import MOST_CAMERAS, CameraSettings
from edgeface.control import BrokerState, Command, Control, LivePicture, Pause, Status, UseModel
from edgeface.daemon import systemd
from edgeface.daemon.dispatch import Dispatcher
from edgeface.daemon.metrics import Metrics
from edgeface.household.retrainer import Retrainer
from edgeface.mqtt.publisher import Publisher
from edgeface.recognition.model import Model
from edgeface.vision.frames import Frame
from edgeface.visits.watcher import LEAVE_AFTER_S, Watcher
from edgeface.workers import Problem, Worker

BEAT_S = 0.5  # between chores: how late a visit can end, or a change of health show


class Lookout(NamedTuple):
    """A camera, and the watcher of its frames."""

    camera: Camera
    watcher: Watcher


def _to_epoch(time_s: float) -> float:
    """Asked anew each time: a Pi sets its clock after it has started."""
    return time.time() - time.monotonic() + time_s


def _make_lookout(settings: CameraSettings, node: str, model: Model, control: Control) -> Lookout:
    watcher = Watcher(
        model,
        node,
        settings.name,
        smallest_px=settings.min_face_px,
        ignore=settings.ignore,
        has_detail=settings.detail is not None,
        liveness=settings.liveness,
        run=os.urandom(8).hex(),
        to_epoch=_to_epoch,
    )
    return Lookout(Camera(settings, control.attention, watcher.wants, watcher.wants_detail), watcher)


def make_lookouts(config: Config, control: Control) -> dict[str, Lookout]:
    """The loop adds to them: a source with + gets a camera for each topic, at its first picture."""
    model = control.status.model
    return {settings.name: _make_lookout(settings, config.node, model, control) for settings in config.camera}


class VisionLoop:
    def __init__(
        self,
        config: Config,
        control: Control,
        lookouts: dict[str, Lookout],
        dispatcher: Dispatcher,
        *,
        metrics: Metrics,
        publisher: Publisher | None,
        retrainer: Retrainer,
        workers: Sequence[Worker],
    ) -> None:
        self._node = config.node
        self._most_lookouts = len(lookouts) + MOST_CAMERAS
        self._control = control
        self._lookouts = lookouts
        self._dispatcher = dispatcher
        self._metrics = metrics
        self._publisher = publisher
        self._retrainer = retrainer
        self._workers = workers
        self._model = control.status.model
        self._pause_file = config.state / f"paused-{config.node}"
        self._paused = self._pause_file.exists()
        dispatcher.use(self._model.gallery.people)

    @property
    def finished(self) -> bool:
        """Every camera is a file that has ended. A hub may have none."""
        return bool(self._lookouts) and all(camera.finished for camera, _ in self._lookouts.values())

    def start(self) -> None:
        """Open the cameras, and publish the first status."""
        self._switch_cameras()
        self._do_chores()

    def run(self, keep_going: Callable[[], bool]) -> None:
        """Until `keep_going` says no, or it has finished."""
        while keep_going() and not self.finished:
            self._control.attention.wait(BEAT_S)
            self._control.attention.clear()
            self._obey_commands()
            self._take_frames()
            if time.monotonic() - self._control.status.beat_s >= BEAT_S:
                self._do_chores()
        self._obey_commands()
        self._take_frames()
        self._end_visits()

    def watch(self, camera_name: str, frame: Frame) -> None:
        camera, watcher = self._lookouts[camera_name]
        watcher.leave_after_s = max(LEAVE_AFTER_S, camera.blind_s)
        self._dispatcher.emit(watcher.step(frame))
        self._metrics.frame_age.labels(camera_name).observe(time.monotonic() - frame.time_s)

    def _sort_strays(self) -> None:
        """Give each picture of a source with + to the camera of its own topic."""
        for camera, _ in list(self._lookouts.values()):
            while camera.strays:
                topic, image = camera.strays.popleft()
                settings = camera.settings.for_topic(topic)
                if settings.name not in self._lookouts and len(self._lookouts) < self._most_lookouts:
                    self._lookouts[settings.name] = _make_lookout(settings, self._node, self._model, self._control)
                    self._lookouts[settings.name].camera.start()
                    self._do_chores()  # its state goes out before its first event
                lookout = self._lookouts.get(settings.name)
                if lookout and lookout.camera.settings.source == settings.source:
                    lookout.camera.offer(image)

    def _take_frames(self) -> None:
        self._sort_strays()
        for name, (camera, _) in self._lookouts.items():
            frame = camera.take()
            if frame:
                self.watch(name, frame)
        self._control.status = dataclasses.replace(
            self._control.status, people=self._dispatcher.roster.people, pictures=self._pictures()
        )

    def _obey_commands(self) -> None:
        for command, done in self._control.received():
            self._obey(command)
            self._do_chores()
            done.set_result(None)

    def _obey(self, command: Command) -> None:
        match command:
            case Pause(paused) if paused != self._paused:
                self._paused = paused
                self._remember_pause()
                self._switch_cameras()
            case UseModel(model):
                self._use(model)

    def _remember_pause(self) -> None:
        with contextlib.suppress(OSError):  # on a full disk it still holds for this run
            if self._paused:
                self._pause_file.touch()
            else:
                self._pause_file.unlink()

    def _switch_cameras(self) -> None:
        for camera, watcher in self._lookouts.values():
            if self._paused:
                camera.stop()
            else:
                camera.start()
            self._dispatcher.emit(watcher.finish(time.monotonic()))
        if self._publisher:
            self._publisher.show_pause(self._paused)

    def _use(self, model: Model) -> None:
        self._model = model
        self._dispatcher.use(model.gallery.people)
        for _, watcher in self._lookouts.values():
            self._dispatcher.emit(watcher.use(model, time.monotonic()))

    def _do_chores(self) -> None:
        now_s = time.monotonic()
        for name, (camera, watcher) in self._lookouts.items():
            if not camera.is_overloaded:  # its frames come late, and must tell the time themselves
                self._dispatcher.emit(watcher.tick(now_s))
            health, detail = camera.health(now_s)
            self._dispatcher.roster.set_health(name, health, detail)
        self._dispatcher.tick(now_s)
        self._control.status = self._status(now_s)
        systemd.notify("WATCHDOG=1", f"STATUS={self._control.status.summary()}")

    def _end_visits(self) -> None:
        notices = []
        for camera, watcher in self._lookouts.values():
            camera.stop()
            notices += watcher.finish(time.monotonic())
        self._dispatcher.finish(notices, for_good=self.finished)

    def _status(self, now_s: float) -> Status:
        return Status(
            model=self._model,
            beat_s=now_s,
            paused=self._paused,
            training=self._retrainer.busy,
            broker=self._broker_state(),
            people=self._dispatcher.roster.people,
            cameras=self._dispatcher.roster.cameras,
            pictures=self._pictures(),
            problems=self._problems(),
        )

    def _broker_state(self) -> BrokerState:
        if self._publisher is None:
            return "none"
        return "connected" if self._publisher.link.connected else "unreachable"

    def _pictures(self) -> dict[str, LivePicture]:
        pictures = {}
        for name, (camera, watcher) in self._lookouts.items():
            frame = camera.latest
            if frame and not self._paused:
                pictures[name] = LivePicture(frame, watcher.faces_in_view())
        return pictures

    def _problems(self) -> tuple[Problem, ...]:
        of_workers = [problem for worker in self._workers for problem in worker.problems()]
        return (*of_workers, *self._dispatcher.problems())

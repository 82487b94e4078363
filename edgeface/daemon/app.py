"""The daemon's parts for one configuration: putting them together, and closing them in order."""

import contextlib
import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from edgeface import people
from edgeface.cameras.decoder import video_frames
from edgeface.config import Config
from edgeface.control import Control, Pause, Status
from edgeface.daemon import heap, state, systemd
from edgeface.daemon.dispatch import Dispatcher
from edgeface.daemon.loader import ModelLoader
from edgeface.daemon.loop import Lookout, VisionLoop, make_lookouts
from edgeface.daemon.metrics import Metrics
from edgeface.daemon.recorder import Recorder
from edgeface.daemon.sentry import Sentry
from edgeface.errors import UserError
from edgeface.household.forgetting import finish_forgetting
from edgeface.household.retrainer import Retrainer
from edgeface.household.service import HouseholdService
from edgeface.mqtt.publisher import Publisher
from edgeface.page.server import Server
from edgeface.recognition import model_folder
from edgeface.store.history import History
from edgeface.store.models import ModelKeeper
from edgeface.store.outbox import Outbox
from edgeface.store.sightings import Elsewhere
from edgeface.workers import Worker

if TYPE_CHECKING:
    from edgeface.fleet.hub import Hub

log = logging.getLogger(__name__)
CAMERAS_CLOSE_S = 1  # for all together; a reader that waits for a dead camera is left behind
LAST_DELIVERY_S = 10  # once a video file has ended, no next run is expected to send its events


@dataclass(frozen=True)
class Daemon:
    control: Control
    loop: VisionLoop
    workers: list[Worker]
    publisher: Publisher | None

    def start_workers(self) -> None:
        for worker in self.workers:
            worker.start()

    def run(self, keep_going: Callable[[], bool]) -> None:
        self.loop.start()  # first, so that the link has all retained state to send, and the page a status to show
        self.start_workers()
        systemd.notify("READY=1")
        self.loop.run(keep_going)
        if self.loop.finished and self.publisher:
            self.publisher.link.stop_timeout_s = LAST_DELIVERY_S


def check(config: Config) -> None:
    """Mistakes that would otherwise leave a daemon running that can never do anything."""
    if not config.camera and config.role != "hub":
        raise UserError("no camera is given; pass --source, or add a [[camera]] to the configuration file")
    for camera in config.camera:
        if camera.kind == "file":
            next(video_frames(Path(camera.address)))
    if config.model and not model_folder.locate(config.model).exists():
        can_be_made = config.role or config.web.listen or people.folders(config.people_folder)
        if not can_be_made:
            model_folder.read(config.model)  # raises, and says how to make one
    state.prepare(config.state)


@contextlib.contextmanager
def open_daemon(config: Config) -> Iterator[Daemon]:
    """No thread runs before `Daemon.run`. The parts close in the reverse of their order here."""
    check(config)
    with contextlib.ExitStack() as stack:
        stack.enter_context(state.occupied(config))
        state.note_role(config)
        warning = state.privacy_warning(config.state)
        if warning:
            log.warning("%s", warning)
        keeper = ModelKeeper(config.model_folder, config.state)
        control = Control(Status(keeper.first()))
        heap.trim()
        lookouts = make_lookouts(config, control)
        stack.callback(_close_cameras, lookouts)
        history = stack.enter_context(
            History(config.state, config.history.days, config.history.megabytes, config.history.pictures)
        )
        outbox = stack.enter_context(Outbox(config.state, config.node))
        _finish_earlier_forgetting(config, history, outbox)
        metrics = Metrics(outbox)
        workers: list[Worker] = []

        publisher = None
        if config.mqtt.url:
            publisher = _make_publisher(config, control, outbox, lookouts)
            stack.callback(_warn_of_waiting_events, outbox)
            workers.append(stack.enter_context(publisher.link))
        loader = stack.enter_context(ModelLoader(keeper, control))
        hub = None
        if publisher and config.household:
            from edgeface.fleet import joining  # a device that stands alone never loads it, or its cryptography

            parts = joining.Parts(config, control, history, outbox, publisher.link, keeper, loader.catch_up)
            member, hub = joining.join(parts)
            workers.append(stack.enter_context(member))
        recorder = stack.enter_context(Recorder(history, outbox, config.state))
        retrainer = stack.enter_context(Retrainer(config, loader.catch_up))
        workers += [recorder, loader, stack.enter_context(Sentry(control))]
        if config.role != "satellite":
            workers.append(retrainer)

        page = _make_page(config, control, HouseholdService(config, history, outbox, retrainer), metrics, hub)
        if page:
            workers.append(stack.enter_context(page))

        dispatcher = Dispatcher(history, outbox, recorder, publisher, metrics, hub.elsewhere if hub else Elsewhere)
        loop = VisionLoop(
            config,
            control,
            lookouts,
            dispatcher,
            metrics=metrics,
            publisher=publisher,
            retrainer=retrainer,
            workers=workers,
        )
        yield Daemon(control, loop, workers, publisher)


def _finish_earlier_forgetting(config: Config, history: History, outbox: Outbox) -> None:
    """Before any waiting event is sent. Nothing has yet been seen of a namesake who has joined since."""
    try:
        finish_forgetting(config.state, history, outbox, still_named=())
    except (sqlite3.Error, OSError, ValueError, UserError) as error:
        log.error("cannot finish forgetting someone (%s); recognition goes on", error)


def _make_publisher(config: Config, control: Control, outbox: Outbox, lookouts: dict[str, Lookout]) -> Publisher:
    publisher = Publisher(config, outbox, pause=lambda paused: control.send(Pause(paused)))
    for camera, _ in lookouts.values():
        if camera.settings.kind == "mqtt":
            publisher.forward_pictures(camera.settings.address.removeprefix("mqtt:"), camera.offer)
    return publisher


def _make_page(
    config: Config, control: Control, household: HouseholdService, metrics: Metrics, hub: "Hub | None"
) -> Server | None:
    def render_metrics(status: Status) -> bytes:
        return metrics.render(status) + (hub.render_metrics() if hub else b"")

    if config.web.listen == "off":
        return None
    try:
        return Server(config, control, household, render_metrics, hub)
    except UserError as error:
        if config.web.listen or config.web.cert_file:
            raise
        log.warning("%s; going on without it", error)  # a second node on this machine has the default address
        return None


def _warn_of_waiting_events(outbox: Outbox) -> None:
    waiting = len(outbox)
    if waiting:
        log.warning("%d events wait in the outbox for the next start", waiting)


def _close_cameras(lookouts: dict[str, Lookout]) -> None:
    for camera, _ in lookouts.values():
        camera.stop()
    deadline_s = time.monotonic() + CAMERAS_CLOSE_S
    for camera, _ in lookouts.values():
        camera.join(deadline_s - time.monotonic())

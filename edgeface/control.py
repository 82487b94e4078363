"""All that passes between the vision loop and other threads: a frozen status one way, and commands the other."""

import queue
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from edgeface.cameras.camera import Health
from edgeface.recognition.model import Model
from edgeface.vision.frames import Frame
from edgeface.visits.events import FaceInView
from edgeface.workers import Problem

BrokerState = Literal["none", "connected", "unreachable"]
STUCK_S = 10  # the loop beats twice a second; this is well before systemd's watchdog ends the daemon
STUCK = Problem("The vision loop", "stuck", "it has stopped; restart the daemon", is_grave=True, is_public=True)
GRAVE_HEALTHS: tuple[str, ...] = ("offline", "frozen")  # such a camera sees nobody
LESSER_HEALTHS: tuple[str, ...] = ("overloaded", "degraded")


class PersonState(msgspec.Struct, frozen=True):
    """Also the payload of a person's topic."""

    name: str
    present: bool = False
    camera: str | None = None
    last_seen: str | None = None


class CameraState(msgspec.Struct, frozen=True):
    """Also the payload of a camera's topic."""

    health: Health
    detail: str
    last_person: str | None


@dataclass(frozen=True)
class LivePicture:
    frame: Frame
    faces: tuple[FaceInView, ...]


@dataclass(frozen=True)
class Status:
    """The daemon at one moment. Nothing in it changes once it is published."""

    model: Model
    beat_s: float = 0.0  # when the loop last did its chores, on the monotonic clock
    paused: bool = False
    training: bool = False
    broker: BrokerState = "none"
    people: Mapping[str, PersonState] = field(default_factory=dict)  # those in the model, by id
    cameras: Mapping[str, CameraState] = field(default_factory=dict)
    pictures: Mapping[str, LivePicture] = field(default_factory=dict)  # by camera
    problems: tuple[Problem, ...] = ()  # of the workers and the outbox

    def is_stuck(self, now_s: float) -> bool:
        return now_s - self.beat_s > STUCK_S

    def all_problems(self, now_s: float) -> list[Problem]:
        problems = [STUCK] if self.is_stuck(now_s) else []
        for name, camera in self.cameras.items():
            is_grave = camera.health in GRAVE_HEALTHS
            if is_grave or camera.health in LESSER_HEALTHS:
                problems.append(Problem(f"Camera {name}", camera.health, camera.detail, is_grave, is_public=True))
        return problems + list(self.problems)

    def is_healthy(self, now_s: float) -> bool:
        if self.broker == "unreachable":
            return False
        return not any(problem.is_grave for problem in self.all_problems(now_s))

    def summary(self) -> str:
        cameras = ", ".join(f"{name} {state.health}" for name, state in self.cameras.items())
        return f"{len(self.people)} people; cameras: {cameras}; broker: {self.broker}"


@dataclass(frozen=True)
class Pause:
    """Close the cameras, or open them again. A pause outlasts a restart."""

    paused: bool


@dataclass(frozen=True)
class UseModel:
    model: Model


@dataclass(frozen=True)
class Refresh:
    """Publish the status now, rather than at the next beat."""


Command = Pause | UseModel | Refresh


class Control:
    """Any thread may read `status` and `send`. The loop alone replaces `status` and calls `received`."""

    def __init__(self, status: Status) -> None:
        self.status = status
        self.attention = threading.Event()  # wakes the loop, for a command or for a frame
        self._commands: queue.SimpleQueue[tuple[Command, Future[None]]] = queue.SimpleQueue()

    def send(self, command: Command) -> Future[None]:
        """Never waits. The future is done once `status` shows the command's effect."""
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()  # a sender who stops waiting does not take the command back
        self._commands.put((command, done))
        self.attention.set()
        return done

    def received(self) -> Iterator[tuple[Command, Future[None]]]:
        while not self._commands.empty():
            yield self._commands.get()

"""What a hub and a satellite share: staying on the broker, and describing themselves."""

import abc
import contextlib
import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from edgeface import __version__
from edgeface.config import Config
from edgeface.control import Control
from edgeface.errors import UserError
from edgeface.fleet.line import Line, RefusedError
from edgeface.fleet.sealing import Keyring
from edgeface.fleet.troubles import TITLE, Troubles
from edgeface.mqtt.claim import device_id
from edgeface.mqtt.connection import Connection, LoginError
from edgeface.mqtt.link import Link
from edgeface.store.devices import Condition, Trouble
from edgeface.store.history import History
from edgeface.store.models import ModelKeeper
from edgeface.store.outbox import Outbox
from edgeface.workers import Problem, Worker

log = logging.getLogger(__name__)
LOOK_S = 0.25  # between looks at the device itself
RETRY_S = 1
SHORTEST_SAFE_PASSWORD = 16  # characters; whoever reads the broker can try passwords at leisure
MOST_DETAIL_CHARS = 500
MOST_PROBLEMS = 20


@dataclass(frozen=True)
class Parts:
    """Those of the daemon that the household works with."""

    config: Config
    control: Control
    history: History
    outbox: Outbox
    link: Link
    keeper: ModelKeeper
    take_up_model: Callable[[], None]  # returns once the daemon uses the model that is on disk


class Member(Worker):
    """It speaks only while the link is connected, and so only while this device holds its node name."""

    title = TITLE

    def __init__(self, parts: Parts) -> None:
        super().__init__()
        assert parts.config.household is not None
        password = parts.config.household.password
        if not password:
            raise UserError("the household's credential is empty; write its password into that file")
        if len(password) < SHORTEST_SAFE_PASSWORD:
            log.warning("the household's password is short enough to be guessed; make one with `openssl rand -hex 16`")
        self._parts = parts
        self._keyring = Keyring(password)
        self._troubles = Troubles()
        self._fatal_sizes: set[int] = set()

    @abc.abstractmethod
    def serve(self, line: Line) -> None:
        """Until `stopping` is set, or the line fails."""

    def tend(self) -> None:
        """What needs no broker. It is called often while there is none."""

    def foreseen_problems(self) -> list[Problem]:
        return self._troubles.problems()

    def work(self) -> None:
        while not self.stopping.is_set():
            self.tend()
            if self._parts.link.connected:
                self._serve_one_connection()
                self.stopping.wait(RETRY_S)
            else:
                self._fatal_sizes.clear()  # the broker may come back with other limits
                self.stopping.wait(LOOK_S)

    def _serve_one_connection(self) -> None:
        config = self._parts.config
        connection = Connection(config.mqtt, f"{device_id(config.node, config.state)}-household")
        line = Line(connection, config.node, self._fatal_sizes, lambda: self._parts.link.connected)
        try:
            line.open()
            self._troubles.clear("denied", "too_large")
            self.serve(line)
        except RefusedError as error:
            self._troubles.note(error.cause, str(error))
        except LoginError:
            self._troubles.note("denied", "the broker refuses this device a second connection; allow it two")
        except (OSError, UserError) as error:
            log.debug("the household's connection has ended: %s", error)  # the link reports an outage
        finally:
            connection.abort()

    @contextlib.contextmanager
    def _reporting(self, cause: str, failure: str) -> Iterator[None]:
        """Around work on the disk. If that fails, the rest of the block is left out, and the failure is shown."""
        try:
            yield
        except ConnectionError:
            raise
        except (sqlite3.OperationalError, OSError, UserError) as error:
            self._troubles.note(cause, f"{failure}: {error}", is_public=False)
        else:
            self._troubles.clear(cause)

    def _condition(self, forgotten_to: str, waiting_visits: int = 0) -> Condition:
        status = self._parts.control.status
        now_s = time.monotonic()
        problems = status.all_problems(now_s)[:MOST_PROBLEMS]
        return Condition(
            version=__version__,
            model=self._parts.keeper.in_use,
            forgotten_to=forgotten_to,
            healthy=status.is_healthy(now_s),
            cameras={name: camera.health for name, camera in status.cameras.items()},
            problems=[Trouble(problem.part, problem.cause, _sendable(problem.text)) for problem in problems],
            waiting_visits=waiting_visits,
        )


def _sendable(text: str) -> str:
    """It may hold a file's name, which need not be UTF-8."""
    return text[:MOST_DETAIL_CHARS].encode(errors="replace").decode()

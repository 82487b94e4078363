"""The daemon's retraining: in a child process, while recognition goes on with the model that it has."""

import contextlib
import logging
import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from edgeface.config import Config
from edgeface.errors import UserError
from edgeface.household.journal import unfinished_change
from edgeface.household.retraining import obstacle_to_retraining, reason_to_retrain
from edgeface.household.survey import list_files, take_survey
from edgeface.store.models import Signature, signature_of
from edgeface.workers import Worker

log = logging.getLogger(__name__)
FIRST_LOOK_S = 1.0  # the cameras and the broker come first
POLL_S = 3.0  # photos that are copied in by hand are noticed after two looks
MOST_POLLING_SHARE = 0.001  # of a core: a large people folder is looked at less often
RETRY_S = 300.0  # after a failure whose cause may pass, such as a full disk
NICENESS = 3  # recognition comes first, yet a busy camera does not starve the training


class _Fingerprint(NamedTuple):
    """Cheaper than a survey, and changes whenever the outcome of one could."""

    photos: int
    model: Signature
    has_unfinished_change: bool


class Retrainer(Worker):
    title = "Retraining"

    def __init__(self, config: Config, take_up_model: Callable[[], None]) -> None:
        """`take_up_model` returns once the daemon uses the model that is on disk."""
        super().__init__()
        self._config = config
        self._take_up_model = take_up_model
        self._turn = threading.Lock()  # held through a change, and while a child is started
        self._child: subprocess.Popen[bytes] | None = None
        self._changed = False  # by this process, since the last survey
        self._seen: _Fingerprint | None = None  # at the last look
        self._handled: _Fingerprint | None = None  # needs nothing more
        self._retry_s = math.inf
        self._poll_s = POLL_S

    @property
    def busy(self) -> bool:
        return self._changed or self._child is not None

    @property
    def photos_seen(self) -> int | None:
        """Differs once a look has found the people folder changed, by whatever means."""
        seen = self._seen
        return seen.photos if seen else None

    @contextlib.contextmanager
    def standing_aside(self) -> Iterator[None]:
        """Around a change. It does not wait for a training that it makes stale: that ends, and begins again after."""
        try:
            with self._turn:
                self._changed = True
                self._kill_child()
                yield
        finally:
            self.woken.set()
        self._take_up_model()

    def interrupt(self) -> None:
        super().interrupt()
        self._kill_child()

    def work(self) -> None:
        self.woken.wait(FIRST_LOOK_S)
        while not self.stopping.is_set():
            self.woken.clear()
            with self._turn:
                try:
                    self._start_child_if_due()
                except (UserError, OSError) as error:
                    self._handled = None
                    self._report(str(error))
                finally:
                    self._changed = False
            if self._child:
                self._await_child(self._child)
            self.woken.wait(self._poll_s)

    def _start_child_if_due(self) -> None:
        if not self._needs_survey():
            return
        self._handled = self._seen
        self._retry_s = math.inf
        survey = take_survey(self._config)
        reason = reason_to_retrain(survey)
        if reason is None:
            self._report("")
            return
        obstacle = obstacle_to_retraining(survey)
        if obstacle and not survey.has_unfinished_change:  # the child finishes that in any case
            self._report(f"{reason}, but {obstacle}")
            return
        self._report("")
        log.info("retraining, because %s", reason)
        self._child = _start_trainer(self._config)

    def _needs_survey(self) -> bool:
        before = self._seen
        started_s = time.thread_time()
        photos = hash(tuple(list_files(self._config.people_folder)))
        has_unfinished_change = unfinished_change(self._config.state) is not None
        self._seen = _Fingerprint(photos, signature_of(self._config.model_folder), has_unfinished_change)
        self._poll_s = max(POLL_S, (time.thread_time() - started_s) / MOST_POLLING_SHARE)
        if self._changed or before is None:
            return True
        if self._seen != before:  # someone may still be copying
            self._poll_s = POLL_S
            return False
        return self._seen != self._handled or time.monotonic() > self._retry_s

    def _await_child(self, child: "subprocess.Popen[bytes]") -> None:
        try:
            if self.stopping.is_set():  # the stop came as the child was being started
                child.kill()
            _, complaints = child.communicate()
            if self._changed or self.stopping.is_set():
                return
            if child.returncode != 0:
                last_line = complaints.decode(errors="replace").strip().rpartition("\n")[2]
                self._report(last_line or f"the trainer ended with status {child.returncode}")
                self._retry_s = time.monotonic() + RETRY_S
            self._take_up_model()
        finally:
            self._child = None

    def _kill_child(self) -> None:
        """Safe at any moment, since a model is replaced all or nothing."""
        child = self._child
        if child:
            child.kill()
            child.wait()

    def _report(self, problem: str) -> None:
        if problem and problem != self.problem:
            log.error("cannot retrain: %s", problem)
        self.problem = problem


def _start_trainer(config: Config) -> "subprocess.Popen[bytes]":
    """The child takes the lock, and decides again under it."""
    command = [sys.executable, "-P", "-m", "edgeface", "retrain", "--if-due"]
    command += [f"--state={config.state}", f"--people={config.people_folder}", f"--model={config.model_folder}"]
    if config.false_naming_rate:
        command.append(f"--false-naming-rate={config.false_naming_rate}")
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, child.pid, NICENESS)
    return child

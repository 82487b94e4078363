"""Loads each new model away from the vision loop, and hands it over."""

import concurrent.futures
import threading

from edgeface.control import Command, Control, Refresh, UseModel
from edgeface.daemon import heap
from edgeface.store.models import ModelKeeper
from edgeface.workers import Problem, Worker

POLL_S = 0.5  # so that a new model is in use within a second
HANDOVER_S = 5  # no caller hangs on a loop that is stuck or has ended


class ModelLoader(Worker):
    title = "The model"

    def __init__(self, keeper: ModelKeeper, control: Control) -> None:
        super().__init__()
        self.problem = keeper.problem
        self._keeper = keeper
        self._control = control
        self._loading = threading.Lock()

    def work(self) -> None:
        while not self.stopping.wait(POLL_S):
            self._hand_over_newer()

    def foreseen_problems(self) -> list[Problem]:
        """Grave, since the model in use may lack people, or still know someone who was removed."""
        problem = self.problem
        return [Problem(self.title, "refused", problem, is_grave=True)] if problem else []

    def catch_up(self) -> None:
        """From any thread but the loop's. Returns once the status is current, with the model that is on disk."""
        self._hand_over_newer()
        self._send_and_wait(Refresh())

    def _hand_over_newer(self) -> None:
        with self._loading:
            model = self._keeper.newer()
            self.problem = self._keeper.problem
            if model:
                self._send_and_wait(UseModel(model))
                heap.trim()

    def _send_and_wait(self, command: Command) -> None:
        concurrent.futures.wait([self._control.send(command)], HANDOVER_S)

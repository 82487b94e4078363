"""Writes finished visits to the history on its own thread, so that a slow or full disk holds nothing up."""

import contextlib
import logging
import queue
import sqlite3
import threading
import time

from edgeface.recognition.features import features_of
from edgeface.recognition.model import front_end
from edgeface.store.history import History
from edgeface.visits.events import Notice

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, history: History) -> None:
        self._history, self._learned = history, front_end("learned")
        self._queue: queue.Queue[Notice | None] = queue.Queue(64)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        self.problem = ""

    def __call__(self, notice: Notice) -> None:
        if notice.event.event == "left" and notice.portrait:
            with contextlib.suppress(queue.Full):
                self._queue.put_nowait(notice)

    def stop(self, timeout_s: float) -> None:
        with contextlib.suppress(queue.Full):
            self._queue.put_nowait(None)
        self._thread.join(timeout_s)

    def _run(self) -> None:
        wait_s = 0
        while True:
            try:
                try:
                    notice = self._queue.get(timeout=wait_s)
                except queue.Empty:  # old visits expire even if nobody comes
                    wait_s = 600
                    self._history.prune(time.time())
                    continue
                if notice is None or notice.portrait is None:
                    return
                self._history.add(notice, features_of(self._learned, notice.portrait.image, notice.portrait.points))
                self.problem = ""
            except sqlite3.Error as error:
                if str(error) != self.problem:
                    log.error("cannot write the history (%s); recognition goes on", error)
                self.problem = str(error)

"""Decoding in turns, so that many cameras cannot crowd the vision loop off the processor."""

import os
import threading
from collections import deque


class Turns:
    """A semaphore that serves in order of arrival. Python's own lets one thread take turn after turn."""

    def __init__(self, at_once: int) -> None:
        self._free = at_once
        self._lock = threading.Lock()
        self._queue = deque[threading.Event]()

    def __enter__(self) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            called = threading.Event()
            self._queue.append(called)
        called.wait()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._queue:
                self._queue.popleft().set()
            else:
                self._free += 1


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


DECODING = Turns(_cores())  # for all cameras of the process, as the cores are

"""Work spread over the cores, with progress."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from edgeface import process

Item = TypeVar("Item")
Result = TypeVar("Result")
WORKERS = min(os.cpu_count() or 1, 4)  # each may hold a decoded photo
AHEAD = 8 * WORKERS  # results that may wait for a slower one before them
FEWEST_FOR_THREADS = 4
LOG_EVERY = 1000


def each(work: Callable[[Item], Result], items: Sequence[Item], title: str = "") -> Iterator[Result]:
    """Results in order. A command shows progress under `title`, if there is one; the library prints nothing."""
    if len(items) < FEWEST_FOR_THREADS:
        return map(work, items)
    results = _on_threads(work, items)
    return _with_progress(results, len(items), title) if title and process.is_claimed() else results


def _on_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Threads are enough, since the decoders and networks release the interpreter's lock."""
    pending = deque[Future[Result]]()
    with ThreadPoolExecutor(WORKERS) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _with_progress(results: Iterator[Result], total: int, title: str) -> Iterator[Result]:
    """A bar on a terminal, and a line now and then in a log."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, markup=False, highlight=False)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=total)
        for done, result in enumerate(results, 1):
            yield result
            bar.advance(task)
            if not console.is_terminal and (done % LOG_EVERY == 0 or done == total):
                console.print(f"{title}: {done} of {total}")

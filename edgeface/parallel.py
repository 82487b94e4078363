"""Work spread over the cores, with progress."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
WORKERS = min(os.cpu_count() or 1, 4)  # each may hold a decoded photo


def each(work: Callable[[Item], Result], items: Sequence[Item], title: str = "") -> Iterator[Result]:
    """Results in order, with progress under `title` if there is one.

    Threads are enough, since the decoders and networks release the interpreter's lock.
    """
    if len(items) < 4:
        yield from map(work, items)
        return
    from rich.console import Console
    from rich.progress import Progress

    console, pending = Console(stderr=True), deque[Future[Result]]()
    bar = Progress(console=console, transient=True, redirect_stdout=False, disable=not (title and console.is_terminal))
    with bar, ThreadPoolExecutor(WORKERS) as pool:
        task = bar.add_task(title, total=len(items))
        for started in range(len(items) + 8 * WORKERS):
            if started < len(items):
                pending.append(pool.submit(work, items[started]))
            if (done := started + 1 - 8 * WORKERS) > 0:
                yield pending.popleft().result()
                bar.advance(task)
                if title and not console.is_terminal and (done % 1000 == 0 or done == len(items)):
                    console.print(f"{title}: {done} of {len(items)}", markup=False, highlight=False)

"""The page and its API with a long history."""

import json
import shutil
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgeface.evaluate.tables import Table
from edgeface.recognition.embedder import EMBEDDER
from edgeface.store.history import History
from tools import rig


def _fill(state: Path, visits: int) -> None:
    """One visit every 20 s; a quarter are of one stranger."""
    likeness = np.zeros(192, np.float16).tobytes()
    columns = "number, id, started, duration, camera, outcome, person, name, lookalikes"
    kinds = [("stranger", None, None, "v0"), *(("identified", name, name, None) for name in "ace")]
    rows = [(n, f"v{n}", time.time() - 20 * n, 2, "c0", *kinds[n % 4]) for n in range(visits)]
    with History(state, 30, 1e4) as history, history.database.transaction() as connection:
        connection.executemany(f"INSERT INTO visits ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        connection.executemany(
            "INSERT INTO portraits VALUES (?, ?, zeroblob(40), zeroblob(8000), ?)",
            [(n, likeness, EMBEDDER.id) for n in range(visits)],
        )


def page(work: Path) -> Iterator[Table]:
    state = work / "page"
    shutil.rmtree(state, ignore_errors=True)
    _fill(state, 100_000)
    settings = "history.megabytes = 10000"
    rows = []
    with (
        rig.Puppet() as camera,
        rig.Node(state, settings, "--source", f"{camera.url}/stream", "--model", work / "model") as node,
    ):
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        browser.open(f"{node.url}/api/login", json.dumps({"password": node.password}).encode())
        queries = [
            "",
            "?outcome=stranger",
            "?person=a",
            "?person=a&outcome=unclear",
            f"?before={time.time() - 1e6:.0f}",
            "/v99999/picture",
        ]
        for path in ["/", "/api/status", "/api/people", *(f"/api/visits{query}" for query in queries)]:
            times = []
            for _ in range(10):
                started_s = time.monotonic()
                browser.open(node.url + path).read()
                times.append(1000 * (time.monotonic() - started_s))
            rows.append([path.rstrip("0123456789"), max(times)])
    shutil.rmtree(state)
    yield Table("The page", "With 100,000 visits.", ["Request", "Slowest of 10, ms"], rows)  # type: ignore[arg-type]

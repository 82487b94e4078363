"""The page, its API and its push, with a long history."""

import json
import shutil
import statistics
import time
import urllib.request
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from edgeface.demo.stage import SAMPLE
from edgeface.evaluate.tables import Cell, Table
from edgeface.store.history import History
from edgeface.store.retention import DAY_S
from tools import rig
from tools.sample_history import add_visit, add_weeks

VISITS = 100_000  # ten times what a busy door leaves in a month
GAP_S = 20
REPEATS = 10
IDLE_S = 20
VIEWS = {"live": ".visit", "visits": ".visit", "teach": ".group", "people": ".person"}  # and what shows each is drawn


def _fill(history: History) -> None:
    """Copies of a week of sample visits, with their pictures, one every `GAP_S`."""
    add_weeks(history, weeks=1)
    with history.database.transaction() as connection:
        [samples] = connection.execute("SELECT count(*) FROM visits").fetchone()
        columns = [row["name"] for row in connection.execute("PRAGMA table_info(visits)")]
        copied = ", ".join(column for column in columns if column not in ("number", "id", "started"))
        numbers = [(number, 1 + number % samples) for number in range(samples + 1, VISITS + 1)]
        started = f"{time.time()} - {GAP_S} * ({VISITS + 1} - ?1)"
        connection.executemany(
            f"INSERT INTO visits (number, id, started, {copied})"
            f" SELECT ?1, 'v' || ?1, {started}, {copied} FROM visits WHERE number = ?2",
            numbers,
        )
        connection.executemany(
            "INSERT INTO portraits SELECT ?1, likeness, points, jpeg, embedder FROM portraits WHERE number = ?2",
            numbers,
        )


def _timed(title: str, action: Callable[[], object], repeats: int = REPEATS) -> list[Cell]:
    times_ms = []
    for _ in range(repeats):
        started_s = time.monotonic()
        action()
        times_ms.append(1000 * (time.monotonic() - started_s))
    return [title, statistics.median(times_ms), max(times_ms)]


def _requests(node: rig.Node, history: History) -> list[list[Cell]]:
    browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
    browser.open(f"{node.url}/api/login", json.dumps({"password": node.password}).encode())

    def fetch(path: str) -> bytes:
        return browser.open(f"{node.url}/api/{path}").read()

    [stranger] = history.visits(1, outcome="stranger")
    day_s = time.time() - 10 * DAY_S
    paths = {
        "The status": "status",
        "People": "people",
        "The cameras": "cameras",
        "60 visits": "visits",
        "600 visits": "visits?limit=600",
        "60 of strangers": "visits?outcome=stranger",
        "60 of one person on one day": f"visits?person=zoe&since={day_s}&until={day_s + DAY_S}",
        "A filter that nothing passes": "visits?person=zoe&outcome=unclear",
        "A stranger's sheet": f"visits/{stranger['id']}",
        "A picture": f"visits/{stranger['id']}/picture",
        "Suggestions": "suggestions",
    }
    rows = [_timed(title, partial(fetch, path)) for title, path in paths.items()]
    return [*rows, _timed("All visits as CSV", partial(fetch, "visits.csv"), repeats=2)]


def _open_view(page: Page, view: str) -> None:
    page.evaluate(f"location.hash = '{view}'")
    page.locator(VIEWS[view]).first.wait_for()


def _await_push(page: Page, history: History) -> None:
    visit = add_visit(history, "Zoe", "identified", age_s=0)
    page.wait_for_function("source => document.querySelector(source)", arg=f"img[src*='{visit}']")


def _load_view(page: Page, view: str) -> None:
    page.reload()
    page.locator(VIEWS[view]).first.wait_for()


def _idle_per_cent(node: rig.Node) -> float:
    before_s = node.cpu_s()
    time.sleep(IDLE_S)
    return 100 * (node.cpu_s() - before_s) / IDLE_S


def _in_chromium(node: rig.Node, history: History) -> Table:
    rows = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(node.url)
        page.get_by_label("Password").fill(node.password)
        page.keyboard.press("Enter")
        for view in VIEWS:
            _open_view(page, view)
            rows.append(_timed(f"Loading {view.title()}", partial(_load_view, page, view)))
        _open_view(page, "visits")
        rows.append(_timed("From another process's visit to its card", partial(_await_push, page, history)))
        with_page = _idle_per_cent(node)
    method = (
        f"The idle daemon takes {with_page:.1f}% of a core with Visits open, and {_idle_per_cent(node):.1f}% without."
    )
    return Table("The page in Chromium", method, ["Step", "Median, ms", "Slowest, ms"], rows)


def page(work: Path) -> Iterator[Table]:
    state = work / "page"
    shutil.rmtree(state, ignore_errors=True)
    state.mkdir(0o700, parents=True)
    shutil.copytree(SAMPLE / "people", state / "people")
    with History(state, 30, 1e4) as history, rig.Puppet() as camera:
        _fill(history)
        with rig.Node(state, "history.megabytes = 10000", "--source", f"{camera.url}/stream") as node:
            rig.until(lambda: "3 people" in node.output, rig.START_S)
            columns = ["Request", "Median, ms", "Slowest, ms"]
            yield Table("The page's requests", f"With {VISITS:,} visits.", columns, _requests(node, history))
            yield _in_chromium(node, history)
    shutil.rmtree(state)

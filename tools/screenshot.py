"""Every view and sheet of the page, at phone and desktop width: python -m tools.screenshot FOLDER. Needs chromium.

The README's picture is desktop-live.png.
"""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Locator, Page, sync_playwright

from edgeface.demo.stage import SAMPLE
from edgeface.store.history import History
from tools import rig
from tools.sample_history import add_visit, add_weeks

SETTLE_MS = 700  # for the pictures to load
SIZES = {"desktop": (1180, 760), "phone": (390, 800)}


def tour(page: Page) -> Iterator[str]:
    """Shows each view and sheet in turn, and gives its name. The history must be that of `furnish`."""

    def sheet(name: str, opener: Locator) -> Iterator[str]:
        opener.first.click()
        yield name
        page.go_back()

    def button(name: str) -> Locator:
        return page.get_by_role("button", name=re.compile(f"^{name}"))

    for view in ("Live", "Teach", "Visits"):
        page.get_by_role("link", name=view, exact=True).click()
        yield view.lower()
    yield from sheet("download", button("Download"))
    for name in ("Zoe", "Stranger", "Unclear", "A print"):
        yield from sheet(f"visit-{name.split()[-1].lower()}", button(name))
    page.get_by_role("link", name="People").click()
    yield "people"
    yield from sheet("new-person", button("Add a person"))
    yield from sheet("account", button("Account"))
    page.locator(".person", has_text="Zoe").click()
    yield "person"
    yield from sheet("photo", page.locator("dialog button.tile"))
    yield from sheet("forget", button("Forget Zoe"))
    page.go_back()


def furnish(history: History) -> None:
    add_weeks(history)
    add_visit(history, "Mei", "unclear", reason="picture", age_s=40_000)
    add_visit(history, "stranger", "stranger", age_s=2000)
    add_visit(history, "Kofi", "identified", age_s=900)
    add_visit(history, "Zoe", "identified", age_s=300)


def shoot(node: rig.Node, folder: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for size, (width, height) in SIZES.items():
            page = browser.new_page(viewport={"width": width, "height": height})
            page.emulate_media(color_scheme="dark" if size == "phone" else "light")
            page.goto(node.url)
            page.get_by_label("Password").fill(node.password)
            page.screenshot(path=folder / f"{size}-login.png")
            page.keyboard.press("Enter")
            page.locator(".face.good").nth(1).wait_for(timeout=120_000)
            for name in tour(page):
                page.wait_for_timeout(SETTLE_MS)
                page.screenshot(path=folder / f"{size}-{name}.png")
            page.close()


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work, rig.Puppet() as camera, rig.Broker(Path(work)) as broker:
        state = Path(work, "door")
        state.mkdir(0o700)
        shutil.copytree(SAMPLE / "people", state / "people")
        with History(state, 30, 200) as history:
            furnish(history)
        settings = f'mqtt.url = "{broker.url}"\n[[camera]]\nname = "front"\nsource = "{camera.url}/stream"'
        with rig.Node(state, settings) as node:
            rig.until(lambda: "using the model" in node.output and "3 people" in node.output, 120)
            camera.show("Kofi", "Mei")
            shoot(node, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

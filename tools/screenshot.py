"""Screenshots of the demo's page, at phone and desktop width: python -m tools.screenshot FOLDER. Needs chromium."""

import re
import shutil
import signal
import sys
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tools.rig import EDGEFACE, Process, until

SETTLE_S = 1.5  # for the pictures to load


def shoot(page: Page, folder: Path, prefix: str) -> None:
    page.get_by_role("link", name="Live").click()
    page.wait_for_function("() => document.querySelectorAll('.face.identified').length == 2")
    time.sleep(0.9)
    page.screenshot(path=folder / f"{prefix}-live.png")
    for view, card in (("Visits", "visit"), ("People", "person")):
        page.get_by_role("link", name=view).click()
        time.sleep(SETTLE_S)
        page.screenshot(path=folder / f"{prefix}-{view.lower()}.png")
        page.locator(f".{card}").first.click()
        time.sleep(SETTLE_S)
        page.screenshot(path=folder / f"{prefix}-{card}.png")
        page.keyboard.press("Escape")


def main(folder: Path) -> None:
    (folder / "demo.log").unlink(missing_ok=True)
    demo = Process([EDGEFACE, "demo"], folder / "demo.log")
    try:
        url, password = until(lambda: re.search(r"open (\S+) and log in with (\S+);", demo.output)).groups()
        until(lambda: demo.output.count('"left"') > 5, 90)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for prefix, width, height in (("desktop", 1180, 720), ("phone", 390, 800)):
                page = browser.new_page(
                    viewport={"width": width, "height": height}, color_scheme="dark" if width < 500 else "light"
                )
                page.goto(url)
                page.get_by_label("Password").fill(password)
                page.screenshot(path=folder / f"{prefix}-login.png")
                page.keyboard.press("Enter")
                shoot(page, folder, prefix)
                page.close()
    finally:
        demo.stop(signal.SIGINT)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

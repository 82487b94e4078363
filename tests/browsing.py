"""For the tests in Chromium: one browser and one daemon for each file, and the steps that an owner takes."""

import contextlib
import os
import re
import shutil

import pytest
from conftest import Browser, need
from playwright.sync_api import expect, sync_playwright

from edgeface.config import Config
from edgeface.demo.stage import SAMPLE
from edgeface.household.lock import locked
from edgeface.store.history import History
from tools import rig, sample_history
from tools.rig import until

PHONE = {"width": 390, "height": 800}
DESKTOP = {"width": 1180, "height": 760}
DOUBLE_TAP_MS = 400  # as in static/core/taps.js
# Makes a retraining as slow as a test likes: the daemon's trainer waits at its start while the file `held` exists.
HOLD_TRAINER = """
import pathlib, sys, time
while "--if-due" in sys.orig_argv and pathlib.Path(__file__).with_name("held").exists():
    time.sleep(0.05)
"""


class House(contextlib.ExitStack):
    """A daemon with Zoe, Kofi and Mei. What a test adds to its history comes from another process than the daemon's."""

    def __init__(self, folder, model_folder):
        super().__init__()
        self.state = folder / "door"
        self.people = self.state / "people"
        self.config = Config(node="door", state=self.state)
        self._model_folder = model_folder
        self._held = folder / "hook/held"
        self._held.parent.mkdir()
        self._held.with_name("sitecustomize.py").write_text(HOLD_TRAINER)
        self.state.mkdir(0o700)
        self._furnish()
        self.history = self.enter_context(History(self.state, 30, 200))
        self.camera = self.enter_context(rig.Puppet())
        self.broker = self.enter_context(rig.Broker(folder))
        self.heard = self.enter_context(rig.Subscriber(self.broker.port))
        settings = f'mqtt.url = "{self.broker.url}"\n[[camera]]\nname = "front"\nsource = "{self.camera.url}/stream"'
        python_path = f"{self._held.parent}:{os.environ.get('PYTHONPATH', '')}".rstrip(":")
        self.node = self.enter_context(rig.Node(self.state, settings, env={"PYTHONPATH": python_path}))
        self.callback(self.release_trainer)
        self.owner = Browser(self.node).log_in()

    def _furnish(self):
        shutil.copytree(SAMPLE / "people", self.people)
        shutil.copytree(self._model_folder, self.state / "model")

    def add_visit(self, *arguments, **options):
        return sample_history.add_visit(self.history, *arguments, **options)

    def hold_trainer(self):
        self._held.touch()

    def release_trainer(self):
        self._held.unlink(missing_ok=True)

    def status(self):
        return self.owner.ask("GET", "/api/status").json

    def reset(self):
        """To how it began."""
        self.camera.show()
        until(lambda: not any(person["present"] for person in self.owner.ask("GET", "/api/people").json["people"]))
        self.history.database.query("DELETE FROM visits")
        if self._has_changed():
            loads = self.node.output.count("using the model")
            with locked(self.config):
                shutil.rmtree(self.people)
                shutil.rmtree(self.state / "model")
                (self.state / ".model.request").unlink(missing_ok=True)
                self._furnish()
            self.history.use_names(map(sample_history.member, sample_history.MEMBERS))
            until(lambda: self.node.output.count("using the model") > loads)
        self.release_trainer()
        until(lambda: not self.status()["training"])

    def _has_changed(self):
        def dates(folder):
            return {path.relative_to(folder): path.is_file() and path.stat().st_mtime for path in folder.rglob("*")}

        is_same_model = dates(self.state / "model") == dates(self._model_folder)
        return self.status()["training"] or not is_same_model or dates(self.people) != dates(SAMPLE / "people")


@pytest.fixture(scope="module")
def shared_house(tmp_path_factory, model_folder):
    with House(tmp_path_factory.mktemp("house"), model_folder) as house:
        yield house


@pytest.fixture
def house(shared_house):
    logged = len(shared_house.node.output)
    yield shared_house
    output = shared_house.node.output[logged:]
    print(output)
    shared_house.reset()
    assert "Traceback" not in output


@pytest.fixture(scope="module")
def chromium():
    program = need(shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(chromium):
    """A phone's. A script error, an alert and anything that the security policy had to block fail the test."""
    context = chromium.new_context(viewport=PHONE, has_touch=True, locale="en-GB", timezone_id="UTC")
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    context.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    yield context.new_page()
    context.close()
    assert errors == []


def enter(page, node, view="live"):
    page.goto(f"{node.url}/#{view}")
    page.get_by_label("Password").fill(node.password)
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation")).to_be_visible()


def tap(control):
    """A tap of its own, which the page will not take for the second half of a double tap."""
    control.page.wait_for_timeout(DOUBLE_TAP_MS)
    control.click()


def button(scope, name):
    """The one whose name begins so."""
    return scope.get_by_role("button", name=re.compile(f"^(No picture )?{re.escape(name)}"))


def go_to(page, view):
    tap(page.get_by_role("navigation").get_by_role("link", name=view))


def sheet(page):
    """The one on top."""
    return page.locator("dialog[open]").last


def close_sheet(page):
    sheets = page.locator("dialog")
    count = sheets.count()
    page.keyboard.press("Escape")
    expect(sheets).to_have_count(count - 1)


def person_card(page, name):
    return page.locator(".person", has_text=name)


def pass_by(camera, heard, who):
    """The arrival event."""
    before = len(heard.events())
    camera.show(who)
    arrival = until(lambda: [event for event in heard.events()[before:] if event["event"] != "unclear"])[0]
    camera.show()
    until(lambda: heard.events()[-1]["event"] == "left")
    return arrival


def expect_whole_pictures(scope, count):
    """So many have loaded, and no placeholder stands for one that has not."""
    loaded = "images => images.filter(image => image.naturalWidth > 0).length"
    until(lambda: scope.locator("img.portrait").evaluate_all(loaded) == count)
    expect(scope.locator(".missing")).to_have_count(0)

"""The page in real Chromium, with a daemon for each test: a first start, outages, cameras and the password."""

import json
import shutil
import signal

import pytest
from browsing import button, chromium, close_sheet, enter, go_to, page, pass_by, person_card, sheet, tap
from conftest import Browser, need
from playwright.sync_api import expect

from edgeface.demo import stage
from edgeface.demo.show import free_port
from edgeface.store.history import History
from edgeface.vision.photos import jpeg
from tools import rig
from tools.rig import until
from tools.sample_history import add_visit

__all__ = ["chromium", "page"]  # fixtures

NAME = "<img src=x onerror=alert(1)> Zoë"
VIEWS = ("Visits", "Teach", "People", "Live")


def people_announced(heard):
    components = heard.latest("config")["components"]
    return [component.get("name") for key, component in components.items() if key.startswith("person_")]


def state_of(page):
    return page.locator("header .pill").last


def expect_on_every_view(page, state, banner):
    for view in VIEWS:
        go_to(page, view)
        expect(state_of(page)).to_have_text(state)
        expect(page.locator("main")).to_contain_text(banner)


def test_a_new_node_learns_a_stranger_by_the_name_given_and_undo_takes_it_back(page, start, camera, heard):
    node = start(trained=False)
    enter(page, node)
    expect(page.get_by_text("Nobody is known yet")).to_be_visible()
    expect(page.get_by_alt_text("The front camera")).to_be_visible()
    assert pass_by(camera, heard, "Zoe")["event"] == "stranger"
    tap(button(page, "Stranger"))
    page.get_by_label("A new person's name").fill(NAME)
    page.keyboard.press("Enter")
    until(lambda: people_announced(heard) == [NAME], 60)
    expect(page.locator(".visit strong")).to_have_text(NAME)
    assert pass_by(camera, heard, "Zoe")["name"] == NAME
    tap(button(page, "Undo the correction"))
    until(lambda: people_announced(heard) == [], 60)
    assert list(node.state.glob("people/*")) == []


@pytest.mark.parametrize("outage", ["stop", "freeze", "network"])
def test_an_outage_shows_on_every_view_and_the_page_recovers_by_itself(page, start, keep, outage):
    node = start()
    history = keep(History(node.state, 30, 200))
    begin, end = {
        "stop": (lambda: node.stop(signal.SIGTERM), node.start),
        "freeze": (node.freeze, lambda: node.freeze(False)),
        "network": (lambda: page.context.set_offline(True), lambda: page.context.set_offline(False)),
    }[outage]
    enter(page, node)
    expect(state_of(page)).to_have_text("Watching")
    begin()
    expect(page.locator(".camera .pill")).to_have_text("Unknown")
    expect_on_every_view(page, "No contact", "No contact with the device")
    go_to(page, "Visits")
    expect(button(page, "Try again")).to_be_visible()
    expect(page.get_by_text("No visits to show.")).to_have_count(0)
    add_visit(history, "Zoe", "identified")
    end()
    expect(page.locator(".visit strong")).to_have_text("Zoe")
    expect(state_of(page)).to_have_text("Watching")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_kill_during_learning_leaves_the_sheet_open_and_ends_in_the_true_outcome(page, start):
    node = start()
    enter(page, node, "people")
    tap(person_card(page, "Zoe"))
    sheet(page).get_by_label("Name").fill("Half a na")
    page.get_by_label("Add photos").set_input_files(stage.SAMPLE / "Zoe.webp")
    until(lambda: page.locator("dialog button.tile").count() == 5)
    node.stop()
    expect(sheet(page)).to_contain_text("No contact with the device")
    node.start()
    expect(sheet(page).locator(".caption")).to_have_text(5 * ["Learned"], timeout=60_000)
    expect(sheet(page)).not_to_contain_text("No contact")
    expect(sheet(page).get_by_label("Name")).to_have_value("Half a na")


def test_a_dead_camera_and_a_lost_broker_are_said_in_plain_words(page, start, broker):
    enter(page, start(cameras={"yard": f'source = "http://127.0.0.1:{free_port()}/snapshot.jpg"'}), "visits")
    expect(state_of(page)).to_have_text("Check cameras")
    broker.stop()
    expect(page.get_by_role("alert").filter(has_text="Camera yard")).to_be_visible()
    expect(page.get_by_role("alert").filter(has_text="The broker")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("Errno")


def test_each_kind_of_camera_is_watched_paused_and_resumed(mosquitto, page, start, camera, heard, keep, tmp_path):
    need(shutil.which("mediamtx") and shutil.which("ffmpeg"), "mediamtx and ffmpeg")
    rig.encode((stage.draw([stage.Pose("Kofi", 300 + number)], number) for number in range(40)), tmp_path / "kofi.mp4")
    rtsp = keep(rig.Rtsp(tmp_path, tmp_path / "kofi.mp4"))
    camera.show("Mei")
    sources = {"gate": rtsp.url, "hall": f"{camera.url}/snapshot", "bell": "mqtt:bell/picture"}
    enter(page, start(cameras={name: f'source = "{source}"' for name, source in sources.items()}))

    def card(name):
        return page.locator(".camera", has_text=name)

    def expect_watching(ringer):
        expect(page.locator(".camera .pill")).to_have_text(3 * ["Watching"])
        expect(card("gate").locator(".face")).to_have_text("Kofi")
        expect(card("hall").locator(".face")).to_have_text("Mei")
        expect(card("bell")).to_contain_text("Waiting for a picture.")
        heard.client.publish("bell/picture", jpeg(stage.draw([stage.Pose(ringer)])))
        expect(page.get_by_alt_text("The bell camera")).to_be_visible()

    expect(page.get_by_text("Broker connected")).to_be_visible()
    expect_watching("Zoe")
    expect(page.locator(".visit", has_text="bell")).to_contain_text("Zoe")
    tap(button(page, "Pause"))
    expect(page.locator(".camera .pill")).to_have_text(3 * ["Paused"])
    expect(page.locator(".camera img")).to_have_count(0)
    expect_on_every_view(page, "Paused", "no visits are recorded")
    tap(button(page, "Resume"))
    expect_watching("stranger")


def test_a_new_password_is_repeated_can_be_seen_and_breaks_no_other_tab(page, start):
    node = start()
    enter(page, node)
    other_tab = page.context.new_page()
    other_tab.goto(node.url)
    expect(state_of(other_tab)).to_have_text("Watching")

    tap(button(page, "Account"))
    expect(page.get_by_text("At least 10 characters.")).to_be_visible()
    page.get_by_label("Present password").fill(node.password)
    page.get_by_label("New password").fill("a much better one")
    page.get_by_label("Repeat it").fill("a much bettre one")
    page.keyboard.press("Enter")
    expect(sheet(page).get_by_role("alert")).to_have_text("The two new passwords differ.")
    page.get_by_label("Show the passwords").check()
    expect(page.get_by_label("New password")).to_have_attribute("type", "text")
    page.get_by_label("Repeat it").fill("a much better one")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The password is changed.")).to_be_visible()
    tap(button(other_tab, "Pause"))
    expect(state_of(page)).to_have_text("Paused")

    close_sheet(page)
    tap(button(page, "Account"))
    tap(button(page, "Log out on all devices"))
    expect(other_tab.get_by_role("button", name="Log in")).to_be_visible()
    page.get_by_label("Password", exact=True).fill("a much better one")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Live")).to_be_visible()


@pytest.mark.parametrize(
    ("changes", "state", "on_camera"),
    [
        (
            {"cameras": [{"name": "front", "health": "too_hot", "detail": "shade it"}]},
            "Check cameras",
            "Too hotShade it.",
        ),
        ({"stuck": True}, "Stopped", "Unknown"),
    ],
    ids=["an unknown health", "a stuck loop"],
)
def test_a_state_that_is_not_known_to_be_good_is_never_green(page, start, changes, state, on_camera):
    node = start()
    status = Browser(node).log_in().ask("GET", "/api/status").json | changes
    message = f"data: {json.dumps(status)}\n\n"
    page.goto(node.url)
    page.get_by_label("Password").fill(node.password)
    page.route("**/api/feed", lambda route: route.fulfill(body=message, content_type="text/event-stream"))
    page.keyboard.press("Enter")
    expect(state_of(page)).to_have_text(state)
    expect(page.locator(".camera")).to_contain_text(on_camera)

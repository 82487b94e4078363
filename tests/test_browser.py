"""The review page in real Chromium."""

import re
import shutil

import pytest
from conftest import need
from playwright.sync_api import expect, sync_playwright

from edgeface.demo.stage import SAMPLE
from tools.rig import until

NAME = "<img src=x onerror=alert(1)> Zoë"


@pytest.fixture
def page():
    chromium = need(shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 390, "height": 800})
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: errors.append(dialog.message))
        expect.set_options(timeout=30_000)
        yield page
        assert errors == []


def enter(page, node):
    page.goto(node.url)
    page.get_by_label("Password").fill(node.password)
    page.keyboard.press("Enter")


def pass_by(camera, heard, who):
    """The arrival event."""
    before = len(heard.events())
    camera.show(who)
    arrival = until(lambda: heard.events()[before:])[0]
    camera.show()
    until(lambda: heard.events()[-1]["event"] == "left")
    return arrival


def name_the_stranger(page, heard):
    page.get_by_role("button", name=re.compile("^Stranger")).click()
    page.get_by_label("A new person's name").fill(NAME)
    page.keyboard.press("Enter")
    until(lambda: people_announced(heard) == [NAME])


def people_announced(heard):
    components = heard.latest("config")["components"]
    return [component.get("name") for key, component in components.items() if key.startswith("person_")]


def open_person(page, name):
    page.get_by_role("link", name="People").click()
    page.locator(".person", has_text=name).click()


def test_a_new_node_shows_its_camera_and_the_first_steps(page, start):
    enter(page, start(trained=False))
    expect(page.get_by_text("Nobody is known yet")).to_be_visible()
    expect(page.get_by_alt_text("The front camera")).to_be_visible()


def test_a_stranger_who_is_given_a_name_is_known_by_it(page, start, camera, heard):
    enter(page, start(trained=False))
    assert pass_by(camera, heard, "Zoe")["event"] == "stranger"
    name_the_stranger(page, heard)
    expect(page.get_by_role("button", name=NAME)).to_be_visible()
    assert pass_by(camera, heard, "Zoe")["name"] == NAME


def test_undo_takes_the_name_back(page, start, camera, heard):
    node = start(trained=False)
    enter(page, node)
    pass_by(camera, heard, "Zoe")
    name_the_stranger(page, heard)
    page.get_by_role("button", name=NAME).click()
    page.get_by_role("button", name="Undo the correction").click()
    until(lambda: people_announced(heard) == [])
    assert list(node.state.glob("people/*")) == []


def test_forgetting_takes_the_person_and_their_visits_off_the_page(page, start, camera, heard):
    enter(page, start())
    pass_by(camera, heard, "Mei")
    expect(page.locator(".visit")).to_have_count(1)
    open_person(page, "Mei")
    page.get_by_role("button", name="Forget Mei").click()
    page.get_by_role("button", name="Forget", exact=True).click()
    expect(page.get_by_text("cannot reach")).to_be_visible()
    expect(page.locator(".person")).to_have_count(2)
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Visits").click()
    expect(page.get_by_text("No visits to show.")).to_be_visible()


def test_a_visit_is_explained(page, start, camera, heard):
    enter(page, start())
    pass_by(camera, heard, "Mei")
    page.get_by_role("link", name="Visits").click()
    page.get_by_label("Anyone").select_option("mei")
    page.get_by_role("button", name=re.compile("^Mei")).click()
    expect(page.get_by_text("The score passed the threshold")).to_be_visible()
    expect(page.locator("dialog figcaption").first).to_contain_text("Mei")


def test_a_rejected_match_is_a_stranger_from_then_on(page, start, camera, heard):
    node = start()
    enter(page, node)
    assert pass_by(camera, heard, "Mei")["name"] == "Mei"
    page.get_by_role("button", name=re.compile("^Mei")).click()
    page.get_by_role("button", name="Not Mei").click()
    until(lambda: node.output.count("using the model") == 2)
    assert pass_by(camera, heard, "Mei")["event"] == "stranger"


def test_the_toast_undoes_a_correction(page, start, camera, heard):
    node = start()
    enter(page, node)
    pass_by(camera, heard, "Mei")
    page.get_by_role("button", name=re.compile("^Mei")).click()
    page.get_by_role("button", name="Not Mei").click()
    expect(page.get_by_text("This face matches Mei")).to_be_visible()
    page.get_by_role("button", name="Undo", exact=True).click()
    expect(page.get_by_text("The correction is undone.")).to_be_visible()
    assert not (node.state / "people/_strangers").exists()


def test_a_strangers_photo_is_seen_and_deleted(page, start, camera, heard):
    node = start()
    enter(page, node)
    pass_by(camera, heard, "stranger")
    page.get_by_role("button", name=re.compile("^Stranger")).click()
    page.get_by_role("button", name="Nobody we know").click()
    page.get_by_role("link", name="People").click()
    page.get_by_role("button", name="1 photo of strangers").click()
    page.get_by_role("button", name=re.compile("^Delete _strangers")).click()
    page.get_by_role("button", name="Delete", exact=True).click()
    until(lambda: not (node.state / "people/_strangers").exists())


def test_a_person_is_added_with_photos(page, start):
    enter(page, start(trained=False))
    page.get_by_role("link", name="People").click()
    page.get_by_role("button", name="Add a person").click()
    page.get_by_label("Name", exact=True).fill("Ann")
    page.get_by_label("Photos").set_input_files(sorted(SAMPLE.glob("people/Zoe/[12].jpg")))
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator(".person", has_text="Ann")).to_contain_text("2 photos")


def test_a_renamed_person_keeps_their_topic(page, start, heard):
    enter(page, start())
    open_person(page, "Zoe")
    page.locator("dialog input[name=name]").fill("Zoë {{ 1 }}")
    page.get_by_role("button", name="Rename").click()
    until(lambda: heard.latest("person/zoe").get("name") == "Zoë {{ 1 }}")


def test_a_photo_is_deleted(page, start):
    node = start()
    enter(page, node)
    open_person(page, "Zoe")
    page.get_by_role("button", name="Delete Zoe/1.jpg").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.locator(".person", has_text="Zoe")).to_contain_text("3 photos")
    assert not (node.state / "people/Zoe/1.jpg").exists()


def test_the_password_is_changed_and_lets_the_owner_in_again(page, start):
    node = start()
    enter(page, node)
    page.get_by_role("button", name="Account").click()
    page.get_by_label("Present password").fill(node.password)
    page.get_by_label("New password").fill("a much better one")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The password is changed.")).to_be_visible()
    page.get_by_role("button", name="Account").click()
    page.get_by_role("button", name="Log out on all devices").click()
    page.locator("#login input").fill("a much better one")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Live")).to_be_visible()

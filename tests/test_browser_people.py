"""The page in real Chromium: people, their photos, and how every view fits its screen."""

import shutil

import numpy as np
import pytest
from browsing import (
    DESKTOP,
    PHONE,
    button,
    chromium,
    close_sheet,
    enter,
    expect_whole_pictures,
    go_to,
    house,
    page,
    person_card,
    shared_house,
    sheet,
    tap,
)
from conftest import edgeface
from playwright.sync_api import expect

from edgeface.demo.stage import SAMPLE
from edgeface.store.retention import DAY_S
from edgeface.vision.photos import jpeg
from tools import screenshot
from tools.rig import until

__all__ = ["chromium", "house", "page", "shared_house"]  # fixtures

STRANGER = SAMPLE / "stranger.webp"
SIX_PHOTOS = sorted(SAMPLE.glob("people/[KM]*/[123].jpg"))
# What is too wide, too small to tap, or too faint to read, on the sheet on top or else in the whole page
FLAWS = """() => {
  const scope = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  function luminance(layers) {
    for (const colour of layers) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => linear(byte / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }
  function contrast(element) {
    const layers = [];
    for (let each = element; each; each = each.parentElement) {
      layers.unshift(getComputedStyle(each).backgroundColor);
    }
    const both = [luminance(layers), luminance([...layers, getComputedStyle(element).color])];
    return (Math.max(...both) + 0.05) / (Math.min(...both) + 0.05);
  }
  const flaws = [];
  for (const element of scope.querySelectorAll("*")) {
    const box = element.getBoundingClientRect();
    const frame = element.parentElement.closest(".card")?.getBoundingClientRect() ?? { left: 0, right: innerWidth };
    const hasText = [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE);
    const target = element.matches("button, a, input, select") && (element.closest("label") ?? element);
    const { width, height } = target ? target.getBoundingClientRect() : { width: 44, height: 44 };
    if (box.width === 0 || element.closest(".picture")) continue;
    if (box.left < frame.left - 1 || box.right > frame.right + 1) flaws.push(`too wide: ${element.outerHTML}`);
    if (Math.min(width, height) < 44) flaws.push(`too small: ${element.outerHTML}`);
    if (hasText && contrast(element) < 4.5) flaws.push(`too faint: ${element.outerHTML}`);
  }
  return flaws;
}"""


def open_person(page, house, name):
    enter(page, house.node, "people")
    tap(person_card(page, name))


def captions(page):
    return sheet(page).locator(".caption")


def file_of(name, content):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def hold_uploads(page):
    """The list gains each upload's route, which waits there until the test lets it go on."""
    held = []
    page.route("**/api/photos?person=*", lambda route: held.append(route))
    return held


@pytest.mark.parametrize(("size", "scheme"), [(PHONE, "light"), (DESKTOP, "dark")], ids=["phone", "desktop"])
def test_every_view_and_sheet_fits_and_can_be_read_and_tapped(page, house, size, scheme):
    screenshot.furnish(house.history)
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=scheme)
    enter(page, house.node)
    for name in screenshot.tour(page):
        expect(page.get_by_text("Loading…")).to_have_count(0)
        assert page.evaluate(FLAWS) == [], name


def test_an_old_date_and_a_long_name_fit_their_card(page, house):
    house.add_visit("Zoe", "identified", age_s=5 * DAY_S)
    house.hold_trainer()
    house.owner.ask("PATCH", "/api/people/zoe", {"name": "Zoe " + 6 * "Wolfeschlegel"})
    enter(page, house.node, "people")
    expect(person_card(page, "Zoe").locator(".pill")).to_contain_text(":")
    assert page.evaluate(FLAWS) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_people_shows_who_is_on_camera(page, house):
    enter(page, house.node, "people")
    expect(person_card(page, "Mei")).to_be_visible()
    house.camera.show("Mei")
    expect(person_card(page, "Mei")).to_contain_text("At front now")
    house.camera.show()
    expect(person_card(page, "Mei")).to_contain_text("Today")


# Forgetting


@pytest.mark.parametrize("gap_ms", [80, 700])
def test_no_tapping_on_the_spot_forgets_anyone(page, house, gap_ms):
    open_person(page, house, "Kofi")
    box = button(page, "Forget Kofi").bounding_box()
    page.wait_for_timeout(500)
    for _ in range(4):
        page.touchscreen.tap(box["x"] + 0.75 * box["width"], box["y"] + box["height"] / 2)
        page.wait_for_timeout(gap_ms)
    expect(sheet(page).get_by_role("button", name="Forget", exact=True)).to_be_disabled()
    assert (house.people / "Kofi").exists()


def test_a_double_tap_does_not_press_what_the_first_tap_brings_up(page, house):
    open_person(page, house, "Kofi")
    last_tile = sheet(page).locator("button.tile").last
    expect(last_tile).to_be_visible()
    page.wait_for_timeout(500)
    last_tile.dblclick(position={"x": 20, "y": 5})  # the second lands on the new sheet's backdrop
    page.wait_for_timeout(500)
    expect(page.locator("dialog[open]")).to_have_count(2)


def test_forgetting_takes_the_person_and_their_visits_off_the_page(page, house):
    house.add_visit("Mei", "identified")
    house.hold_trainer()
    open_person(page, house, "Mei")
    tap(button(page, "Forget Mei"))
    page.get_by_label("Yes, delete everything about Mei").check()
    tap(sheet(page).get_by_role("button", name="Forget", exact=True))
    expect(page.get_by_text("cannot reach")).to_be_visible()
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.locator(".person .quiet")).to_have_text(["4 photos", "4 photos"])
    go_to(page, "Visits")
    expect(page.get_by_text("No visits to show.")).to_be_visible()


def test_a_forgetting_on_the_command_line_reaches_the_open_page(page, house):
    house.hold_trainer()
    open_person(page, house, "Mei")
    expect(captions(page)).to_have_count(4)
    edgeface("forget", "Mei", "--config", house.node.file, "--yes")
    expect(sheet(page)).to_contain_text("This person is no longer in the household.")
    expect(page.locator(".person strong")).to_have_text(["Kofi", "Zoe"])


def test_a_network_cut_in_a_confirmation_leaves_its_button_working(page, house):
    house.hold_trainer()
    open_person(page, house, "Mei")
    tap(button(page, "Forget Mei"))
    page.get_by_label("Yes, delete everything about Mei").check()
    page.route("**/api/people/mei", lambda route: route.abort(), times=1)
    forget = sheet(page).get_by_role("button", name="Forget", exact=True)
    tap(forget)
    expect(sheet(page).get_by_role("alert")).to_contain_text("may not have been saved")
    tap(forget)
    expect(page.get_by_text("Forgot Mei")).to_be_visible()


# Photos


def test_each_upload_shows_its_own_outcome_beside_its_picture(page, house):
    wall = jpeg(np.full((300, 300, 3), 200, np.uint8))
    files = [
        file_of("wall.jpg", wall),
        file_of("the same wall.jpg", wall),
        file_of("copy.jpg", (SAMPLE / "people/Zoe/1.jpg").read_bytes()),
        file_of("letter.jpg", b"Dear Zoe"),
    ]
    house.hold_trainer()
    open_person(page, house, "Zoe")
    page.get_by_label("Add photos").set_input_files(files)
    uploads = sheet(page).locator(".uploads .caption")
    expect(uploads).to_contain_text(["Already therethe same wall.jpg", "Not addedletter.jpg"])
    expect(captions(page).filter(has_text="Learning…")).to_have_count(2)
    house.release_trainer()
    expect(captions(page).filter(has_text="Not usedNo face was found.")).to_have_count(1)
    expect(captions(page).filter(has_text="Not usedIt is a duplicate of another photo.")).to_have_count(1)
    tap(button(page, "Clear"))
    expect_whole_pictures(sheet(page), 6)
    expect(person_card(page, "Zoe")).to_contain_text("4 photos, 2 not used")


def test_a_photo_that_looks_unlike_the_others_is_shown_and_marked(page, house):
    enter(page, house.node, "people")
    shutil.copy(STRANGER, house.people / "Mei/upload 0123456789ab.webp")
    tile = page.locator("main .tile.warning")
    expect(tile).to_contain_text("looks unlike their other photos")
    expect_whole_pictures(tile, 1)
    until(lambda: not house.status()["training"])
    assert "0123456789ab" not in str(house.owner.ask("GET", "/api/people").json["warnings"])
    tap(person_card(page, "Mei"))
    expect(sheet(page).locator(".tile.warning")).to_have_count(1)


def test_a_photo_is_deleted(page, house):
    house.hold_trainer()
    open_person(page, house, "Zoe")
    tap(sheet(page).locator("button.tile").first)
    tap(button(page, "Delete from the device"))
    expect(captions(page)).to_have_text(3 * ["Learned"])
    expect(person_card(page, "Zoe")).to_contain_text("3 photos")
    assert not (house.people / "Zoe/1.jpg").exists()


def test_a_strangers_photo_is_seen_and_deleted(page, house):
    house.add_visit("stranger", "stranger")
    house.hold_trainer()
    enter(page, house.node)
    tap(button(page, "Stranger"))
    tap(button(page, "Nobody we know"))
    expect(page.locator(".lesson")).to_be_visible()
    close_sheet(page)
    go_to(page, "People")
    tap(button(page, "1 photo of strangers"))
    tap(sheet(page).locator("button.tile"))
    tap(button(page, "Delete from the device"))
    until(lambda: not (house.people / "_strangers").exists())


def test_a_slow_upload_closes_no_other_sheet(page, house):
    house.hold_trainer()
    held = hold_uploads(page)
    open_person(page, house, "Zoe")
    page.get_by_label("Add photos").set_input_files(STRANGER)
    expect(sheet(page)).to_contain_text("Sending…")
    close_sheet(page)
    tap(person_card(page, "Kofi"))
    sheet(page).get_by_label("Name").fill("Kofi A")
    held[0].continue_()
    expect(person_card(page, "Zoe")).to_contain_text("1 to learn")
    expect(sheet(page).get_by_label("Name")).to_have_value("Kofi A")


def test_an_upload_that_the_network_lost_can_be_sent_again(page, house):
    house.hold_trainer()
    open_person(page, house, "Zoe")
    page.route("**/api/photos?person=*", lambda route: route.abort(), times=1)
    page.get_by_label("Add photos").set_input_files(STRANGER)
    expect(sheet(page)).to_contain_text("Not sent")
    tap(button(page, "Send again"))
    expect(person_card(page, "Zoe")).to_contain_text("1 to learn")


# Names


def test_a_person_is_added_with_photos(page, house):
    enter(page, house.node, "people")
    tap(button(page, "Add a person"))
    page.get_by_label("Name", exact=True).fill("Ann")
    page.get_by_label("Photos").set_input_files(STRANGER)
    tap(sheet(page).get_by_role("button", name="Add", exact=True))
    expect(captions(page)).to_have_text(["Learned"])
    expect(person_card(page, "Ann").locator(".quiet")).to_have_text("1 photo")


def test_a_refused_name_is_said_once_by_its_field_and_keeps_the_photos(page, house):
    house.hold_trainer()
    enter(page, house.node, "people")
    tap(button(page, "Add a person"))
    name = page.get_by_label("Name", exact=True)
    name.fill("AC/DC")
    page.get_by_label("Photos").set_input_files(SIX_PHOTOS)
    name.press("Enter")
    expect(page.locator(".field", has=name).get_by_role("alert")).to_contain_text("cannot hold a slash")
    expect(page.get_by_text("cannot hold a slash")).to_have_count(1)
    name.fill("ACDC")
    name.press("Enter")
    expect(captions(page)).to_have_text(6 * ["Learning…"])


def test_a_refused_rename_is_said_below_its_field(page, house):
    open_person(page, house, "Zoe")
    name = sheet(page).get_by_label("Name")
    name.fill("kofi")
    name.press("Enter")
    error = sheet(page).get_by_role("alert")
    expect(error).to_contain_text("already someone called Kofi")
    expect(error).to_be_in_viewport(ratio=1)
    expect(name).to_have_value("kofi")
    assert error.bounding_box()["y"] >= name.bounding_box()["y"] + name.bounding_box()["height"]


def test_a_renamed_person_keeps_their_topic_and_their_open_sheet(page, house):
    house.hold_trainer()
    open_person(page, house, "Zoe")
    sheet(page).get_by_label("Name").fill("Zoë {{ 1 }} #&")
    tap(button(page, "Rename"))
    expect(sheet(page).get_by_role("heading", level=2)).to_have_text("Zoë {{ 1 }} #&")
    expect_whole_pictures(sheet(page), 4)
    house.release_trainer()
    until(lambda: house.heard.latest("person/zoe").get("name") == "Zoë {{ 1 }} #&")
    expect_whole_pictures(sheet(page), 4)

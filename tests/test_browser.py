"""The page in real Chromium: the timeline, corrections and teaching."""

import csv
import io
import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from browsing import (
    DESKTOP,
    button,
    chromium,
    close_sheet,
    enter,
    expect_whole_pictures,
    go_to,
    house,
    page,
    pass_by,
    person_card,
    shared_house,
    sheet,
    tap,
)
from playwright.sync_api import expect

from edgeface.store.retention import DAY_S
from tools.rig import until
from tools.sample_history import add_weeks, match_with

__all__ = ["chromium", "house", "page", "shared_house"]  # fixtures


def cards(page):
    return page.locator(".visit")


def pictures_of(house, name):
    """The ids of the visits whose pictures are among that person's photos."""
    return {path.stem.partition(" ")[2] for path in house.people.glob(f"{name}/from camera/*")}


def retrainings(house):
    return house.node.output.count("retraining, because")


def drop_picture(house, visit):
    house.history.database.query("DELETE FROM portraits WHERE number = (SELECT number FROM visits WHERE id = ?)", visit)


# Every change arrives


def test_a_visit_that_began_before_another_and_ended_after_it_appears(page, house):
    enter(page, house.node, "visits")
    house.camera.show("Kofi")
    until(lambda: house.heard.latest("person/kofi").get("present"))
    house.add_visit("Mei", "identified", age_s=0, duration_s=0)
    expect(cards(page).locator("strong")).to_have_text(["Mei"])
    house.camera.show()
    expect(cards(page).locator("strong")).to_have_text(["Mei", "Kofi"])


def test_changes_arrive_among_older_visits_and_keep_the_scroll_and_the_focus(page, house):
    add_weeks(house.history)
    old = house.add_visit("Mei", "identified", age_s=12 * DAY_S, camera="shed")
    enter(page, house.node, "visits")
    tap(button(page, "Older visits"))
    card = cards(page).filter(has_text="shed")
    card.focus()
    top = card.bounding_box()["y"]
    house.add_visit("Zoe", "identified", camera="gate")
    expect(cards(page).first).to_contain_text("gate")
    house.hold_trainer()
    house.owner.ask("PUT", f"/api/visits/{old}/correction", {"person": "kofi"})
    expect(card).to_contain_text("Kofi")
    expect(card).to_be_focused()
    assert card.bounding_box()["y"] == pytest.approx(top, abs=2)


def test_older_visits_go_on_beyond_what_one_list_holds(page, house):
    oldest = house.add_visit("Mei", "identified", age_s=DAY_S)
    copy = "SELECT ?, started + 1, duration, camera, outcome, name, recorded FROM visits WHERE id = ?"
    for number in range(600):
        insert = f"INSERT INTO visits (id, started, duration, camera, outcome, name, recorded) {copy}"
        house.history.database.query(insert, f"v{number}", oldest)
    enter(page, house.node, "visits?shown=600")
    expect(cards(page)).to_have_count(600)
    tap(page.get_by_role("link", name="Older visits"))
    expect(cards(page)).to_have_count(1)
    assert oldest in cards(page).locator("img").get_attribute("src")


def test_a_new_visit_leaves_the_open_sheet_and_the_typed_text_alone(page, house):
    house.add_visit("stranger", "stranger", age_s=60)
    enter(page, house.node)
    tap(button(page, "Stranger"))
    field = page.get_by_label("A new person's name")
    field.press_sequentially("An")
    house.add_visit("stranger", "stranger")
    expect(sheet(page)).to_contain_text("All 2 visits")
    page.keyboard.type("n")
    expect(field).to_have_value("Ann")


def test_back_closes_the_sheet_and_stays_in_the_view(page, house):
    house.add_visit("Zoe", "identified")
    enter(page, house.node)
    go_to(page, "Visits")
    tap(button(page, "Zoe"))
    expect(sheet(page)).to_be_visible()
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.get_by_role("heading", name="Visits", exact=True)).to_be_visible()
    expect(button(page, "Zoe")).to_be_focused()


def test_a_sheet_closes_from_its_backdrop_and_from_a_link_to_the_view_behind_it(page, house):
    group = house.add_visit("stranger", "stranger", age_s=60)
    house.add_visit("stranger", "stranger")
    enter(page, house.node, f"visits?lookalikes={group}")
    tap(cards(page).first)
    tap(page.get_by_role("link", name="All 2 visits of this face"))
    expect(page.locator("dialog")).to_have_count(0)
    tap(cards(page).last)
    expect(sheet(page)).to_be_visible()
    page.touchscreen.tap(200, 10)
    expect(page.locator("dialog")).to_have_count(0)
    expect(cards(page)).to_have_count(2)


def test_today_becomes_yesterday_at_midnight(page, house):
    house.add_visit("Zoe", "identified", age_s=0)
    page.clock.set_fixed_time(datetime.now(UTC))
    enter(page, house.node, "visits")
    expect(page.locator("main h3")).to_have_text("Today")
    page.clock.set_fixed_time(datetime.now(UTC) + timedelta(days=1))
    expect(page.locator("main h3")).to_have_text("Yesterday")


# Finding and downloading


def test_a_day_and_a_camera_since_removed_can_be_chosen(page, house):
    day = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=9)
    for face, hours in (("Zoe", -0.01), ("Kofi", 0.01), ("Mei", 23.99), ("Zoe", 24.01)):
        age_s = time.time() - (day + timedelta(hours=hours)).timestamp()
        house.add_visit(face, "identified", age_s=age_s, camera="porch" if face == "Mei" else "front")
    enter(page, house.node, "visits")
    page.get_by_label("From").fill(f"{day:%Y-%m-%d}")
    page.get_by_label("To", exact=True).fill(f"{day:%Y-%m-%d}")
    expect(cards(page).locator("strong")).to_have_text(["Mei", "Kofi"])
    page.get_by_label("Camera").select_option("porch")
    expect(cards(page).locator("strong")).to_have_text(["Mei"])


def test_the_download_holds_the_chosen_visits(page, house):
    wanted = house.add_visit("Zoe", "identified", age_s=DAY_S, camera="porch")
    house.add_visit("Zoe", "identified", age_s=9 * DAY_S, camera="porch")
    house.add_visit("Zoe", "identified", age_s=DAY_S)
    house.add_visit("Mei", "identified", age_s=DAY_S, camera="porch")
    page.set_viewport_size(DESKTOP)
    enter(page, house.node, "visits?person=zoe")
    tap(button(page, "Download"))
    sheet(page).get_by_label("Camera").select_option("porch")
    sheet(page).get_by_label("From").fill(f"{datetime.now(UTC) - timedelta(days=3):%Y-%m-%d}")
    files = {}
    for kind in ("CSV", "JSON"):
        with page.expect_download() as download:
            tap(sheet(page).get_by_role("link", name=kind))
        files[download.value.suggested_filename] = download.value.path().read_text("utf-8-sig")
    assert [row["visit"] for row in csv.DictReader(io.StringIO(files["visits.csv"]))] == [wanted]
    assert [row["visit"] for row in json.loads(files["visits.json"])] == [wanted]


# Why


def test_a_visit_is_explained(page, house):
    enter(page, house.node, "visits")
    pass_by(house.camera, house.heard, "Mei")
    page.get_by_label("Person").select_option("mei")
    tap(button(page, "Mei"))
    expect(page.get_by_text("The score passed the threshold")).to_be_visible()
    expect(sheet(page).locator(".caption").first).to_contain_text("Mei")


@pytest.mark.parametrize(
    ("reason", "on_card", "in_sheet"),
    [
        ("poor_view", "not seen well", "too small, dark, blurred"),
        ("near_threshold", "Too close to call", "too close to call"),
        ("between_people", "Between two people", "either of two people"),
    ],
)
def test_an_unclear_visit_gives_its_reason(page, house, reason, on_card, in_sheet):
    house.add_visit("Zoe", "unclear", reason=reason)
    enter(page, house.node, "visits")
    tap(cards(page).filter(has_text=on_card))
    expect(page.locator(".why")).to_contain_text(in_sheet)


def test_a_print_is_shown_as_one_and_cannot_be_taught(page, house):
    house.add_visit("Zoe", "unclear", reason="picture")
    house.add_visit("Kofi", "unclear")
    enter(page, house.node, "visits")
    tap(button(page, "A print or a screen"))
    expect(page.locator(".why")).to_contain_text("held up to the camera")
    expect(button(page, "This is")).to_have_count(0)
    close_sheet(page)
    go_to(page, "Teach")
    expect(page.locator(".group h2")).to_have_text(["Is this Kofi?"])


def test_a_visit_without_a_picture_has_a_placeholder_and_its_reason(page, house):
    drop_picture(house, house.add_visit("stranger", "stranger"))
    enter(page, house.node, "visits")
    expect(cards(page).get_by_role("img", name="No picture")).to_be_visible()
    tap(cards(page))
    expect(sheet(page)).to_contain_text("This visit has no picture to learn from.")
    expect(page.locator(".why")).to_contain_text("No score reached the threshold")


def test_a_visit_that_a_strangers_photo_held_back_says_so(page, house):
    house.add_visit("Kofi", "stranger", match=match_with("Kofi", 0.8, margin=-1))
    enter(page, house.node, "visits")
    tap(cards(page))
    expect(page.locator(".why")).to_contain_text("passed the threshold, but the face was closer still to a photo of a")


# Corrections


def test_a_correction_shows_its_true_outcome_once_it_is_judged(page, house):
    house.add_visit("Zoe", "identified")
    house.hold_trainer()
    enter(page, house.node, "visits")
    tap(cards(page))
    tap(button(page, "This is Kofi"))
    expect(page.locator(".lesson")).to_have_text("Learning…")
    expect(page.locator(".why")).to_contain_text("You said that this is Kofi. At the time it was announced as Zoe.")
    house.release_trainer()
    expect(page.locator(".lesson")).to_have_text("Not usedLooks like Zoe.")
    close_sheet(page)
    expect(cards(page)).to_contain_text("Not used")


def test_a_rejected_match_is_a_stranger_from_then_on(page, house):
    enter(page, house.node)
    assert pass_by(house.camera, house.heard, "Mei")["name"] == "Mei"
    tap(button(page, "Mei"))
    tap(button(page, "Not Mei"))
    expect(page.locator(".lesson")).to_have_text("Learned")
    until(lambda: not house.status()["training"])
    assert pass_by(house.camera, house.heard, "Mei")["event"] == "stranger"


def test_rejecting_a_match_warns_and_can_be_undone(page, house):
    house.add_visit("Mei", "identified")
    house.hold_trainer()
    enter(page, house.node)
    tap(button(page, "Mei"))
    tap(button(page, "Not Mei"))
    expect(page.get_by_text("This face matches Mei")).to_be_visible()
    tap(button(page, "Undo the correction"))
    expect(sheet(page).get_by_role("heading", level=2)).to_have_text("Mei")
    assert not (house.people / "_strangers").exists()


def test_last_seen_follows_a_correction_on_the_page_and_on_the_topic(page, house):
    visit = house.add_visit("Zoe", "identified", age_s=5, camera="shed")
    house.hold_trainer()
    enter(page, house.node, "people")
    tap(person_card(page, "Kofi"))
    house.owner.ask("PUT", f"/api/visits/{visit}/correction", {"person": "kofi"})
    expect(sheet(page)).to_contain_text("Last seen at shed")
    expect(person_card(page, "Zoe")).to_contain_text("Not seen yet")
    until(lambda: house.heard.latest("person/kofi")["camera"] == "shed")


def test_all_of_a_strangers_visits_are_named_with_one_retraining(page, house):
    visits = [house.add_visit("stranger", "stranger", age_s=days * DAY_S) for days in range(5)]
    before = retrainings(house)
    house.hold_trainer()
    enter(page, house.node, "visits")
    tap(cards(page).first)
    page.get_by_label("A new person's name").fill("Ann")
    page.keyboard.press("Enter")
    expect(button(page, "Name 4 more visits Ann")).to_be_visible()
    until(lambda: retrainings(house) == before + 1)
    tap(button(page, "Name 4 more visits Ann"))
    expect(cards(page).locator("strong")).to_have_text(5 * ["Ann"])
    house.release_trainer()
    expect(page.locator(".same-face .caption")).to_have_text(4 * ["Learned"])
    assert pictures_of(house, "Ann") == set(visits)
    assert retrainings(house) == before + 2  # one for the first visit, and one for all the others


@pytest.mark.parametrize("size", [15, 30])
def test_every_member_can_be_chosen(page, house, size):
    house.hold_trainer()
    for number in range(size - 3):
        (house.people / f"Zz {number:02}").mkdir()
    last = f"Zz {size - 4:02}"
    visit = house.add_visit("stranger", "stranger")
    enter(page, house.node, "visits")
    tap(cards(page))
    if size == 15:
        tap(button(page, f"This is {last}"))
    else:
        page.get_by_label("Someone else").select_option(label=last)
        tap(button(page, "Choose"))
    expect(page.locator(".lesson")).to_be_in_viewport()
    assert pictures_of(house, last) == {visit}


# Teaching


def test_a_group_is_taught_with_one_tap_and_without_the_unticked_picture(page, house):
    visits = {house.add_visit("Zoe", "unclear", age_s=hours * 3600) for hours in range(1, 5)}
    house.hold_trainer()
    enter(page, house.node, "teach")
    group = page.locator(".group").first
    expect(group).to_contain_text("Is this Zoe?")
    shown = [image.get_attribute("src").split("/")[2] for image in group.locator("img").all()]
    assert len(shown) > 1
    assert set(shown) <= visits
    assert pictures_of(house, "Zoe") == set()
    group.get_by_label("Picture 1").uncheck()
    tap(button(group, "Yes"))
    expect(group.locator(".caption")).to_have_text((len(shown) - 1) * ["Learning…"])
    house.release_trainer()
    expect(group.locator(".caption")).to_have_text((len(shown) - 1) * ["Learned"])
    expect_whole_pictures(group, len(shown) - 1)
    assert pictures_of(house, "Zoe") == set(shown[1:])
    assert shown[0] not in str(house.owner.ask("GET", "/api/suggestions").json)


def test_a_dismissed_group_teaches_nothing_and_stays_away(page, house):
    house.add_visit("Zoe", "unclear")
    enter(page, house.node, "teach")
    tap(button(page, "Not Zoe"))
    expect(page.get_by_text("1 visit will not be offered as Zoe again.")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Nothing to confirm.")).to_be_visible()
    assert sorted(path.name for path in house.people.iterdir()) == ["Kofi", "Mei", "Zoe"]
    assert pictures_of(house, "Zoe") == set()


def test_a_group_gains_no_picture_under_the_finger_and_can_be_undone(page, house):
    seen = house.add_visit("Zoe", "unclear", age_s=3600)
    house.hold_trainer()
    enter(page, house.node, "teach")
    group = page.locator(".group").first
    expect(group).to_contain_text("Is this Zoe?")
    house.add_visit("Zoe", "unclear")
    house.add_visit("Kofi", "unclear")
    expect(page.locator(".group h2")).to_have_text(["Is this Zoe?", "Is this Kofi?"])
    tap(button(group, "Yes"))
    expect(group).to_contain_text("1 visit confirmed as Zoe")
    assert pictures_of(house, "Zoe") == {seen}
    tap(button(group, "Undo"))
    expect(group).to_contain_text("Is this Zoe?")
    assert pictures_of(house, "Zoe") == set()


def test_a_visit_that_is_corrected_elsewhere_leaves_its_group(page, house):
    corrected, other = (house.add_visit("Zoe", "unclear", age_s=hours * 3600) for hours in (1, 2))
    house.hold_trainer()
    enter(page, house.node, "teach")
    group = page.locator(".group").first
    expect(group.locator("img")).to_have_count(2)
    house.owner.ask("PUT", f"/api/visits/{corrected}/correction", {"person": "mei"})
    expect(group.locator("img")).to_have_count(1)
    tap(button(group, "Yes"))
    until(lambda: pictures_of(house, "Zoe") == {other})


def test_a_named_visit_is_offered_for_someone_with_few_photos(page, house):
    house.add_visit("Mei", "identified")
    enter(page, house.node, "teach")
    expect(page.locator(".group")).to_contain_text("Recognised, but Mei has few photos so far.")

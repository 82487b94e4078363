"""`edgeface evaluate`: its options, and the protocols' bookkeeping."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from browsing import chromium, page
from conftest import edgeface

from edgeface.demo.stage import SAMPLE
from edgeface.evaluate import datasets
from edgeface.evaluate.datasets import Item, family_part
from edgeface.evaluate.families import Families
from edgeface.evaluate.groups import group_draws
from edgeface.evaluate.subjects import Subjects
from edgeface.recognition.features import unit

__all__ = ["chromium", "page"]  # fixtures


@pytest.fixture(scope="module")
def own_report(tmp_path_factory):
    """The tables by title, and the HTML file, of a household with a damaged photo and someone with only one."""
    folder = tmp_path_factory.mktemp("own")
    people = shutil.copytree(SAMPLE / "people", folder / "people")
    (people / "Zoe/bad.jpg").write_text("not a photo")
    (people / "Solo").mkdir()
    shutil.copy(SAMPLE / "stranger.webp", people / "Solo")
    done = edgeface("evaluate", people, "--json", "--html", folder / "report.html")
    return {table["title"]: table for table in json.loads(done.stdout)["tables"]}, folder / "report.html"


def test_the_report_lists_the_photos_that_were_left_out(own_report):
    tables, _ = own_report
    assert [file for file, _ in tables["Photos left out"]["rows"]] == ["Zoe/bad.jpg"]


def test_someone_who_could_not_be_tested_is_explained_and_gets_no_row_of_zeros(own_report):
    tables, _ = own_report
    assert [row[0] for row in tables["Confusion"]["rows"]] == ["Kofi", "Mei", "Zoe"]
    assert "cannot be held out: Solo." in tables["Confusion"]["method"]


def test_the_report_can_be_read_on_a_phone(own_report, page):
    _, file = own_report
    page.goto(file.as_uri())
    font_px = "label => parseFloat(getComputedStyle(label).fontSize) * label.getScreenCTM().a"
    assert min(label.evaluate(font_px) for label in page.locator("svg text").all()) >= 12
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_failed_run_leaves_the_reports_path_as_it_was(tmp_path):
    (tmp_path / "old.html").write_text("an earlier report")
    for name in ("old.html", "new.html"):
        edgeface("evaluate", tmp_path / "nobody", "--html", tmp_path / name, status=1)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"old.html": "an earlier report"}


@pytest.fixture(scope="module")
def orl_errors(shared):
    options = ["--method", "eigen", "--features", "pixels", "--cohort", "none", "--components", 2, "--drop", 0]
    done = edgeface("evaluate", "--orl", shared / "data/orl", "--only", "orl", "--json", *options)
    return {row[0]: row[1]["count"] for row in json.loads(done.stdout)["tables"][0]["rows"]}


def test_the_papers_tables_obey_the_options(orl_errors):
    assert orl_errors["Chosen: eigen, pixels"] > 200  # of 400: two components cannot tell forty people apart


def test_the_papers_tables_have_ebgm(orl_errors):
    assert orl_errors["EBGM"] < 20


def test_an_evaluation_that_takes_no_options_refuses_them(shared):
    done = edgeface("evaluate", "--orl", shared / "data/orl", "--only", "savings", "--drop", 5, status=1)
    assert "leave out the training options" in done.stderr


def items_of(photos_by_person):
    return [Item(Path(f"{n}.jpg"), person) for person, count in photos_by_person.items() for n in range(count)]


def test_a_household_is_the_first_four_with_seven_photos_and_the_rest_are_strangers():
    items = items_of({"F1/a": 6, "F1/b": 20, "F1/c": 7, "F1/d": 7, "F1/e": 7, "F1/f": 7, "F2/a": 9, "F2/b": 9})
    [split] = Families.of(items).households()
    enrolled, members, strangers = ([items[row].person for row in rows] for rows in split)
    assert enrolled == np.repeat(["F1/b", "F1/c", "F1/d", "F1/e"], 5).tolist()
    assert members == np.repeat(["F1/b", "F1/c", "F1/d", "F1/e"], [7, 2, 2, 2]).tolist()
    assert set(strangers) == {"F1/a", "F1/f", "F2/a", "F2/b"}


def test_only_the_measuring_part_of_the_families_is_read(tmp_path):
    for number in range(60):
        (tmp_path / f"F{number:04}/MID1").mkdir(parents=True)
        (tmp_path / f"F{number:04}/MID1/P1_face0.jpg").touch()
    assert {family_part(item.person[:5]) for item in datasets.load("families", tmp_path)} == {1}


def test_a_copy_of_an_enrolled_photo_is_no_stranger():
    photos = unit(np.random.default_rng(0).standard_normal((10, 100)))
    pixels = Subjects(np.vstack([photos, photos]), np.ones(20), np.arange(20), np.zeros(20))
    [split] = group_draws(pixels, np.ones(20, bool), 1, 1)
    assert set(range(20)) - set(split.strangers) == {split.enrolled[0] % 10, split.enrolled[0] % 10 + 10}

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface import people as folder
from edgeface.errors import UserError
from edgeface.household.folders import free_name, rename
from edgeface.recognition.gallery import Person


@given(st.text(min_size=1))
def test_any_name_gives_an_id_that_is_safe_in_a_topic(name):
    assert re.fullmatch("[a-z0-9-]{1,64}", folder.id_of(name))


def test_distinct_people_get_distinct_ids():
    names = ["Alex", "Alex!", "A+B #1", "A B 1", "C.G.", "Макс", "Вася", "李明", "unknown", "Zoë", "Zoe", "a-b", "a b"]
    assert len(set(map(folder.id_of, names))) == len(names)


def test_case_and_spaces_need_no_hash():
    assert folder.id_of("Mary  Ann") == "mary-ann"


def test_both_unicode_spellings_of_a_name_have_one_id():
    assert folder.id_of("Zo\u00eb") == folder.id_of("Zoe\u0308")


def test_two_folders_with_one_id_are_both_named(tmp_path):
    (tmp_path / "Ann Lee").mkdir()
    (tmp_path / "ann  lee").mkdir()
    with pytest.raises(UserError, match="'Ann Lee' and 'ann  lee'"):
        folder.folders(tmp_path)


def test_a_rename_keeps_the_id(tmp_path):
    (tmp_path / "Ann").mkdir()
    assert rename(tmp_path / "Ann", "Annie") == Person("ann", "Annie")


def test_an_empty_pin_counts_as_none(tmp_path):
    (tmp_path / "Ann").mkdir()
    (tmp_path / "Ann" / folder.ID_FILE).touch()
    assert list(folder.folders(tmp_path)) == [Person("ann", "Ann")]


@pytest.mark.parametrize("name", ["../x", "..", "a/b", " ", "\u200b", "_Strangers", "a\0b", "x" * 300])
def test_a_name_that_cannot_be_a_folder_is_refused(name):
    with pytest.raises(UserError):
        free_name(name, [])


@pytest.mark.parametrize("name", ["o'neil", "O’Neil", " O'Neil\u200b", "Ｏ'Neil"])
def test_a_name_that_looks_like_a_members_is_refused(name):
    with pytest.raises(UserError, match="already someone called O'Neil"):
        free_name(name, [Person("o-neil", "O'Neil")])

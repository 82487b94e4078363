import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface import people as folder
from edgeface.errors import UserError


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
    ann, _ = folder.folder_for(tmp_path, "Ann")
    assert folder.rename(tmp_path, ann, "Annie").id == "ann"


def test_a_newcomer_can_take_a_renamed_persons_old_name(tmp_path):
    ann, _ = folder.folder_for(tmp_path, "Ann")
    folder.rename(tmp_path, ann, "Annie")
    newcomer, _ = folder.folder_for(tmp_path, "Ann")
    assert newcomer.name == "Ann"
    assert newcomer.id != ann.id


@pytest.mark.parametrize("name", ["../x", "..", "a/b", " ", "_Strangers", "a\0b", "x" * 300])
def test_a_name_that_cannot_be_a_folder_is_refused(tmp_path, name):
    with pytest.raises(UserError):
        folder.folder_for(tmp_path / "people", name)
    assert not list(tmp_path.iterdir())

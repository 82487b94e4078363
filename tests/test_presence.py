"""Presence alone: who is in view, and visits that span a restart."""

import pytest

from edgeface.visits.events import Event, Notice, timestamp
from edgeface.visits.presence import GRACE_S, RESUME_WITHIN_S, Presence

ARRIVED_S, STOPPED_S, STARTED_S = 90, 100, 110


def event(kind, visit, person=None, camera="front", time_s=STARTED_S):
    name = person.title() if person else None
    found = (name, person, 0.7, (0, 0, 9, 9), 0.4, None)
    return Event(kind, f"{visit}-{kind}", visit, "door", camera, timestamp(time_s), *found)


def notice(kind, *details, **more):
    return Notice(event(kind, *details, **more), kind)


def restarted(kind="identified", person="zoe", now_s=STARTED_S):
    """After a stop during the visit "old"."""
    return Presence([event(kind, "old", person, time_s=ARRIVED_S)], STOPPED_S, now_s)


@pytest.fixture
def presence():
    return Presence([], STOPPED_S, STARTED_S)


@pytest.mark.parametrize("kind", ["identified", "stranger", "unclear", "left"])
def test_a_notice_passes_unchanged(presence, kind):
    assert presence.note(notice(kind, "a")) == notice(kind, "a")


def test_a_person_is_present_from_their_name_until_they_leave(presence):
    presence.note(notice("identified", "a", "zoe"))
    assert presence.seen_now("zoe").visit == "a"
    presence.note(notice("left", "a", "zoe"))
    assert presence.seen_now("zoe") is None


def test_a_person_is_at_the_camera_that_named_them_last(presence):
    presence.note(notice("identified", "a", "zoe", camera="front"))
    presence.note(notice("identified", "b", "zoe", camera="hall"))
    assert presence.seen_now("zoe").camera == "hall"


def test_a_person_who_leaves_one_camera_is_still_present_at_another(presence):
    presence.note(notice("identified", "a", "zoe", camera="front"))
    presence.note(notice("identified", "b", "zoe", camera="hall"))
    presence.note(notice("left", "b", "zoe", camera="hall"))
    assert presence.seen_now("zoe").camera == "front"


def test_an_unclear_visit_is_open_and_nameless_until_it_is_named(presence):
    presence.note(notice("unclear", "a"))
    assert [event.visit for event in presence.nameless()] == ["a"]
    presence.note(notice("identified", "a", "zoe"))
    assert presence.nameless() == []


def test_an_unclear_visit_is_owed_its_end_after_a_restart():
    [ended] = restarted("unclear", None).tick(STARTED_S)
    assert (ended.event.id, ended.verdict) == ("old-left", "unclear")


def test_someone_who_is_first_unclear_after_a_restart_does_not_arrive_again():
    presence = restarted()
    presence.note(notice("unclear", "new"))
    assert presence.note(notice("identified", "new", "zoe")).event.id == "new-left"
    assert presence.note(notice("left", "new", "zoe")).event.id == "old-left"
    assert presence.open == {}


def test_a_person_stays_present_through_a_restart():
    assert restarted().seen_now("zoe").visit == "old"


def test_a_person_named_again_after_a_restart_is_not_announced_again():
    assert restarted().note(notice("identified", "new", "zoe")) is None


def test_a_resumed_visit_outlasts_the_grace():
    presence = restarted()
    presence.note(notice("identified", "new", "zoe"))
    assert presence.tick(STARTED_S + GRACE_S) == []


def test_a_resumed_visit_ends_under_its_first_id_with_its_whole_duration():
    presence = restarted()
    presence.note(notice("identified", "new", "zoe"))
    left = presence.note(notice("left", "new", "zoe", time_s=ARRIVED_S + 60)).event
    assert (left.id, left.visit, left.duration) == ("old-left", "old", 60)
    assert presence.open == {}


def test_a_resumed_visit_lasts_until_the_face_was_last_seen():
    presence = restarted()
    presence.note(notice("identified", "new", "zoe"))
    left = presence.note(notice("left", "new", "zoe", time_s=ARRIVED_S + 60)._replace(unseen_s=3))
    assert left.event.duration == 57


def test_a_second_stop_records_a_resumed_visit_under_its_first_id_and_keeps_it_open():
    presence = restarted()
    presence.note(notice("identified", "new", "zoe"))
    assert presence.as_announced(notice("left", "new", "zoe")).event.visit == "old"
    assert list(presence.open) == ["old"]


@pytest.mark.parametrize(("person", "camera"), [("kofi", "front"), ("zoe", "hall")])
def test_another_person_or_camera_resumes_nothing(person, camera):
    arrival = notice("identified", "new", person, camera)
    assert restarted().note(arrival) == arrival


def test_a_visit_that_was_announced_as_a_strangers_resumes_nothing():
    presence = restarted()
    presence.note(notice("stranger", "new"))
    assert presence.note(notice("identified", "new", "zoe")) is not None


def test_a_carried_visit_ends_once_after_the_grace():
    presence = restarted()
    ticks = [presence.tick(STARTED_S + GRACE_S + offset_s) for offset_s in (-1, 0, 1)]
    assert [len(notices) for notices in ticks] == [0, 1, 0]


def test_a_visit_that_is_not_resumed_ends_as_of_the_stop():
    [ended] = restarted().tick(STARTED_S + GRACE_S)
    assert (ended.event.event, ended.event.time_s, ended.event.duration) == ("left", STOPPED_S, STOPPED_S - ARRIVED_S)


def test_a_strangers_visit_gets_no_grace():
    assert len(restarted("stranger", None).tick(STARTED_S)) == 1


@pytest.mark.parametrize("now_s", [STOPPED_S + RESUME_WITHIN_S, STOPPED_S - 1], ids=["long stop", "clock went back"])
def test_only_a_short_stop_gives_grace(now_s):
    assert len(restarted(now_s=now_s).tick(now_s)) == 1


def test_a_forgotten_person_is_no_longer_present(presence):
    presence.note(notice("identified", "a", "zoe"))
    presence.note(notice("identified", "b", "kofi"))
    presence.keep_only({"kofi"})
    assert presence.seen_now("zoe") is None
    assert presence.seen_now("kofi").name == "Kofi"


def test_a_forgotten_persons_carried_visit_ends_without_a_name():
    presence = restarted()
    presence.keep_only(set())
    [ended] = presence.tick(STARTED_S)
    assert (ended.event.name, ended.event.person) == (None, None)


def test_a_forgotten_persons_resumed_visit_ends_without_a_name():
    presence = restarted()
    presence.note(notice("identified", "new", "zoe"))
    presence.keep_only(set())
    left = presence.note(notice("left", "new")).event
    assert (left.name, left.person) == (None, None)

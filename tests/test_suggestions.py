"""Which nameless visits are offered as whose."""

from types import SimpleNamespace

import pytest
from conftest import PORTRAIT, left_notice, likeness
from msgspec.structs import replace

from edgeface.household.suggestions import ENOUGH_PHOTOS, GROUP_VISITS, POSSIBLE, PROBABLE, Suggestions
from edgeface.people import Outcome, Report
from edgeface.recognition.embedder import EMBEDDER
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Match
from edgeface.store.history import History

ZOE, MEI = likeness(100), likeness(101)
CLOSE = PROBABLE + 0.1
DOUBTFUL = (POSSIBLE + PROBABLE) / 2


def face(of, score, seed):
    """A vector whose product with `of` is `score`, and with the photos of Zoe and Mei nothing more than that brings."""
    own = likeness(seed)
    for known in (ZOE, unit(MEI - (MEI @ ZOE) * ZOE), of):
        own = unit(own - (own @ known) * known)
    return score * of + (1 - score**2) ** 0.5 * own


@pytest.fixture
def history(tmp_path, keep):
    return keep(History(tmp_path, 30, 10))


@pytest.fixture
def album():
    return SimpleNamespace(report=Report(embedder=EMBEDDER.id, likeness={"zoe": list(ZOE), "mei": list(MEI)}))


@pytest.fixture
def offered(history, album, model):
    """Asks anew each time, as after a restart."""
    return lambda: [(offer.person.id, offer.visits) for offer in Suggestions(history, album).offers(model)]


def test_probable_visits_come_in_a_group_for_each_person_and_strangers_in_none(history, offered):
    faces = [face(ZOE, CLOSE, 0), face(MEI, CLOSE, 1), face(ZOE, CLOSE + 0.1, 2), face(ZOE, 0.1, 3)]
    for number, vector in enumerate(faces):
        history.add(left_notice(number), vector)
    assert offered() == [("zoe", ("v2", "v0")), ("mei", ("v1",))]
    assert {visit["person"] for visit in history.visits()} == {None}


def test_a_group_can_be_checked_at_a_glance(history, offered):
    for number in range(GROUP_VISITS + 2):
        history.add(left_notice(number), face(ZOE, CLOSE, number))
    [(_, visits)] = offered()
    assert len(visits) == GROUP_VISITS


def test_a_doubtful_visit_waits_and_comes_alone(history, album, offered):
    for number, score in enumerate([CLOSE, DOUBTFUL + 0.01, DOUBTFUL]):
        history.add(left_notice(number), face(ZOE, score, number))
    assert offered() == [("zoe", ("v0",))]
    Suggestions(history, album).dismiss("zoe", ["v0"])
    assert offered() == [("zoe", ("v1",))]


def test_a_dismissal_also_holds_for_the_next_visit_of_that_face(history, album, offered):
    neighbour = face(ZOE, CLOSE, 0)
    history.add(left_notice(0), neighbour)
    revision = history.revision()
    Suggestions(history, album).dismiss("zoe", ["v0", "gone"])
    assert history.revision() != revision
    history.add(left_notice(1), face(neighbour, 0.95, 1))
    history.add(left_notice(2), face(ZOE, CLOSE, 2))
    assert offered() == [("zoe", ("v2",))]


def test_a_face_that_the_owner_called_a_strangers_is_not_offered(history, offered):
    neighbour = face(ZOE, CLOSE, 0)
    for number in range(2):
        history.add(left_notice(number), neighbour)
    history.relabel("v0", "stranger", None, "a.jpg")
    assert offered() == []


def test_a_print_a_poor_view_and_a_named_visit_are_never_offered(history, offered):
    shown = left_notice(0)
    history.add(shown._replace(event=replace(shown.event, live=False), verdict="unclear"), ZOE)
    history.add(left_notice(1)._replace(portrait=PORTRAIT._replace(quality=0.01)), ZOE)
    history.add(left_notice(2, "zoe"), ZOE)
    history.add(left_notice(3)._replace(verdict="unclear"), ZOE)
    assert offered() == [("zoe", ("v3",))]


def test_named_visits_find_those_that_the_photo_would_not(history, offered):
    at_the_door = face(ZOE, 0.5, 0)
    history.add(left_notice(1), face(at_the_door, 0.55, 1))
    assert offered() == []
    history.add(left_notice(0, "zoe"), at_the_door)
    assert offered() == [("zoe", ("v1",))]


def test_the_photos_of_another_embedder_are_not_compared(history, album, offered):
    album.report.embedder = "another"
    history.add(left_notice(0), ZOE)
    assert offered() == []


def test_named_visits_top_up_someone_with_few_photos_until_they_have_enough(history, album, model):
    album.report.outcomes = [Outcome(f"Mei/{number}.jpg", "mei", "used") for number in range(ENOUGH_PHOTOS)]
    history.add(left_notice(9, "mei"), MEI)
    for number in range(8):
        history.add(left_notice(number, "zoe")._replace(match=Match(score=0.9 - number / 100, threshold=0.5)), ZOE)
    suggestions = Suggestions(history, album)
    suggestions.dismiss("zoe", ["v7"])
    [offer] = suggestions.top_ups(model)
    assert (offer.person.id, offer.visits) == ("zoe", ("v6", "v5", "v4", "v3", "v2", "v1"))
    for visit in offer.visits:
        history.relabel(visit, "identified", offer.person, f"{visit}.jpg")
    assert suggestions.top_ups(model) == []


def test_forgetting_takes_the_dismissals(history, album):
    history.add(left_notice(0), likeness(0))
    Suggestions(history, album).dismiss("zoe", ["v0"])
    history.forget("zoe", None)
    assert history.database.query("SELECT * FROM dismissals") == []

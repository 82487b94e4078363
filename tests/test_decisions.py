"""Evidence and visits alone, on made-up vectors: no pixels, and no network."""

import dataclasses

import numpy as np
import pytest

from edgeface.recognition.embedder import SameFace
from edgeface.recognition.features import unit
from edgeface.recognition.gallery import Gallery, Person
from edgeface.vision.align import TEMPLATE, box_of
from edgeface.vision.landmarks import Face
from edgeface.visits.decisions import Visits
from edgeface.visits.events import Origin, Portrait
from edgeface.visits.evidence import Evidence
from edgeface.visits.observation import Grade, Observation, View
from edgeface.visits.policy import POLICY
from edgeface.visits.track import Track

ZOE, KOFI, NOBODY = np.eye(3, dtype=np.float32)
THRESHOLD, SPREAD = 0.5, 0.1
GALLERY = Gallery(
    people=[Person("zoe", "Zoe"), Person("kofi", "Kofi")],
    templates=np.stack([ZOE, KOFI]),
    owners=np.arange(2),
    thresholds=np.full(2, THRESHOLD),
    strangers=np.zeros((0, 3), np.float32),
    cohort=np.zeros((0, 3), np.float32),
    spread=SPREAD,
)
SAME_FACE = SameFace(unnamed=(0.3, 0.4), named=(0.5, 0.7))
FACE = Face(TEMPLATE, box_of(TEMPLATE), score=1, hidden=0, clarity=1, contrast=50)


def like_zoe(margin):
    """A vector that scores `margin` spreads over Zoe's threshold."""
    score = THRESHOLD + margin * SPREAD
    return (score * ZOE + np.sqrt(1 - score**2) * NOBODY).astype(np.float32)


def view_of(time_s, quality, vector):
    [probe] = GALLERY.probes(vector[None])
    return View(time_s, quality, probe, vector)


def evidence_of(vectors, quality=0.9, gap_s=0.1):
    return Evidence(POLICY, [view_of(number * gap_s, quality, vector) for number, vector in enumerate(vectors)])


def verdict(evidence, called_stranger=False, final=False):
    return evidence.verdict(GALLERY, called_stranger=called_stranger, final=final)[0]


def test_one_view_of_a_video_gives_no_name():
    assert verdict(evidence_of([ZOE])) is None


def test_a_lone_picture_is_named_at_the_threshold():
    assert verdict(evidence_of([like_zoe(0.1)]), final=True) == "identified"


@pytest.mark.parametrize(("margin", "views"), [(1.1, 2), (0.7, 3), (0.4, 5)])
def test_a_smaller_margin_needs_more_views(margin, views):
    assert verdict(evidence_of([like_zoe(margin)] * (views - 1))) is None
    assert verdict(evidence_of([like_zoe(margin)] * views)) == "identified"


def noisy_views(vector):
    """Unit vectors that agree only in what they keep of `vector`."""
    aside = np.cross(vector, unit(ZOE * 0.1 + KOFI + NOBODY * 0.1))
    aside = unit(np.cross(aside, vector))
    return [0.8 * vector + 0.6 * aside, 0.8 * vector - 0.6 * aside] * 3


def test_noise_in_poor_views_is_averaged_out_but_never_lifts_a_score_over_the_clear_one():
    evidence = evidence_of(noisy_views(like_zoe(0.5)), quality=0.2)
    assert 0 < GALLERY.match(evidence.mean).margin < 0.5


def test_what_parts_clear_views_is_not_taken_for_noise():
    evidence = evidence_of(noisy_views(like_zoe(0.5)), quality=1)
    assert GALLERY.match(evidence.mean).margin < 0


def test_someone_called_a_stranger_needs_a_larger_margin():
    assert verdict(evidence_of([like_zoe(0.5)] * 5), called_stranger=True) is None
    assert verdict(evidence_of([like_zoe(0.9)] * 5), called_stranger=True) == "identified"


def test_a_minority_of_perfect_views_gives_no_name_though_it_lifts_the_mean():
    evidence = evidence_of([ZOE] * 3 + [like_zoe(-0.2)] * 4)
    assert GALLERY.match(evidence.mean).margin > 1
    assert verdict(evidence) is None


def test_views_are_kept_by_quality_and_not_by_score():
    evidence = evidence_of([NOBODY] * POLICY.kept_views, quality=0.9)
    for number in range(100):
        evidence.add(view_of(2 + number / 10, 0.8, ZOE))
    assert GALLERY.match(evidence.mean).score == 0


def test_a_lookalike_who_lingers_for_ten_minutes_gets_no_name_by_chance():
    random = np.random.default_rng(0)
    margins = random.normal(-0.8, 0.4, 6000)
    assert sum(margins > 0) > 50, "many single views would be named"
    evidence = Evidence(POLICY)
    for number, margin in enumerate(margins):
        vector = like_zoe(margin)
        evidence.add(view_of(number / 10, random.uniform(0.6, 1), vector))
        assert verdict(evidence) != "identified"


def test_a_stranger_is_watched_for_a_second_first():
    assert verdict(evidence_of([NOBODY] * 3, gap_s=0.4)) is None
    assert verdict(evidence_of([NOBODY] * 3, gap_s=0.5)) == "stranger"


def test_a_face_just_under_a_threshold_is_never_a_strangers():
    assert verdict(evidence_of([like_zoe(-0.02)] * 16, gap_s=1), final=True) is None


def test_a_low_score_is_a_strangers_unless_one_person_stands_out():
    only_like_zoe = like_zoe(-1.5)
    like_both = unit(only_like_zoe + 0.2 * KOFI)
    assert verdict(evidence_of([only_like_zoe] * 5, gap_s=1)) is None
    assert verdict(evidence_of([like_both] * 5, gap_s=1)) == "stranger"


def test_a_known_stranger_is_a_stranger_however_like_a_member():
    lookalike = like_zoe(1)
    gallery = dataclasses.replace(GALLERY, strangers=lookalike[None])
    found, _ = evidence_of([lookalike] * 5, gap_s=1).verdict(gallery, called_stranger=False, final=False)
    assert found == "stranger"


def test_poor_views_never_make_a_stranger():
    assert verdict(evidence_of([NOBODY] * 16, quality=0.4, gap_s=1), final=True) is None


def test_more_likeness_is_asked_where_a_name_would_pass_on():
    evidence = evidence_of([ZOE])
    assert evidence.resembles(like_zoe(0), 0.9, SAME_FACE, named=False)
    assert not evidence.resembles(like_zoe(0), 0.9, SAME_FACE, named=True)


class Door:
    """Drives `Visits` as the watcher does, with frames 0.1 s apart."""

    def __init__(self):
        self.visits = Visits(Origin("door", "front"), GALLERY, SAME_FACE, POLICY, "off")
        self.time_s = 0.0
        self.events = []

    def visit(self, number):
        return next(visit for visit in self.visits if visit.track.number == number)

    def show(self, frames, vectors_by_track, quality=0.9, looks=POLICY.fewest_looks):
        """Tracks that are left out are lost."""
        for _ in range(frames):
            self.time_s += 0.1
            self.visits.follow([visit.track.lost() for visit in self.visits])
            self.visits.follow([Track(number, FACE, self.time_s, looks) for number in vectors_by_track])
            gainers = []
            for number, vector in vectors_by_track.items():
                if self.visits.add(self.visit(number), self.observation(vector, quality)):
                    gainers.append(self.visit(number))
            self.events += [notice.event for notice in self.visits.decide(gainers, self.time_s, final=False)]
            self.events += [notice.event for notice in self.visits.tell_undecided(self.time_s)]

    def observation(self, vector, quality=0.9):
        return Observation(self.time_s, False, view_of(self.time_s, quality, vector), None)

    def story(self):
        """Ends every visit."""
        self.events += [notice.event for notice in self.visits.end(list(self.visits), self.time_s)]
        return [f"{event.event} {event.name or ''}".strip() for event in self.events]


@pytest.fixture
def door():
    return Door()


def test_a_flicker_makes_no_event(door):
    door.show(1, {0: ZOE}, looks=POLICY.fewest_looks - 1)
    assert door.story() == []


def test_an_undecided_visit_is_judged_once_more_at_its_end(door):
    door.show(3, {0: NOBODY})
    assert door.events == []
    assert door.story() == ["stranger", "left"]


def test_a_visit_that_stays_undecided_is_unclear_and_has_no_name(door):
    door.show(20, {0: like_zoe(0.1)})
    assert door.story() == ["unclear", "left"]


def test_an_undecided_visit_is_told_once_within_three_seconds_and_may_still_be_named(door):
    door.show(60, {0: like_zoe(0.1)}, quality=0.6)
    [unclear] = door.events
    assert unclear.time_s <= 3.1  # the first frame is at 0.1
    door.show(16, {0: ZOE}, quality=1)
    assert door.story() == ["unclear", "identified Zoe", "left Zoe"]
    assert len({event.visit for event in door.events}) == 1
    assert [event.reason for event in door.events] == ["near_threshold", None, None]


@pytest.mark.parametrize(
    ("vector", "quality", "reason"),
    [(NOBODY, 0.3, "poor_view"), (like_zoe(0.1), 0.9, "near_threshold"), (unit(ZOE + KOFI), 0.9, "between_people")],
)
def test_unclear_gives_its_reason(door, vector, quality, reason):
    door.show(10, {0: vector}, quality=quality)
    assert door.story() == ["unclear", "left"]
    assert [event.reason for event in door.events] == [reason, reason]
    assert door.events[0].threshold == THRESHOLD


def test_a_new_track_of_a_face_told_as_unclear_continues_its_visit(door):
    door.show(35, {0: like_zoe(0.1)})
    door.show(35, {1: like_zoe(0.1)})
    assert door.story() == ["unclear", "left"]
    assert door.events[1].visit == door.events[0].visit


def test_a_name_goes_to_its_best_claimant(door):
    door.show(2, {0: like_zoe(2), 1: ZOE})
    assert [event.visit for event in door.events] == [door.visit(1).id]


def test_a_face_seen_beside_a_person_does_not_get_their_name_when_they_go(door):
    door.show(10, {0: ZOE, 1: like_zoe(2)})
    door.show(10, {1: like_zoe(2)})
    assert door.story() == ["identified Zoe", "left Zoe", "unclear", "left"]


def test_a_new_track_of_a_lost_face_continues_its_visit(door):
    door.show(5, {0: ZOE})
    door.show(5, {1: ZOE})
    assert door.story() == ["identified Zoe", "left Zoe"]
    assert door.events[1].visit == door.events[0].visit
    assert door.events[1].duration == pytest.approx(0.9)


def test_a_new_track_of_another_face_is_another_visit(door):
    door.show(5, {0: ZOE})
    door.show(5, {1: KOFI})
    assert door.story() == ["identified Zoe", "identified Kofi", "left Zoe", "left Kofi"]


def test_a_stranger_is_named_in_the_same_visit_on_better_evidence(door):
    door.show(12, {0: unit(like_zoe(-1.5) + 0.2 * KOFI)}, quality=0.55)
    door.show(16, {0: like_zoe(0.95)}, quality=1)
    assert door.story() == ["stranger", "identified Zoe", "left Zoe"]
    assert len({event.visit for event in door.events}) == 1


@pytest.mark.parametrize(("frames", "displaced"), [(POLICY.doubts_to_split - 1, False), (POLICY.doubts_to_split, True)])
def test_it_takes_several_views_of_another_face_to_displace_a_visit(door, frames, displaced):
    door.show(5, {0: ZOE})
    door.show(frames, {0: KOFI})
    assert door.visit(0).is_displaced(door.observation(KOFI)) == displaced


def test_a_named_face_is_described_out_of_turn_after_an_interruption(door):
    door.show(5, {0: ZOE})
    visit = door.visit(0)
    visit.portrait = Portrait(np.zeros((1, 1, 3)), TEMPLATE, quality=0.9)
    assert not visit.wants_observation(Grade(0.9, 0.9), door.time_s + 0.1)
    door.visits.follow([visit.track._replace(interruptions=1)])
    assert visit.wants_observation(Grade(0.9, 0.9), door.time_s + 0.1)


def test_a_view_of_the_same_face_clears_the_doubts(door):
    for vector in (ZOE, KOFI, ZOE, KOFI):
        door.show(POLICY.doubts_to_split - 1, {0: vector})
    assert not door.visit(0).is_displaced(door.observation(KOFI))

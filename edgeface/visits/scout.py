"""When a camera's `detail` is worth decoding, and where in it to search. It goes by the small stream.

The detail is wanted for a face that the small stream cannot settle or cannot follow, and for a while after a *lead*:
something new has moved, or the small stream, enlarged, shows a face too small for a visit. Leads are followed on
credit, which runs out in a scene that keeps moving and shows no face.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edgeface.vision.align import Box
from edgeface.vision.detect import SMALLEST_PX
from edgeface.vision.frames import Frame
from edgeface.vision.landmarks import Face
from edgeface.vision.motion import Area, Search, bodies, check_pause_s
from edgeface.vision.novelty import Novelty
from edgeface.vision.pictures import stretched_to
from edgeface.visits.lens import Finding, Lens, around
from edgeface.visits.policy import Policy
from edgeface.visits.track import Track, distance_widths
from edgeface.visits.visit import Visit

# Leads
LEAD_S = 1.5  # how long one is followed: the detail may run a second behind the source
ENLARGE_EVERY_S = 1.45  # between searches of the enlarged small stream, wherever anything has moved
ENLARGEMENT = 2  # the detector then finds faces from about 11 px
NEARBY_WIDTHS = 10  # what moves this near to a visitor's face is their arms, their shadow or their way out...
JUST_LOST_S = 1.5  # ...until this long after the face was seen

# Credit, in seconds of decoding
MOST_CREDIT_S = 8.0  # for a walk up the path. It is full again whenever a visit is announced.
CREDIT_PER_S = 0.05  # the most of the detail that is decoded in the long run while nobody comes
WAKING_S = 1.0  # the cost of catching up from the last keyframe, on average
RESERVE_S = 4.0  # beyond the credit, for the lead of a face alone

# Faces
LARGE_PX = 64  # the small stream settles a face this wide by itself...
LARGE_WAIT_S = 1.0  # ...and usually in this time
SETTLE_S = 6.0  # more views of a face that has stayed undecided for so long would not decide it...
GROWTH = 1.25  # ...unless it comes this much closer. A stranger's gets another look then too.
SEEK_LOST_S = 0.45  # for an undecided face that the detail has lost; if it comes back later, that is a new lead
LOST_WIDTHS = 4  # how far from its place in one stream a walker's face can be in the other

SEARCHED_PX_PER_S = 2_000_000  # of the detail, which bounds the detector's load
SHORTEST_PAUSE_S = 0.15
SLOWEST_S = 1.1  # between two pictures of a detail that still works


class _Seen(NamedTuple):
    """A track as the detail last showed it."""

    width_px: int
    interruptions: int


class Scout:
    def __init__(self, smallest_px: int, ignore: Sequence[Area], policy: Policy) -> None:
        """`smallest_px` is in the detail's pixels."""
        self.wants_detail = False
        self._smallest_px = smallest_px
        self._policy = policy
        self._novelty = Novelty(ignore)
        self._credit_s = MOST_CREDIT_S
        self._leads: list[Box] = []
        self._small_faces: list[Box] = []
        self._seen: dict[int, _Seen] = {}
        self._announced: set[str] = set()
        # When each last happened, or is next due
        self._reviewed_s = -math.inf
        self._detail_s = -math.inf
        self._enlarged_s = -math.inf
        self._check_s = -math.inf
        self._search_s = -math.inf

    @property
    def due_s(self) -> float:
        """Before this time, it has no use for a frame."""
        return -math.inf if self.wants_detail else self._check_s

    def awaits_detail(self, frame: Frame) -> bool:
        """Whether a frame lacks the detail only because that has the lower rate. Faces would jump between the two."""
        return self.wants_detail and frame.detail is None and frame.time_s - self._detail_s < SLOWEST_S

    def searches(self, frame: Frame, tracks: Sequence[Track]) -> list[Search]:
        """Where to look for small faces in this frame's detail."""
        if frame.detail is None or frame.time_s < self._search_s:
            return []
        lost = [track for track in tracks if not track.in_view and frame.time_s - track.seen_s < LEAD_S]
        areas = self._leads + [around(track.face.box, LOST_WIDTHS) for track in lost]
        if not areas:
            return []
        zoom = frame.detail.size[0] / frame.picture.size[0]
        searched_px = sum(width * height for _, _, width, height in areas) * zoom**2
        self._search_s = frame.time_s + min(max(searched_px / SEARCHED_PX_PER_S, SHORTEST_PAUSE_S), SLOWEST_S)
        return [Search(area, self._smallest_px / zoom) for area in areas]

    def review(self, frame: Frame, visits: Sequence[Visit], find: Finding, is_ignored: Callable[[Box], bool]) -> None:
        """Once the visits have had this frame: decide whether the next needs the detail."""
        now_s = frame.time_s
        tracks = [visit.track for visit in visits]
        if frame.detail:
            self._detail_s = now_s
        self._note_announcements(visits)
        if now_s >= self._check_s:
            self._novelty.note(frame, _places_of_people(visits, now_s))
            self._check_s = now_s + check_pause_s(now_s - self._novelty.stirred_s)
            if now_s - self._enlarged_s >= ENLARGE_EVERY_S:
                found = self._search_enlarged(frame, tracks, find)
                self._small_faces = [around(face.box, LOST_WIDTHS) for face in found if not is_ignored(face.box)]
            self._leads = self._affordable_leads(now_s)

        is_for_a_face = any(self._needs_detail(visit, now_s) for visit in visits)
        wanted = is_for_a_face or bool(self._leads) or not self._can_hand_back(frame, tracks, find)
        self._keep_account(now_s, on_credit=bool(self._leads) and not is_for_a_face)
        self._remember(tracks, now_s if frame.detail else None)
        self.wants_detail = wanted

    def _search_enlarged(self, frame: Frame, tracks: Sequence[Track], find: Finding) -> list[Face]:
        """It finds a face among leaves, or beside another's body, where no motion is new."""
        areas = self._novelty.moved_since(math.nextafter(self._enlarged_s, math.inf))
        if not areas:
            return []
        self._enlarged_s = frame.time_s
        width, height = frame.picture.size
        lens = Lens(find, frame, stretched_to(frame.picture, (ENLARGEMENT * width, ENLARGEMENT * height)))
        known = [track.face.box for track in tracks if track.in_view]
        return [face for area in areas for face in lens(frame.image, SMALLEST_PX / ENLARGEMENT, area, known)]

    def _affordable_leads(self, now_s: float) -> list[Box]:
        least_s = 0.0 if self.wants_detail else WAKING_S + LEAD_S
        leads = []
        if self._credit_s > least_s:
            leads += self._novelty.new_since(now_s - LEAD_S)
        if self._credit_s + RESERVE_S > least_s and now_s - self._enlarged_s < LEAD_S:
            leads += self._small_faces
        return leads

    def _needs_detail(self, visit: Visit, now_s: float) -> bool:
        track = visit.track
        age_s = now_s - visit.started_s
        is_undecided = not visit.is_decided
        if track.face.width_px >= LARGE_PX and (age_s < LARGE_WAIT_S or not is_undecided):
            return False
        seen = self._seen.get(track.number)
        if not track.in_view:  # a face that the detail has not shown yet may be on its way
            return is_undecided and now_s - track.seen_s < (LEAD_S if seen is None else SEEK_LOST_S)
        if visit.doubts or visit.check.is_waiting or (is_undecided and age_s < SETTLE_S):
            return True
        if seen is None or seen.interruptions != track.interruptions:  # it may be someone else by now
            return True
        return visit.verdict != "identified" and track.face.width_px > GROWTH * seen.width_px

    def _can_hand_back(self, frame: Frame, tracks: Sequence[Track], find: Finding) -> bool:
        """Whether the small stream shows each face where the detail has it, as it does once a walker stops."""
        if self.awaits_detail(frame):
            return False
        if frame.detail is None:
            return True
        for track in tracks:
            if track.in_view:
                face = find.look(frame.image, track.face.points)
                is_there = distance_widths(face, track.face) < self._policy.off_mark_widths
                if face.score < self._policy.surely_a_face or not is_there:
                    return False
        return True

    def _keep_account(self, now_s: float, *, on_credit: bool) -> None:
        elapsed_s = min(now_s - self._reviewed_s, SLOWEST_S)
        self._reviewed_s = now_s
        self._credit_s = min(self._credit_s + CREDIT_PER_S * elapsed_s, MOST_CREDIT_S)
        if on_credit:
            self._credit_s -= elapsed_s if self.wants_detail else WAKING_S

    def _note_announcements(self, visits: Sequence[Visit]) -> None:
        """The leads were right, and are spent. Anyone else who has come gives a new one by moving on."""
        announced = {visit.id for visit in visits if visit.is_announced}
        if announced - self._announced:
            self._credit_s = MOST_CREDIT_S
            self._novelty.forget_new()
            self._small_faces = []
            self._leads = []
        self._announced = announced

    def _remember(self, tracks: Sequence[Track], detail_s: float | None) -> None:
        seen = {track.number: self._seen[track.number] for track in tracks if track.number in self._seen}
        for track in tracks:
            if track.seen_s == detail_s:
                seen[track.number] = _Seen(track.face.width_px, track.interruptions)
        self._seen = seen


def _places_of_people(visits: Sequence[Visit], now_s: float) -> list[Box]:
    """Where motion needs no other explanation. A companion's face there is the enlarged search's to find."""
    places = bodies([visit.track.face.box for visit in visits if visit.track.in_view])
    for visit in visits:
        track = visit.track
        is_there = track.in_view or now_s - track.seen_s < JUST_LOST_S
        if is_there and visit.is_announced and track.face.width_px >= SMALLEST_PX / ENLARGEMENT:
            places.append(around(track.face.box, NEARBY_WIDTHS))
    return places

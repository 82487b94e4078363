"""Who is in view of any camera, and visits that span a restart.

A visit that was open when the last run stopped is *carried*. If its person shows again at the same camera, it is
*resumed*: nothing is announced, and its `left` comes when they really go. Otherwise it ends as of the stop.
"""

from msgspec.structs import replace

from edgeface.visits.events import Event, Notice, timestamp

RESUME_WITHIN_S = 120  # after a longer stop, whoever is seen has arrived anew
GRACE_S = 15  # for the cameras to open and a face to be named again


class Presence:
    """Times here are seconds since the epoch."""

    def __init__(self, unfinished: list[Event], stopped_s: float, now_s: float) -> None:
        """`unfinished` are the announcements of the visits that were open when the last run stopped."""
        self.open = {event.visit: event for event in unfinished}  # the latest announcement of each open visit
        self._carried = dict(self.open)
        self._resumed: dict[str, Event] = {}  # by the watcher's new visit id
        self._stopped_s = stopped_s
        was_short_stop = 0 <= now_s - stopped_s < RESUME_WITHIN_S  # a clock that went back says nothing of its length
        self._give_up_s = now_s + GRACE_S if was_short_stop else now_s

    def seen_now(self, person: str) -> Event | None:
        """The announcement of this person's newest open visit."""
        for event in reversed(self.open.values()):
            if event.person == person:
                return event
        return None

    def nameless(self) -> list[Event]:
        """The latest announcements of the open visits that are a stranger's, or unclear."""
        return [event for event in self.open.values() if event.event != "identified"]

    def note(self, notice: Notice) -> Notice | None:
        """The notice as it should go out; None if it would announce a carried visit a second time."""
        event = notice.event
        if event.event == "left":
            return self._close(notice)

        carried = self._carried_on_by(event)
        if carried is None:
            self.open[event.visit] = event
            return notice
        self._resumed[event.visit] = self._carried.pop(carried.visit)
        unclear = self.open.pop(event.visit, None)
        if unclear is None:
            return None
        # The face goes on under the carried visit's id, so the one under which it was told as unclear ends here.
        return Notice(_left(unclear, event.time_s, event.time_s), verdict="unclear")

    def as_announced(self, left: Notice) -> Notice:
        """The end of a resumed visit under the id by which it was announced. The visit stays open."""
        announcement = self._resumed.get(left.event.visit)
        if announcement is None:
            return left
        return left._replace(event=_left(announcement, left.event.time_s, left.last_seen_s))

    def tick(self, now_s: float) -> list[Notice]:
        """A `left` for each carried visit whose person did not show again, to be noted like any other."""
        notices = []
        for announcement in list(self._carried.values()):
            may_resume = announcement.person is not None and now_s < self._give_up_s
            if not may_resume:
                del self._carried[announcement.visit]
                left_s = max(self._stopped_s, announcement.time_s)
                notices.append(Notice(_left(announcement, left_s, left_s), verdict=announcement.event))
        return notices

    def keep_only(self, people: set[str]) -> None:
        """Strip the name from the open visits of anyone else."""
        for visits in (self.open, self._carried, self._resumed):
            for key, event in visits.items():
                if event.person not in people:
                    visits[key] = replace(event, name=None, person=None)

    def _carried_on_by(self, event: Event) -> Event | None:
        """The announcement of the carried visit that `event` continues, if there is one."""
        earlier = self.open.get(event.visit)
        was_called_stranger = earlier is not None and earlier.event == "stranger"
        if event.event != "identified" or was_called_stranger:
            return None
        for carried in self._carried.values():
            if carried.person == event.person and carried.camera == event.camera:
                return carried
        return None

    def _close(self, left: Notice) -> Notice:
        announced = self.as_announced(left)
        self._resumed.pop(left.event.visit, None)
        self.open.pop(announced.event.visit, None)
        return announced


def _left(announcement: Event, time_s: float, seen_s: float) -> Event:
    return replace(
        announcement,
        event="left",
        id=f"{announcement.visit}-left",
        time=timestamp(time_s),
        duration=round(max(seen_s - announcement.time_s, 0.0), 2),
        seen_before=None,
    )

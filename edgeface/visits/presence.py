"""Who is in view of any camera, and visits that span a restart."""

from msgspec.structs import replace

from edgeface.visits.events import Event, Notice, timestamp

RESUME_WITHIN_S = 120  # after a longer stop, whoever is seen has arrived anew
GRACE_S = 15  # for the cameras to open and a face to be named again


class Presence:
    """Times here are seconds since the epoch."""

    def __init__(self, unfinished: list[Event], stopped_s: float, now_s: float) -> None:
        """`unfinished` are the announcements of the visits that were open when the last run stopped."""
        self.open = {event.visit: event for event in unfinished}
        self._carried = dict(self.open)
        self._resumed: dict[str, Event] = {}  # by the watcher's new visit id
        self._stopped_s = stopped_s
        self._give_up_s = now_s + (GRACE_S if 0 <= now_s - stopped_s < RESUME_WITHIN_S else 0)

    def seen_now(self, person: str) -> Event | None:
        return next((event for event in reversed(self.open.values()) if event.person == person), None)

    def note(self, notice: Notice) -> Notice | None:
        """The notice as it should go out; None if it would announce a carried visit a second time."""
        event = notice.event
        if event.event == "identified" and event.visit not in self.open:
            for earlier in self._carried.values():
                if (earlier.person, earlier.camera) == (event.person, event.camera):
                    self._resumed[event.visit] = self._carried.pop(earlier.visit)
                    return None
        if event.event == "left":
            if first := self._resumed.pop(event.visit, None):
                event = _left(first, event.time_s)
            self.open.pop(event.visit, None)
        elif event.event != "unclear":
            self.open[event.visit] = event
        return notice._replace(event=event)

    def tick(self, now_s: float) -> list[Notice]:
        """A `left` for each carried visit whose person did not show again, to be noted like any other."""
        over = [event for event in self._carried.values() if now_s >= self._give_up_s or event.person is None]
        for event in over:
            del self._carried[event.visit]
        return [Notice(_left(event, max(self._stopped_s, event.time_s)), event.event) for event in over]

    def keep_only(self, people: set[str]) -> None:
        """Strip the name from the open visits of anyone else."""
        for visits in (self.open, self._carried, self._resumed):
            for key, event in visits.items():
                if event.person not in people:
                    visits[key] = replace(event, name=None, person=None)


def _left(first: Event, time_s: float) -> Event:
    duration = round(time_s - first.time_s, 2)
    return replace(first, event="left", id=f"{first.visit}-left", time=timestamp(time_s), duration=duration)

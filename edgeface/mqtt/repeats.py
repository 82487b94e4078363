"""Events that Home Assistant missed because it came back to the broker later than this node did.

The node tries every second. Home Assistant tries every ten, and keeps no session in which events could wait for it.
"""

import threading
import time
from collections import deque
from typing import NamedTuple

from edgeface.mqtt.topics import LATE_AFTER_S
from edgeface.store.outbox import Waiting

LISTENS_BEFORE_BIRTH_S = 5  # its DISCOVERY_COOLDOWN: it says `online` this long after it has subscribed
MOST_AGE_S = LATE_AFTER_S - 1  # so that a repeat is still fresh when it is sent
MOST_EVENTS = 200


class _Sent(NamedTuple):
    sent_s: float  # on the monotonic clock
    waiting: Waiting


class Repeats:
    """For any thread."""

    def __init__(self) -> None:
        self._sent: deque[_Sent] = deque(maxlen=MOST_EVENTS)
        self._lock = threading.Lock()

    def note_sent(self, waiting: Waiting) -> None:
        if waiting.happened.age_s() < MOST_AGE_S:
            with self._lock:
                self._sent.append(_Sent(time.monotonic(), waiting))

    def clear(self) -> None:
        with self._lock:
            self._sent.clear()

    def take_missed(self, back_s: float, birth_s: float) -> list[Waiting]:
        """What is to be sent again. The node was back from an outage at `back_s`, on the monotonic clock."""
        with self._lock:
            since_outage = [sent for sent in self._sent if sent.sent_s >= back_s]
            self._sent.clear()
        if birth_s - back_s > LATE_AFTER_S:  # it has been restarted itself, and nobody else should hear of that
            return []
        missed_visits = set()
        missed = []
        for sent_s, waiting in since_outage:
            happened, event = waiting
            was_missed = sent_s < birth_s - LISTENS_BEFORE_BIRTH_S and happened.age_s() < MOST_AGE_S
            if was_missed and event.event != "left":
                missed_visits.add(event.visit)
                missed.append(waiting)
            elif event.event == "left" and event.visit in missed_visits:  # it must stay the visit's last word
                missed.append(waiting)
        return missed

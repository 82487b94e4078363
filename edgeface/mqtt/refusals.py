"""The topics on which the broker takes nothing from us, and when to try each again."""

import logging
import math
import re
import time
from typing import NamedTuple

from edgeface.mqtt.connection import Message
from edgeface.mqtt.topics import Topics
from edgeface.workers import Problem

log = logging.getLogger(__name__)
RETRY_S = 3  # a mended ACL lets an event through while it is still fresh


class _Refusal(NamedTuple):
    problem: Problem
    retry_s: float


class Refusals:
    """For one connection. The link's thread changes it, and any thread may ask for `problems`."""

    def __init__(self, topics: Topics) -> None:
        self.problems: tuple[Problem, ...] = ()
        self._event_topics = (topics.identity(), topics.identity(math.inf))
        self._status_topic = topics.status
        self._by_topic: dict[str, _Refusal] = {}
        self._unreadable: list[Problem] = []

    def note_answer(self, message: Message, reason: str) -> None:
        """`reason` is empty if the broker took it."""
        if reason:
            text = f"it refuses {_without_person(message.topic)} ({reason}); allow that in the broker's ACL"
            self._add(message.topic, "denied", text, time.monotonic() + RETRY_S)
        elif message.topic in self._by_topic:
            # The ACL has changed. Only an event can show whether its topics are still refused.
            for topic in (message.topic, *self._event_topics):
                self._by_topic.pop(topic, None)
            self._list_problems()

    def note_echo(self, message: Message, has_come_back: bool) -> None:
        """Of a large message under MQTT 3.1.1, which does not say why it drops one."""
        if has_come_back:
            self.note_answer(message, "")
            return
        text = f"it drops {_without_person(message.topic)}; check the broker's ACL and its message_size_limit"
        self._add(message.topic, "denied", text, time.monotonic() + RETRY_S)

    def note_too_large(self, message: Message) -> None:
        text = (
            f"it takes no packet of {message.packet_bytes} bytes, as {_without_person(message.topic)} needs; "
            "raise the broker's max_packet_size and message_size_limit"
        )
        self._add(message.topic, "too_large", text, math.inf)

    def note_unreadable(self, pattern: str, is_grave: bool) -> None:
        """It stands until the next connection, which subscribes again."""
        text = f"it refuses a subscription to {pattern}; allow that in the broker's ACL, and restart"
        log.error("the broker: %s", text)
        self._unreadable.append(Problem("The broker", "denied", text, is_grave, is_public=True))
        self._list_problems()

    def may_try(self, topic: str) -> bool:
        refusal = self._by_topic.get(topic)
        return refusal is None or time.monotonic() >= refusal.retry_s

    def state_to_retry(self) -> list[str]:
        return [topic for topic in self._by_topic if topic not in self._event_topics and self.may_try(topic)]

    def _add(self, topic: str, cause: str, text: str, retry_s: float) -> None:
        # Without `online`, Home Assistant ignores events.
        stops_events = topic in self._event_topics or topic == self._status_topic
        problem = Problem("The broker", cause, text, is_grave=stops_events, is_public=True)
        if problem not in self.problems:
            log.error("the broker: %s", text)
        self._by_topic[topic] = _Refusal(problem, retry_s)
        if problem not in self.problems:
            self._list_problems()

    def _list_problems(self) -> None:
        unwritable = dict.fromkeys(refusal.problem for refusal in self._by_topic.values())
        self.problems = (*unwritable, *self._unreadable)


def _without_person(topic: str) -> str:
    return re.sub("/person/[^/]+$", "/person/+", topic)

"""Each announcement's picture, published just before its event.

A phone fetches a notification's picture seconds later, by when the camera's last face may be the next visitor's. So
each picture also takes the next of a few slots, where it stays for a while beside the id of its event.
"""

import itertools
import logging
import threading
from typing import NamedTuple

import cv2
import msgspec

from edgeface.config import Config
from edgeface.mqtt.link import Link
from edgeface.mqtt.topics import Topics
from edgeface.store.retention import allows_picture
from edgeface.vision.align import Array
from edgeface.vision.photos import jpeg
from edgeface.visits.events import Event, Notice

log = logging.getLogger(__name__)
SLOTS = range(1, 9)  # a family that comes home together, each of them first unclear and then named
MOST_HELD = 32  # while the broker is away; each takes up to 200 kB
SMALLEST_PX = 256  # a phone shows a smaller picture as small as it is


class PictureLabel(msgspec.Struct, frozen=True):
    """The event that a slot's picture belongs to."""

    id: str | None = None
    visit: str | None = None


class _Held(NamedTuple):
    camera: str
    image: Array | None  # None if the event may have no picture


class Pictures:
    """The vision loop holds and clears, and the link's thread shows."""

    def __init__(self, config: Config, link: Link) -> None:
        self._config = config
        self._link = link
        self._topics = Topics(config.node)
        self._held: dict[str, _Held] = {}  # by the event's id, oldest first
        self._cameras: set[str] = set()  # whose last face has been shown
        self._slots = itertools.cycle(SLOTS)
        self._lock = threading.Lock()
        if config.mqtt.face_images and config.history.pictures == "none":
            log.warning('`face_images` publishes nothing, since `pictures` in [history] is "none"')
        self.clear()

    def hold(self, notice: Notice) -> None:
        """Until its event is sent. The broker retains a picture, so only one that may be kept is published."""
        event = notice.event
        if not self._config.mqtt.face_images or event.event == "left":
            return
        is_allowed = allows_picture(self._config.history.pictures, event.person)
        image = notice.portrait.image if notice.portrait and is_allowed else None
        with self._lock:
            self._held[event.id] = _Held(event.camera, image)
            if len(self._held) > MOST_HELD:
                del self._held[next(iter(self._held))]

    def show(self, event: Event) -> None:
        """Just before the event is sent."""
        with self._lock:
            held = self._take(event.id)
            if held is None:
                return
            face_topic = self._topics.face(held.camera)
            if held.image is None:  # or the visitor before would pass for this one
                self._link.retain(face_topic, b"")
                return
            self._cameras.add(held.camera)
            picture = jpeg(_large_enough(held.image))
            self._link.retain(face_topic, picture, again=True)
            self._fill(next(self._slots), picture, PictureLabel(event.id, event.visit))

    def clear(self) -> None:
        if not self._config.mqtt.face_images:
            return
        with self._lock:
            self._held = {event_id: _Held(held.camera, None) for event_id, held in self._held.items()}
            for camera in self._cameras:
                self._link.retain(self._topics.face(camera), b"")
            for slot in SLOTS:
                self._fill(slot, b"", PictureLabel())

    def _take(self, event_id: str) -> _Held | None:
        """Its camera's earlier pictures go too: their events are late, and must not replace a newer face."""
        if event_id not in self._held:
            return None
        camera = self._held[event_id].camera
        for earlier_id in list(itertools.takewhile(lambda held_id: held_id != event_id, self._held)):
            if self._held[earlier_id].camera == camera:
                del self._held[earlier_id]
        return self._held.pop(event_id)

    def _fill(self, slot: int, picture: bytes, label: PictureLabel) -> None:
        """An empty slot has a label too, since Home Assistant keeps its attributes when their topic is cleared."""
        self._link.retain(self._topics.picture(slot), picture)
        self._link.retain(self._topics.picture_label(slot), msgspec.json.encode(label))


def _large_enough(square: Array) -> Array:
    if len(square) >= SMALLEST_PX:
        return square
    return cv2.resize(square, (SMALLEST_PX, SMALLEST_PX), interpolation=cv2.INTER_CUBIC)

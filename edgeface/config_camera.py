"""A [[camera]] of the configuration file."""

import copy
import re
import zlib
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote, unquote, urlsplit

import msgspec
from msgspec import Meta

from edgeface.config_section import LABEL, Credentials, check_label, has_at_after_host, host_and_port, split_url
from edgeface.liveness.rules import Mode
from edgeface.vision.finder import SMALLEST_FACE_PX

MOST_CAMERAS = 64
Share = Annotated[float, Meta(ge=0, le=1)]
SourceKind = Literal["command", "usb", "mqtt", "http", "stream", "file"]
_TOPIC_LEVEL = r"[^\x00-\x1f+#/]"
_TOPIC_SOURCE = re.compile(rf"mqtt:(?!//)({_TOPIC_LEVEL}*/|\+/)*({_TOPIC_LEVEL}+|\+)")  # + is allowed, and # is not
_ASPECT = re.compile(r"[1-9][0-9]{0,3}:[1-9][0-9]{0,3}")


def _kind_of(source: str) -> SourceKind:
    if source.isdecimal() or source.startswith(("/dev/video", "/dev/v4l/")):
        return "usb"
    if source.startswith("mqtt:"):
        return "mqtt"
    if source.startswith(("http://", "https://")):
        return "http"
    if "://" in source:
        return "stream"
    return "file"


class CameraSettings(Credentials, kw_only=True):
    name: str = "camera"
    source: str | int | None = None
    command: Annotated[list[str], Meta(min_length=1)] | None = None
    detail: str | None = None  # the same view in more pixels
    aspect: str | None = None  # the picture's true shape, such as 16:9
    rotate: Literal[0, 90, 180, 270] = 0
    ignore: list[tuple[Share, Share, Share, Share]] = msgspec.field(default_factory=list)
    min_face_px: Annotated[int, Meta(ge=24, le=2000)] = SMALLEST_FACE_PX
    liveness: Mode = "on"
    poll_s: Annotated[float, Meta(ge=0.1, le=10)] = 1.0
    size: str | None = None  # to ask of a USB camera, such as 1280x720
    format: Literal["auto", "mjpeg", "yuyv", "h264"] = "auto"  # likewise
    hardware_decoding: bool = False
    ca_file: Path | None = None  # the camera's own certificate, or that of its authority

    def __post_init__(self) -> None:
        check_label(self.name, "camera name")
        self._check_password()
        has_source = self.source not in (None, "")
        has_command = self.command is not None
        if has_source == has_command:
            raise ValueError("a camera needs either `source` or `command`")
        if self.kind in ("stream", "http"):
            split_url(str(self.source), "a source such as rtsp://host:554/path")
        if self.kind == "mqtt" and not _TOPIC_SOURCE.fullmatch(self.address):
            raise ValueError("expected a source such as mqtt:frigate/door/person/snapshot")
        self._check_picture()
        self._check_detail()

    def _check_picture(self) -> None:
        if self.aspect is not None and not (_ASPECT.fullmatch(self.aspect) and 1 / 8 <= self.true_aspect <= 8):
            raise ValueError('expected an `aspect` such as "16:9"')
        if self.size is not None and not re.fullmatch(r"[1-9][0-9]{1,3}x[1-9][0-9]{1,3}", self.size):
            raise ValueError('expected a `size` such as "1280x720"')
        if self.kind != "usb" and (self.size or self.format != "auto"):
            raise ValueError("`size` and `format` are for USB cameras; set another camera's on the camera itself")

    def _check_detail(self) -> None:
        if self.detail is None:
            return
        if self.kind == "mqtt":
            raise ValueError("a camera on a topic can have no `detail`; have its sender publish larger pictures")
        detail_kind = _kind_of(self.detail)
        if detail_kind in ("stream", "http"):
            split_url(self.detail, "a `detail` such as rtsp://host:554/path")
        elif detail_kind != "file" or not self.detail:
            raise ValueError("expected a `detail` such as rtsp://host:554/path, or a video file")

    @property
    def true_aspect(self) -> float:
        """Width over height, before `rotate`; 0 if it is not given."""
        if self.aspect is None:
            return 0.0
        width, height = self.aspect.split(":")
        return int(width) / int(height)

    @property
    def of_detail(self) -> "CameraSettings | None":
        """The detail stream as a camera of its own, with the same login."""
        if self.detail is None:
            return None
        return msgspec.structs.replace(self, source=self.detail, command=None, detail=None, size=None, format="auto")

    @property
    def without_detail(self) -> "CameraSettings":
        return msgspec.structs.replace(self, detail=None)

    def for_topic(self, topic: str) -> "CameraSettings":
        """The camera of one of the topics that a source with + stands for. It is named after what each + matched."""
        levels = zip(self.address.removeprefix("mqtt:").split("/"), topic.split("/"), strict=False)
        matched = "-".join(level for wanted, level in levels if wanted == "+")
        name = f"{self.name}-{matched}"
        if not LABEL.fullmatch(name):  # the checksum keeps apart the names that lose the same letters
            name = f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:55]}-{zlib.crc32(topic.encode()):08x}"
        camera = copy.copy(self)  # unchecked, since a topic that has come needs no checking
        camera.name = name
        camera.source = f"mqtt:{topic}"
        return camera

    @property
    def kind(self) -> SourceKind:
        return "command" if self.command else _kind_of(str(self.source))

    @property
    def address(self) -> str:
        """The source, with the login in it where it is a URL. Never log this."""
        if self.kind not in ("stream", "http") or not (self.username or self.password):
            return str(self.source)
        parts = urlsplit(str(self.source))
        username = quote(self.username or unquote(parts.username or ""), safe="")
        password = quote(self.password or unquote(parts.password or ""), safe="")
        return parts._replace(netloc=f"{username}:{password}@{host_and_port(parts)}").geturl()

    @property
    def shown(self) -> str:
        """The source without anything that could be a secret: some cameras take a password in the path."""
        if self.kind in ("stream", "http"):
            parts = urlsplit(str(self.source))
            if has_at_after_host(parts):
                return f"its {parts.scheme} address (a password with / or ? goes in `password`)"
            return f"{parts.scheme}://{host_and_port(parts)}"
        if self.command:
            program, _, _ = self.command[0].partition(" ")  # a whole command line may have been put here
            return program
        return str(self.source)

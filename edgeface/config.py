"""The configuration file. docs/configuration.md describes every key."""

import os
import re
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import SplitResult, quote, unquote, urlsplit

import msgspec
from msgspec import Meta

from edgeface import config_file
from edgeface.errors import UserError

DEFAULT_WEB = "127.0.0.1:8590"
Share = Annotated[float, Meta(ge=0, le=1)]
Rate = Annotated[float, Meta(ge=1e-6, le=0.2)]
SourceKind = Literal["command", "usb", "mqtt", "http", "stream", "file"]
MQTT_PORT, MQTTS_PORT = 1883, 8883
_TOPIC_LEVEL = r"[^\x00-\x1f+#/]"
_TOPIC_SOURCE = re.compile(rf"mqtt:(?!//)({_TOPIC_LEVEL}*/|\+/)*({_TOPIC_LEVEL}+|\+)")  # + is allowed, and # is not
_ADDRESS_SIGNS = re.compile("[:@?=&]")  # usual in an address with a login, and rare in a file's name
_NO_LOGIN = {"username": None, "password": None, "credential": None}


class Section(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class Credentials(Section, kw_only=True):
    username: str | None = None
    password: str | None = None
    credential: str | None = None  # the name of a file that holds the password

    def _check_password(self) -> None:
        if re.search(r"[\x00-\x1f]", self.password or ""):
            raise ValueError("a backslash in the password was read as an escape; put it in 'single quotes'")


def _check_label(label: str, what: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", label):
        raise ValueError(f"the {what} {label!r} goes into topics, so use only ASCII letters, digits, - and _")


def _split(url: str, form: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and not _has_broken_login(parts):
            return parts
    except ValueError:
        pass  # its message could quote a password
    raise ValueError(f"expected {form}; a password with signs such as / # ? goes in `password`, not in the address")


def _has_at_after_host(parts: SplitResult) -> bool:
    """Either it is the camera's own, or a / ? or # in the password has made a piece of that the host."""
    return "@" in parts.path + parts.query + parts.fragment


def _has_broken_login(parts: SplitResult) -> bool:
    has_second_at = "@" in parts.netloc and _has_at_after_host(parts)
    return has_second_at or "@" in parts.fragment


def _host_and_port(parts: SplitResult) -> str:
    return parts.netloc.rpartition("@")[2]


class CameraSettings(Credentials, kw_only=True):
    name: str = "camera"
    source: str | int | None = None
    command: Annotated[list[str], Meta(min_length=1)] | None = None
    rotate: Literal[0, 90, 180, 270] = 0
    ignore: list[tuple[Share, Share, Share, Share]] = []
    min_face_px: Annotated[int, Meta(ge=24, le=2000)] = 32
    poll_s: Annotated[float, Meta(ge=0.1, le=10)] = 1.0

    def __post_init__(self) -> None:
        _check_label(self.name, "camera name")
        self._check_password()
        has_source = self.source not in (None, "")
        has_command = self.command is not None
        if has_source == has_command:
            raise ValueError("a camera needs either `source` or `command`")
        if self.kind in ("stream", "http"):
            _split(str(self.source), "a source such as rtsp://host:554/path")
        if self.kind == "mqtt" and not _TOPIC_SOURCE.fullmatch(self.address):
            raise ValueError("expected a source such as mqtt:frigate/door/person/snapshot")

    @property
    def kind(self) -> SourceKind:
        source = str(self.source)
        if self.command:
            return "command"
        if source.isdecimal() or source.startswith(("/dev/video", "/dev/v4l/")):
            return "usb"
        if source.startswith("mqtt:"):
            return "mqtt"
        if source.startswith(("http://", "https://")):
            return "http"
        if "://" in source:
            return "stream"
        return "file"

    @property
    def address(self) -> str:
        """The source, with the login in it where it is a URL. Never log this."""
        if self.kind not in ("stream", "http") or not (self.username or self.password):
            return str(self.source)
        parts = urlsplit(str(self.source))
        username = quote(self.username or unquote(parts.username or ""), safe="")
        password = quote(self.password or unquote(parts.password or ""), safe="")
        return parts._replace(netloc=f"{username}:{password}@{_host_and_port(parts)}").geturl()

    @property
    def shown(self) -> str:
        """The source without anything that could be a secret: some cameras take a password in the path."""
        if self.kind in ("stream", "http"):
            parts = urlsplit(str(self.source))
            if _has_at_after_host(parts):
                return f"its {parts.scheme} address (a password with / or ? goes in `password`)"
            return f"{parts.scheme}://{_host_and_port(parts)}"
        if self.command:
            program, _, _ = self.command[0].partition(" ")  # a whole command line may have been put here
            return program
        return str(self.source)


class Mqtt(Credentials, kw_only=True):
    url: str | None = None
    protocol: Literal["auto", "5", "3.1.1"] = "auto"
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    discovery: bool = True
    discovery_prefix: Annotated[str, Meta(pattern=r"\A[\w-]+(/[\w-]+)*\Z")] = "homeassistant"
    face_images: bool = False

    def __post_init__(self) -> None:
        self._check_password()
        if self.url is None:
            return
        form = "a broker such as mqtt://host:1883 or mqtts://host:8883"
        parts = _split(self.url, form)
        if parts.scheme not in ("mqtt", "mqtts") or parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError(f"expected {form}")
        if parts.scheme == "mqtt" and (self.ca_file or self.cert_file):
            raise ValueError("certificates are given, but mqtt:// does not encrypt; use mqtts://")
        self.username = self.username or unquote(parts.username or "") or None
        self.password = self.password or unquote(parts.password or "") or None
        if (self.password or self.credential) and not self.username:
            raise ValueError("a password needs a `username`")

    @property
    def tls(self) -> bool:
        return urlsplit(self.url or "").scheme == "mqtts"

    @property
    def address(self) -> tuple[str, int]:
        parts = urlsplit(self.url or "")
        usual_port = MQTTS_PORT if self.tls else MQTT_PORT
        return parts.hostname or "", parts.port or usual_port


class Web(Section, kw_only=True):
    listen: str | None = None  # "off" for none
    hosts: list[str] = []
    public_url: str | None = None  # where a reverse proxy shows the page
    cert_file: Path | None = None
    key_file: Path | None = None

    def __post_init__(self) -> None:
        if self.listen not in (None, "off") and _split(f"//{self.listen}", "HOST:PORT").port is None:
            raise ValueError(f"expected HOST:PORT, such as {DEFAULT_WEB}, or off")
        form = "a `public_url` such as https://home.example/faces/"
        if self.public_url is not None and _split(self.public_url, form).scheme not in ("http", "https"):
            raise ValueError(f"expected {form}")

    @property
    def address(self) -> tuple[str, int]:
        parts = urlsplit(f"//{self.listen or DEFAULT_WEB}")
        return parts.hostname or "", parts.port or 0


class Retention(Section, kw_only=True):
    days: Annotated[float, Meta(ge=0, le=36500)] = 30
    megabytes: Annotated[float, Meta(ge=1, le=1e6)] = 200
    pictures: Literal["all", "members", "none"] = "all"  # whose visits keep a picture


def default_state() -> Path:
    from_systemd = os.environ.get("STATE_DIRECTORY")
    if from_systemd:
        return Path(from_systemd)
    states = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    return Path(states) / "edgeface"


def _default_node() -> str:
    return re.sub(r"[^\w-]", "-", socket.gethostname(), flags=re.ASCII)


class Config(Section, kw_only=True):
    node: str = msgspec.field(default_factory=_default_node)
    state: Path = msgspec.field(default_factory=default_state)
    model: Path | None = None
    people: Path | None = None
    false_naming_rate: Rate | None = None
    camera: Annotated[list[CameraSettings], Meta(max_length=64)] = []
    mqtt: Mqtt = msgspec.field(default_factory=Mqtt)
    web: Web = msgspec.field(default_factory=Web)
    history: Retention = msgspec.field(default_factory=Retention)

    def __post_init__(self) -> None:
        _check_label(self.node, "node name")
        if len({camera.name for camera in self.camera}) < len(self.camera):
            raise ValueError("two cameras have one name; give each its own `name`")
        if self.mqtt.url is None and any(camera.kind == "mqtt" for camera in self.camera):
            raise ValueError("a camera on an MQTT topic needs `url` in [mqtt], or --broker")

    @property
    def model_folder(self) -> Path:
        return self.model or self.state / "model"

    @property
    def people_folder(self) -> Path:
        return self.people or self.state / "people"


def load(path: Path | None, **flags: Any) -> Config:
    """The file's settings under the flags that are not None. Paths in the file are relative to it."""
    if path:
        table = config_file.read(path)
        base = path.absolute().parent
    else:
        table = {}
        base = Path.cwd()

    def to_path(_: type, value: str) -> Path:
        if not isinstance(value, str):
            raise TypeError("expected a path in quotes")
        return base / Path(value).expanduser()

    given = {key: value for key, value in flags.items() if value is not None}
    _apply_flags(table, given)
    try:
        config = msgspec.convert(table, Config, dec_hook=to_path)
    except msgspec.ValidationError as error:
        raise UserError(f"{_origin(path, given)}: {config_file.explain(error)}") from error
    for camera in config.camera:
        if camera.kind == "file":
            video = Path(camera.address) if "source" in given else to_path(Path, camera.address)
            _check_is_no_address(camera, video)
            camera.source = str(video)
    return config


def _apply_flags(table: dict[str, Any], flags: dict[str, Any]) -> None:
    """Before any check, so that neither the file nor the flags need be complete alone."""
    for key in ("state", "model", "people"):
        if key in flags:
            table[key] = str(flags[key].absolute())
    if "node" in flags:
        table["node"] = flags["node"]
    if "web" in flags:
        _update_section(table, "web", {"listen": flags["web"]})
    if "broker" in flags:
        _update_section(table, "mqtt", {"url": flags["broker"]})
        if re.search("//.*:.*@", flags["broker"]):  # it brings a whole login of its own
            _update_section(table, "mqtt", _NO_LOGIN)
        elif "@" in flags["broker"]:
            _update_section(table, "mqtt", {"username": None})
    if "source" in flags:
        match table.get("camera"):
            case [dict(only_camera)]:  # it keeps its name and view, but not its login
                kept = only_camera
            case _:
                kept = {}
        table["camera"] = [kept | _NO_LOGIN | {"source": flags["source"], "command": None}]


def _update_section(table: dict[str, Any], name: str, values: Mapping[str, Any]) -> None:
    section = table.setdefault(name, {})
    if isinstance(section, dict):  # anything else is the file's mistake, which the checks name
        section.update(values)


def _origin(path: Path | None, flags: dict[str, Any]) -> str:
    """Where a mistake can be."""
    if path is None:
        return "the options"
    return f"{path}, with the options" if flags else str(path)


def _check_is_no_address(camera: CameraSettings, video: Path) -> None:
    """A mistyped address would be taken for a missing file, whose name is printed."""
    if _ADDRESS_SIGNS.search(camera.address) and not os.path.exists(video):  # noqa: PTH110 (Path's can raise the name)
        raise UserError(
            f"the source of the camera {camera.name} is neither a file nor an address such as rtsp://host:554/path; "
            "it is not shown, since it may hold a password"
        )


def unlock(config: Config, path: Path | None) -> Config:
    """Read each `credential` into `password`: from systemd, or else from credentials/ beside the file."""
    for login in (config.mqtt, *config.camera):
        if login.credential:
            login.password = _read_credential(login.credential, path)
    return config


def _read_credential(name: str, path: Path | None) -> str:
    from_systemd = os.environ.get("CREDENTIALS_DIRECTORY")
    if from_systemd:
        file = Path(from_systemd) / f"edgeface_{name}"
    else:
        file = (path or Path()).absolute().parent / "credentials" / name
    try:
        return file.read_text("utf-8-sig", errors="replace").rstrip("\r\n")
    except OSError as error:
        raise UserError(f"cannot read the credential {file}: {error.strerror}; see docs/service.md") from error

"""The configuration file. docs/configuration.md describes every key."""

import os
import re
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Meta

from edgeface import config_file
from edgeface.config_camera import MOST_CAMERAS
from edgeface.config_camera import CameraSettings as CameraSettings
from edgeface.config_household import Membership, Role
from edgeface.config_section import Credentials, Section, check_label, split_url
from edgeface.errors import UserError

DEFAULT_WEB = "127.0.0.1:8590"
Rate = Annotated[float, Meta(ge=1e-6, le=0.2)]
MQTT_PORT, MQTTS_PORT = 1883, 8883
_ADDRESS_SIGNS = re.compile("[:@?=&]")  # usual in an address with a login, and rare in a file's name
_OF_THE_SOURCE = ("detail", "size", "format")
_NO_LOGIN = {"username": None, "password": None, "credential": None}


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
        parts = split_url(self.url, form)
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
    hosts: list[str] = msgspec.field(default_factory=list)
    public_url: str | None = None  # where a reverse proxy shows the page
    cert_file: Path | None = None
    key_file: Path | None = None

    def __post_init__(self) -> None:
        if self.listen not in (None, "off") and split_url(f"//{self.listen}", "HOST:PORT").port is None:
            raise ValueError(f"expected HOST:PORT, such as {DEFAULT_WEB}, or off")
        form = "a `public_url` such as https://home.example/faces/"
        if self.public_url is not None and split_url(self.public_url, form).scheme not in ("http", "https"):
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
    camera: Annotated[list[CameraSettings], Meta(max_length=MOST_CAMERAS)] = msgspec.field(default_factory=list)
    mqtt: Mqtt = msgspec.field(default_factory=Mqtt)
    web: Web = msgspec.field(default_factory=Web)
    history: Retention = msgspec.field(default_factory=Retention)
    household: Membership | None = None

    def __post_init__(self) -> None:
        check_label(self.node, "node name")
        if len({camera.name for camera in self.camera}) < len(self.camera):
            raise ValueError("two cameras have one name; give each its own `name`")
        if self.mqtt.url is None and any(camera.kind == "mqtt" for camera in self.camera):
            raise ValueError("a camera on an MQTT topic needs `url` in [mqtt], or --broker")
        if self.mqtt.url is None and self.household:
            raise ValueError("the devices of a household meet on their broker; give `url` in [mqtt], or --broker")

    @property
    def role(self) -> Role | None:
        """None on a device that stands alone."""
        return self.household.role if self.household else None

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
            _check_is_no_address(camera.address, video, f"the source of the camera {camera.name}")
            camera.source = str(video)
        detail = camera.of_detail
        if detail and detail.kind == "file":
            video = to_path(Path, detail.address)
            _check_is_no_address(detail.address, video, f"the detail of the camera {camera.name}")
            camera.detail = str(video)
    return config


def camera_to_replay(path: Path | None, name: str | None, video: Path, detail: Path | None) -> CameraSettings:
    """The settings of the file's camera of this name, or else of its first, with recordings for its streams."""
    cameras = load(path).camera if path else []
    named = [camera for camera in cameras if name in (None, camera.name)]
    if name and not named:
        raise UserError(f"{path or 'the configuration'} has no camera named {name}; check the name")
    own = [camera for camera in named if camera.kind == "file" and Path(camera.address).resolve() == video.resolve()]
    camera = next(iter(own + named), CameraSettings(name="video", source=str(video.absolute())))
    own_detail = camera.of_detail if own else None
    if detail is None and own_detail and own_detail.kind == "file":
        detail = Path(own_detail.address)
    return msgspec.structs.replace(
        camera,
        source=str(video.absolute()),
        detail=str(detail.absolute()) if detail else None,
        command=None,
        size=None,
        format="auto",
    )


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
            case [dict(only_camera)]:  # it keeps its name and view, but not its login or what suits its source
                kept = {key: value for key, value in only_camera.items() if key not in _OF_THE_SOURCE}
            case _:
                kept = {}
        table["camera"] = [kept | _NO_LOGIN | {"source": flags["source"], "command": None}]
    if "liveness" in flags and isinstance(table.get("camera"), list):
        for camera in table["camera"]:
            if isinstance(camera, dict):
                camera["liveness"] = flags["liveness"]


def _update_section(table: dict[str, Any], name: str, values: Mapping[str, Any]) -> None:
    section = table.setdefault(name, {})
    if isinstance(section, dict):  # anything else is the file's mistake, which the checks name
        section.update(values)


def _origin(path: Path | None, flags: dict[str, Any]) -> str:
    """Where a mistake can be."""
    if path is None:
        return "the options"
    return f"{path}, with the options" if flags else str(path)


def _check_is_no_address(given: str, video: Path, what: str) -> None:
    """A mistyped address would be taken for a missing file, whose name is printed."""
    if _ADDRESS_SIGNS.search(given) and not os.path.exists(video):  # noqa: PTH110 (Path's can raise the name)
        raise UserError(
            f"{what} is neither a file nor an address such as rtsp://host:554/path; "
            "it is not shown, since it may hold a password"
        )


def unlock(config: Config, path: Path | None) -> Config:
    """Read each `credential` into `password`: from systemd, or else from credentials/ beside the file."""
    for login in (config.mqtt, config.household, *config.camera):
        if login and login.credential:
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

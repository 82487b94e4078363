"""Every topic of a node, with its payload. docs/mqtt.md describes them."""

from dataclasses import dataclass

LATE_AFTER_S = 30  # an older event must not open a door or ring a bell


@dataclass(frozen=True)
class Topics:
    """Node and camera names and people's ids are checked to be safe in a topic before they get here."""

    node: str

    def _under_node(self, levels: str) -> str:
        return f"edgeface/{self.node}/{levels}"

    def identity(self, age_s: float = 0) -> str:
        """An `Event`; never retained."""
        return self._under_node("identity_late" if age_s > LATE_AFTER_S else "identity")

    @property
    def status(self) -> str:
        """`online` or `offline`."""
        return self._under_node("status")

    @property
    def claim(self) -> str:
        """`ask <device>` or `hold <device>`, between devices; never retained."""
        return self._under_node("claim")

    @property
    def everything(self) -> str:
        return self._under_node("#")

    def person(self, person_id: str) -> str:
        """A `PersonState`."""
        return self._under_node(f"person/{person_id}")

    def camera(self, camera: str) -> str:
        """A `CameraState`."""
        return self._under_node(f"camera/{camera}")

    def face(self, camera: str) -> str:
        """A JPEG."""
        return self._under_node(f"face/{camera}")

    def picture(self, slot: int | str) -> str:
        """A JPEG."""
        return self._under_node(f"picture/{slot}")

    def picture_label(self, slot: int | str) -> str:
        """A `PictureLabel`."""
        return self._under_node(f"picture/{slot}/event")

    @property
    def unknown(self) -> str:
        """An `UnknownState`."""
        return self._under_node("unknown")

    @property
    def pause(self) -> str:
        """`ON` or `OFF`."""
        return self._under_node("pause")

    @property
    def set_pause(self) -> str:
        """`ON` or `OFF`, sent to the node."""
        return self._under_node("pause/set")

    def device(self, node: str) -> str:
        """On a hub: a `DeviceState`."""
        return self._under_node(f"device/{node}")

    @property
    def beacon(self) -> str:
        """On a hub: pieces of a sealed `Beacon`; never retained."""
        return self._under_node("household/beacon")

    def to(self, node: str) -> str:
        """Pieces of a sealed `Request` or `Answer`; never retained."""
        return self._under_node(f"household/to/{node}")

"""The section [household], by which several devices are one household. docs/household.md describes it."""

from typing import Literal

from edgeface.config_section import Credentials, check_label

Role = Literal["hub", "satellite"]


class Membership(Credentials, kw_only=True):
    role: Role
    hub: str | None = None  # the node that a satellite follows; without it, the first that it has met

    def __post_init__(self) -> None:
        self._check_password()
        if not self.password and not self.credential:
            raise ValueError("a household needs a `password` or a `credential`, the same on every device")
        if self.username:
            raise ValueError("a household has no `username`; that of the broker goes in [mqtt]")
        if self.hub is not None:
            check_label(self.hub, "hub's node name")
            if self.role == "hub":
                raise ValueError("`hub` says which hub a satellite follows; remove it on the hub itself")

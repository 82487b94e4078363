"""What the sections of the configuration share: logins, and the checks of names and addresses."""

import re
from urllib.parse import SplitResult, urlsplit

import msgspec

LABEL = re.compile(r"[A-Za-z0-9_-]{1,64}")  # of a node or a camera


class Section(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class Credentials(Section, kw_only=True):
    username: str | None = None
    password: str | None = None
    credential: str | None = None  # the name of a file that holds the password

    def _check_password(self) -> None:
        if re.search(r"[\x00-\x1f]", self.password or ""):
            raise ValueError("a backslash in the password was read as an escape; put it in 'single quotes'")


def check_label(label: str, what: str) -> None:
    if not LABEL.fullmatch(label):
        raise ValueError(f"the {what} {label!r} goes into topics, so use only ASCII letters, digits, - and _")


def split_url(url: str, form: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and not _has_broken_login(parts):
            return parts
    except ValueError:
        pass  # its message could quote a password
    raise ValueError(f"expected {form}; a password with signs such as / # ? goes in `password`, not in the address")


def has_at_after_host(parts: SplitResult) -> bool:
    """Either it is the camera's own, or a / ? or # in the password has made a piece of that the host."""
    return "@" in parts.path + parts.query + parts.fragment


def _has_broken_login(parts: SplitResult) -> bool:
    has_second_at = "@" in parts.netloc and has_at_after_host(parts)
    return has_second_at or "@" in parts.fragment


def host_and_port(parts: SplitResult) -> str:
    return parts.netloc.rpartition("@")[2]

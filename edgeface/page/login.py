"""The page's one password, its sessions, and the limit on guesses."""

import secrets
import time
from collections import deque
from pathlib import Path

import msgspec
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from itsdangerous import BadData, URLSafeTimedSerializer

from edgeface.errors import UserError
from edgeface.store.files import write_whole

SESSION_S = 30 * 86400  # a phone stays logged in from one month to the next
SHORTEST_PASSWORD = 10
# Guesses in a window: from one address, enough for typing errors; and from all, against someone with many addresses
WINDOW_S = 60
TRIES_EACH = 5
TRIES_IN_ALL = 30
PRIVATE = 0o600
_HASHER = PasswordHasher(time_cost=5, memory_cost=7 * 1024, parallelism=1)  # the default takes 64 MB


class _Secrets(msgspec.Struct):
    password_hash: str
    session_key: str


class Login:
    def __init__(self, state: Path) -> None:
        self.first_password_file = state / "first-password"
        self._file = state / "login.json"
        self._tries: deque[tuple[float, str]] = deque(maxlen=TRIES_IN_ALL)
        try:
            self._secrets = msgspec.json.decode(self._file.read_bytes(), type=_Secrets)
        except (FileNotFoundError, msgspec.DecodeError):
            password = "-".join(secrets.token_hex(3) for _ in range(3))
            write_whole(self.first_password_file, f"{password}\n".encode(), PRIVATE)
            self._renew(_HASHER.hash(password))

    def _renew(self, password_hash: str) -> None:
        """A new key ends every session."""
        self._secrets = _Secrets(password_hash, secrets.token_hex(32))
        write_whole(self._file, msgspec.json.encode(self._secrets), PRIVATE)

    def may_try(self, client: str) -> bool:
        """Counts the try before it is checked, so that parallel guesses count too."""
        recent = [who for when, who in self._tries if time.monotonic() - when < WINDOW_S]
        if recent.count(client) >= TRIES_EACH or len(recent) >= TRIES_IN_ALL:
            return False
        self._tries.append((time.monotonic(), client))
        return True

    def accepts(self, password: str) -> bool:
        try:
            return _HASHER.verify(self._secrets.password_hash, password)
        except VerificationError:
            return False

    def start_session(self, client: str) -> str:
        """The cookie: a signed and dated CSRF token."""
        others = [(when, who) for when, who in self._tries if who != client]
        self._tries = deque(others, maxlen=TRIES_IN_ALL)
        return self._signer().dumps(secrets.token_urlsafe(24))

    def _signer(self) -> URLSafeTimedSerializer:
        return URLSafeTimedSerializer(self._secrets.session_key)

    def token_of(self, cookie: str) -> str | None:
        try:
            return str(self._signer().loads(cookie.encode(errors="replace"), max_age=SESSION_S))
        except BadData:
            return None

    def end_sessions(self) -> None:
        self._renew(self._secrets.password_hash)

    def change(self, password: str) -> None:
        if len(password) < SHORTEST_PASSWORD:
            raise UserError(f"a password needs at least {SHORTEST_PASSWORD} characters")
        self._renew(_HASHER.hash(password))
        self.first_password_file.unlink(missing_ok=True)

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

SESSION_S = 30 * 86400
SHORTEST_PASSWORD = 10
WINDOW_S, TRIES_EACH, TRIES_IN_ALL = 60, 5, 30
_HASHER = PasswordHasher(time_cost=5, memory_cost=7 * 1024, parallelism=1)  # the default takes 64 MB


class _Secrets(msgspec.Struct):
    password_hash: str
    session_key: str


def _write_private(path: Path, content: bytes) -> None:
    new = path.with_suffix(".new")
    new.touch(mode=0o600)
    new.write_bytes(content)
    new.replace(path)


class Login:
    def __init__(self, state: Path) -> None:
        self._file, self.first_password_file = state / "login.json", state / "first-password"
        self._tries: deque[tuple[float, str]] = deque(maxlen=TRIES_IN_ALL)
        try:
            self._secrets = msgspec.json.decode(self._file.read_bytes(), type=_Secrets)
        except (FileNotFoundError, msgspec.DecodeError):
            password = "-".join(secrets.token_hex(3) for _ in range(3))
            _write_private(self.first_password_file, f"{password}\n".encode())
            self._renew(_HASHER.hash(password))

    def _renew(self, password_hash: str) -> None:
        self._secrets = _Secrets(password_hash, secrets.token_hex(32))
        _write_private(self._file, msgspec.json.encode(self._secrets))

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
        self._tries = deque((entry for entry in self._tries if entry[1] != client), TRIES_IN_ALL)
        return URLSafeTimedSerializer(self._secrets.session_key).dumps(secrets.token_urlsafe(24))

    def token_of(self, cookie: str) -> str | None:
        try:
            return str(
                URLSafeTimedSerializer(self._secrets.session_key).loads(cookie.encode(errors="replace"), SESSION_S)
            )
        except BadData:
            return None

    def end_sessions(self) -> None:
        self._renew(self._secrets.password_hash)

    def change(self, password: str) -> None:
        if len(password) < SHORTEST_PASSWORD:
            raise UserError(f"a password needs at least {SHORTEST_PASSWORD} characters")
        self._renew(_HASHER.hash(password))
        self.first_password_file.unlink(missing_ok=True)

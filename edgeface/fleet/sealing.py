"""Messages as the broker sees them: in pieces that fit its packets, each encrypted and authenticated on its own.

Both constructions are libsodium's, whole: Argon2id from the password to the key, and XChaCha20-Poly1305 with a random
nonce. The topic is authenticated too, so a piece cannot pass for another device's, or be sent back to its sender.
"""

import secrets
import time
import unicodedata
from typing import Annotated, NamedTuple

import msgspec
import nacl.exceptions
import nacl.pwhash.argon2id
import nacl.secret
from msgspec import Meta

from edgeface.fleet.messages import PROTOCOL, Speech, Token
from edgeface.store.roles import SALT_BYTES

MAGIC = b"edgeface"  # then the protocol in one byte: these two stay in every version. Then the salt.
HEADER_BYTES = len(MAGIC) + 1 + SALT_BYTES
WRAPPING_BYTES = 120  # at most, around a piece's content
PASSES = 3  # with the next line, RFC 9106's choice for a machine with little memory
MEMORY_BYTES = 64 * 2**20
MOST_KEYS = 8
FREE_DERIVATIONS = 3  # after these, a stream of made-up salts gets one derivation in each DERIVATION_S
DERIVATION_S = 10
MOST_MESSAGE_BYTES = 2_000_000


class NotOursError(ValueError):
    """No edgeface has sent it."""


class PasswordError(ValueError):
    """It was sealed with another password, or has been changed since."""


class ProtocolError(ValueError):
    def __init__(self, protocol: int) -> None:
        super().__init__(protocol)
        self.protocol = protocol


class Key(NamedTuple):
    salt: bytes
    cipher: nacl.secret.Aead


class _Piece(msgspec.Struct, frozen=True, array_like=True):
    message: Token
    offset: Annotated[int, Meta(ge=0)]
    message_bytes: Annotated[int, Meta(gt=0, le=MOST_MESSAGE_BYTES)]
    content: bytes


class Keyring:
    """The password's key under each hub's salt. For one thread."""

    def __init__(self, password: str) -> None:
        self._password = unicodedata.normalize("NFC", password).encode()
        self._keys: dict[bytes, Key] = {}  # the one used longest ago comes first
        self._trusted: Key | None = None
        self._paid_s = 0.0  # until when the derivations so far would have lasted, at the slow rate

    def trusted(self, salt: bytes) -> Key:
        """For the salt that this device has stored. Nothing on the broker can keep it from this key."""
        if self._trusted is None or self._trusted.salt != salt:
            self._trusted = self._keys.get(salt) or self._derive(salt)
        return self._trusted

    def heard(self, salt: bytes) -> Key | None:
        """For a salt from the broker. None while too many new ones have come."""
        if self._trusted and self._trusted.salt == salt:
            return self._trusted
        key = self._keys.pop(salt, None)
        if key is None:
            now_s = time.monotonic()
            if self._paid_s > now_s + (FREE_DERIVATIONS - 1) * DERIVATION_S:
                return None
            self._paid_s = max(self._paid_s, now_s) + DERIVATION_S
            key = self._derive(salt)
        self._keys[salt] = key
        if len(self._keys) > MOST_KEYS:
            del self._keys[next(iter(self._keys))]
        return key

    def _derive(self, salt: bytes) -> Key:
        secret = nacl.pwhash.argon2id.kdf(nacl.secret.Aead.KEY_SIZE, self._password, salt, PASSES, MEMORY_BYTES)
        return Key(salt, nacl.secret.Aead(secret))


def header(salt: bytes) -> bytes:
    """Alone it is a *knock*, by which a satellite that cannot open a hub's beacon lets that hub know."""
    return MAGIC + bytes([PROTOCOL]) + salt


def salt_in(payload: bytes) -> bytes:
    """Nothing vouches for it yet."""
    if not payload.startswith(MAGIC) or len(payload) == len(MAGIC):
        raise NotOursError
    protocol = payload[len(MAGIC)]
    if protocol != PROTOCOL:
        raise ProtocolError(protocol)
    if len(payload) < HEADER_BYTES:
        raise NotOursError
    return payload[len(MAGIC) + 1 : HEADER_BYTES]


def seal(key: Key, topic: str, speech: Speech, payload_bytes: int) -> list[bytes]:
    """The payloads to send, in order, none of them larger than `payload_bytes`."""
    whole = msgspec.msgpack.encode(speech)
    message = secrets.token_bytes(8)
    start = header(key.salt)
    room_bytes = payload_bytes - WRAPPING_BYTES
    payloads = []
    for offset in range(0, len(whole), room_bytes):
        piece = _Piece(message, offset, len(whole), whole[offset : offset + room_bytes])
        payloads.append(start + key.cipher.encrypt(msgspec.msgpack.encode(piece), aad=start + topic.encode()))
    return payloads


class Opener:
    """Joins the pieces of one message on each topic. It stores none before it has proved authentic."""

    def __init__(self) -> None:
        self._partial: dict[str, tuple[bytes, bytearray]] = {}  # by topic: the message's id, and what has come of it

    def open(self, key: Key, topic: str, payload: bytes) -> Speech | None:
        """None unless this piece completes a message."""
        try:
            plain = key.cipher.decrypt(payload[HEADER_BYTES:], aad=payload[:HEADER_BYTES] + topic.encode())
        except (nacl.exceptions.CryptoError, ValueError) as error:  # the latter for one that is too short
            raise PasswordError from error
        try:
            whole = self._join(topic, msgspec.msgpack.decode(plain, type=_Piece))
            return None if whole is None else msgspec.msgpack.decode(whole, type=Speech)
        except msgspec.DecodeError as error:
            raise ProtocolError(PROTOCOL) from error

    def _join(self, topic: str, piece: _Piece) -> bytearray | None:
        """A broker keeps the order. After a gap the message never ends, and its request is made again."""
        if piece.offset == 0:
            self._partial[topic] = piece.message, bytearray()
        message, content = self._partial.get(topic, (b"", bytearray()))
        if piece.message != message or piece.offset != len(content):
            return None
        content += piece.content
        if len(content) < piece.message_bytes:
            return None
        del self._partial[topic]
        return content

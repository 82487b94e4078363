"""What the broker sees of a household's messages, and what happens to any that are changed."""

import pytest

from edgeface.fleet import sealing
from edgeface.fleet.messages import Answer, Block
from edgeface.fleet.sealing import Keyring, NotOursError, Opener, PasswordError, ProtocolError, salt_in, seal

SALT = bytes(range(16))
TOPIC = "edgeface/hall/household/to/shed"
ANSWER = Answer(b"challenge", b"ticket", block=Block(b"a template " * 500, 5500))


@pytest.fixture
def key(monkeypatch):
    monkeypatch.setattr(sealing, "MEMORY_BYTES", 2**16)
    return Keyring("Zoë's password").trusted(SALT)


def opened(key, payloads, topic=TOPIC):
    opener = Opener()
    return [speech for payload in payloads if (speech := opener.open(key, topic, payload))]


def test_the_key_is_argon2id_of_the_password_as_another_library_derives_it():
    from argon2.low_level import Type, hash_secret_raw

    expected = hash_secret_raw(b"password", SALT, 3, 64 * 1024, 1, 32, Type.ID)
    assert bytes(Keyring("password").trusted(SALT).cipher) == expected


@pytest.mark.parametrize("size", [736, 2000, 32_000])
def test_a_message_comes_whole_from_pieces_that_fit_and_show_nothing(key, size):
    payloads = seal(key, TOPIC, ANSWER, size)
    assert max(map(len, payloads)) <= size
    assert b"template" not in b"".join(payloads)
    assert opened(key, payloads) == [ANSWER]


def test_a_password_is_the_same_however_its_accents_are_composed(key):
    assert opened(Keyring("Zoe\u0308's password").trusted(SALT), seal(key, TOPIC, ANSWER, 8000)) == [ANSWER]


def test_no_byte_can_be_changed_or_cut(key):
    [payload] = seal(key, TOPIC, Answer(b"challenge", b"ticket"), 8000)
    for place in range(len(payload)):
        flipped = payload[:place] + bytes([payload[place] ^ 1]) + payload[place + 1 :]
        for changed in (flipped, payload[:place]):
            with pytest.raises(PasswordError):
                opened(key, [changed])


def test_another_password_or_topic_opens_nothing(key):
    payloads = seal(key, TOPIC, ANSWER, 8000)
    with pytest.raises(PasswordError):
        opened(Keyring("another").trusted(SALT), payloads)
    with pytest.raises(PasswordError):
        opened(key, payloads, "edgeface/hall/household/to/gate")


def test_pieces_cannot_be_dropped_reordered_or_mixed(key):
    first, second, third = seal(key, TOPIC, ANSWER, 2000)
    _, of_another, _ = seal(key, TOPIC, ANSWER, 2000)
    for payloads in ([first, third], [first, third, second], [first, of_another, third], [second, third]):
        assert opened(key, payloads) == []


def test_another_protocol_is_told_from_noise():
    with pytest.raises(ProtocolError):
        salt_in(b"edgeface\x02")
    for noise in (b"", b"edgeface", b"edgeface\x01short", bytes(100)):
        with pytest.raises(NotOursError):
            salt_in(noise)


def test_made_up_salts_get_few_derivations_and_never_displace_the_stored_one(key):
    keyring = Keyring("password")
    own = keyring.trusted(SALT)
    keys = [keyring.heard(bytes([number]) * 16) for number in range(100)]
    assert sum(key is not None for key in keys) == sealing.FREE_DERIVATIONS
    assert keyring.heard(SALT) is own

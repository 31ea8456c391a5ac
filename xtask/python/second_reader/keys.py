"""Key slots, and what the data key seals."""

import hmac
from contextlib import suppress
from dataclasses import dataclass

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from .errors import Damaged, Key, require
from .wire import Fields, digest

IDENTITY = "pfi1-"


@dataclass
class Secrets:
    key: str | None = None
    """The text of a key file."""
    password: str | None = None


def derive(secret: bytes, salt: bytes, label: str) -> bytes:
    return HKDF(SHA256(), 32, salt, f"permafrost 2 {label}".encode()).derive(secret)


def unseal(key: bytes, context: bytes, sealed: bytes) -> bytes:
    try:
        return AESGCM(key).decrypt(sealed[:12], sealed[12:], context)
    except InvalidTag as error:
        raise Damaged("sealed bytes are not authentic") from error


def wrapping_key(slot: Fields, secrets: Secrets) -> bytes | None:
    match slot.byte():
        case 1 if secrets.key and not secrets.key.startswith(IDENTITY):
            salt, key = slot.take(16), bytes.fromhex(secrets.key)
            names = [slot.take(slot.unsigned(2)) for _ in range(3)]
            if names == [b"local", digest(key).hex()[:16].encode(), b""]:
                return derive(key, salt, "provider slot")
        case 2 if secrets.password:
            salt, memory, passes, lanes = slot.take(16), slot.unsigned(4), slot.unsigned(4), slot.unsigned(4)
            argon = Argon2id(salt=salt, length=32, iterations=passes, lanes=lanes, memory_cost=memory)
            return argon.derive(secrets.password.encode())
        case 3 if secrets.key and secrets.key.startswith(IDENTITY):
            identity = X25519PrivateKey.from_private_bytes(bytes.fromhex(secrets.key.removeprefix(IDENTITY)))
            public_keys = slot.take(64)
            shared = identity.exchange(X25519PublicKey.from_public_bytes(public_keys[32:]))
            return derive(shared, public_keys, "recipient slot")
    return None


def unlock(header: Fields, secrets: Secrets) -> bytes:
    """The data key, from a header whose features have been read."""
    slots = [Fields(slot) for slot in header.each(Fields.sized)]
    tagged, tag = header.data[: header.position], header.take(32)
    for slot in slots:
        key = wrapping_key(slot, secrets)
        data_key = None
        with suppress(Damaged):
            data_key = key and unseal(key, slot.data[: slot.position], slot.rest())
        if data_key:
            require(hmac.digest(derive(data_key, b"", "header"), tagged, "sha256") == tag, "the header is authentic")
            return data_key
    raise Key("no key slot opens")

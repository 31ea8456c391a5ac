"""Google Cloud KMS's `encrypt` and `decrypt`, written from their reference."""

import json
import os
from base64 import b64decode, b64encode
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from .google_storage import TOKEN
from .wire import Reply, Request

NONCE_BYTES = 12


def crc32c(data: bytes) -> str:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0x82F63B78 if crc & 1 else crc >> 1
    return str(crc ^ 0xFFFFFFFF)


def success(**fields: Any) -> Reply:
    return Reply(200, json.dumps(fields).encode(), {"content-type": "application/json"})


def error(code: int, status: str, message: str) -> Reply:
    return Reply(code, json.dumps({"error": {"code": code, "message": message, "status": status}}).encode())


class KeyRing:
    def __init__(self) -> None:
        self.versions: dict[str, list[AESGCM]] = {}
        self.disabled: set[str] = set()

    def add_version(self, name: str) -> None:
        """Makes the key, or rotates it."""
        self.versions.setdefault(name, []).append(AESGCM(os.urandom(32)))

    def encrypt(self, name: str, plaintext: bytes) -> bytes:
        nonce, versions = os.urandom(NONCE_BYTES), self.versions[name]
        return bytes([len(versions) - 1]) + nonce + bytes(versions[-1].encrypt(nonce, plaintext, None))

    def decrypt(self, name: str, ciphertext: bytes) -> bytes:
        nonce, sealed = ciphertext[1 : 1 + NONCE_BYTES], ciphertext[1 + NONCE_BYTES :]
        return bytes(self.versions[name][ciphertext[0]].decrypt(nonce, sealed, None))

    def __call__(self, request: Request) -> Reply:
        name, _, method = request.path.removeprefix("/v1/").rpartition(":")
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return error(401, "UNAUTHENTICATED", "The request has no valid credentials.")
        if request.method != "POST" or name not in self.versions:
            return error(404, "NOT_FOUND", f"CryptoKey {name} not found.")
        if name in self.disabled:
            return error(400, "FAILED_PRECONDITION", f"{name}/cryptoKeyVersions/1 is not enabled.")
        fields, field = json.loads(request.body), {"encrypt": "plaintext", "decrypt": "ciphertext"}[method]
        data, checksum = b64decode(fields.pop(field), validate=True), fields.pop(f"{field}Crc32c", None)
        if fields or checksum not in (None, crc32c(data)):
            return error(400, "INVALID_ARGUMENT", "A field is unknown, or a checksum does not match.")
        if method == "encrypt":
            sealed = self.encrypt(name, data)
            return success(
                name=f"{name}/cryptoKeyVersions/{len(self.versions[name])}",
                ciphertext=b64encode(sealed).decode(),
                ciphertextCrc32c=crc32c(sealed),
                **({"verifiedPlaintextCrc32c": True} if checksum else {}),
            )
        try:
            plain = self.decrypt(name, data)
        except (InvalidTag, IndexError, ValueError):
            return error(400, "INVALID_ARGUMENT", "Decryption failed: the ciphertext is invalid.")
        return success(plaintext=b64encode(plain).decode(), plaintextCrc32c=crc32c(plain))

"""The header and frames: checked, and unsealed where the archive is encrypted."""

from dataclasses import dataclass

from .errors import Unsupported, require
from .keys import Secrets, derive, unlock, unseal
from .stripes import Content
from .wire import Fields, digest

FEATURES = [
    "encryption",
    "partial",
    "source-dates",
    "source-conventions",
    "range-index",
    "files",
    "log-spelling",
    "sql-spelling",
    "dialects",
    "message-templates",
    "more-encodings",
    "implied-layouts",
    "borrowed-rows",
    "erasures",
]


@dataclass
class Reference:
    position: int
    length: int
    fingerprint: bytes


def read_reference(fields: Fields) -> Reference:
    return Reference(fields.varint(), fields.varint(), fields.take(8))


def read_features(fields: Fields) -> list[str]:
    features = fields.each(Fields.text)
    if unknown := [feature for feature in features if feature not in FEATURES]:
        raise Unsupported(f"unknown reader features: {unknown}")
    return features


class Frame:
    def __init__(self, kind: bytes, stored: bytes, data_key: bytes | None) -> None:
        self.kind = kind
        self.key = data_key and derive(data_key, stored[:16], "frame")
        self.payload = self.plain(0, stored[16:] if self.key else stored)

    def plain(self, number: int, stored: bytes) -> bytes:
        return unseal(self.key, self.kind + number.to_bytes(8, "little"), stored) if self.key else stored


class Frames:
    def __init__(self, content: Content, secrets: Secrets) -> None:
        self.content = content.data
        self.features = read_features(content.header)
        self.data_key = unlock(content.header, secrets) if "encryption" in self.features else None

    def read_frame_features(self, fields: Fields) -> list[str]:
        """Those that follow the fields of a layout or a catalog."""
        if not fields.data.startswith(b"F", fields.position):
            return []
        fields.byte()
        features = read_features(fields)
        require(set(features) <= set(self.features), "the header names the features of each frame")
        return features

    def at(self, reference: Reference, kind: bytes) -> Frame:
        fields = Fields(Fields(self.content, reference.position).take(reference.length))
        require(fields.take(4) == b"\xf2PF" + kind, "a frame starts with its magic and kind")
        stored, frame_digest = fields.sized(), fields.rest()
        require(digest(fields.data[:-32]) == frame_digest, "a frame matches its digest")
        require(frame_digest[:8] == reference.fingerprint, "a frame matches its reference")
        return Frame(kind, stored, self.data_key)

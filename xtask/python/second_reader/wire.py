"""Primitives: fields of bytes, fields of bits, and wrapping arithmetic."""

import hashlib
import zlib
from collections.abc import Callable
from typing import TypeVar

from .errors import require

T = TypeVar("T")
U64 = 2**64 - 1


def wrap(number: int, bits: int = 64) -> int:
    """The signed integer with the same low bits."""
    half = 1 << bits - 1
    return (number + half & 2 * half - 1) - half


def divide(number: int, divisor: int) -> int:
    """Division that rounds toward zero."""
    return number // divisor if number >= 0 else -(-number // divisor)


def unzigzag(code: int) -> int:
    return (code >> 1) ^ -(code & 1)


def checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


class Fields:
    """A cursor over fields that follow each other without padding."""

    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data = data
        self.position = position

    def take(self, count: int) -> bytes:
        start, self.position = self.position, self.position + count
        require(self.position <= len(self.data), "a field ends within its bytes")
        return self.data[start : self.position]

    def rest(self) -> bytes:
        return self.take(len(self.data) - self.position)

    def end(self) -> None:
        require(not self.rest(), "nothing follows the last field")

    def unsigned(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def byte(self) -> int:
        return self.unsigned(1)

    def accept(self, byte: int) -> bool:
        """Takes the next byte if it is this one."""
        is_next = self.data[self.position : self.position + 1] == bytes([byte])
        self.position += is_next
        return is_next

    def flag(self) -> bool:
        value = self.byte()
        require(value <= 1, "a flag is 0 or 1")
        return value == 1

    def varint(self, most: int = U64) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.byte()
            value |= (byte & 127) << shift
            if byte < 128:
                break
        require(byte < 128 and value <= most, f"a varint is at most {most}")
        return value

    def signed(self) -> int:
        return unzigzag(self.varint())

    def optional(self) -> int | None:
        code = self.varint()
        return code - 1 if code else None

    def sized(self) -> bytes:
        return self.take(self.varint())

    def text(self) -> str:
        return self.sized().decode()

    def each(self, read: Callable[["Fields"], T]) -> list[T]:
        return [read(self) for _ in range(self.varint())]


class Bits:
    """A cursor over bit fields, low bit first. Bits past the end read as 0."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0

    def take(self, width: int) -> int:
        start, shift = divmod(self.position, 8)
        self.position += width
        return int.from_bytes(self.data[start : start + 9], "little") >> shift & (1 << width) - 1

    def gamma(self) -> int:
        zeros = 0
        while not self.take(1):
            zeros += 1
            require(zeros < 64, "a gamma code ends")
        return (1 << zeros) + self.take(zeros) - 1

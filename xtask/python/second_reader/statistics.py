"""Checks that a chunk's statistics and Bloom filters are true of its values."""

import struct
from decimal import Decimal
from typing import Any

from .chunks import Chunk
from .errors import Unsupported, require
from .values import plain_values
from .wire import U64, Fields, digest, wrap


def check_statistics(data: bytes, chunk: Chunk) -> None:
    items = Fields(data).each(lambda item: (item.optional(), item.flag(), read_bound(item), read_bound(item)))
    require(len(items) == len(chunk.columns), "statistics have an item for each column")
    for (nulls, may_be_nan, lower, upper), column in zip(items, chunk.columns, strict=True):
        if lower is None and upper is None and column.filter is None:
            continue
        values = [value for value in plain_values(column.values) if value is not None]
        ordered = [value for value in values if value == value]
        require(nulls in (None, chunk.rows - len(values)), "the count of nulls is true")
        require(may_be_nan or len(ordered) == len(values), "a NaN is announced")
        require(lower is None or all(lower <= value for value in ordered), "no value is below the lower bound")
        require(upper is None or all(value <= upper for value in ordered), "no value is above the upper bound")
        if column.filter is not None:
            check_filter(column.filter, values)


def read_bound(fields: Fields) -> Any:
    def integer() -> int:
        return int.from_bytes(fields.sized(), "little", signed=True)

    match tag := fields.byte():
        case 0:
            return None
        case 1:
            return fields.flag()
        case 2:
            scale = wrap(fields.byte(), 8)
            return Decimal(f"{integer()}e{-scale}")
        case 3:
            return struct.unpack("<d", fields.take(8))[0]
        case 4 | 5:
            return integer()
        case 6:
            return fields.text()
    raise Unsupported(f"unknown bound {tag}")


def check_filter(block: bytes, values: list[Any]) -> None:
    value_class, probes, bits = block[0], block[1], block[2:]
    for value in values:
        h1, h2 = struct.unpack_from("<QQ", digest(filter_form(value_class, value)))
        places = ((h1 + i * h2 & U64) % (8 * len(bits)) for i in range(probes))
        require(all(bits[place // 8] >> place % 8 & 1 for place in places), "a filter holds every value")


def filter_form(value_class: int, value: Any) -> bytes:
    match value_class:
        case 2:
            return struct.pack("<d", float(value) + 0.0) if value == value else b"\xff" * 8
        case 4 | 5:
            return int(value).to_bytes(16, "little", signed=True)
        case 6:
            return str(value).encode()
    raise Unsupported(f"unknown class of filter {value_class}")

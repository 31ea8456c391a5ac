"""Arrow values in the plain forms that spelling, statistics and filters speak of."""

from decimal import Decimal
from typing import Any

import pyarrow as pa
from pyarrow import types

SECOND = 10**9
DAY = 86400 * SECOND
DAYS_IN_400_YEARS = 146097
UNIT_NANOSECONDS = {"s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1}


def tick(kind: pa.DataType) -> int | None:
    """The nanoseconds in one unit of a date, time or timestamp."""
    if types.is_date(kind):
        return DAY if kind == pa.date32() else 10**6
    return UNIT_NANOSECONDS[kind.unit] if types.is_time(kind) or types.is_timestamp(kind) else None


def stored_as(kind: pa.DataType) -> pa.DataType:
    return pa.int32() if kind.byte_width == 4 else pa.int64()


def plain_values(array: pa.Array) -> list[Any]:
    """Python's values, but nanoseconds for dates and times."""
    if types.is_dictionary(array.type):
        entries = plain_values(array.dictionary)
        return [None if key is None else entries[key] for key in array.indices.to_pylist()]
    if unit := tick(array.type):
        return [None if n is None else n * unit for n in array.view(stored_as(array.type)).to_pylist()]
    return list(array.to_pylist())


def array_of(values: list[Any], kind: pa.DataType) -> pa.Array:
    """The reverse of `plain_values`, where a number of any type may be a Decimal."""
    if unit := tick(kind):
        return pa.array([None if n is None else n // unit for n in values], stored_as(kind)).view(kind)
    if types.is_integer(kind) or types.is_floating(kind):
        convert = int if types.is_integer(kind) else float
        return pa.array([convert(n) if isinstance(n, Decimal) else n for n in values], kind)
    return pa.array(values, kind)

"""Arrays that are stored as the plainer values that they were made from."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

import numpy as np
import pyarrow as pa
from pyarrow import types

from .wire import Fields

CLOCK, PRINTED = 56, 57


@dataclass
class Recast:
    stored: pa.DataType
    undo: Callable[[pa.Array], pa.Array]


def read_recast(fields: Fields, kind: pa.DataType) -> Recast:
    if fields.accept(CLOCK):
        return Recast(pa.int64(), partial(each, kind, partial(clock_digits, fields.flag())))
    if fields.accept(PRINTED):
        flags, digits = fields.varint(3), fields.varint(38)
        reread = float if types.is_floating(kind) else Decimal if types.is_decimal(kind) else str
        stored = pa.float32() if flags & 1 else pa.float64()
        return Recast(stored, partial(each, kind, lambda value: reread(printed(value, digits, flags & 2 > 0))))
    return Recast(kind, lambda array: array)


def each(kind: pa.DataType, convert: Callable[..., object], array: pa.Array) -> pa.Array:
    return pa.array([None if value is None else convert(value) for value in array.to_pylist()], kind)


def clock_digits(has_seconds: bool, count: int) -> int:
    upper, last = divmod(abs(count), 60)
    digits = (upper // 60 * 100 + upper % 60 if has_seconds else upper) * 100 + last
    return digits if count >= 0 else -digits


def printed(value: float, digits: int, is_general: bool) -> str:
    if digits == 0:
        return str(np.format_float_scientific(np.float32(value), unique=True, trim="-"))
    return f"{value:.{digits}g}" if is_general else f"{value:.{digits - 1}e}"

"""A column's block, as an Arrow array and as a parent of other columns."""

import struct
from collections import Counter
from itertools import accumulate
from typing import TypeVar

import numpy as np
import pyarrow as pa
from pyarrow import types

from .errors import Unsupported
from .parents import Items, Parent, detached
from .streams import read_numbers, read_text_and_lead
from .wire import U64, Fields, wrap

T = TypeVar("T")
TEXTS = [pa.binary(), pa.large_binary(), pa.binary_view(), pa.string(), pa.large_string(), pa.string_view()]
INTERVAL_FIELDS = {"day_time_interval": [4, 4], "month_day_nano_interval": [4, 4, 8]}


def read_column(fields: Fields, kind: pa.DataType, rows: int, parents: list[Parent]) -> tuple[pa.Array, Parent]:
    reader = ArrayReader(fields, kind, Items(range(rows), parents))
    array = reader.read()
    fields.end()
    array.validate(full=True)
    lead = [0] * rows if reader.lead is None else reader.lead
    cells = array.dictionary_decode() if types.is_dictionary(kind) and is_text(kind.value_type) else array
    texts = cells.cast(pa.large_binary()).to_pylist() if is_text(cells.type) else [b""] * rows
    return array, Parent(lead, [1 - valid for valid in reader.valid], [text or b"" for text in texts])


def is_text(kind: pa.DataType) -> bool:
    return kind in TEXTS or types.is_fixed_size_binary(kind)


def little_endian(number: int, size: int) -> bytes:
    return (number % (1 << 8 * size)).to_bytes(size, "little")


def integers(numbers: list[int], size: int) -> pa.Buffer:
    return pa.py_buffer(b"".join(little_endian(number, size) for number in numbers))


def bitmap(bits: list[int]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(np.array(bits, np.uint8), bitorder="little").tobytes())


class ArrayReader:
    def __init__(self, fields: Fields, kind: pa.DataType, items: Items) -> None:
        self.fields, self.kind, self.items = fields, kind, items
        has_validity = not (types.is_null(kind) or types.is_union(kind) or types.is_run_end_encoded(kind))
        self.valid = read_numbers(fields, items) if has_validity and fields.flag() else [1] * len(items)
        self.present = items.only(i for i, valid in enumerate(self.valid) if valid)
        self.lead: list[int] | None = None

    def spread(self, values: list[T], null: T) -> list[T]:
        """A value for each item, from one for each that is not null."""
        rest = iter(values)
        return [next(rest) if valid else null for valid in self.valid]

    def numbers(self) -> list[int]:
        numbers = self.spread(read_numbers(self.fields, self.present), 0)
        if self.lead is None:
            self.lead = numbers
        return numbers

    def child(self, kind: pa.DataType, items: Items | int) -> pa.Array:
        return ArrayReader(self.fields, kind, detached(items) if isinstance(items, int) else items).read()

    def build(self, *buffers: pa.Buffer, children: list[pa.Array] | None = None) -> pa.Array:
        validity = None if all(self.valid) else bitmap(self.valid)
        return pa.Array.from_buffers(self.kind, len(self.items), [validity, *buffers], children=children)

    def read(self) -> pa.Array:
        kind, n = self.kind, len(self.items)
        offset_size = 8 if types.is_large_list(kind) or types.is_large_list_view(kind) else 4
        if types.is_null(kind):
            return pa.nulls(n)
        if types.is_boolean(kind):
            return self.build(bitmap(self.numbers()))
        if is_text(kind):
            cells, lead = read_text_and_lead(self.fields, self.present)
            self.lead = None if lead is None else self.spread(lead, 0)
            return pa.array(self.spread(list[bytes | None](cells), None), kind)
        if types.is_list(kind) or types.is_large_list(kind) or types.is_map(kind):
            lengths = self.numbers()
            items = self.items.only(i for i, length in enumerate(lengths) for _ in range(length))
            offsets = integers([0, *accumulate(lengths)], offset_size)
            return self.build(offsets, children=[self.child(kind.field(0).type, items)])
        if types.is_list_view(kind) or types.is_large_list_view(kind):
            sizes, offsets = integers(self.numbers(), offset_size), integers(self.numbers(), offset_size)
            return self.build(offsets, sizes, children=[self.child(kind.value_type, self.fields.varint())])
        if types.is_fixed_size_list(kind):
            return self.build(children=[self.child(kind.value_type, n * kind.list_size)])
        if types.is_struct(kind):
            return self.build(children=[self.child(field.type, n) for field in kind])
        if types.is_union(kind):
            return self.union()
        if types.is_dictionary(kind):
            keys = pa.array(self.numbers(), kind.index_type, mask=np.array(self.valid) == 0)
            values = self.child(kind.value_type, self.fields.varint())
            return pa.DictionaryArray.from_arrays(keys, values, ordered=kind.ordered)
        if types.is_run_end_encoded(kind):
            runs = self.fields.varint()
            ends = pa.array(accumulate(read_numbers(self.fields, detached(runs))), kind.run_end_type)
            return pa.RunEndEncodedArray.from_arrays(ends, self.child(kind.value_type, runs), kind)
        return self.build(self.fixed_width())

    def union(self) -> pa.Array:
        ids, members = self.numbers(), list(zip(self.kind.type_codes, self.kind, strict=True))
        if self.kind.mode == "sparse":
            return self.build(integers(ids, 1), children=[self.child(field.type, len(ids)) for _, field in members])
        counts: Counter[int] = Counter()
        offsets = []
        for type_id in ids:
            offsets.append(counts[type_id])
            counts[type_id] += 1
        children = [self.child(field.type, counts[type_id]) for type_id, field in members]
        return self.build(integers(ids, 1), integers(offsets, 4), children=children)

    def fixed_width(self) -> pa.Buffer:
        size = self.kind.byte_width
        if self.kind in (pa.float32(), pa.float64()):
            return integers(self.float_bits(size), size)
        if sizes := INTERVAL_FIELDS.get(str(self.kind)):
            parts = [[little_endian(number, part) for number in self.numbers()] for part in sizes]
            return pa.py_buffer(b"".join(map(b"".join, zip(*parts, strict=True))))
        numbers = [number & U64 for number in self.numbers()]
        for shift in range(64, 8 * size, 64):
            limbs = zip(numbers, self.numbers(), strict=True)
            numbers = [low | ((~limb if low >> shift - 1 else limb) & U64) << shift for low, limb in limbs]
        return integers(numbers, size)

    def float_bits(self, size: int) -> list[int]:
        match encoding := self.fields.byte():
            case 24:  # FloatBits
                least = -(1 << 8 * size - 1)
                return [least - x if least < x < 0 else x for x in self.numbers()]
            case 25:  # FloatDecimals
                power, digits, corrections = float(10 ** self.fields.varint(22)), self.numbers(), self.numbers()
                quotients = (struct.pack("<d" if size == 8 else "<f", float(x) / power) for x in digits)
                bits = (wrap(int.from_bytes(quotient, "little"), 8 * size) for quotient in quotients)
                return [near + correction for near, correction in zip(bits, corrections, strict=True)]
        raise Unsupported(f"unknown encoding of floats {encoding}")

"""A column's block, as an Arrow array and as a parent of other columns."""

from collections import Counter
from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import accumulate
from typing import TypeVar

import numpy as np
import pyarrow as pa
from pyarrow import types

from .errors import Unsupported
from .parents import Items, Parent, detached
from .recasts import read_recast
from .streams import ENTRIES, read_numbers, read_text_and_lead
from .wire import U64, Fields

T = TypeVar("T")
FIELDS, MATRIX, MEMBER = 58, 59, 60
TEXTS = [pa.binary(), pa.large_binary(), pa.binary_view(), pa.string(), pa.large_string(), pa.string_view()]
INTERVAL_FIELDS = {"day_time_interval": [4, 4], "month_day_nano_interval": [4, 4, 8]}


def read_column(
    fields: Fields, kind: pa.DataType, rows: int, parents: list[Parent], distance: int = 0
) -> tuple[pa.Array, Parent]:
    """`distance` is how far the column lies after its first parent."""
    recast = read_recast(fields, kind) if has_validity(kind) else None
    stored, matrix, lead = recast.stored if recast else kind, {}, None
    if recast and fields.accept(MATRIX):
        matrix = read_matrix(fields, stored, rows)
        array = matrix[0]
    elif recast and fields.accept(MEMBER):
        array = parents[0].matrix[distance]
    else:
        array, lead = read_as_stored(fields, stored, Items(range(rows), parents))
    nulls = [0] * rows
    if recast:
        own = array.indices if types.is_dictionary(kind) else array
        nulls = [int(is_null) for is_null in own.is_null().to_pylist()]
        array = recast.undo(array)
    fields.end()
    array.validate(full=True)
    cells = array.dictionary_decode() if types.is_dictionary(kind) and is_text(kind.value_type) else array
    texts = cells.cast(pa.large_binary()).to_pylist() if is_text(cells.type) else [b""] * rows
    return array, Parent(lead or [0] * rows, nulls, [text or b"" for text in texts], is_text(cells.type), matrix)


def read_array(fields: Fields, kind: pa.DataType, items: Items) -> pa.Array:
    if not has_validity(kind):
        return read_as_stored(fields, kind, items)[0]
    recast = read_recast(fields, kind)
    return recast.undo(read_as_stored(fields, recast.stored, items)[0])


def read_as_stored(fields: Fields, kind: pa.DataType, items: Items) -> tuple[pa.Array, list[int] | None]:
    """An array and its lead."""
    if has_validity(kind) and fields.accept(FIELDS):
        return read_fields(fields, kind, len(items)), None
    reader = ArrayReader(fields, kind, items)
    return reader.read(), reader.lead


def read_matrix(fields: Fields, kind: pa.DataType, rows: int) -> dict[int, pa.Array]:
    by_rows, width = fields.flag(), fields.varint()
    distances, cells = read_numbers(fields, detached(width)), read_array(fields, kind, detached(rows * width))
    return {at: cells[n::width] if by_rows else cells.slice(n * rows, rows) for n, at in enumerate(distances)}


def read_fields(fields: Fields, kind: pa.DataType, rows: int) -> pa.Array:
    def kinds_in(kind: pa.DataType) -> list[pa.DataType]:
        return (
            [pa.struct([]), *(k for field in kind for k in kinds_in(field.type))] if types.is_struct(kind) else [kind]
        )

    def assembled(kind: pa.DataType, columns: Iterator[pa.Array]) -> pa.Array:
        own = next(columns)
        if not types.is_struct(kind):
            return own
        children = [assembled(field.type, columns) for field in kind]
        return pa.Array.from_buffers(kind, rows, own.buffers()[:1], children=children)

    kinds = kinds_in(kind)
    blocks = [(fields.each(Fields.varint), fields.sized()) for _ in kinds]
    decoded: dict[int, tuple[pa.Array, Parent]] = {}
    for n in TopologicalSorter({n: parents for n, (parents, _) in enumerate(blocks)}).static_order():
        parents, block = blocks[n]
        offered = [decoded[parent][1] for parent in parents]
        decoded[n] = read_column(Fields(block), kinds[n], rows, offered, n - parents[0] if parents else 0)
    return assembled(kind, (decoded[n][0] for n in range(len(kinds))))


def has_validity(kind: pa.DataType) -> bool:
    return not (types.is_null(kind) or types.is_union(kind) or types.is_run_end_encoded(kind))


def is_text(kind: pa.DataType) -> bool:
    return kind in TEXTS or types.is_fixed_size_binary(kind)


def bits_of(value: float, size: int) -> int:
    with np.errstate(over="ignore"):
        return int(np.array(value).astype(f"<f{size}").view(f"<i{size}"))


def little_endian(number: int, size: int) -> bytes:
    return (number % (1 << 8 * size)).to_bytes(size, "little")


def integers(numbers: list[int], size: int) -> pa.Buffer:
    return pa.py_buffer(b"".join(little_endian(number, size) for number in numbers))


def bitmap(bits: list[int]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(np.array(bits, np.uint8), bitorder="little").tobytes())


class ArrayReader:
    def __init__(self, fields: Fields, kind: pa.DataType, items: Items) -> None:
        self.fields, self.kind, self.items = fields, kind, items
        self.valid = read_numbers(fields, items) if has_validity(kind) and fields.flag() else [1] * len(items)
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
        return read_array(self.fields, kind, detached(items) if isinstance(items, int) else items)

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
            size = self.fields.varint()
            is_attached = n > 0 and has_validity(kind.value_type) and self.fields.accept(ENTRIES)
            values = self.child(kind.value_type, self.items.first_uses(keys.to_pylist(), size) if is_attached else size)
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
                return [bits_of(float(x) / power, size) + more for x, more in zip(digits, corrections, strict=True)]
            case 26:  # FloatPowers
                streams = zip(self.numbers(), self.numbers(), self.numbers(), strict=True)
                return [bits_of(float(f"{x}e{power}"), size) + more for power, x, more in streams]
            case 27:  # FloatParts
                streams = zip(self.numbers(), self.numbers(), self.numbers(), strict=True)
                return [high << (49 if size == 8 else 20) | sign << 8 * size - 1 | low for high, sign, low in streams]
        raise Unsupported(f"unknown encoding of floats {encoding}")

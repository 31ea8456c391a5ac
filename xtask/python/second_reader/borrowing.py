"""The rows that a chunk borrows from earlier ones."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeVar

import pyarrow as pa
from pyarrow import types

from .arrays import read_column
from .errors import require
from .streams import Streams, read_streams
from .wire import Fields, unzigzag

T = TypeVar("T")
TICKS_PER_FLOAT = 10**6


@dataclass
class Origins:
    origins: list[tuple[int | None, int] | None]
    """For each row that is not new, a lender or None for the chunk itself, and a row there."""
    edited: list[int]

    def fill(self, new: Iterable[T], lent: Callable[[int, int], T], change: Callable[[int, T], T]) -> list[T]:
        rest = iter(new)
        cells: list[T] = []
        for row, origin in enumerate(self.origins):
            if origin is None:
                cell = next(rest)
            else:
                lender, earlier = origin
                cell = cells[earlier] if lender is None else lent(lender, earlier)
            cells.append(change(row, cell))
        return cells

    def read_changes(self, fields: Fields) -> tuple[dict[int, int], Streams]:
        """Each changed row with its entry in stream 1, and the streams."""
        among = self.edited if fields.flag() else range(len(self.origins))
        streams = read_streams(fields.sized())
        rows = [among[position] for position in positions(streams.numbers(0))]
        return dict(zip(rows, streams.numbers(1, len(rows)), strict=True)), streams


def positions(gaps: list[int]) -> list[int]:
    return [end - 1 for end in accumulate(gap + 1 for gap in gaps)]


def read_origins(block: bytes, rows: int, lender_rows: list[int]) -> Origins:
    streams = read_streams(block)
    places: list[tuple[int | None, int]] = [(n, row) for n, count in enumerate(lender_rows) for row in range(count)]
    places += [(None, row) for row in range(rows)]
    origins: list[tuple[int | None, int] | None] = []
    ends = [0, 0]
    for new, length, anchor, jump in zip(*map(streams.numbers, range(4)), strict=True):
        start = ends[anchor] + unzigzag(jump)
        ends = [start + length + 1, ends[0]]
        origins += [None] * new + [*places[start : ends[0]]]
    require(len(origins) <= rows, "the runs lie within their chunk")
    return Origins(origins + [None] * (rows - len(origins)), positions(streams.numbers(4)))


def plain_type(kind: pa.DataType) -> pa.DataType:
    if kind == pa.dictionary(pa.uint32(), pa.string()):
        return pa.string()
    if types.is_struct(kind):
        return pa.struct([field.with_type(plain_type(field.type)) for field in kind])
    if types.is_list(kind) or types.is_large_list(kind):
        item = kind.value_field.with_type(plain_type(kind.value_type))
        return pa.list_(item) if types.is_list(kind) else pa.large_list(item)
    return kind


@dataclass
class Patch:
    steps: dict[int, int]
    """The ticks of each changed row."""
    replacements: dict[int, pa.Array]

    def apply(self, origins: Origins, new: pa.Array, lenders: list[pa.Array | None]) -> pa.Array:
        """Each cell is an array of one."""
        plain = [None if lender is None else lender.cast(new.type) for lender in lenders]

        def lent(lender: int, row: int) -> pa.Array:
            values = plain[lender]
            return pa.nulls(1, new.type) if values is None else values.slice(row, 1)

        def change(row: int, cell: pa.Array) -> pa.Array:
            return stepped(cell, self.steps[row]) if self.steps.get(row) else self.replacements.get(row, cell)

        return pa.concat_arrays([new[:0], *origins.fill((new.slice(n, 1) for n in range(len(new))), lent, change)])


def read_patch(fields: Fields, origins: Origins, kind: pa.DataType) -> Patch:
    codes, _ = origins.read_changes(fields)
    unit = fields.varint()
    replaced = [row for row, code in codes.items() if code == 0]
    values = read_column(Fields(fields.sized()), kind, len(replaced), [])[0] if replaced else pa.nulls(0)
    steps = {row: unzigzag(code) * unit for row, code in codes.items()}
    return Patch(steps, {row: values.slice(n, 1) for n, row in enumerate(replaced)})


def stepped(cell: pa.Array, ticks: int) -> pa.Array:
    if types.is_float64(cell.type):
        return pa.array([(round(cell[0].as_py() * TICKS_PER_FLOAT) + ticks) / TICKS_PER_FLOAT])
    size = cell.type.byte_width
    old = int.from_bytes(cell.buffers()[1].slice(cell.offset * size, size).to_pybytes(), "little", signed=True)
    return pa.Array.from_buffers(
        cell.type, 1, [None, pa.py_buffer((old + ticks).to_bytes(size, "little", signed=True))]
    )


def read_spelling(data: bytes, origins: Origins, lenders: list[Streams]) -> Streams:
    fields = Fields(data)
    spelling = read_streams(fields.sized())
    while fields.position < len(data):
        stream, length = fields.varint(), fields.varint()
        lent = [lender.numbers(stream) for lender in lenders]
        spelling.streams[stream] = patched(fields, origins, spelling.numbers(stream, len(origins.origins)), lent)[
            :length
        ]
    return spelling


def patched(fields: Fields, origins: Origins, new: list[int], lenders: list[list[int]]) -> list[int]:
    changed, streams = origins.read_changes(fields)
    rest = iter(streams.numbers(2))
    renumberings = [{n: next(rest) for n in range(next(rest, 0))} for _ in lenders]

    def lent(lender: int, row: int) -> int:
        number = lenders[lender][row] if row < len(lenders[lender]) else 0
        return renumberings[lender].get(number, number)

    return origins.fill(new, lent, lambda row, number: changed.get(row, number))

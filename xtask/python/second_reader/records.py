"""Prints a chunk back to its source's bytes."""

import json
import re
import zlib
from collections.abc import Iterator
from itertools import accumulate, pairwise

import pyarrow as pa
import webencodings

from .cells import Syntax, print_cells
from .chunks import Chunk, Column
from .errors import require
from .logs import print_log
from .punctuation import Punctuation
from .sql import COPY, bytes_of, loosely
from .streams import Streams

OTHER = "_other"


def syntax_of(spelling: Streams) -> Syntax:
    code = spelling.texts(0)[0].decode()
    if code == "l":
        return Syntax(None, is_log=True)
    if code[0] == "s":
        return Syntax("\t" if ord(code[1]) == COPY else None, sql_escapes=ord(code[1]))
    if code[0] == "P":
        return Syntax(code[3:], punctuation=Punctuation(ord(code[1]), code[2].strip("\0"), code[3:]))
    return Syntax(None) if code == "j" else Syntax(code[1], padded=code[0] == "p")


def print_column(column: Column, syntax: Syntax) -> list[str]:
    return print_values(column.values, column.spelling, syntax)[0]


def with_stated_layouts(streams: Streams, chunk: Chunk) -> Streams:
    """The streams of JSON records, with a layout of its own for each row that a pattern serves."""
    stored, layouts = streams.numbers(1), []
    if stored[:1] != [0]:
        return streams
    while stored:
        layouts.append(stored[1 : 1 + stored[0]])
        stored = stored[1 + stored[0] :]
    *entries, closing = layouts[1]
    cells = [column.values.to_pylist() for column in chunk.columns]
    stated: list[int] = []
    for row, code in enumerate(streams.numbers(2, chunk.rows)):
        present = [entries[at : at + 3] for at in range(0, len(entries), 3) if cells[entries[at] - 2][row] is not None]
        implied = [n for place, (slot, *literals) in enumerate(present) for n in (literals[place > 0], slot)]
        layout = layouts[code] if code else [*implied, closing]
        stated += [len(layout), *layout]
    return Streams([streams.texts(0), stated, list(range(chunk.rows))])


def print_rows(chunk: Chunk, spelling: Streams) -> list[str]:
    syntax = syntax_of(spelling)
    columns = [print_column(column, syntax) for column in chunk.columns]
    if syntax.is_log:
        return print_log(chunk, columns, spelling)
    if syntax.sql_escapes not in (None, COPY):
        return print_objects(columns, spelling.after(2), chunk.rows, None)
    if syntax.delimiter is None:
        others = [cells for cells, column in zip(columns, chunk.columns, strict=True) if column.field.name == OTHER]
        return print_objects(
            columns, with_stated_layouts(spelling.after(2), chunk), chunk.rows, others[0] if others else None
        )
    endings, ending, lacking = spelling.texts(2), spelling.numbers(3, chunk.rows), spelling.numbers(4, chunk.rows)
    return [
        syntax.delimiter.join(cells[row] for cells in columns[: len(columns) - lacking[row]])
        + loosely(endings[ending[row]])
        for row in range(chunk.rows)
    ]


def print_chunk(chunk: Chunk, spelling: Streams) -> bytes:
    _, encoding, prefix, *patch_bytes = spelling.texts(0) + [b""] * (3 - len(spelling.texts(0)))
    patches = dict(zip(spelling.numbers(1), patch_bytes, strict=True))
    rows = print_rows(chunk, spelling)
    row_counts = spelling.numbers(5) or [chunk.rows]
    require(sum(row_counts) == chunk.rows, "the parts have all of a chunk's rows")
    texts = ["".join(rows[start:end]) for start, end in pairwise(accumulate(row_counts, initial=0))]
    parts = [encode(text, encoding, patches) for text in [loosely(prefix) + texts[0], *texts[1:]]]
    if spelling.numbers(5):
        expected = list(zip(spelling.numbers(6), spelling.numbers(7), strict=True))
        require([(len(part), zlib.crc32(part)) for part in parts] == expected, "each part matches its checksum")
    return b"".join(parts)


def encode(text: str, encoding: bytes, patches: dict[int, bytes]) -> bytes:
    if encoding == b"UTF-8" and not patches:
        return bytes_of(text)
    lines = re.split(r"(?<=[\r\n])", text)
    codec = webencodings.lookup(encoding.decode()).codec_info
    return b"".join(patches[n] if n in patches else codec.encode(line)[0] for n, line in enumerate(lines))


def print_values(array: pa.Array, spelling: Streams, syntax: Syntax) -> tuple[list[str], Streams]:
    """Each value's text, and the streams that are left for later arrays."""
    if pa.types.is_struct(array.type):
        children, rest = [], spelling.after(3)
        for n in range(array.type.num_fields):
            child, rest = print_values(array.field(n), rest, syntax)
            children.append(child)
        texts = print_objects(children, spelling, len(array), None, array.is_valid().to_pylist())
        return texts, rest
    if pa.types.is_list(array.type):
        items, rest = print_values(array.values, spelling.after(5), syntax)
        return print_lists(array, items, spelling), rest
    return print_cells(array, spelling, syntax), spelling.after(3)


def print_objects(
    children: list[list[str]], spelling: Streams, rows: int, others: list[str] | None, valid: list[bool] | None = None
) -> list[str]:
    literals, entries = [loosely(literal) for literal in spelling.texts(0)], iter(spelling.numbers(1))
    layouts = [[next(entries) for _ in range(length)] for length in entries]
    texts = []
    for row, choice in enumerate(spelling.numbers(2, rows)):
        if valid and not valid[row]:
            texts.append("null")
            continue
        spelled = (part for member in members(others[row] if others else "") for part in member)
        pieces = (
            literals[entry] if n % 2 == 0 else children[entry - 2][row] if entry >= 2 else next(spelled)
            for n, entry in enumerate(layouts[choice])
        )
        texts.append("".join(pieces))
    return texts


def print_lists(array: pa.Array, items: list[str], spelling: Streams) -> list[str]:
    empty, opening, between, closing = ([gap.decode() for gap in spelling.texts(n)] for n in range(4))
    choices, offsets = spelling.numbers(4, len(items) + len(array)), array.offsets.to_pylist()
    texts = []
    for row, valid in enumerate(array.is_valid().to_pylist()):
        start, end = offsets[row], offsets[row + 1]
        text = "".join((between if i > start else opening)[choices[i + row]] + items[i] for i in range(start, end))
        texts.append(text + (closing if end > start else empty)[choices[end + row]] if valid else "null")
    return texts


def elements(container: str) -> Iterator[str]:
    """The values of a JSON array, or an object's keys and values in turn, each as it is spelled."""
    decoder, separators = json.JSONDecoder(strict=False), re.compile(r"[\s,:]*")
    position = len(container) - len(container.lstrip()) + 1
    while (gap := separators.match(container, position)) and container[gap.end()] not in "]}":
        _, position = decoder.raw_decode(container, gap.end())
        yield container[gap.end() : position]


def members(json_object: str) -> Iterator[tuple[str, str]]:
    parts = elements(json_object)
    return zip(parts, parts, strict=True)

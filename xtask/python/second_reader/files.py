"""The list of files, the plain bytes, and each file's content."""

import lzma
from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import pyarrow as pa

from .errors import Damaged, require
from .streams import read_bytes
from .wire import Fields, digest

ROLE = b"permafrost.role"
LIST = b"/files"
BYTES = b"/bytes"
EDITED = 8
"""Added to the kind of a file that lost rows."""

SourceId = tuple[int, int]
"""The numbers of a table and of one of its sources."""


class Kind(IntEnum):
    FILE = 0
    FOLDER = 1
    LINK = 2
    VALUES = 3
    REBUILT = 4
    GZIP = 5
    ZSTD = 6


@dataclass
class Run:
    source: SourceId | None
    start: int
    length: int


@dataclass
class Entry:
    cells: dict[str, Any]
    content: list[Run]
    rows: list[Run]
    recipe: list[Run]


@dataclass
class File:
    entry: Entry
    content: bytes
    members: dict[bytes, bytes]
    """Those of a zip file that have a name."""


def role_of(schema: pa.Schema) -> bytes | None:
    role: bytes | None = (schema.metadata or {}).get(ROLE)
    return role if role in (LIST, BYTES) else None


def read_list(chunks: list[pa.RecordBatch]) -> dict[bytes, Entry]:
    """The rows that count, by their paths."""
    entries = {}
    for chunk in chunks:
        runs = [read_runs(chunk[name].to_pylist()) for name in ("content", "rows", "recipe")]
        for cells, content, rows, recipe in zip(chunk.to_pylist(), *runs, strict=True):
            cells["kind"] &= ~EDITED
            require(cells["kind"] in list(Kind), "a kind is known")
            entries[cells["path"]] = Entry(cells, content, rows, recipe)
    return entries


def read_runs(column: list[list[dict[str, Any]]]) -> list[list[Run]]:
    reach: dict[SourceId | None, int] = defaultdict(int)

    def read(cells: dict[str, Any]) -> Run:
        source = None if cells["table"] is None else (cells["table"], cells["source"])
        run = Run(source, reach[source] if cells["start"] is None else cells["start"], cells["length"])
        require(run.start >= 0 and run.length >= 0, "a run is not negative")
        reach[source] = max(reach[source], run.start + run.length)
        return run

    return [[read(cells) for cells in runs] for runs in column]


def read_plain_bytes(chunks: list[pa.RecordBatch]) -> bytes:
    plain = b""
    for chunk in chunks:
        require(chunk.num_rows == 1, "a chunk has one block")
        start, end, packed = (column[0].as_py() for column in chunk.columns)
        require(start == len(plain) and 1 <= end - start <= 2**26, "blocks follow each other")
        plain += read_block(Fields(packed), end - start)
    return plain


def read_block(fields: Fields, n: int) -> bytes:
    match fields.byte():
        case 0:
            block = read_bytes(fields, n)
        case 1:
            block = lzma.decompress(
                fields.rest(), lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2, "dict_size": max(n, 4096)}]
            )
        case method:
            raise Damaged(f"unknown method {method}")
    fields.end()
    require(len(block) == n, "a block has as many bytes as stated")
    return block


def read_file(entry: Entry, texts: dict[SourceId | None, bytes]) -> File:
    """`texts` has that of each exact source, and the plain bytes under None."""

    def gather(extents: list[Run]) -> bytes:
        require(all(run.source in texts for run in extents), "an extent lies in an exact source")
        return b"".join(Fields(texts[run.source], run.start).take(run.length) for run in extents)

    cells, content = entry.cells, gather(entry.content)
    require(all(name not in (b"", b".", b"..") for name in cells["path"].split(b"/")), "a path has plain names")
    require(0 not in cells["path"], "a path has no zero byte")
    if cells["kind"] == Kind.FILE:
        require((len(content), digest(content)) == (cells["bytes"], cells["sha256"]), "a file matches its digest")
    elif cells["kind"] >= Kind.REBUILT:
        require(digest(content) == cells["content_sha256"], "a file's content matches its digest")
    members = read_members(gather(entry.recipe), content) if cells["kind"] == Kind.REBUILT else {}
    return File(entry, content, members)


def read_members(recipe: bytes, content: bytes) -> dict[bytes, bytes]:
    """Follows a recipe as far as that can be done without its corrections."""
    steps, rest = Fields(recipe), Fields(content)
    members: dict[bytes, bytes] = defaultdict(bytes)
    name = b""
    while steps.position < len(recipe):
        match steps.byte():
            case 0:  # Literal
                steps.sized()
            case 1:  # Member
                name = steps.sized()
            case 2:  # Stored
                members[name] += rest.take(steps.varint())
            case 3:  # Deflated
                members[name] += rest.take(steps.varint(2**26))
                steps.sized()
            case 4:  # Primer
                pass
            case tag:
                raise Damaged(f"unknown step {tag}")
    rest.end()
    return {name: member for name, member in members.items() if name}

"""The catalog and its logs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa

from .errors import require
from .frames import Frames, Reference, read_reference
from .schemas import read_schema
from .streams import unpack
from .wire import Fields

T = TypeVar("T")


@dataclass
class Source:
    name: str
    format: str
    length: int
    digest: bytes
    rows: int
    other_lines: int
    exact: bool
    notes: bytes
    stored: int | None = None


@dataclass
class ChunkEntry:
    frame: Reference
    stored_length: int
    rows: int
    source: int
    schema: int


@dataclass
class TableEntry:
    name: str
    rows: int
    schema: pa.Schema
    chunk_schemas: list[bytes]
    sources: list[Source]
    chunks: list[ChunkEntry]
    statistics: list[bytes]


@dataclass
class Catalog:
    tables: list[TableEntry]
    has_lost_rows: bool


def read_catalog(frames: Frames, reference: Reference) -> Catalog:
    fields = Fields(unpack(frames.at(reference, b"R").payload))
    _created, _comment, _retention = fields.signed(), fields.text(), fields.varint()
    _quantization, _level, _indexes = fields.byte(), fields.byte(), fields.each(Fields.text)
    tables = fields.each(lambda table: read_table(table, frames))
    lost_rows = fields.each(lambda lost: (lost.varint(), lost.varint(), lost.optional()))
    features = frames.read_frame_features(fields)
    if "source-dates" in features:
        for table in tables:
            read_source_dates(fields, frames, table.sources)
    if "erasures" in features:
        _erasures = fields.each(lambda erasure: (erasure.signed(), erasure.varint(), erasure.varint()))
    return Catalog(tables, bool(lost_rows))


def read_source_dates(fields: Fields, frames: Frames, sources: list[Source]) -> None:
    end = 0
    for undated, count, stored in read_log(fields, frames, lambda run: (run.varint(), run.varint(), run.signed())):
        end += undated + count
        require(end <= len(sources), "only sources have dates")
        for source in sources[end - count : end]:
            source.stored = stored


def read_table(fields: Fields, frames: Frames) -> TableEntry:
    name, rows, schema = fields.text(), fields.varint(), read_schema(fields.sized())
    _usage = fields.each(lambda usage: (usage.text(), usage.varint()))
    _losses = fields.each(lambda loss: (loss.text(), loss.take(8)))
    _partitioned_by = fields.each(Fields.text)
    return TableEntry(
        name,
        rows,
        schema,
        chunk_schemas=read_log(fields, frames, Fields.sized),
        sources=read_log(fields, frames, read_source),
        chunks=read_log(fields, frames, read_chunk_entry),
        statistics=read_log(fields, frames, Fields.sized),
    )


def read_log(fields: Fields, frames: Frames, read: Callable[[Fields], T]) -> list[T]:
    pages = fields.each(lambda page: (page.varint(), unpack(frames.at(read_reference(page), b"P").payload)))
    records: list[T] = []
    for count, data in [*pages, (fields.varint(), fields.sized())]:
        page = Fields(data)
        records += [read(page) for _ in range(count)]
        page.end()
    return records


def read_source(fields: Fields) -> Source:
    return Source(
        name=fields.text(),
        format=fields.text(),
        length=fields.varint(),
        digest=fields.take(32),
        rows=fields.varint(),
        other_lines=fields.varint(),
        exact=fields.flag(),
        notes=fields.sized(),
    )


def read_chunk_entry(fields: Fields) -> ChunkEntry:
    return ChunkEntry(read_reference(fields), fields.varint(), fields.varint(), fields.varint(), fields.varint())

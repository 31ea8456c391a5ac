"""A chunk: its layout, its blocks, and their decoding in the order that parents demand."""

from dataclasses import dataclass
from graphlib import TopologicalSorter

import pyarrow as pa

from .arrays import read_column
from .borrowing import Origins, plain_type, read_origins, read_patch, read_spelling
from .catalog import ChunkEntry
from .errors import require
from .frames import Frame, Frames
from .parents import Parent
from .schemas import read_schema
from .streams import Streams, read_streams, unpack
from .wire import Fields, digest


@dataclass
class Column:
    field: pa.Field
    values: pa.Array
    spelling: Streams
    filter: bytes | None


@dataclass
class Chunk:
    place: tuple[int, int, int]
    """Its table, source and first row."""
    rows: int
    schema: bytes
    spelling: Streams | None
    columns: list[Column]


def read_chunk(frames: Frames, entry: ChunkEntry, earlier: dict[bytes, Chunk]) -> Chunk:
    """`earlier` has the chunks so far, by their fingerprints."""
    frame = frames.at(entry.frame, b"C")
    payload = Fields(frame.payload)
    _offset, place = payload.varint(), (payload.varint(), payload.varint(), payload.varint())
    layout = Fields(unpack(payload.sized()))
    rows, schema, records = layout.varint(), layout.sized(), layout.optional()
    links = layout.each(lambda column: (column.each(Fields.varint), column.optional()))
    stored = Fields(frames.content, entry.frame.position + entry.frame.length).take(entry.stored_length)
    blocks = read_blocks(layout, frame, Fields(stored))
    origins: Origins | None = None
    lenders: list[Chunk] = []
    if "borrowed-rows" in frames.read_frame_features(layout):
        _generation, listed = layout.varint(), layout.each(lambda lender: (lender.take(8), lender.varint()))
        require(all(name in earlier and earlier[name].rows == count for name, count in listed), "lenders come first")
        lenders = [earlier[name] for name, _ in listed]
        origins = read_origins(blocks[len(links)], rows, [lender.rows for lender in lenders])

    def spelling_of(data: bytes, lent: list[Streams | None]) -> Streams:
        return read_spelling(data, origins, [own or Streams([]) for own in lent]) if origins else read_streams(data)

    fields = read_schema(schema)
    require(len(fields) == len(links), "the layout has a column for each field")
    columns: dict[int, Column] = {}
    offers: dict[int, Parent] = {}
    for n in TopologicalSorter({n: parents for n, (parents, _) in enumerate(links)}).static_order():
        (parents, filter_block), block = links[n], Fields(blocks[n])
        kind, offered = fields[n].type, [offers[parent] for parent in parents]
        distance = n - parents[0] if parents else 0
        lent = [lending_column(lender, fields, n) for lender in lenders]
        spelling = Streams([])
        if records is not None:
            spelling = spelling_of(block.sized(), [column.spelling if column else None for column in lent])
        if origins and block.flag():
            patch = read_patch(block, origins, kind)
            new, offers[n] = read_column(block, kind, origins.origins.count(None), offered, distance)
            values = patch.apply(origins, new, [column.values if column else None for column in lent])
        else:
            values, offers[n] = read_column(block, kind, rows, offered, distance)
        columns[n] = Column(fields[n], values, spelling, None if filter_block is None else blocks[filter_block])
    record_spelling = None if records is None else spelling_of(blocks[records], [own.spelling for own in lenders])
    return Chunk(place, rows, schema, record_spelling, [columns[n] for n in range(len(links))])


def lending_column(lender: Chunk, fields: pa.Schema, n: int) -> Column | None:
    namesakes = [column for column in lender.columns if column.field.name == fields[n].name]
    paired = namesakes[fields.names[:n].count(fields[n].name) :][:1]
    return next((column for column in paired if plain_type(column.field.type) == plain_type(fields[n].type)), None)


def read_blocks(layout: Fields, frame: Frame, stored: Fields) -> list[bytes]:
    blocks = []
    for n in range(layout.varint()):
        length, is_stored = divmod(layout.varint(), 2)
        if is_stored:
            block = stored.take(length)
            require(digest(block) == layout.take(32), "a block matches its digest")
            blocks.append(frame.plain(n + 1, block))
        else:
            blocks.append(layout.take(length))
    stored.end()
    return blocks

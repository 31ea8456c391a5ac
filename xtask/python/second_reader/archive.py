"""A whole archive, with every check that the specification allows."""

from collections import defaultdict
from dataclasses import dataclass

import pyarrow as pa

from .catalog import TableEntry, read_catalog
from .chunks import Chunk, read_chunk
from .errors import Damaged, Unsupported, require
from .files import BYTES, LIST, File, SourceId, read_file, read_list, read_plain_bytes, role_of
from .frames import Frames, read_reference
from .hive import paths_of_rows, with_path_columns
from .keys import Secrets
from .records import print_chunk
from .statistics import check_statistics
from .stripes import read_content
from .widening import Place, conform, presented
from .wire import digest


@dataclass
class Table:
    name: str
    values: pa.Table
    sources: dict[str, bytes]
    """Those that come back byte for byte."""
    dates: dict[str, int]
    """Of the sources that have their own."""
    texts: dict[int, bytes]
    """Of each exact source, listed or not, by its number."""


@dataclass
class Archive:
    partial: bool
    healed: bool
    tables: list[Table]
    files: dict[bytes, File]


def read_archive(file: bytes, secrets: Secrets) -> Archive:
    try:
        content = read_content(file)
    except Damaged:
        check_version(file)
        raise
    check_version(content.data)
    frames = Frames(content, secrets)
    catalog = read_catalog(frames, read_reference(content.catalog))
    chunks: dict[bytes, Chunk] = {}
    tables = [read_table(frames, number, entry, chunks) for number, entry in enumerate(catalog.tables)]
    own = {role_of(table.values.schema): table.values.to_batches() for table in tables}
    require((LIST in own) == ("files" in frames.features), "the header tells whether there is a list of files")
    entries = read_list(own.get(LIST, []))
    texts: dict[SourceId | None, bytes] = {None: read_plain_bytes(own.get(BYTES, []))}
    for number, (table, entry) in enumerate(zip(tables, catalog.tables, strict=True)):
        texts |= {(number, source): text for source, text in table.texts.items()}
        table.values = with_path_columns(table.values, paths_of_rows(number, entry.sources, entries))
    return Archive(
        partial="partial" in frames.features or catalog.has_lost_rows,
        healed=content.healed,
        tables=[table for table in tables if not role_of(table.values.schema)],
        files={path: read_file(entry, texts) for path, entry in entries.items()},
    )


def check_version(start: bytes) -> None:
    if start[:5] != b"PRMS\x02":
        raise Unsupported("this is not format 2")


def read_table(frames: Frames, number: int, table: TableEntry, chunks: dict[bytes, Chunk]) -> Table:
    batches, rows = [], 0
    printed: dict[int, bytes] = defaultdict(bytes)
    earlier_rows: dict[int, int] = defaultdict(int)
    source_rows: dict[int, int] = defaultdict(int)
    for entry in table.chunks:
        source_rows[entry.source] += entry.rows
    for entry, statistics in zip(table.chunks, table.statistics, strict=True):
        chunk = chunks[entry.frame.fingerprint] = read_chunk(frames, entry, chunks)
        require(chunk.place == (number, entry.source, rows), "a chunk is where the catalog puts it")
        require((chunk.rows, chunk.schema) == (entry.rows, table.chunk_schemas[entry.schema]), "the catalog is true")
        check_statistics(statistics, chunk)
        place = Place(entry.source, earlier_rows[entry.source], source_rows[entry.source])
        batches.append(conform(chunk, table.schema, table.sources[entry.source].notes if table.sources else b"", place))
        earlier_rows[entry.source] += chunk.rows
        if chunk.spelling:
            printed[entry.source] += print_chunk(chunk, chunk.spelling)
        rows += chunk.rows
    require(rows == table.rows, "a table's rows are those of its chunks")

    texts = {n: printed[n] for n, source in enumerate(table.sources) if source.exact}
    for n, text in texts.items():
        source = table.sources[n]
        require((len(text), digest(text)) == (source.length, source.digest), f"{source.name} matches its digest")
    named = [(n, source) for n, source in enumerate(table.sources) if b"f" not in source.notes]
    sources = {source.name: texts[n] for n, source in named if source.exact}
    dates = {source.name: source.stored for _, source in named if source.stored is not None}
    return Table(table.name, pa.Table.from_batches(batches, presented(table.schema)), sources, dates, texts)

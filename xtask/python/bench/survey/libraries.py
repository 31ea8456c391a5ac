"""The crate and the Python package, between a table in memory and an archive."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa

import permafrost_archive as pf

from .. import library
from ..measure import best_of, best_time
from .shapes import Table


def measure(table: Table, program: Path) -> Iterator[tuple[str, float, float]]:
    """Each job's name, our seconds, and those of Polars."""
    source, archive, parquet = table.file("arrow"), table.folder / "from memory", table.folder / "out"
    frame = pl.read_parquet(table.file("parquet"))
    writing = best_time(lambda: frame.write_parquet(parquet, compression="zstd"), parquet)
    reading = best_time(lambda: pl.read_parquet(parquet))

    with library.started(program, source, archive) as ask:
        yield "freeze from memory, Rust", best_of(lambda: ask("freeze fast"), archive), writing
        yield "thaw to memory, Rust", best_of(lambda: ask("thaw")), reading
    with pa.OSFile(str(source)) as file:
        rows = pa.ipc.open_file(file).read_all()
    yield "freeze from memory, Python", best_time(lambda: pf.freeze(rows, archive, level="fast"), archive), writing
    yield "thaw to memory, Python", best_time(lambda: pf.thaw(archive)), reading

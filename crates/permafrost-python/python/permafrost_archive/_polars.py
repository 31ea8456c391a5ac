"""An archive as a Polars lazy frame."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyarrow as pa

from . import _options
from ._errors import LimitError, UsageError
from ._options import OpenOptions, Paths
from ._read import Archive

if TYPE_CHECKING:
    import polars as pl
    from typing_extensions import Unpack

MOST_DIGITS = 38


def scan_polars(path: Paths, **options: Unpack[OpenOptions]) -> pl.LazyFrame:
    """A lazy frame whose columns, limits and filters decide what is read from the archive."""
    import polars as pl
    from polars.io.plugins import register_io_source

    from ._pushdown import conditions

    _options.check_known("scan_polars", options, OpenOptions)
    archive = Archive(path, **options)
    schema = polars_frame(pa.Table.from_batches([], archive.schema)).schema
    # These are text to Polars, and numbers to the archive.
    long_numbers = {column.name for column in archive.schema if _is_long_number(column)}
    comparable = pl.Schema({name: dtype for name, dtype in schema.items() if name not in long_numbers})

    def read(
        columns: list[str] | None, predicate: pl.Expr | None, first_rows: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = schema.names() if columns is None else columns
        tested = [] if predicate is None else predicate.meta.root_names()
        # Polars counts rows by a column.
        needed = list(dict.fromkeys([*wanted, *tested])) or schema.names()[:1]
        terms = [] if predicate is None else conditions(predicate, comparable)
        # Its limit comes before its filter.
        rows = (0, first_rows)
        try:
            batches = archive.batches(needed, where=" AND ".join(terms) or None, rows=rows)
        except (UsageError, LimitError):  # A condition that the archive cannot take is left to Polars.
            batches = archive.batches(needed, rows=rows)
        for batch in batches:
            frame = polars_frame(pa.Table.from_batches([batch]))
            frame = frame if predicate is None else frame.filter(predicate)
            # The wanted columns come first. Selecting by name would take `*` for a pattern.
            yield frame.select(pl.nth(range(len(wanted or needed))))

    return register_io_source(read, schema=schema)


def polars_frame(table: pa.Table) -> pl.DataFrame:
    """Polars has no decimal of more than 38 digits, and would rename a column whose name is empty."""
    import polars as pl

    for position, column in enumerate(table.schema):
        if _is_long_number(column):
            table = table.set_column(position, column.name, table.column(position).cast(_polars_decimal(column.type)))
    frame = pl.DataFrame(table)
    if len(set(table.column_names)) == table.num_columns:
        frame.columns = table.column_names
    return frame


def _is_long_number(column: pa.Field) -> bool:
    return bool(pa.types.is_decimal256(column.type))


def _polars_decimal(kind: pa.Decimal256Type) -> pa.DataType:
    return pa.decimal128(kind.precision, kind.scale) if kind.precision <= MOST_DIGITS else pa.string()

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


def scan_polars(path: Paths, **options: Unpack[OpenOptions]) -> pl.LazyFrame:
    """A lazy frame whose columns, limits and filters decide what is read from the archive."""
    import polars as pl
    from polars.io.plugins import register_io_source

    from ._pushdown import conditions

    _options.check_known("scan_polars", options, OpenOptions)
    archive = Archive(path, **options)
    schema = pl.DataFrame(pa.Table.from_batches([], archive.schema)).schema

    def read(
        columns: list[str] | None, predicate: pl.Expr | None, first_rows: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = schema.names() if columns is None else columns
        tested = [] if predicate is None else predicate.meta.root_names()
        # Polars counts rows by a column.
        needed = list(dict.fromkeys([*wanted, *tested])) or schema.names()[:1]
        terms = [] if predicate is None else conditions(predicate, schema)
        # Its limit comes before its filter.
        rows = (0, first_rows)
        try:
            batches = archive.batches(needed, where=" AND ".join(terms) or None, rows=rows)
        except (UsageError, LimitError):  # A condition that the archive cannot take is left to Polars.
            batches = archive.batches(needed, rows=rows)
        for batch in batches:
            frame = pl.DataFrame(batch)
            yield (frame if predicate is None else frame.filter(predicate))[wanted or needed]

    return register_io_source(read, schema=schema)

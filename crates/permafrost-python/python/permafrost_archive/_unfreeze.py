"""Reading an archive as pandas frames, with the arguments of permafrost-framework 1.x."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _options
from ._errors import UsageError
from ._notes import index_columns
from ._options import Names, OpenOptions, Paths
from ._polars_types import polars_frame, polars_schema
from ._read import Archive, Query, _query

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import Unpack

OUTPUT_FORMATS = ("dataframe", "records", "json", "csv", "parquet", "xlsx")


def unfreeze(
    path: Paths,
    verify: bool = True,
    filter: Mapping[Any, Any] | None = None,
    row_range: tuple[int, int] | None = None,
    *,
    columns: Names | None = None,
    where: str | None = None,
    engine: str = "pandas",
    output_format: str = "dataframe",
    sep: str = ",",
    **options: Unpack[OpenOptions],
) -> Any:
    """Gives back the pandas frame that was frozen, or the rows of it that match.

    `filter` maps a column to a value, a list of values or a pair of bounds. `row_range` includes both its ends.
    What is read is checked whatever `verify` says.
    """
    _options.check_known("unfreeze", options, OpenOptions)
    if engine not in ("pandas", "polars"):
        raise UsageError(f"there is no engine {engine!r}; use pandas or polars")
    if output_format.lower() not in OUTPUT_FORMATS:
        raise UsageError(f"there is no output_format {output_format!r}; use one of {', '.join(OUTPUT_FORMATS)}")
    limit = options.pop("limit", None)
    archive = Archive(path, **options)
    query = Query(filter=filter, where=where, rows=(row_range[0], row_range[1] + 1) if row_range else None, limit=limit)
    if engine == "polars":
        table = archive.read(columns, **query)
        return polars_frame(table, polars_schema(table.schema, lambda name: [table.select([name])]))
    from . import _joining, _to_pandas

    schema = _joining.noted_schema(archive)
    columns, query["filter"] = _by_stored_names(columns, filter, schema)
    table = archive.read(columns, **query)
    if table.num_rows == 0 and any(map(pa.types.is_dictionary, table.schema.types)):
        # Categories come with a chunk.
        table = archive.read(columns, limit=1).slice(0, 0)
    frame = _to_pandas.to_frame(table, schema)
    if (index := _range_index(archive, query)) is not None:
        frame.index = index[: len(frame)]
    return _formatted(frame, output_format.lower(), sep)


def peek(
    path: Paths,
    verify: bool = True,
    filter: Mapping[Any, Any] | None = None,
    batch_size: int | None = None,
    *,
    columns: Names | None = None,
    where: str | None = None,
    **options: Unpack[OpenOptions],
) -> Iterator[pd.DataFrame]:
    """Yields the rows that match as frames of `batch_size` rows, or else of a chunk each."""
    from . import _joining, _to_pandas

    _options.check_known("peek", options, OpenOptions)
    limit = options.pop("limit", None)
    size, archive = _options.whole("batch_size", batch_size, 1), Archive(path, **options)
    schema = _joining.noted_schema(archive)
    columns, filter = _by_stored_names(columns, filter, schema)
    batches = archive.batches(columns, filter=filter, where=where, limit=limit)
    frames = (_to_pandas.to_frame(table, schema) for table in _tables(batches, size))
    index = _range_index(archive, Query(filter=filter, where=where))
    return frames if index is None else _with_index(frames, index)


def _range_index(archive: Archive, query: Query) -> pd.Index | None:
    """The index of the matching rows, where a lone Parquet or Arrow source holds it only as a range in its metadata.

    The table of several sources has a column for it.
    """
    import pandas as pd

    match (archive.schema.pandas_metadata or {}).get("index_columns"):
        case [{"kind": "range", "name": name, "start": int(start), "stop": int(stop), "step": int(step)}] if step:
            index = pd.RangeIndex(start, stop, step, name=name)
        case _:
            return None
    only_counts = name is None and (start, step) == (0, 1)
    if only_counts or len(index) != archive.num_rows:
        return None
    native = _query(None, {**query, "limit": None}, lambda: archive.schema)
    if query.get("filter") or query.get("where"):
        return index.take(archive._table.positions(native))
    return index[slice(*native["rows"])] if native["rows"] else index


def _with_index(frames: Iterator[pd.DataFrame], index: pd.Index) -> Iterator[pd.DataFrame]:
    first = 0
    for frame in frames:
        frame.index = index[first : first + len(frame)]
        first += len(frame)
        yield frame


def _by_stored_names(
    columns: Names | None, wanted: Mapping[Any, Any] | None, schema: pa.Schema
) -> tuple[list[str] | None, Mapping[Any, Any] | None]:
    """A frame's labels need not be text. Its index comes with any columns."""
    from . import _to_pandas

    if isinstance(wanted, Mapping):
        wanted = dict(zip(_to_pandas.stored_names(wanted, schema), wanted.values(), strict=True))
    if columns is None:
        return None, wanted
    names = _to_pandas.stored_names(_options.listed(columns), schema)
    return names + [name for name in index_columns(schema) if name not in names], wanted


def _tables(batches: Iterator[pa.RecordBatch], size: int | None) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    rows = 0
    for batch in batches:
        step = size or batch.num_rows
        while rows + batch.num_rows >= step:
            yield pa.Table.from_batches([*held, batch.slice(0, step - rows)])
            batch, held, rows = batch.slice(step - rows), [], 0
        if batch.num_rows:
            held.append(batch)
            rows += batch.num_rows
    if held:
        yield pa.Table.from_batches(held)


def _formatted(frame: pd.DataFrame, output_format: str, sep: str) -> Any:
    if output_format == "dataframe":
        return frame
    if output_format == "records":
        return frame.to_dict(orient="records")
    if output_format == "json":
        return frame.to_json(orient="records", date_format="iso", double_precision=15, force_ascii=False)
    if output_format == "csv":
        return frame.to_csv(sep=sep, index=False)
    file = io.BytesIO()
    (frame.to_parquet if output_format == "parquet" else frame.to_excel)(file, index=False)
    return file.getvalue()

"""Reading an archive as Arrow, or back into files."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

import pyarrow as pa

from . import _native, _options
from ._conditions import Condition, from_filter
from ._errors import UsageError, announce
from ._options import MOST_ROWS, Names, OpenOptions, Path, Paths

if TYPE_CHECKING:
    from typing_extensions import Unpack

# The hidden column of every table.
SOURCE_COLUMN = "_source"


class Query(TypedDict, total=False):
    """Which rows to read. `rows` counts from 0 and leaves out its end, and applies before any filter."""

    where: str | None
    filter: Mapping[Any, Any] | str | None
    rows: range | tuple[int | None, int | None] | None
    limit: int | None
    source: str | None


class ThawOptions(Query, OpenOptions, total=False):
    pass


def _is_json_filter(wanted: Mapping[Any, Any]) -> bool:
    return any(
        isinstance(value, Mapping) or (isinstance(value, list) and any(isinstance(item, Mapping) for item in value[:1]))
        for value in wanted.values()
    )


def _json_value(value: Any) -> Any:
    """A quoted value is read as its column's type."""
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _rows(rows: Any) -> tuple[int, int] | None:
    if rows is None:
        return None
    if isinstance(rows, range) and rows.step != 1:
        raise UsageError("rows takes no step")
    start, end = (rows.start, rows.stop) if isinstance(rows, range) else rows
    start, end = _options.whole("the start of rows", start) or 0, _options.whole("the end of rows", end)
    return start, MOST_ROWS if end is None else max(start, end)


def _query(
    columns: Names | None,
    query: Mapping[str, Any],
    schema: Callable[[], pa.Schema] = lambda: pa.schema([]),
    conditions: Sequence[Condition] = (),
) -> dict[str, Any]:
    """Only a filter for NaN asks for the `schema`."""

    def is_float(name: str) -> bool:
        return any(column.name == name and pa.types.is_floating(column.type) for column in schema())

    wanted = query.get("filter")
    if isinstance(wanted, Mapping) and _is_json_filter(wanted):
        wanted = json.dumps(wanted, default=_json_value)
    elif isinstance(wanted, Mapping):
        conditions = [*conditions, *from_filter(wanted, is_float)]
        wanted = None
    return {
        "columns": None if columns is None else _options.names_of(columns),
        "sql": _options.listed(query.get("where")),
        "json": wanted,
        "conditions": conditions,
        "rows": _rows(query.get("rows")),
        "limit": _options.whole("limit", query.get("limit")),
        "source": query.get("source"),
    }


class Archive:
    """One table of an archive, or of all in a folder, prefix or glob. It can be read any number of times.

    Polars, DuckDB and pyarrow take it as it is, through the Arrow stream interface. With `source` or `limit`, it has
    only the rows of those files, and only the first so many.
    """

    def __init__(self, path: Paths, **options: Unpack[OpenOptions]) -> None:
        _options.check_known("open", options, OpenOptions)
        self._opened: _native.Table | None = _native.Table(_options.opening(path, options), _options.common(options))
        self._announced: set[tuple[str, str]] = set()
        self._schema = self._table.schema()
        self._source = options.get("source")
        self._limit = _options.whole("limit", options.get("limit"))
        self.num_rows: int = min(self._table.rows(self._source), MOST_ROWS if self._limit is None else self._limit)
        self._announce()

    @functools.cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(self._schema)

    @property
    def notices(self) -> list[str]:
        """What was healed, widened or passed over so far, also while another library was reading."""
        return [text for _, text in self._table.notices()]

    def read(self, columns: Names | None = None, **query: Unpack[Query]) -> pa.Table:
        """The rows that match, as one table."""
        _options.check_known("read", query, Query)
        stream = self._table.read(self._within(_query(columns, query, lambda: self.schema)))
        table = pa.RecordBatchReader.from_stream(stream).read_all()
        self._announce()
        return table

    def batches(self, columns: Names | None = None, **query: Unpack[Query]) -> Iterator[pa.RecordBatch]:
        """The rows that match, a chunk at a time."""
        _options.check_known("batches", query, Query)
        return self._scan(_query(columns, query, lambda: self.schema))

    def close(self) -> None:
        """Lets go of the files, once any scans in progress end."""
        self._opened = None

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        """The interface lets a producer ignore `requested_schema`, which is safer than a cast that may round."""
        return self._table.scan(self._within(_query(None, {}))).stream().__arrow_c_stream__()

    def __enter__(self) -> Archive:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self.num_rows

    def __repr__(self) -> str:
        return f"<permafrost_archive.Archive: {self.num_rows:,} rows, {len(self.schema):,} columns>"

    @property
    def _table(self) -> _native.Table:
        if self._opened is None:
            raise UsageError("the archive is closed")
        return self._opened

    def _scan(self, query: Mapping[str, Any]) -> Iterator[pa.RecordBatch]:
        return self._announcing(self._table.scan(self._within(query)))

    def _within(self, query: Mapping[str, Any]) -> dict[str, Any]:
        """The query on the whole table that means the same as one on its own rows."""
        if query["source"] is not None and (self._source, self._limit) != (None, None):
            raise UsageError("the archive was opened with source= or limit=, so a query on it cannot have a source")
        rows = query["rows"]
        if self._limit is not None:
            rows = tuple(min(row, self._limit) for row in rows or (0, MOST_ROWS))
        return {**query, "rows": rows, "source": query["source"] if self._source is None else self._source}

    def _announcing(self, batches: _native.Batches) -> Iterator[pa.RecordBatch]:
        yield from map(pa.record_batch, batches)
        self._announce()

    def _announce(self) -> None:
        news = (
            [notice for notice in self._opened.notices() if notice not in self._announced]
            if self._opened is not None
            else []
        )
        self._announced.update(news)
        announce(news)


def open(path: Paths, **options: Unpack[OpenOptions]) -> Archive:
    """Opens a file, URL, folder, prefix or glob, or a list of them, and reads no rows yet."""
    return Archive(path, **options)


def thaw(path: Paths, columns: Names | None = None, **options: Unpack[ThawOptions]) -> pa.Table:
    """Reads the rows that match `where` and `filter`, and only the chunks and columns that it must."""
    _options.check_known("thaw", options, ThawOptions)
    opening: dict[str, Any] = dict(options)
    query = {name: opening.pop(name, None) for name in Query.__annotations__ if name != "source"}
    return Archive(path, **opening).read(columns, **query)


def thaw_to(
    path: Paths,
    output: Path,
    columns: Names | None = None,
    *,
    to: str | None = None,
    force: bool = False,
    progress: Callable[[str, int, int | None], object] | None = None,
    **options: Unpack[ThawOptions],
) -> dict[str, Any]:
    """Writes a file whose extension, or `to`, picks the format. A whole text source comes back byte for byte.

    If `output` is a folder, or ends with a separator, every file is restored there, under its own path.
    """
    _options.check_known("thaw_to", options, ThawOptions)
    common = _options.common({**options, "progress": progress})
    opening = _options.opening(path, options)
    query = _query(columns, options, lambda: pa.schema(_native.Table(opening, common).schema()))
    report = _native.thaw_to(opening, query, _options.path_of(output), to, force, common)
    return {**report, "notices": announce(report["notices"])}

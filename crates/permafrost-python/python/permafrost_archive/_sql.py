"""SQL over archives, on DuckDB, with the calls of permafrost-framework 1.x."""

from __future__ import annotations

import json
import os
import pathlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from . import _options
from ._errors import LimitError, UsageError
from ._options import OpenOptions, Path, Paths
from ._read import SOURCE_COLUMN, Archive

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    from typing_extensions import Unpack

_ENDINGS = (".permafrost", ".pf", ".jzm", "/")

_registered: dict[str, tuple[str, OpenOptions]] = {}


def query(
    sql: str,
    key: Any = None,
    verify: bool = True,
    *,
    tables: Mapping[str, Paths | Archive] | None = None,
    parameters: Sequence[Any] | Mapping[str, Any] | None = None,
    output: str = "dataframe",
    **options: Any,
) -> Any:
    """Runs a SELECT of DuckDB, and returns a pandas frame, or with `output="arrow"` a pyarrow table.

    A table is a quoted path such as `'sales.permafrost'`, a name in `tables`, or a name from `register`. Each is opened
    with the `options` of `open`. What is read is checked whatever `verify` says.
    """
    import duckdb

    from ._dataset import Dataset

    _options.check_known("query", options, OpenOptions)
    if output not in ("dataframe", "arrow"):
        raise UsageError(f"there is no output {output!r}; use dataframe or arrow")
    with duckdb.connect() as connection:
        ((serialised,),) = connection.execute("select json_serialize_sql(?)", [sql]).fetchall()
        parsed = json.loads(serialised)
        if parsed["error"]:
            raise UsageError(f"the query must be a SELECT: {parsed['error_message']}")
        opened = _open_all(set(_values_of("table_name", parsed)), tables or {}, {"key": key, **options})
        is_secret = any(archive._table.is_encrypted() for archive in opened.values())
        if is_secret:
            # DuckDB would spill plaintext into the working folder, and cannot encrypt without an extension.
            connection.execute("set temp_directory = ''")
        with_source = any(SOURCE_COLUMN in map(str.lower, parts) for parts in _values_of("column_names", parsed))
        datasets = []
        for name, archive in opened.items():
            if len(set(archive.schema.names)) < len(archive.schema):
                # A dataset's columns go by their names.
                connection.register(name, archive)
            else:
                datasets.append(Dataset(archive, with_source))
                connection.register(name, datasets[-1])
        try:
            result = connection.sql(sql, params=parameters)
            table = result.to_arrow_table()
            return _frame(table) if output == "dataframe" else table
        except Exception as error:
            for dataset in datasets:
                if dataset.failures:
                    raise dataset.failures[0] from None
            if is_secret and isinstance(error, duckdb.OutOfMemoryException):
                raise LimitError(
                    "the query outgrows the memory, and DuckDB would spill an encrypted archive as plaintext;"
                    " ask for fewer rows or columns, or use `permafrost sql --memory`"
                ) from error
            raise


def _frame(table: pa.Table) -> pd.DataFrame:
    """With the types that `unfreeze` gives, since DuckDB's own frame rounds decimals and large integers to floats."""
    import pyarrow as pa

    from ._to_pandas import to_frame

    for position, field in enumerate(table.schema):
        # A sum of integers comes as a decimal without places.
        if pa.types.is_decimal(field.type) and field.type.scale == 0:
            with suppress(pa.ArrowInvalid):
                table = table.set_column(position, field.name, table.column(position).cast(pa.int64()))
    return to_frame(table, table.schema)


def _values_of(wanted: str, node: Any) -> Iterator[Any]:
    """What a parsed statement has under a key, at any depth."""
    if isinstance(node, dict) and wanted in node:
        yield node[wanted]
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _values_of(wanted, child)


def _open_all(names: set[str], tables: Mapping[str, Paths | Archive], options: dict[str, Any]) -> dict[str, Archive]:
    """The archives that some of a query's tables stand for. To DuckDB, a name is the same in any letter case."""
    known: dict[str, tuple[Paths | Archive, OpenOptions]] = {name.lower(): own for name, own in _registered.items()}
    known.update({name.lower(): (own, {}) for name, own in tables.items()})
    opened: dict[str, Archive] = {}
    for name in sorted(names):
        is_path = name.lower() not in known
        if is_path and not name.lower().endswith(_ENDINGS):
            continue
        if name.lower() in opened and is_path:
            raise UsageError(f"DuckDB takes {name!r} for another path in other letters; name one of them in tables=")
        given, own = (name, {}) if is_path else known[name.lower()]
        opened[name.lower()] = given if isinstance(given, Archive) else Archive(given, **{**options, **own})
    return opened


def register(alias_or_path: Path, path: Path | None = None, **options: Unpack[OpenOptions]) -> None:
    """Gives an archive a name for `query`, by default that of its file. It is opened anew for each query."""
    _options.check_known("register", options, OpenOptions)
    place = _options.path_of(alias_or_path if path is None else path)
    name = pathlib.PurePath(place).stem if path is None else _options.path_of(alias_or_path)
    # A closing separator is kept, since it says that a folder is meant.
    _registered[name] = (place if "://" in place else os.path.join(os.getcwd(), place), options)


def unregister(alias: str) -> None:
    """Raises `KeyError` for a name that is not registered."""
    del _registered[alias]


def registered() -> dict[str, str]:
    """The path of each registered name."""
    return {name: path for name, (path, _) in _registered.items()}

"""An archive as the kind of pyarrow dataset to which DuckDB tells its columns and filters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.dataset

from ._errors import LimitError, PermafrostError, UsageError
from ._expressions import columns_of, conditions_of
from ._read import SOURCE_COLUMN, Archive, _query


class _Scanner(NamedTuple):
    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]

    def to_reader(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self.schema, self.batches)


class Dataset(pyarrow.dataset.Dataset):
    """Only for DuckDB: the methods that it inherits have nothing to work on."""

    def __init__(self, archive: Archive, with_source: bool) -> None:
        self._archive = archive
        self._schema = archive.schema
        if with_source and SOURCE_COLUMN not in self._schema.names:
            self._schema = self._schema.append(pa.field(SOURCE_COLUMN, pa.string()))
        # DuckDB raises an exception of its own in place of these.
        self.failures: list[PermafrostError] = []

    @property
    def schema(self) -> pa.Schema:
        return self._schema

    def scanner(self, columns: list[str] | None = None, filter: Any = None) -> _Scanner:
        wanted = self._schema.names if columns is None else columns
        return _Scanner(pa.schema(map(self._schema.field, wanted)), self._batches(wanted, filter))

    def _batches(self, wanted: list[str], expression: Any) -> Iterator[pa.RecordBatch]:
        tested = [] if expression is None else columns_of(expression, self._schema)
        needed = list(dict.fromkeys([*wanted, *tested]))
        conditions = [] if expression is None else conditions_of(expression, self._schema)
        try:
            try:
                batches = self._archive._scan(_query(needed, {}, conditions=conditions))
            except (UsageError, LimitError):  # A condition that the archive cannot take is left to pyarrow.
                batches = self._archive.batches(needed)
            for batch in batches:
                table = pa.Table.from_batches([batch])
                yield from (table if expression is None else table.filter(expression)).select(wanted).to_batches()
        except PermafrostError as error:
            self.failures.append(error)
            raise

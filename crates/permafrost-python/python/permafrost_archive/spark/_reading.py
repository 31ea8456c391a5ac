"""The driver divides the archives into runs of chunks, and each task reads a few of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql.datasource import DataSourceReader, Filter, InputPartition
from pyspark.sql.types import StructType

from .. import _native, _options
from .._conditions import Condition, is_in
from .._errors import UsageError, announce
from .._read import SOURCE_COLUMN, _query
from . import _filters, _types
from ._settings import Settings

TASK_BYTES = 64 << 20
# Opening an archive takes about as long as reading this much of it.
OPENING_BYTES = 1 << 20
BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Plan:
    settings: Settings
    schema: StructType
    # The schema of all archives together, with every column, as the compiled module wrote it.
    union: bytes
    comparable: frozenset[str]
    # What the option `source` comes to, since the rows of a run count from the start of its table.
    conditions: list[Condition]
    tasks: list[list[dict[str, Any]]]

    @classmethod
    def make(cls, settings: Settings, given: StructType | None = None) -> Plan:
        """A schema that is `given` picks columns, and cannot change their types."""
        own = settings.own
        table = _native.Table(_options.opening(settings.paths, own), _options.common(settings.shared))
        columns = given.fieldNames() if given else own.get("columns")
        stored = pa.RecordBatchReader.from_stream(table.scan(_query(columns, {})).stream()).schema
        for name, count in Counter(stored.names).items():
            if count > 1:
                raise UsageError(f"Spark cannot tell the columns named {name!r} apart; use the option 'columns'")
        schema = _types.spark_schema(stored)
        if given and given.simpleString() != schema.simpleString():
            raise UsageError(f"the archives hold {schema.simpleString()}; give that schema or none, and cast later")
        task_bytes = _options.whole("task_bytes", own.get("task_bytes"), 1) or TASK_BYTES
        conditions = [_in_source(table, own["source"])] if "source" in own else []
        query = _query(None, {"where": own.get("where")}, conditions=conditions)
        union, runs = _native.plan_runs(table, query, task_bytes)
        # Only one task can know when it has enough.
        tasks = _pack(runs, task_bytes) if _options.whole("limit", own.get("limit")) is None else [runs]
        announce(table.notices())
        return cls(settings, schema, union, _filters.comparable_columns(stored), conditions, tasks)


def _in_source(table: _native.Table, source: str) -> Condition:
    if SOURCE_COLUMN in pa.schema(table.schema()).names:
        raise UsageError(f"the option 'source' cannot be used on a table with a column {SOURCE_COLUMN} of its own")
    batches = map(pa.record_batch, table.scan(_query([SOURCE_COLUMN], {"source": source})))
    return is_in(SOURCE_COLUMN, sorted({path for batch in batches for path in batch.column(0).unique().to_pylist()}))


def _pack(runs: list[dict[str, Any]], task_bytes: int) -> list[list[dict[str, Any]]]:
    """Small archives share a task, and stay in order."""
    tasks: list[list[dict[str, Any]]] = []
    room = 0
    for run in runs:
        cost = max(run["bytes"], OPENING_BYTES)
        if cost > room:
            tasks.append([])
            room = task_bytes
        tasks[-1].append(run)
        room -= cost
    return tasks


class Reader(DataSourceReader):
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._conditions: list[Condition] = []

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(runs) for runs in self._plan.tasks or [[]]]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        plan = self._plan
        common, schema = _options.common(plan.settings.for_task()), _types.arrow_schema(plan.schema)
        left = plan.settings.own.get("limit")
        # The limit comes before Spark's filters.
        conditions = [*plan.conditions, *(self._conditions if left is None else [])]
        for run in partition.value:
            if left == 0:
                break
            table = _native.open_run(run, plan.union, common)
            query = {"rows": run["rows"], "where": plan.settings.own.get("where"), "limit": left}
            for batch in table.scan(_query(schema.names, query, conditions=conditions)):
                whole = _types.converted(pa.record_batch(batch), schema)
                left = None if left is None else left - whole.num_rows
                yield from (whole.slice(first, BATCH_ROWS) for first in range(0, whole.num_rows, BATCH_ROWS))
            announce(table.notices())


class PushingReader(Reader):
    """Used only on request, because Spark keeps one reader for all the queries on a loaded DataFrame.

    The filters that one query pushes then also apply to others, and nothing here can notice.
    """

    def pushFilters(self, filters: list[Filter]) -> Iterable[Filter]:
        conditions = (_filters.condition(given, self._plan.comparable) for given in filters)
        self._conditions.extend(condition for condition in conditions if condition is not None)
        return filters

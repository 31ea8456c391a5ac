"""Each attempt at a task writes an archive that no reader counts until the driver commits the job."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.datasource import DataSourceArrowWriter, WriterCommitMessage
from pyspark.sql.types import StructType

from .. import _native
from .._errors import UsageError
from .._write import freeze
from . import _types
from ._settings import Settings


@dataclass
class Written(WriterCommitMessage):
    name: str | None


class Writer(DataSourceArrowWriter):
    def __init__(self, settings: Settings, schema: StructType) -> None:
        if len(settings.paths) > 1:
            raise UsageError("name one folder or prefix to write to")
        self._settings, self._schema = settings, _types.arrow_schema(schema)
        self._folder = _native.Job.begin(settings.paths[0])

    def write(self, iterator: Iterator[pa.RecordBatch]) -> Written:
        task = TaskContext.get()
        number = task.partitionId() if task else 0
        # Spark labels instants with the session's time zone, which says nothing about them.
        batches = (batch.cast(self._schema) for batch in iterator if batch.num_rows)
        first = next(batches, None)
        # The first task always writes, so that a table with no rows still has its columns.
        if first is None and number > 0:
            return Written(None)
        rows = pa.RecordBatchReader.from_batches(self._schema, [] if first is None else chain([first], batches))
        name, place = _native.Job(self._folder).attempt(number)
        freeze(rows, place, **self._settings.for_task(), **self._settings.own)
        return Written(name)

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:
        """Spark gives the message of just one attempt at each task, in the order of the tasks."""
        names = [message.name for message in messages if isinstance(message, Written) and message.name]
        _native.Job(self._folder).commit(names)

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:
        _native.Job(self._folder).abort()

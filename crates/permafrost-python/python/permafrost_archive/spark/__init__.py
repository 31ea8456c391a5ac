"""The data source `permafrost` for Apache Spark."""

from __future__ import annotations

from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader, DataSourceWriter
from pyspark.sql.types import StructType

from .._errors import UsageError
from ._reading import Plan, PushingReader, Reader
from ._settings import READING, WRITING, Settings
from ._writing import Writer

__all__ = ["PermafrostDataSource", "register"]


def register(spark: SparkSession) -> None:
    """Lets this session read and write the format `permafrost`. Every executor needs this package too."""
    spark.dataSource.register(PermafrostDataSource)


class PermafrostDataSource(DataSource):
    """Spark pickles it after `schema`, so a DataFrame keeps the archives that were there when it was loaded."""

    _plan: Plan | None = None

    @classmethod
    def name(cls) -> str:
        return "permafrost"

    def schema(self) -> StructType:
        self._plan = Plan.make(Settings.parse(self.options, READING))
        return self._plan.schema

    def reader(self, schema: StructType) -> DataSourceReader:
        plan = self._plan or Plan.make(Settings.parse(self.options, READING), schema)
        return PushingReader(plan) if plan.settings.own.get("pushdown") else Reader(plan)

    def writer(self, schema: StructType, overwrite: bool) -> DataSourceWriter:
        if overwrite:
            raise UsageError("permafrost never deletes archives; use mode('append'), or another folder")
        return Writer(Settings.parse(self.options, WRITING), schema)

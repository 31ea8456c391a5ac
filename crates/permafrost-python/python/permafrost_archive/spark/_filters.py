"""Spark's filters in this package's SQL. Spark tests every row again, so a condition need only keep those it wants."""

from __future__ import annotations

import re

import pyarrow as pa
from pyspark.sql import datasource as spark

from .. import _sql
from ._types import MOST_DIGITS

_SIGNS = {
    spark.EqualTo: "=",
    spark.EqualNullSafe: "IS NOT DISTINCT FROM",
    spark.GreaterThan: ">",
    spark.GreaterThanOrEqual: ">=",
    spark.LessThan: "<",
    spark.LessThanOrEqual: "<=",
}
_NULL_TESTS = {spark.IsNull: "IS NULL", spark.IsNotNull: "IS NOT NULL"}
_PATTERNS = {spark.StringStartsWith: "{}%", spark.StringEndsWith: "%{}", spark.StringContains: "%{}%"}


def comparable_columns(schema: pa.Schema) -> frozenset[str]:
    """Those whose values compare in the archive as they do once Spark has them."""
    return frozenset(column.name for column in schema if _compares_alike(column))


def condition(given: spark.Filter, columns: frozenset[str]) -> str | None:
    """None for a filter that is left to Spark alone."""
    if isinstance(given, spark.Not):
        inner = condition(given.child, columns)
        return inner and f"NOT ({inner})"
    path: list[str] = list(getattr(given, "attribute", []))
    value = getattr(given, "value", None)
    if len(path) != 1 or path[0] not in columns:
        return None
    column = _sql.name(path[0])
    if type(given) in _NULL_TESTS:
        return f"{column} {_NULL_TESTS[type(given)]}"
    if type(given) in _SIGNS:
        return f"{column} {_SIGNS[type(given)]} {_sql.literal(value)}"
    if type(given) in _PATTERNS and isinstance(value, str):
        pattern = _PATTERNS[type(given)].format(re.sub("[!%_]", r"!\g<0>", value))
        return f"{column} LIKE {_sql.text(pattern)} ESCAPE '!'"
    if isinstance(given, spark.In) and given.value:
        return f"{column} IN ({', '.join(map(_sql.literal, given.value))})"
    return None


def _compares_alike(column: pa.Field) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    # An extension may give text another order, such as that of numbers.
    if b"ARROW:extension:name" in (column.metadata or {}):
        return False
    if pa.types.is_decimal(kind):
        return bool(0 <= kind.scale <= kind.precision <= MOST_DIGITS)
    plain = (pa.bool_(), pa.float32(), pa.float64(), pa.date32(), pa.binary(), pa.large_binary())
    text = (pa.string(), pa.large_string(), pa.string_view())
    return bool(pa.types.is_integer(kind) or pa.types.is_timestamp(kind) or kind in plain + text)

"""Arrow's types as Spark's, without changing a value."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema
from pyspark.sql.types import StructField, StructType

from .._errors import UnfitError

MOST_DIGITS = 38
_ADVICE = "leave it out with the option 'columns'"

_NEAREST = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
    pa.string_view(): pa.string(),
    pa.binary_view(): pa.binary(),
}


def spark_schema(schema: pa.Schema) -> StructType:
    return StructType([_spark_field(column) for column in schema])


def arrow_schema(schema: StructType) -> pa.Schema:
    """Just what Spark expects of a batch."""
    return to_arrow_schema(schema, timezone="UTC")


def converted(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Fails where a value would change, such as a time with nanoseconds."""
    columns = []
    for values, column in zip(batch.columns, schema, strict=True):
        try:
            plain = pc.run_end_decode(values) if pa.types.is_run_end_encoded(values.type) else values
            columns.append(plain.cast(column.type))
        except pa.ArrowException as error:
            raise UnfitError(f"Spark cannot hold column {column.name!r} exactly ({error}); {_ADVICE}") from error
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _spark_field(column: pa.Field) -> StructField:
    try:
        return StructField(column.name, from_arrow_type(_nearest(column.type)))
    except TypeError:
        raise UnfitError(f"Spark has no type for column {column.name!r}, which is {column.type}; {_ADVICE}") from None


def _nearest(kind: pa.DataType) -> pa.DataType:
    """A type that holds the same values, and that Spark knows if there is any."""
    if isinstance(kind, pa.BaseExtensionType):
        return _nearest(kind.storage_type)
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return _nearest(kind.value_type)
    if pa.types.is_decimal(kind):
        places = max(kind.scale, 0)
        digits = max(kind.precision - kind.scale, 0) + places
        return pa.decimal128(digits, places) if digits <= MOST_DIGITS else pa.string()
    if pa.types.is_time(kind):
        # Spark's own type for a time of day is off by default.
        return pa.string()
    if pa.types.is_map(kind):
        return pa.map_(_nearest(kind.key_type), _nearest(kind.item_type))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(_nearest(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([member.with_type(_nearest(member.type)).with_nullable(True) for member in kind])
    return _NEAREST.get(kind, kind)

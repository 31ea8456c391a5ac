"""Schemas, as those of pyarrow."""

from functools import cache

import pyarrow as pa

from .errors import Unsupported
from .wire import Fields, wrap

UNITS = ["s", "ms", "us", "ns"]


@cache
def plain_types() -> list[pa.DataType]:
    """The types without parameters, by code."""
    # pyarrow has no constructors for two of the intervals, but imports them from the C data interface.
    return [
        *(pa.null(), pa.bool_()),
        *(pa.int8(), pa.int16(), pa.int32(), pa.int64()),
        *(pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()),
        *(pa.float16(), pa.float32(), pa.float64()),
        *(pa.date32(), pa.date64()),
        *(pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")),
        *map(pa.duration, UNITS),
        *(imported_type(b"tiM"), imported_type(b"tiD"), pa.month_day_nano_interval()),
        *(pa.binary(), pa.large_binary(), pa.binary_view()),
        *(pa.string(), pa.large_string(), pa.string_view()),
    ]


def imported_type(c_format: bytes) -> pa.DataType:
    from pyarrow.cffi import ffi

    schema, name = ffi.new("struct ArrowSchema*"), ffi.new("char[]", c_format)
    address = int(ffi.cast("uintptr_t", schema))
    pa.int32()._export_to_c(address)
    schema.format = name
    return pa.DataType._import_from_c(address)


def read_schema(data: bytes) -> pa.Schema:
    fields = Fields(data)
    return pa.schema(fields.each(read_field), read_metadata(fields))


def read_metadata(fields: Fields) -> dict[str, str] | None:
    return dict(fields.each(lambda pair: (pair.text(), pair.text()))) or None


def read_field(fields: Fields) -> pa.Field:
    name, flags, metadata = fields.text(), fields.byte(), read_metadata(fields)
    # The detour allows a Null field that is not nullable, which Arrow permits and `pa.field` refuses.
    return pa.field(name, pa.int8(), bool(flags & 1), metadata).with_type(read_type(fields, ordered=bool(flags & 2)))


def read_type(fields: Fields, ordered: bool = False) -> pa.DataType:
    match code := fields.byte():
        case _ if code < 32:
            return plain_types()[code]
        case 32:
            return pa.timestamp(UNITS[fields.byte()], fields.text() if fields.flag() else None)
        case 33 | 34 | 35 | 36:
            decimal = [pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256][code - 33]
            return decimal(fields.byte(), wrap(fields.byte(), 8))
        case 37:
            return pa.binary(fields.varint())
        case 38 | 39 | 40 | 41:
            return [pa.list_, pa.large_list, pa.list_view, pa.large_list_view][code - 38](read_field(fields))
        case 42:
            return pa.list_(read_field(fields), fields.varint())
        case 43:
            return pa.struct(fields.each(read_field))
        case 44:
            keys_sorted, entries = fields.flag(), read_field(fields)
            return pa.map_(*entries.type, keys_sorted)
        case 45:
            mode = "dense" if fields.flag() else "sparse"
            members = fields.each(lambda member: (member.byte(), read_field(member)))
            return pa.union([field for _, field in members], mode, [type_id for type_id, _ in members])
        case 46:
            return pa.dictionary(read_type(fields), read_type(fields), ordered)
        case 47:
            return pa.run_end_encoded(read_field(fields).type, read_field(fields).type)
    raise Unsupported(f"unknown type {code}")

"""pandas frames to Arrow and back.

pyarrow converts the values. What it forgets or changes is kept beside its own notes, in the schema's metadata.
"""

from __future__ import annotations

import base64
import contextlib
import json
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from ._errors import UnfitError, warn

NOTES = b"permafrost.pandas"


def to_arrow(frame: pd.DataFrame, joins: pa.Schema | None = None) -> pa.Table:
    """`joins` is the schema of the rows that these will follow."""
    notes: dict[str, Any] = {}
    if not _has_plain_labels(frame.columns):
        notes["labels"] = _pack(frame.columns)
        frame = frame.set_axis(_distinct_names(frame.columns), axis="columns")
    keeps_index = _keeps_index(frame.index, joins)
    if keeps_index:
        notes["index"] = {"names": _pack(pd.Index(frame.index.names, dtype=object, tupleize_cols=False))}
        notes["index"].update(freq=_freq(frame.index), is_multi=isinstance(frame.index, pd.MultiIndex))
        frame = frame.rename_axis([name if isinstance(name, str) else None for name in frame.index.names])
    table = _convert(frame, keeps_index)

    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels if keeps_index else 0)]
    dtypes = [*frame.dtypes, *(level.dtype for level in levels)]
    described = zip(table.column_names, (_describe(dtype, len(frame)) for dtype in dtypes), strict=True)
    notes["dtypes"] = {name: description for name, description in described if description}
    table = _with_plain_dictionaries(table)
    return table.replace_schema_metadata({**table.schema.metadata, NOTES: json.dumps(notes)})


def _convert(frame: pd.DataFrame, keeps_index: bool) -> pa.Table:
    try:
        table = pa.Table.from_pandas(frame, preserve_index=keeps_index)
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise UnfitError(f"{'; '.join(map(str, error.args))}; give the column one type that Arrow has") from error
    if table.num_rows != len(frame):  # It has no columns to count rows by.
        return pa.Table.from_pandas(frame, preserve_index=True).select([])
    return table


def _with_plain_dictionaries(table: pa.Table) -> pa.Table:
    """Intervals and periods as categories are stored as bare values, to which the notes give their type back."""
    for position, column in enumerate(table.schema):
        if pa.types.is_dictionary(column.type) and isinstance(column.type.value_type, pa.BaseExtensionType):
            whole = table.column(position).chunk(0)
            values = whole.dictionary.storage.take(whole.indices)
            table = table.set_column(position, column.with_type(values.type), values)
    return table


def _has_plain_labels(labels: pd.Index) -> bool:
    is_usual = labels.dtype == pd.Index(["text"]).dtype and labels.name is None and not labels.empty
    return bool(is_usual and labels.is_unique and all(isinstance(label, str) for label in labels))


def _distinct_names(labels: pd.Index) -> list[str]:
    names: dict[str, int] = {}
    for label in labels:
        name = wanted = str(label)
        while name in names:
            names[wanted] += 1
            name = f"{wanted}_{names[wanted]}"
        names[name] = 1
    return list(names)


def _keeps_index(index: pd.Index, joins: pa.Schema | None) -> bool:
    """Row numbers are not data. Nor are unnamed integers, in rows that join a table with no index."""
    counts_up = isinstance(index, pd.RangeIndex) and index.step == 1 and index.name is None
    if joins is None:
        return not (counts_up and index.start == 0)
    if index_columns(joins):
        return True
    if index.name is not None or not pd.api.types.is_integer_dtype(index.dtype):
        return True
    if not counts_up:
        warn("the frame's index is not stored, since the rows that it joins have none; to keep it, use reset_index()")
    return False


def _describe(dtype: Any, rows: int) -> dict[str, Any] | None:
    if isinstance(dtype, pd.CategoricalDtype):
        # A dictionary holds plain text as it is, but there is no dictionary without a row.
        is_plain = rows > 0 and dtype.categories.inferred_type == "string" and dtype.categories.dtype == pd.Index(["text"]).dtype
        return {"kind": "category", "ordered": bool(dtype.ordered), "categories": None if is_plain else _pack(dtype.categories)}
    if isinstance(dtype, pd.ArrowDtype):
        return {"kind": "arrow"}
    if isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
        return {"kind": "string", "storage": dtype.storage}
    return {"kind": "object"} if pd.api.types.is_object_dtype(dtype) else None


def _freq(index: pd.Index) -> str | None:
    return index.freqstr if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) else None


def _is_json(value: object) -> bool:
    return value is None or type(value) in (str, int, float, bool) or (type(value) is tuple and all(map(_is_json, value)))


def _tupled(value: Any) -> Hashable:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value


def _pack(index: pd.Index) -> dict[str, Any]:
    """Labels or categories as JSON. No pickle: opening an archive must run no code from it."""
    if isinstance(index, pd.MultiIndex):
        return {"levels": [_pack(index.get_level_values(level)) for level in range(index.nlevels)]}
    name = index.name if _is_json(index.name) else str(index.name)
    if isinstance(index, pd.RangeIndex):
        return {"name": name, "range": [index.start, index.stop, index.step]}
    if pd.api.types.is_object_dtype(index.dtype) and all(map(_is_json, index)):
        return {"name": name, "objects": list(index)}
    table, sink = to_arrow(pd.DataFrame({"values": pd.Series(index.array, dtype=index.dtype)})), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return {"name": name, "freq": _freq(index), "arrow": base64.b64encode(sink.getvalue()).decode()}


def _unpack(packed: Mapping[str, Any]) -> pd.Index:
    if "levels" in packed:
        return pd.MultiIndex.from_arrays([_unpack(level) for level in packed["levels"]])
    name = _tupled(packed["name"])
    if "range" in packed:
        return pd.RangeIndex(*packed["range"], name=name)
    if "objects" in packed:
        return pd.Index(list(map(_tupled, packed["objects"])), dtype=object, name=name, tupleize_cols=False)
    table = _table_of(packed)
    values = to_frame(table, table.schema)["values"]
    return _with_freq(pd.Index(values.array, dtype=values.dtype, name=name), packed["freq"])


def _table_of(packed: Mapping[str, Any]) -> pa.Table:
    table = pa.ipc.open_stream(base64.b64decode(packed["arrow"])).read_all()
    table.validate(full=True)
    return table


def _with_freq(index: pd.Index, freq: str | None) -> pd.Index:
    """Filtered or appended rows may no longer have it."""
    with contextlib.suppress(ValueError, TypeError):
        return type(index)(index, freq=freq) if freq else index
    return index


def index_columns(schema: pa.Schema) -> list[str]:
    listed = (schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in listed if isinstance(name, str) and name in schema.names]


def to_frame(table: pa.Table, whole: pa.Schema) -> pd.DataFrame:
    """`whole` is the schema of the stored table, of which `table` may have only some columns."""
    theirs, notes = whole.pandas_metadata or {}, json.loads((whole.metadata or {}).get(NOTES, "{}"))
    described = {column.get("field_name"): column for column in theirs.get("columns", [])}
    dtypes = notes.get("dtypes", {})
    columns = [
        _column(values, described.get(name), dtypes.get(name, {}))
        for name, values in zip(table.column_names, table.columns, strict=True)
    ]
    levels = [name for name in index_columns(whole) if name in table.column_names]
    kept = [position for position, name in enumerate(table.column_names) if name not in levels]
    frame = pd.DataFrame({position: columns[position] for position in kept}, pd.RangeIndex(table.num_rows), copy=False)
    frame.columns = _labels([table.field(position).name for position in kept], whole, notes)
    if levels:
        values = [columns[table.column_names.index(name)] for name in levels]
        frame.index = _index(values, [described.get(name, {}).get("name") for name in levels], notes.get("index", {}))
    return frame


def _index(levels: list[pd.Series], names: list[Any], notes: Mapping[str, Any]) -> pd.Index:
    names = list(_unpack(notes["names"])) if notes else names
    arrays = [pd.Index(level.array, dtype=level.dtype, tupleize_cols=False) for level in levels]
    if len(arrays) > 1 or notes.get("is_multi"):
        return pd.MultiIndex.from_arrays(arrays, names=names)
    arrays[0].name = names[0]
    return _with_freq(arrays[0], notes.get("freq"))


def _labels(names: list[str], whole: pa.Schema, notes: Mapping[str, Any]) -> pd.Index:
    if "labels" not in notes:
        return pd.Index(names)
    labels = _unpack(notes["labels"])
    positions = {name: position for position, name in enumerate(whole.names[: len(labels)])}
    if names == list(positions):
        return labels
    if all(name in positions for name in names):
        return labels.take([positions[name] for name in names])
    return pd.Index([labels[positions[name]] if name in positions else name for name in names], tupleize_cols=False)


def _column(values: pa.ChunkedArray, theirs: Mapping[str, Any] | None, notes: Mapping[str, Any]) -> pd.Series:
    kind, stored = notes.get("kind"), values.type
    if kind == "category":
        return _categorical(values, notes)
    if kind == "arrow":
        return pd.Series(pd.arrays.ArrowExtensionArray(values))
    if kind == "object" and (pa.types.is_nested(stored) or pa.types.is_primitive(stored)):
        return pd.Series(values.to_pylist(), dtype=object)
    if pa.types.is_dictionary(stored):
        values = _with_wide_codes(values)
    dtype = _nullable_dtype(stored, (theirs or {}).get("numpy_type"), values.null_count > 0)
    if dtype is not None:
        return pd.Series(dtype.__from_arrow__(values))
    column = pa.table([values], ["values"]).to_pandas()["values"]
    if kind == "string" and pd.api.types.is_string_dtype(column.dtype):
        return column.astype(pd.StringDtype(notes["storage"]))
    if kind == "object" and isinstance(column.dtype, pd.StringDtype):
        return column.astype(object).where(column.notna(), None)
    return column


def _nullable_dtype(stored: pa.DataType, frozen_as: str | None, has_nulls: bool) -> Any:
    """Integers with nulls never become floats, which would round them. An append may have widened the frozen type."""
    was_nullable = (frozen_as or "").startswith(("Int", "UInt", "Float", "boolean"))
    if pa.types.is_integer(stored) and (was_nullable or has_nulls):
        return pd.api.types.pandas_dtype(f"{'' if pa.types.is_signed_integer(stored) else 'U'}Int{stored.bit_width}")
    if pa.types.is_boolean(stored) and (was_nullable or has_nulls):
        return pd.BooleanDtype()
    if stored in (pa.float32(), pa.float64()) and was_nullable:
        return pd.api.types.pandas_dtype(f"Float{stored.bit_width}")
    return None


def _with_wide_codes(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Together, the chunks may have more categories than their codes can count."""
    return values.cast(pa.dictionary(pa.int32(), values.type.value_type, values.type.ordered))


def _categorical(values: pa.ChunkedArray, notes: Mapping[str, Any]) -> pd.Series:
    packed, is_coded = notes["categories"], pa.types.is_dictionary(values.type)
    if packed is None:
        column = (_with_wide_codes(values) if is_coded else values.dictionary_encode()).to_pandas()
        return column.cat.as_ordered() if notes["ordered"] else column
    categories = _unpack(packed)
    if is_coded:
        values = values.cast(values.type.value_type)
    kind = _table_of(packed).schema.types[0] if "arrow" in packed else None
    if isinstance(kind, pa.BaseExtensionType):
        values = pa.chunked_array([kind.wrap_array(chunk) for chunk in values.chunks], kind)
    found = pd.Index(_column(values, None, {}))
    appended = found[(categories.get_indexer(found) < 0) & found.notna()].unique()
    categories = categories.append(appended) if len(appended) else categories
    return pd.Series(pd.Categorical.from_codes(categories.get_indexer(found), categories, notes["ordered"]))

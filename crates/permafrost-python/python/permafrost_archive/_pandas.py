"""pandas frames to Arrow and back.

pyarrow converts the values. What it forgets or changes is kept beside its own notes, in the schema's metadata.
"""

from __future__ import annotations

import base64
import contextlib
import json
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from . import _objects, _zones
from ._errors import UnfitError, warn

NOTES = b"permafrost.pandas"
# More categories of plain text are left to the chunks' dictionaries, unless their order has a meaning.
MOST_NOTED_CATEGORIES = 1000


def to_arrow(frame: pd.DataFrame, joins: pa.Schema | None = None) -> pa.Table:
    """`joins` is the schema of the rows that these will follow."""
    notes: dict[str, Any] = {}
    if not _has_plain_labels(frame.columns):
        notes["labels"] = _pack(frame.columns)
        frame = frame.set_axis(_distinct_names(frame.columns), axis="columns")
    # Rows need a column to be counted by.
    keeps_index = _keeps_index(frame.index, joins) or (frame.columns.empty and len(frame) > 0)
    if keeps_index:
        notes["index"] = {"names": _pack(pd.Index(frame.index.names, dtype=object, tupleize_cols=False))}
        notes["index"].update(freq=_freq(frame.index), is_multi=isinstance(frame.index, pd.MultiIndex))
        frame = frame.rename_axis([name if isinstance(name, str) else None for name in frame.index.names])
    table = _with_storable_index(_convert(frame, keeps_index), joins)

    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels if keeps_index else 0)]
    dtypes = [*frame.dtypes, *(level.dtype for level in levels)]
    notes["dtypes"] = {}
    for position, (name, dtype) in enumerate(zip(table.column_names, dtypes, strict=True)):
        has_objects = pd.api.types.is_object_dtype(dtype) and not _is_text(table.field(position).type)
        if has_objects or isinstance(dtype, pd.DatetimeTZDtype):
            given = frame.iloc[:, position] if position < frame.shape[1] else levels[position - frame.shape[1]]
            if has_objects:
                _objects.check_objects(name, given, table.column(position))
            else:
                _zones.check_zone(name, pd.DatetimeIndex(given), table.column(position))
        if description := _describe(dtype, len(frame)):
            notes["dtypes"][name] = description
    table = _with_plain_dictionaries(table)
    return table.replace_schema_metadata({**table.schema.metadata, NOTES: json.dumps(notes)})


def _convert(frame: pd.DataFrame, keeps_index: bool) -> pa.Table:
    try:
        return pa.Table.from_pandas(frame, preserve_index=keeps_index)
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise UnfitError(f"{'; '.join(map(str, error.args))}; give the column one type that Arrow has") from error
    except UnicodeError as error:
        raise UnfitError(f"some text is not Unicode ({error}); store it as bytes") from error


def _with_storable_index(table: pa.Table, joins: pa.Schema | None) -> pa.Table:
    """pyarrow calls an unnamed index `__index_level_0__`, and format 1.3 has no names that start so."""
    theirs, taken = table.schema.pandas_metadata, table.column_names
    renamed = {
        name: name[1:-1]
        for name in index_columns(table.schema)
        if name.startswith("__index_level_") and name[1:-1] not in taken and (joins is None or name not in joins.names)
    }
    if not renamed:
        return table
    theirs["index_columns"] = [renamed.get(name, name) for name in theirs["index_columns"]]
    for column in theirs["columns"]:
        column["field_name"] = renamed.get(column["field_name"], column["field_name"])
    table = table.rename_columns([renamed.get(name, name) for name in taken])
    return table.replace_schema_metadata({"pandas": json.dumps(theirs)})


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def _with_plain_dictionaries(table: pa.Table) -> pa.Table:
    """Intervals and periods as categories are stored as bare values, to which the notes give their type back."""
    for position, column in enumerate(table.schema):
        if pa.types.is_dictionary(column.type) and isinstance(column.type.value_type, pa.BaseExtensionType):
            whole = table.column(position).chunk(0)
            bare = pa.DictionaryArray.from_arrays(whole.indices, whole.dictionary.storage, ordered=column.type.ordered)
            table = table.set_column(position, column.with_type(bare.type), bare)
    return table


def _has_plain_labels(labels: pd.Index) -> bool:
    is_usual = labels.dtype == pd.Index(["text"]).dtype and labels.name is None and not labels.empty
    return bool(is_usual and labels.is_unique and all(isinstance(label, str) for label in labels))


def _distinct_names(labels: pd.Index) -> list[str]:
    """As `str` gives them, numbered where that is the same."""
    names: dict[str, int] = {}
    for label in labels:
        name = wanted = str(label)
        while name in names:
            names[wanted] += 1
            name = f"{wanted}_{names[wanted]}"
        names[name] = 1
    return list(names)


def _keeps_index(index: pd.Index, joins: pa.Schema | None) -> bool:
    """Row numbers are not data. Nor are unnamed integers, in rows that join a table with no unnamed index."""
    counts_up = isinstance(index, pd.RangeIndex) and index.step == 1 and index.name is None
    if joins is None:
        return not (counts_up and index.start == 0)
    if any(name.lstrip("_").startswith("index_level_") for name in index_columns(joins)):
        return True
    if index.name is not None or not pd.api.types.is_integer_dtype(index.dtype):
        return True
    if not counts_up:
        warn("the frame's index is not stored, since the rows that it joins have none; to keep it, use reset_index()")
    return False


def _describe(dtype: Any, rows: int) -> dict[str, Any] | None:
    if isinstance(dtype, pd.CategoricalDtype):
        categories = dtype.categories
        is_many = len(categories) > MOST_NOTED_CATEGORIES and categories.inferred_type == "string"
        is_many = is_many and categories.dtype == pd.Index(["text"]).dtype
        packed = None if is_many and rows and not dtype.ordered else _pack(categories)
        return {"kind": "category", "ordered": bool(dtype.ordered), "categories": packed}
    if isinstance(dtype, pd.DatetimeTZDtype):
        return {"kind": "zoned", "library": _zones.library_of(dtype.tz)}
    if isinstance(dtype, pd.ArrowDtype):
        return {"kind": "arrow"}
    if isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
        return {"kind": "string", "storage": dtype.storage}
    return {"kind": "object"} if pd.api.types.is_object_dtype(dtype) else None


def _freq(index: pd.Index) -> str | None:
    return index.freqstr if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) else None


def _is_json(value: object) -> bool:
    return (
        value is None or type(value) in (str, int, float, bool) or (type(value) is tuple and all(map(_is_json, value)))
    )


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
    if pd.api.types.is_object_dtype(index.dtype) and any(
        type(v) is tuple or type(v) is not type(index[0]) for v in index
    ):
        return {"name": name, "each": [_pack(pd.Index([value])) for value in index]}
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
        return _index_of_objects(packed["objects"], name)
    if "each" in packed:
        return _index_of_objects([_unpack(one)[0] for one in packed["each"]], name)
    table = _table_of(packed)
    values = to_frame(table, table.schema)["values"]
    return _with_freq(pd.Index(values.array, dtype=values.dtype, name=name), packed["freq"])


def _index_of_objects(values: Iterable[Any], name: Hashable = None) -> pd.Index:
    """Tuples are stored as lists, which an index cannot look up."""
    return pd.Index(list(map(_tupled, values)), dtype=object, name=name, tupleize_cols=False)


def category_extension(packed: Mapping[str, Any] | None) -> pa.ExtensionType | None:
    """The type of categories that are periods or intervals."""
    kind = _table_of(packed).schema.types[0] if packed and "arrow" in packed else None
    return kind if isinstance(kind, pa.ExtensionType) else None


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


def labels_of(schema: pa.Schema) -> list[Any]:
    """Those of the first columns, unless all labels were plain names."""
    packed = notes_of(schema).get("labels")
    return list(_unpack(packed)) if packed else []


def stored_names(labels: Iterable[Any], schema: pa.Schema) -> list[str]:
    """The columns that have these labels; of several, the first."""
    known = list(zip(labels_of(schema), schema.names, strict=False))
    return [next((name for other, name in known if other == label), str(label)) for label in labels]


def notes_of(schema: pa.Schema) -> dict[str, Any]:
    return dict(json.loads((schema.metadata or {}).get(NOTES, "{}")))


def to_frame(table: pa.Table, whole: pa.Schema) -> pd.DataFrame:
    """`whole` is the schema of the stored table, of which `table` may have only some columns."""
    theirs, notes = whole.pandas_metadata or {}, notes_of(whole)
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
    frame.attrs = theirs.get("attributes") or {}
    return frame


def _index(levels: list[pd.Series], names: list[Any], notes: Mapping[str, Any]) -> pd.Index:
    names = list(_unpack(notes["names"])) if notes else names
    arrays = [
        _index_of_objects(level) if level.dtype == object else pd.Index(level.array, dtype=level.dtype)
        for level in levels
    ]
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
        return _categorical(values, notes["categories"], notes["ordered"])
    if kind == "arrow":
        return pd.Series(pd.arrays.ArrowExtensionArray(values))
    if kind == "object" and not _is_text(stored):
        return pd.Series(values.to_pylist(), dtype=object)
    if pa.types.is_dictionary(stored):
        return _categorical(values, None, stored.ordered)
    dtype = _nullable_dtype(stored, (theirs or {}).get("numpy_type"), values.null_count > 0)
    if dtype is not None:
        return pd.Series(dtype.__from_arrow__(values))
    column = pa.table([values], ["values"]).to_pandas()["values"]
    if kind == "zoned" and isinstance(column.dtype, pd.DatetimeTZDtype):
        return _zones.in_library(column, stored.tz, notes["library"])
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


def _categorical(values: pa.ChunkedArray, packed: Mapping[str, Any] | None, ordered: bool) -> pd.Series:
    """Each chunk has its own dictionary, or none. Values that are new, as appended ones may be, become categories."""
    categories = None if packed is None else _unpack(packed)
    extension, noted = category_extension(packed), categories
    codes = [np.empty(0, np.intp)]
    for chunk in values.chunks or [pa.nulls(0, values.type)]:
        distinct, positions = _coded(chunk)
        if extension is not None:
            distinct = extension.wrap_array(distinct)
        if pa.types.is_list(distinct.type):
            found = _index_of_objects(distinct.to_pylist())
        else:
            found = pd.Index(_column(pa.chunked_array([distinct]), None, {}).rename(None))
        if categories is None:
            categories = found.dropna().unique()
        elif len(new := found[(categories.get_indexer(found) < 0) & found.notna()]):
            categories = categories.append(new.unique())
        codes.append(np.append(categories.get_indexer(found), -1)[positions])
    if ordered and noted is not None and categories is not noted:
        warn("an ordered category has later values with no place in its order, so it comes back unordered")
        ordered = False
    return pd.Series(pd.Categorical.from_codes(np.concatenate(codes), categories, ordered))


def _coded(chunk: pa.Array) -> tuple[pa.Array, Any]:
    """Values, and the position of each row's among them; -1 for null."""
    if pa.types.is_nested(chunk.type):
        is_valid = chunk.is_valid().to_numpy(zero_copy_only=False)
        return chunk.drop_null(), np.where(is_valid, is_valid.cumsum() - 1, -1)
    coded = chunk if pa.types.is_dictionary(chunk.type) else chunk.dictionary_encode()
    return coded.dictionary, coded.indices.cast(pa.int64()).fill_null(-1).to_numpy()

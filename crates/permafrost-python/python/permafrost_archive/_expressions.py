"""Conditions that every row meets which passes a filter of pyarrow. They may pass more, so the filter still applies.

Nothing but a test for null is negated, so it does no harm that the archive puts NaN above every number.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from . import _conditions, _native
from ._conditions import Condition, Sign, Value

_SIGNS: dict[str, Sign] = {
    "equal": "=",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "day": 86_400 * 10**9}


class _Node(NamedTuple):
    """A column, a literal, or a call with its operands and options."""

    kind: str
    content: Any
    operands: tuple[_Node, ...] = ()
    options: Any = None


class _Untranslatable(Exception):
    pass


# The serialised form is pyarrow's own, and may change: what is not recognised is simply not pushed down.
_UNRECOGNISED = (_Untranslatable, LookupError, TypeError, ValueError, RecursionError, StopIteration, pa.ArrowException)


def conditions_of(expression: Any, schema: pa.Schema) -> list[Condition]:
    """`schema` is that of the table."""
    root = _tree(expression)
    return [] if root is None else list(_required(root, schema))


def columns_of(expression: Any, schema: pa.Schema) -> list[str]:
    """The columns that it tests, or all if that cannot be told."""

    def names(node: _Node) -> Iterator[str]:
        if node.kind in ("field_ref", "nested_field_ref"):
            yield node.content
        for operand in node.operands:
            yield from names(operand)

    root = _tree(expression)
    return list(schema.names if root is None else names(root))


def _tree(expression: Any) -> _Node | None:
    try:
        _, (serialised,) = expression.__reduce__()
        values = pa.ipc.open_file(serialised).get_batch(0)
        steps = iter(_native.metadata_pairs(values.schema.serialize().to_pybytes()) or [])
        return _parse(next(steps), steps, values)
    except _UNRECOGNISED:
        return None


def _parse(step: tuple[str, str], rest: Iterator[tuple[str, str]], values: pa.RecordBatch) -> _Node:
    kind, text = step
    if kind in ("literal", "options"):
        return _Node(kind, values.column(int(text))[0])
    if kind == "nested_field_ref":
        path = [next(rest)[1] for _ in range(int(text))]
        return _Node(kind, path[0])
    if kind == "field_ref":
        return _Node(kind, text)
    if kind != "call":
        raise _Untranslatable
    operands = []
    while (step := next(rest))[0] != "end":
        operands.append(_parse(step, rest, values))
    options = operands.pop().content if operands and operands[-1].kind == "options" else None
    return _Node(kind, text, tuple(operands), options)


def _required(node: _Node, schema: pa.Schema) -> Iterator[Condition]:
    if node.kind == "call" and node.content == "and_kleene":
        for operand in node.operands:
            yield from _required(operand, schema)
        return
    try:
        yield _condition(node, schema)
    except _UNRECOGNISED:
        return


def _condition(node: _Node, schema: pa.Schema) -> Condition:
    match node:
        case _Node("call", "or_kleene", operands):
            return _conditions.any_of(_conditions.all_of(_required(operand, schema)) for operand in operands)
        case _Node("call", "if_else", (_, then, _Node("literal", otherwise))) if not otherwise.is_valid:
            return _condition(then, schema)
        case _Node("call", "is_valid", (_Node("field_ref", name),)):
            _type_of(name, schema)
            return _conditions.negated(_conditions.is_null(name))
        case _Node("call", "is_null", (_Node("field_ref", name),), options) if not options["nan_is_null"].as_py():
            _type_of(name, schema)
            return _conditions.is_null(name)
        case _Node("call", "is_in", (_Node("field_ref", name),), options):
            return _conditions.is_in(name, [_value(item, _type_of(name, schema)) for item in options["value_set"]])
        case _Node("call", test, (_Node("field_ref", name), _Node("literal", value))):
            # Categories may have an order of their own in the archive.
            if pa.types.is_dictionary(schema.field(name).type) and _SIGNS[test] != "=":
                raise _Untranslatable
            return _conditions.compare(name, _SIGNS[test], _value(value, _type_of(name, schema)))
    raise _Untranslatable


def _type_of(name: str, schema: pa.Schema) -> pa.DataType:
    """The type of a column's values, unless they mean more to the archive than that says."""
    column = schema.field(name)
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    is_extension = isinstance(kind, pa.BaseExtensionType) or b"ARROW:extension:name" in (column.metadata or {})
    if is_extension or pa.types.is_nested(kind):
        raise _Untranslatable
    return kind


def _value(scalar: pa.Scalar, kind: pa.DataType) -> Any:
    """A value of the column's own type that is neither null nor NaN."""
    if not scalar.is_valid or (scalar.type != kind and (scalar.type, kind) != (pa.string(), pa.large_string())):
        raise _Untranslatable
    if pa.types.is_timestamp(kind) or pa.types.is_date32(kind):
        return Value("instant", scalar.value * _NANOSECONDS[kind.unit if pa.types.is_timestamp(kind) else "day"])
    is_plain = kind in (pa.bool_(), pa.float64(), pa.string(), pa.large_string())
    value = scalar.as_py()
    if value == value and (is_plain or pa.types.is_integer(kind) or pa.types.is_decimal(kind)):
        return value
    raise _Untranslatable

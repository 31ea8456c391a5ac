"""The parts of a Polars predicate that mean exactly the same in the archive's SQL.

Both have three-valued logic, order text by code point, and put NaN above every number and equal to itself. Anything
else, such as a comparison between different types, stays behind; Polars applies the whole predicate afterwards anyway.
"""

from __future__ import annotations

import contextlib
import io
import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from . import _sql

_COMPARISONS = {"Eq": "=", "NotEq": "<>", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_JUNCTIONS = {"And": "AND", "LogicalAnd": "AND", "Or": "OR", "LogicalOr": "OR"}
_BOUNDS = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}
_PATTERNS = {"StartsWith": "{}%", "EndsWith": "%{}"}


class _Untranslatable(Exception):
    pass


# The serialised form is Polars' own, and may change: what is not recognised is simply not pushed down.
_UNRECOGNISED = (_Untranslatable, LookupError, TypeError, ValueError, RecursionError, pl.exceptions.PolarsError)


def conditions(predicate: pl.Expr, schema: pl.Schema) -> list[str]:
    """Conditions that every matching row meets."""
    found = []
    with contextlib.suppress(*_UNRECOGNISED):
        for term in _conjuncts(json.loads(predicate.meta.serialize(format="json"))):
            with contextlib.suppress(*_UNRECOGNISED):
                found.append(_Translator(schema).condition(term))
    return found


def _conjuncts(node: Any) -> Iterator[Any]:
    if "BinaryExpr" in node and _JUNCTIONS.get(node["BinaryExpr"]["op"]) == "AND":
        yield from _conjuncts(node["BinaryExpr"]["left"])
        yield from _conjuncts(node["BinaryExpr"]["right"])
    else:
        yield node


class _Translator:
    def __init__(self, schema: pl.Schema) -> None:
        self.schema = schema

    def condition(self, node: Any) -> str:
        if "Column" in node and self.schema[node["Column"]] == pl.Boolean:
            return _sql.name(node["Column"])
        if "BinaryExpr" in node:
            return self.binary(**node["BinaryExpr"])
        ((family, function),) = node["Function"]["function"].items()
        name, settings = next(iter(function.items())) if isinstance(function, dict) else (function, {})
        subject, *operands = node["Function"]["input"]
        if family == "Boolean":
            return self.test(name, settings, subject, operands)
        if family == "StringExpr":
            pattern = "%{}%" if name == "Contains" and settings["literal"] else _PATTERNS[name]
            (text,) = self.series(subject, operands[0], pl.String())
            escaped = "".join("!" + letter if letter in "!%_" else letter for letter in text)
            return f"{_sql.name(subject['Column'])} LIKE {_sql.text(pattern.format(escaped))} ESCAPE '!'"
        raise _Untranslatable

    def binary(self, left: Any, op: str, right: Any) -> str:
        if op in _JUNCTIONS:
            return f"({self.condition(left)} {_JUNCTIONS[op]} {self.condition(right)})"
        sign = _COMPARISONS[op]
        return (
            self.compare(left, sign, right)
            if "Column" in left
            else self.compare(right, _MIRRORED.get(sign, sign), left)
        )

    def test(self, name: str, settings: Any, subject: Any, operands: list[Any]) -> str:
        if name == "Not":
            return f"(NOT {self.condition(subject)})"
        column = _sql.name(subject["Column"])
        if name in ("IsNull", "IsNotNull") and not self.schema[subject["Column"]].is_nested():
            return f"{column} IS {'NULL' if name == 'IsNull' else 'NOT NULL'}"
        if name == "IsBetween":
            bounds = zip(_BOUNDS[settings["closed"]], operands, strict=True)
            return "(" + " AND ".join(self.compare(subject, sign, bound) for sign, bound in bounds) + ")"
        if name == "IsIn" and not settings["nulls_equal"] and "List" in operands[0]["Literal"]["Scalar"]:
            return f"{column} IN ({', '.join(_literals(self.series(subject, operands[0])))})"
        raise _Untranslatable

    def compare(self, subject: Any, sign: str, operand: Any) -> str:
        if self.schema[subject["Column"]] == pl.Categorical and sign not in ("=", "<>"):
            raise _Untranslatable
        if "List" in operand["Literal"]["Scalar"]:
            raise _Untranslatable
        (value,) = _literals(self.series(subject, operand))
        return f"{_sql.name(subject['Column'])} {sign} {value}"

    def series(self, subject: Any, operand: Any, required: pl.DataType | None = None) -> pl.Series:
        """A literal's values, if there are some, none is null, and they have the column's own type."""
        is_list = "List" in operand["Literal"]["Scalar"]
        values = pl.select(pl.Expr.deserialize(io.StringIO(json.dumps(operand)), format="json")).to_series()
        values = values[0] if is_list else values
        dtype = self.schema[subject["Column"]]
        if dtype == pl.Categorical and values.dtype in (pl.String, pl.Categorical):
            dtype, values = pl.String(), values.cast(pl.String)
        if values.is_empty() or values.has_nulls() or values.dtype != dtype or required not in (None, dtype):
            raise _Untranslatable
        return values


def _literals(values: pl.Series) -> list[str]:
    dtype = values.dtype
    if isinstance(dtype, pl.Datetime):
        # As text, since Python's own times lack nanoseconds. The archive reads them as UTC where there is a zone.
        values = values.cast(pl.Int64).cast(pl.Datetime(dtype.time_unit)).dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    elif dtype == pl.Date:
        values = values.dt.to_string("%Y-%m-%d")
    elif not (dtype.is_integer() or dtype.is_decimal() or dtype in (pl.Float32, pl.Float64, pl.String, pl.Boolean)):
        raise _Untranslatable
    return [_sql.literal(value) for value in values]

"""Python's names and values in the SQL of `where=`, where they stay names and values whatever they hold."""

from __future__ import annotations

import datetime
import decimal
import math
import numbers
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ._errors import UsageError


def name(column: object) -> str:
    return '"' + str(column).replace('"', '""') + '"'


def text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def literal(value: Any) -> str:
    if type(value).__module__ == "numpy":
        value = _from_numpy(value)
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else text(repr(value))
    if isinstance(value, decimal.Decimal):
        return str(value) if value.is_finite() else text(str(value))
    if isinstance(value, str):
        return text(value)
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    if isinstance(value, datetime.date | datetime.time):
        return text(value.isoformat())
    if isinstance(value, datetime.timedelta):
        seconds = value.days * 86_400 + value.seconds
        nanoseconds = (seconds * 10**6 + value.microseconds) * 1000 + getattr(value, "nanoseconds", 0)
        return text(f"{nanoseconds} nanoseconds")
    if isinstance(value, uuid.UUID):
        return text(str(value))
    raise UsageError(f"a filter cannot compare with a {type(value).__name__}")


def _from_numpy(value: Any) -> Any:
    """`item` would turn fine times into bare integers."""
    if value.dtype.kind == "M":
        return str(value + type(value - value)(0, "s"))  # Adding no seconds prints it to the second, or finer.
    if value.dtype.kind == "m":
        return f"{value.astype('timedelta64[ns]').item()} nanoseconds"
    return value.item()


def _is_missing(value: Any) -> bool:
    """As pandas sees it, which stores NaN as null."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _one_of(stored_name: object, values: Iterable[Any], is_float: Callable[[str], bool]) -> str:
    column, values = name(stored_name), list(values)
    present = [literal(value) for value in values if not _is_missing(value)]
    # With no value at all, the column must still exist.
    terms = [f"{column} IN ({', '.join(present)})" if present else f"(FALSE AND {column} IS NULL)"]
    if len(present) < len(values):
        terms.append(f"{column} IS NULL")
    if any(
        isinstance(value, numbers.Real) and math.isnan(value) for value in values if _is_missing(value)
    ) and is_float(str(stored_name)):
        terms.append(f"{column} = 'nan'")
    return " OR ".join(terms)


def conditions(wanted: Mapping[Any, Any], is_float: Callable[[str], bool]) -> list[str]:
    """From the `filter` of 1.x: a column has a value, one in a list, or one in an inclusive pair."""
    terms = []
    for column, value in wanted.items():
        if isinstance(value, tuple):
            if len(value) != 2:
                raise UsageError(f"the filter on {column!r} must be a value, a list, or a pair of bounds")
            bounds = [
                f"{name(column)} {sign} {literal(bound)}"
                for sign, bound in zip((">=", "<="), value, strict=True)
                if bound is not None
            ]
            terms.extend(bounds or [f"{name(column)} IS NOT NULL"])
        else:
            is_many = isinstance(value, Iterable) and not isinstance(value, str | bytes)
            terms.append(_one_of(column, value if is_many else [value], is_float))
    return terms

"""Arrow keeps only a time zone's name, while pandas tells the same zone from two libraries apart."""

from __future__ import annotations

import contextlib
import datetime
import importlib
import zoneinfo
from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow as pa

from ._errors import UnfitError


def _fixed(name: str) -> datetime.tzinfo | None:
    return datetime.datetime.fromisoformat("2000-01-01T00:00" + name.replace("UTC", "+00:00")).tzinfo


_MAKERS: dict[str, Callable[[str], Any]] = {
    "datetime": _fixed,
    "dateutil": lambda name: f"dateutil/{name}",
    "pytz": lambda name: importlib.import_module("pytz").timezone(name),
    "zoneinfo": zoneinfo.ZoneInfo,
}


def library_of(zone: datetime.tzinfo) -> str:
    return type(zone).__module__.partition(".")[0]


def check_zone(name: str, given: pd.DatetimeIndex, converted: pa.ChunkedArray) -> None:
    """For a zone without a name, such as the local one, pyarrow takes its abbreviation, which may be another zone."""
    if given.tz is None or library_of(given.tz) in ("datetime", "pytz", "zoneinfo"):
        return
    with contextlib.suppress(LookupError, ValueError):
        if given.tz_convert(converted.type.tz).tz_localize(None).equals(given.tz_localize(None)):
            return
    raise UnfitError(f"the time zone of column {name!r} has no name that can be stored; give it one with tz_convert()")


def in_library(column: pd.Series, name: str, library: str) -> pd.Series:
    """Where that library is missing or lacks the name, the zone stays as pyarrow made it."""
    with contextlib.suppress(ImportError, LookupError, ValueError, TypeError, OSError):
        return pd.Series(column.dt.tz_convert(_MAKERS[library](name)))
    return column

"""Checks that pyarrow has converted a frame's values without changing them, which it does not promise."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Set
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ._errors import UnfitError


def check_objects(name: str, given: Iterable[Any], converted: pa.ChunkedArray) -> None:
    """pyarrow forces a mix of objects into one type: among dates, a datetime loses its time without a word."""
    for row, (before, after) in enumerate(zip(given, converted.to_pylist(), strict=True)):
        if not _is_same(before, after):
            raise UnfitError(
                f"in column {name!r}, the {type(before).__name__} of row {row} would change; "
                "give the column one type that Arrow has, and times one zone"
            )


def _is_same(before: Any, after: Any) -> bool:
    if after is None:
        return bool(pd.isna(before))
    if isinstance(after, list):
        return not isinstance(before, Set) and len(before) == len(after) and all(map(_is_same, before, after))
    if isinstance(after, dict):
        return before.keys() == after.keys() and all(_is_same(before[key], after[key]) for key in after)
    if isinstance(before, datetime.datetime) and isinstance(after, datetime.datetime):
        # Equality alone overlooks the offset, and fails in an hour that the clocks repeat.
        return before.replace(tzinfo=None) == after.replace(tzinfo=None) and before.utcoffset() == after.utcoffset()
    if isinstance(before, bool | np.bool_) != isinstance(after, bool):
        return False
    return bool(before == after or (before != before and after != after))

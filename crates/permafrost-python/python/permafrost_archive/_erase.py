"""Erasing rows and files, and the labels that say when that is due."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from . import _native, _options
from ._errors import UsageError, announce
from ._options import Names, Options, Path, path_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


def erase(
    path: Path,
    *,
    where: str | None = None,
    table: str | None = None,
    source: Names | None = None,
    expired: bool = False,
    yes: bool = False,
    despite_retention: bool = False,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Removes the rows that match `where`, the files that `source` names, or those that have `expired`, for good.

    Without `yes=True` it only says what would go. Returns what `erase --json` prints, and `notices`.
    """
    _options.check_known("erase", options, Options)
    _check_switches(expired=expired, yes=yes, despite_retention=despite_retention)
    if [where is not None, source is not None, expired].count(True) != 1:
        raise UsageError("give one of where=, source= and expired=True")
    if table is not None and where is None:
        raise UsageError("table= goes only with where=")
    sources = None if source is None else _options.listed(source)
    given = {"sql": where, "table": table, "sources": sources, "yes": yes, "despite_retention": despite_retention}
    report, notices = _native.erase(path_of(path), given, _options.common(options))
    return {**json.loads(report), "notices": announce(notices)}


def label(
    path: Path,
    *,
    comment: str | None = None,
    retention_days: int | None = None,
    despite_retention: bool = False,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Changes the `comment` or the `retention_days`, and returns both. Shortening takes `despite_retention=True`."""
    _options.check_known("label", options, Options)
    _check_switches(despite_retention=despite_retention)
    if comment is None and retention_days is None:
        raise UsageError("there is nothing to change; use comment= or retention_days=")
    days = _options.whole("retention_days", retention_days, 0, 2**32 - 1)
    comment, days, notices = _native.label(path_of(path), comment, days, despite_retention, _options.common(options))
    return {"comment": comment, "retention_days": days, "notices": announce(notices)}


def _check_switches(**switches: object) -> None:
    """What cannot be undone must not follow from a text such as "no", which counts as true."""
    for name, value in switches.items():
        if not isinstance(value, bool):
            raise UsageError(f"{name}= takes True or False, not {value!r}")

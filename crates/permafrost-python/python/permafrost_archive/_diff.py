"""Comparing two archives or sources, with the arguments and results of permafrost-framework 1.x."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from . import _native, _options
from ._errors import UsageError, announce
from ._notes import PRIMARY_KEY
from ._options import Names, Options, Path, Paths

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import Unpack

OUTPUTS = ("dict", "dataframe", "summary", "arrow")
# What 1.x calls each change.
KINDS = {"inserted": "added", "deleted": "removed", "changed": "changed"}


def diff(
    path_v1: Paths,
    path_v2: Paths | None = None,
    on: Names | None = None,
    output: str = "dict",
    include: Sequence[str] | None = None,
    changed_columns_only: bool = False,
    *,
    table: str | None = None,
    old_source: str | None = None,
    new_source: str | None = None,
    files: bool = False,
    write_to: Path | None = None,
    to: str | None = None,
    force: bool = False,
    allow_partial: bool = False,
    verify: bool = True,
    **options: Unpack[Options],
) -> Any:
    """What was inserted, deleted and changed, by the key `on`, by the old table's primary key, or else by whole rows.

    `output` is `dict`, `dataframe`, `summary`, or `arrow` for the table of `permafrost diff`, which `write_to` also
    writes to a file. Without `path_v2`, two sources of one archive are compared.
    """
    _options.check_known("diff", options, Options)
    if output not in OUTPUTS:
        raise UsageError(f"there is no output {output!r}; use one of {', '.join(OUTPUTS)}")
    kinds = list(KINDS) if include is None else _options.listed(include)
    if not set(kinds) <= KINDS.keys():
        raise UsageError(f"include takes some of {', '.join(KINDS)}")
    if path_v2 is None and (old_source is None or new_source is None):
        raise UsageError("give a second archive, or both old_source= and new_source=")
    common = _options.common(options)
    shared = {"table": table, "allow_partial": allow_partial}
    old = _options.opening(path_v1, {**shared, "source": old_source})
    new = _options.opening(path_v1 if path_v2 is None else path_v2, {**shared, "source": new_source})
    key = _primary_key(old, common) if on is None and not files else _options.names_of(on)
    given = {
        "key": key,
        "files": files,
        "keeps_changes": output != "summary",
        "path": None if write_to is None else _options.path_of(write_to),
        "format": to,
        "force": force,
    }
    report = _native.diff(old, new, given, common)
    announce(report["notices"])

    summary = dict(zip([*KINDS, "unchanged"], report["counts"], strict=True))
    if output == "summary":
        return summary
    changes = pa.RecordBatchReader.from_stream(report["changes"]).read_all()
    if output == "arrow":
        return changes if include is None else _of_kinds(changes, kinds)
    layout = _Layout(changes.column_names, 1 if report["is_of_files"] else len(set(key)))
    if output == "dataframe":
        return layout.one_frame(changes, kinds)
    return {
        **{kind: layout.frame(_of_kinds(changes, [kind]), kind, changed_columns_only) for kind in kinds},
        "unchanged_count": summary["unchanged"],
        "summary": summary,
        "columns": {name: (before, after) for name, before, after in report["columns"]},
        "files": dict(report["files"]),
        "same": report["is_empty"],
    }


def _primary_key(opening: dict[str, Any], common: dict[str, Any]) -> list[str]:
    try:
        schema = pa.schema(_native.Table(opening, common).schema())
    except UsageError:  # No one table is meant, and the comparison says so where that matters.
        return []
    return _options.names_of(json.loads((schema.metadata or {}).get(PRIMARY_KEY, "null")))


def _of_kinds(changes: pa.Table, kinds: Sequence[str]) -> pa.Table:
    return changes.filter(pc.is_in(changes.column(0), pa.array([KINDS[kind] for kind in kinds], pa.string())))


class _Layout:
    """Finds the key and each side's columns in a table of changes."""

    def __init__(self, names: list[str], key_count: int) -> None:
        self.key = names[1 : 1 + key_count] if key_count else names[1:]
        self.listing = names[1 + key_count] if key_count else None
        self.values = names[2 + key_count :] if key_count else []

    def one_side(self, changes: pa.Table, prefix: str) -> pa.Table:
        own = [name for name in self.values if name.startswith(prefix)]
        return changes.select([*self.key, *own]).rename_columns([*self.key, *(name[len(prefix) :] for name in own)])

    def frame(self, changes: pa.Table, kind: str, changed_columns_only: bool) -> pd.DataFrame:
        if kind != "changed" or self.listing is None:
            return _frame(self.one_side(changes, "old_" if kind == "deleted" else "new_"))
        differing = set(pc.list_flatten(changes[self.listing]).to_pylist())
        parts = [name.split("_", 1) for name in self.values]
        parts = [[side, name] for side, name in parts if name in differing or not changed_columns_only]
        names = [f"{name}_v{1 if side == 'old' else 2}" for side, name in parts]
        return _frame(changes.select([*self.key, *map("_".join, parts)]).rename_columns([*self.key, *names]))

    def one_frame(self, changes: pa.Table, kinds: Sequence[str]) -> pd.DataFrame:
        """A changed row has its new values."""
        parts = []
        for kind in kinds or ["changed"]:
            own = _of_kinds(changes, [kind] if kinds else [])
            rows = self.one_side(own, "old_" if kind == "deleted" else "new_")
            parts.append(rows.add_column(0, "_diff", pa.repeat(kind, len(rows))))
        return _frame(pa.concat_tables(parts, promote_options="default"))


def _frame(table: pa.Table) -> pd.DataFrame:
    from . import _to_pandas

    return _to_pandas.to_frame(table, table.schema)

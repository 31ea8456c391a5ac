"""Writing archives."""

from __future__ import annotations

import functools
import json
import os
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _legacy, _native, _options
from ._errors import NotFoundError, UsageError, announce
from ._notes import PRIMARY_KEY
from ._options import InputOptions, Names, Path, names_of, whole
from ._read import Archive
from ._sources import Rows, sources_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

MOST_CHUNK_ROWS = 1 << 24


class MoreOptions(InputOptions, total=False):
    """The options of `freeze` that 1.x lacks, or took only by name."""

    format: str | None
    level: str | None
    table: str | None
    exclude: Names | None
    repack: bool
    force: bool
    index: Names | None
    parity: int | None
    decrypt: bool
    drop_files: bool
    sorted_by: Names | None
    metadata: Mapping[str, Any] | None
    compact_indexes: bool
    shared: bool
    column_groups: Mapping[str, Names] | None
    codec_profile: str | None
    storage_class: str | None


@_legacy.taking_df
def freeze(
    data: Any,
    path: Path,
    codec: int | str | None = None,
    quant: int | str = "none",
    chunk_rows: int | None = None,
    partition_by: Names | None = None,
    comment: str | None = None,
    retention_days: int | None = None,
    *,
    predictors: Mapping[str, str] | None = None,
    primary_key: Names | None = None,
    **options: Unpack[MoreOptions],
) -> dict[str, Any]:
    """Stores a folder or a table, reads it back and compares it, and only then lets the archive appear.

    `data` is a path or URL or a list of them, a pandas or Polars frame, a DuckDB relation, anything with the Arrow
    stream interface, or an iterable of such tables. The options are the command line's; see `MoreOptions`.
    """
    _options.check_known("freeze", options, MoreOptions)
    given = dict(options, codec=codec, quant=quant, chunk_rows=chunk_rows, partition_by=partition_by, comment=comment)
    given.update(retention_days=retention_days, predictors=predictors, primary_key=primary_key)
    started, sources = time.perf_counter(), sources_of(data)
    return _freeze(sources, path, {**given, "keep_order": isinstance(sources, Rows) and sources.is_pandas}, started)


def freeze_stream(
    iterator: Iterable[Any],
    path: Path,
    schema_sample: Any = None,
    codec: int | str | None = None,
    quant: int | str = "none",
    partition_by: Names | None = None,
    comment: str | None = None,
    retention_days: int | None = None,
    progress_cb: Callable[[int, int, float], object] | None = None,
    *,
    chunk_rows: int | None = None,
    primary_key: Names | None = None,
    **options: Unpack[MoreOptions],
) -> dict[str, Any]:
    """Stores frames one after another, in the types of `schema_sample` or of the first, with few in memory at once.

    `progress_cb` is given the rows, batches and megabytes taken so far.
    """
    _options.check_known("freeze_stream", options, MoreOptions)
    started, sources = time.perf_counter(), sources_of(iterator, sample=schema_sample)
    if isinstance(sources, Rows):
        sources.on_batch = progress_cb
    given = dict(options, codec=codec, quant=quant, chunk_rows=chunk_rows, partition_by=partition_by, comment=comment)
    given.update(retention_days=retention_days, primary_key=primary_key, keep_order=True)
    return {**_freeze(sources, path, given, started), "mode": "streaming"}


def freeze_file(
    input_path: Path,
    output_path: Path | None = None,
    codec: int | str | None = None,
    quant: int | str = "none",
    chunk_rows: int | None = None,
    partition_by: Names | None = None,
    comment: str | None = None,
    progress_cb: Callable[[int, int, float], object] | None = None,
    *,
    primary_key: Names | None = None,
    **options: Unpack[MoreOptions],
) -> dict[str, Any]:
    """Stores a file, by default beside it with the extension .permafrost.

    `progress_cb` is called at the end, with the rows, chunks and megabytes stored; `progress` reports on the way.
    """
    _options.check_known("freeze_file", options, MoreOptions)
    source = _options.path_of(input_path)
    given = dict(options, codec=codec, quant=quant, chunk_rows=chunk_rows, partition_by=partition_by, comment=comment)
    given.update(primary_key=primary_key, keep_order=True)
    output = os.path.splitext(source)[0] + ".permafrost" if output_path is None else output_path
    report = _freeze([source], output, given, time.perf_counter())
    if progress_cb:
        progress_cb(report["rows"], report["n_chunks"], report["stored_mb"])
    return {**report, "mode": "streaming"}


def append(
    path: Path,
    df_new: Any,
    verify: bool = True,
    *,
    table: str | None = None,
    level: str | None = None,
    chunk_rows: int | None = None,
    exclude: Names | None = None,
    repack: bool = False,
    create: bool = False,
    replace: bool = False,
    despite_retention: bool = False,
    keep_versions: bool = False,
    compact: bool = True,
    force: bool = False,
    **options: Unpack[InputOptions],
) -> dict[str, Any]:
    """Adds anything that `freeze` takes, passing over files that are stored. On any failure nothing changes.

    `create` starts the archive if there is none. A changed file needs `replace`, or `keep_versions` to keep both.
    Within its retention period, `replace` also needs `despite_retention`. With `compact`, the archive is rewritten
    once half of it is overhead. `force` adds a file even if one with the same bytes is stored. What is added is checked
    whatever `verify` says.
    """
    _options.check_known("append", options, InputOptions)
    started = time.perf_counter()

    @functools.cache
    def existing() -> Archive | None:
        given: dict[str, Any] = {name: dict(options).get(name) for name in _options.Options.__annotations__}
        try:
            return Archive(path, table=table, **given)
        except (UsageError, NotFoundError):  # The append starts the table, or else fails with its own message.
            return None

    def stored() -> pa.Schema | None:
        from ._joining import noted_schema

        archive = existing()
        return None if archive is None else noted_schema(archive)

    sources = sources_of(df_new, stored)
    if isinstance(sources, Rows) and (archive := existing()) is not None:
        # A table keeps only the metadata that all its sources have.
        if primary_key := (archive.schema.metadata or {}).get(PRIMARY_KEY):
            sources.schema = sources.schema.with_metadata({PRIMARY_KEY: primary_key, **(sources.schema.metadata or {})})
        archive.close()
    chunk_rows = whole("chunk_rows", chunk_rows, 1, MOST_CHUNK_ROWS)
    switches = {"create": bool(create), "replace": bool(replace), "compact": bool(compact), "force": bool(force)}
    switches |= {"keep_versions": bool(keep_versions), "despite_retention": bool(despite_retention)}
    given = {"table": table, "level": level, "chunk_rows": chunk_rows, "folders": _folders(exclude, repack), **switches}
    done = _native.append(
        _for_native(sources, table), _options.path_of(path), given, _options.reading(options), _options.common(options)
    )
    return {
        **_report(done, sources, path),
        "appended_rows": done["rows"],
        "total_rows": done["total_rows"],
        "total_chunks": done["chunks"],
        "unchanged_files": done["unchanged_files"],
        "replaced_files": done["replaced_files"],
        "append_s": round(time.perf_counter() - started, 3),
    }


def compact(
    path: Path, *, level: str | None = None, chunk_rows: int | None = None, **options: Unpack[InputOptions]
) -> dict[str, Any]:
    """Rewrites an archive as one freeze would have made it. The old one stays until the new one has been read back."""
    _options.check_known("compact", options, InputOptions)
    chunk_rows = whole("chunk_rows", chunk_rows, 1, MOST_CHUNK_ROWS)
    before, after, notices = _native.compact(
        _options.path_of(path), level, chunk_rows, _options.reading(options), _options.common(options)
    )
    return {"path": path, "bytes_before": before, "archive_bytes": after, "notices": announce(notices)}


def _folders(exclude: Names | None, repack: bool | None) -> dict[str, Any]:
    return {"exclude": _options.listed(exclude), "repack": bool(repack)}


def _freeze(sources: list[str] | Rows, path: Path, options: Mapping[str, Any], started: float) -> dict[str, Any]:
    given, primary_key = _arguments(options), names_of(options.get("primary_key"))
    if given["partition_by"] == ["*"]:
        # Every column has statistics anyway.
        given["partition_by"] = []
    if primary_key and isinstance(sources, Rows):
        labels = {**(sources.schema.metadata or {}), PRIMARY_KEY: json.dumps(primary_key)}
        sources.schema = sources.schema.with_metadata(labels)
    done = _native.freeze(
        _for_native(sources, given["table"]),
        _options.path_of(path),
        given,
        _options.reading(options),
        _options.common(options),
    )
    report, partitions = _report(done, sources, path), given["partition_by"]
    before, after = report["source_bytes"], report["archive_bytes"]
    return {
        **report,
        "n_chunks": done["chunks"],
        "index_entries": done["chunks"],
        "chunk_rows": given["chunk_rows"],
        "codec": given["codec"] or given["level"] or "default",
        "original_mb": round(before / 1e6, 3),
        "stored_mb": round(after / 1e6, 3),
        "ratio": round(before / after, 3),
        "reduction_pct": round(100 - 100 * after / before, 2) if before else 0.0,
        "partition_by": partitions[0] if len(partitions) == 1 else partitions or None,
        "partition_cols": partitions,
        "primary_key": primary_key or None,
        "freeze_s": round(time.perf_counter() - started, 3),
    }


def _arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    codec, profile, metadata = options.get("codec"), options.get("codec_profile"), options.get("metadata")
    if profile is not None and profile not in _legacy.PROFILE_LEVELS:
        raise UsageError(f"there is no codec_profile {profile!r}; use one of {', '.join(_legacy.PROFILE_LEVELS)}")
    switches = ("keep_order", "compact_indexes", "shared", "decrypt", "drop_files", "force")
    return {
        **{name: bool(options.get(name)) for name in switches},
        **{name: names_of(options.get(name)) for name in ("partition_by", "index", "sorted_by")},
        "format": None if options.get("format") is None else str(options["format"]),
        "level": options.get("level") or _legacy.PROFILE_LEVELS.get(profile or ""),
        "codec": None
        if codec is None or codec == _legacy.CODEC_AUTO
        else _legacy.name_of("codec", codec, _legacy.CODECS),
        "quant": _legacy.name_of("quant", options["quant"], _legacy.QUANTS),
        "chunk_rows": whole("chunk_rows", options.get("chunk_rows"), 1, MOST_CHUNK_ROWS),
        "parity": whole("parity", options.get("parity"), 0, 100),
        "retention_days": whole("retention_days", options.get("retention_days"), 0, 2**32 - 1),
        **{name: options.get(name) for name in ("table", "comment", "storage_class")},
        "folders": _folders(options.get("exclude"), options.get("repack")),
        "predictors": list((options.get("predictors") or {}).items()),
        "metadata": None if metadata is None else json.dumps(metadata),
        "column_groups": [(name, names_of(group)) for name, group in (options.get("column_groups") or {}).items()],
    }


def _for_native(sources: list[str] | Rows, table: str | None) -> list[Any]:
    return [(table or "table", sources.schema, sources.draw())] if isinstance(sources, Rows) else sources


def _report(done: Mapping[str, Any], sources: list[str] | Rows, path: Path) -> dict[str, Any]:
    is_in_memory = isinstance(sources, Rows)
    return {
        "path": path,
        "rows": done["rows"],
        "cols": done["columns"],
        "files": done["files"],
        "source_bytes": sources.bytes_drawn if isinstance(sources, Rows) else done["source_bytes"],
        "archive_bytes": done["archive_bytes"],
        # Rows in memory have no bytes that could be missed.
        "notices": announce(notice for notice in done["notices"] if not (is_in_memory and notice[0] == "bytes")),
    }

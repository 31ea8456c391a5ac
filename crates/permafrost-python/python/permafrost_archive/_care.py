"""Looking after archives: what they hold, whether they are sound, mending them, and their keys."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from . import _legacy, _native, _options
from ._errors import UsageError, announce
from ._options import InputOptions, KeyOptions, Names, Options, Path, Paths, path_of, paths_of

if TYPE_CHECKING:
    from collections.abc import Sequence

    from typing_extensions import Unpack


@dataclass(frozen=True)
class Damage:
    place: str
    healable: bool


@dataclass(frozen=True)
class Original:
    """`held` is "bytes", "folder", "unpacked", "values" or "sources", or else `problem` says why it must be kept.

    For a folder, `faults` has each path that is "missing", "differs", is "special" or was "repacked".
    """

    path: str
    held: str | None
    problem: str | None
    faults: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Verdict:
    """True only if the archive is whole, undamaged, and holds every original that it was checked against.

    `rows` is None if none could be decoded; without its key, an encrypted archive has not been shown to be authentic.
    The verdict on a folder, prefix, glob or list has that of each archive in `archives`. The archives of one folder,
    prefix or glob hold the `originals` between them. `faults` has each file of a manifest that is "missing", "differs",
    or is stored "unpacked", "repacked" or "rounded".
    """

    archive: str
    ok: bool
    rows: int | None
    damage: tuple[Damage, ...] = ()
    torn: bool = False
    partial: bool = False
    originals: tuple[Original, ...] = ()
    error: str | None = None
    archives: tuple[Verdict, ...] = ()
    files: int = 0
    faults: tuple[tuple[str, str], ...] = ()

    def __bool__(self) -> bool:
        return self.ok


def audit(path: Paths, *, price: float | None = None, **options: Unpack[Options]) -> dict[str, Any]:
    """What `permafrost audit --json --chunks` prints, and the same under the names of 1.x. It reads no rows.

    For a folder, prefix, glob or list, `archives` has each audit and `total` their sums. With the `price` of a
    gigabyte for a month, each has `yearly_cost` and `yearly_saving`.
    """
    _options.check_known("audit", options, Options)
    found = _native.audit(paths_of(path), price, _options.common(options))
    announce(found["notices"])
    audits = [_with_old_names(json.loads(text)) for text in found["archives"]]
    return audits[0] if found["total"] is None else {"archives": audits, **json.loads(found["total"])}


def _with_old_names(facts: dict[str, Any]) -> dict[str, Any]:
    """Those about columns describe the first table, and are None where the key is missing."""
    created = facts["created"] and datetime.fromisoformat(facts["created"].replace("Z", "+00:00"))
    old = {
        "version": facts["format"],
        "codec": facts["compression"],
        "orig_rows": facts["rows"],
        "file_size_mb": round(facts["bytes"] / 1e6, 3),
        "freeze_ts": created and int(created.timestamp()),
        "freeze_date": created and created.astimezone().replace(tzinfo=None).isoformat(),
        "quant": facts["quant"] and _legacy.QUANTS.index(facts["quant"]),
    }
    table = facts["tables"][0] if facts["tables"] else {"columns": [], "chunks": [], "partitioned_by": []}
    columns, chunks = table["columns"], table["chunks"]
    of_table = {
        "columns": [column["name"] for column in columns],
        "stored_schema": {column["name"]: column["type"] for column in columns},
        "lossy_columns": {c["name"]: {"max_abs_error": c["max_error"]} for c in columns if c["max_error"] is not None},
        "n_chunks": len(chunks),
        "chunk_rows": max((chunk["rows"] for chunk in chunks), default=0),
        "partition_col": next(iter(table["partitioned_by"]), None),
        "partition_cols": table["partitioned_by"],
        "index_entries": [
            {
                "chunk_id": number,
                "row_start": chunk["first_row"],
                "row_end": chunk["first_row"] + chunk["rows"] - 1,
                "byte_offset": chunk["offset"],
                "byte_len": chunk["bytes"],
            }
            for number, chunk in enumerate(chunks)
        ],
    }
    return {**facts, **old, **(dict.fromkeys(of_table) if facts["tables"] is None else of_table)}


def ls(path: Paths, **options: Unpack[Options]) -> list[dict[str, Any]]:
    """Every file, folder and link, as `permafrost ls --json` prints it. Paths are as `os.fsdecode` gives them."""
    _options.check_known("ls", options, Options)
    lines, notices = _native.ls(paths_of(path), _options.common(options))
    announce(notices)
    files = list(map(json.loads, lines))
    for file in files:
        if "path_hex" in file:
            file["path"] = os.fsdecode(bytes.fromhex(file["path_hex"]))
    return files


def verify(
    path: Paths,
    *,
    against: Paths | None = None,
    manifest: Path | None = None,
    values: bool = False,
    exclude: Names | None = None,
    **options: Unpack[InputOptions],
) -> Verdict:
    """Checks every stored byte and decodes every chunk. Damage makes the verdict false, and raises nothing.

    The files and folders of `against` must come back byte for byte or, with `values`, as the same values. `exclude`
    has globs of what in those folders need not. The archives must hold, between them, each file that a `manifest`
    lists with its SHA-256.
    """
    _options.check_known("verify", options, InputOptions)
    paths, originals = paths_of(path), paths_of(against)
    if against is not None and not originals:
        raise UsageError("against names no file")
    given: dict[str, Any] = {"against": originals, "values": values, "exclude": _options.listed(exclude)}
    given["manifest"] = None if manifest is None else path_of(manifest)
    found = _native.verify(paths, given, _options.reading(options), _options.common(options))
    verdict = _joined(found, paths, originals)
    if found["manifest"] is None:
        return verdict
    faults = tuple((fault["path"], fault["fault"]) for fault in json.loads(found["manifest"])["faults"])
    return replace(verdict, ok=verdict.ok and not faults, faults=faults)


def _joined(found: dict[str, Any], paths: list[str], originals: list[str]) -> Verdict:
    verdicts = tuple(_verdict(finding, originals) for finding in found["archives"])
    if not found["is_many"]:
        return verdicts[0]
    counts = [verdict.rows for verdict in verdicts if verdict.rows is not None]
    rows = sum(counts) if len(counts) == len(verdicts) else None
    held = tuple(original for vault in found["vaults"] for original in _originals(originals, vault))
    ok = all(verdicts) and all(original.held for original in held)
    files = sum(verdict.files for verdict in verdicts)
    return Verdict(", ".join(paths), ok, rows, originals=held, archives=verdicts, files=files)


def _verdict(finding: dict[str, Any], originals: list[str]) -> Verdict:
    details = {
        "damage": tuple(Damage(*damage) for damage in finding["damage"]),
        "originals": _originals(originals, finding["originals"]),
    }
    return Verdict(**{**finding, **details})


def _originals(paths: list[str], outcomes: list[Any]) -> tuple[Original, ...]:
    held = zip(paths, outcomes, strict=False)
    return tuple(Original(path, how, why, tuple(faults)) for path, (how, why, faults) in held)


def repair(path: Path, output: Path, *, copies: Paths | None = None, force: bool = False) -> list[str]:
    """Writes the archive's original bytes, from its parity and any damaged `copies`. Returns the places mended.

    It needs no key. If any damage is beyond reach, nothing is written.
    """
    return _native.repair(path_of(path), paths_of(copies), path_of(output), force, _options.common({}))


def salvage(
    path: Path, output: Path, *, copies: Paths | None = None, force: bool = False, **options: Unpack[Options]
) -> dict[str, Any]:
    """Writes an archive of every intact chunk, and returns the `rows` saved and what was `lost`."""
    _options.check_known("salvage", options, Options)
    rows, lost = _native.salvage(path_of(path), paths_of(copies), path_of(output), force, _options.common(options))
    announce(("warning", f"lost: {part}") for part in lost)
    return {"rows": rows, "lost": lost}


def keygen(path: Path, *, recipient: bool = False, force: bool = False) -> str | None:
    """Writes a key file that only its owner can read. With `recipient` it is a pair, whose public half is returned."""
    return _native.keygen(path_of(path), recipient, force)


def rekey(
    path: Path,
    *,
    add: KeyOptions | None = None,
    remove_slots: Sequence[int] = (),
    rotate: bool = False,
    output: Path | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> list[str]:
    """Changes the key slots in one step, and returns those that the archive then has.

    `add` holds key arguments, such as `{"key_file": "new.key"}`. `rotate` also replaces the data key.
    With `output`, which an object in a store needs, it writes a copy.
    """
    _options.check_known("rekey", options, Options)
    _options.check_known("rekey", add or {}, KeyOptions)
    added = _options.keys(add or {})
    if not (any(added.values()) or remove_slots or rotate):
        raise UsageError("there is nothing to change; use add=, remove_slots= or rotate=True")
    given = {"add": added, "remove": list(remove_slots), "rotate": bool(rotate), "force": bool(force)}
    given["output"] = None if output is None else path_of(output)
    return _native.rekey(path_of(path), given, _options.common(options))


def restore(path: Paths, *, days: int | None = None, tier: str | None = None, status: bool = False) -> dict[str, str]:
    """Asks S3 to bring archives back from a cold tier or, with `status`, only looks.

    The `tier` is "standard" by default. If given, it also speeds up a slower restore that is under way.

    Returns each one's state: "warm", "cold", "restoring" or "restored".
    """
    return dict(_native.restore(paths_of(path), _options.whole("days", days, 1, 2**32 - 1), tier, status))

"""What concerns a whole vault: what it would cost, a manifest of its files, and a catalog of its archives."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from . import _native, _options
from ._errors import announce
from ._options import InputOptions, Names, Options, Path, Paths, path_of, paths_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


def checksums(path: Paths, **options: Unpack[Options]) -> bytes:
    """A manifest of every file, which `sha256sum -c` and `verify(manifest=)` read. A name need not be UTF-8."""
    _options.check_known("checksums", options, Options)
    text, notices = _native.checksums(paths_of(path), _options.common(options))
    announce(notices)
    return text


def catalog(path: Paths, output: Path, *, forget_missing: bool = False, **options: Unpack[Options]) -> dict[str, Any]:
    """Describes archives in the tables `archives`, `files` and `columns` of `output`, or brings that up to date.

    It warns of each archive that is `missing` or `unreadable`, and `ok` is then false.
    """
    _options.check_known("catalog", options, Options)
    found = _native.catalog(paths_of(path), path_of(output), bool(forget_missing), _options.common(options))
    problems = [*(f"{name} is missing" for name in found["missing"]), *(why for _, why in found["unreadable"])]
    announce(("warning", problem) for problem in problems)
    return {**found, "unreadable": dict(found["unreadable"]), "notices": announce(found["notices"])}


def estimate(
    path: Paths,
    *,
    price: float | None = None,
    exclude: Names | None = None,
    repack: bool = False,
    **options: Unpack[InputOptions],
) -> dict[str, Any]:
    """The `bytes` and `seconds` that each level would take for these files and folders, judged by samples.

    With the `price` of a gigabyte for a month, it also has each level's `yearly_cost` and `yearly_saving`.
    """
    _options.check_known("estimate", options, InputOptions)
    given = {"exclude": _options.listed(exclude), "repack": bool(repack), "price": price}
    return dict(
        json.loads(_native.estimate(paths_of(path), given, _options.reading(options), _options.common(options)))
    )

"""Searching the lines of an archive's files."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from . import _native, _options
from ._errors import announce
from ._options import Options, Paths

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Match(NamedTuple):
    """A line that matches, without its line end. `line` is `None` for a binary file, which is listed once."""

    archive: str
    path: str
    line: str | None


class FileCount(NamedTuple):
    """How many lines of a file match."""

    archive: str
    path: str
    lines: int


def grep(
    pattern: str,
    path: Paths,
    *,
    fixed_strings: bool = False,
    ignore_case: bool = False,
    files_with_matches: bool = False,
    count: bool = False,
    source: str | None = None,
    limit: int | None = None,
    allow_partial: bool = False,
    **options: Unpack[Options],
) -> list[Match] | list[FileCount]:
    """The lines that match a regular expression of Rust's `regex` crate, from every file.

    `files_with_matches` gives only the first of each file, and `count` a `FileCount` for each file instead.
    """
    _options.check_known("grep", options, Options)
    search = {
        "pattern": pattern,
        "fixed": fixed_strings,
        "ignore_case": ignore_case,
        "limit": _options.whole("limit", limit),
        "first_only": files_with_matches,
        "keeps_lines": not count,
    }
    opening = _options.opening(path, {"source": source, "allow_partial": allow_partial})
    files, notices = _native.grep(opening, search, _options.common(options))
    announce(notices)
    if count:
        return [FileCount(file["archive"], file["path"], file["count"]) for file in files]
    return [
        Match(file["archive"], file["path"], line)
        for file in files
        if file["count"]
        for line in ([None] if file["is_binary"] else file["lines"])
    ]

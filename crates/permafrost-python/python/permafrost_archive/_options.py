"""Keyword arguments that several calls share, checked and put in the form that the compiled module takes."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

from ._errors import EncryptionKeyError, UsageError
from ._legacy import LocalKeyProvider

Path: TypeAlias = "str | os.PathLike[str]"
Paths: TypeAlias = "Path | Sequence[Path]"
Names: TypeAlias = "str | Sequence[str]"
Key: TypeAlias = "bytes | bytearray | str | LocalKeyProvider"

MOST_ROWS = 2**64 - 1


class KeyOptions(TypedDict, total=False):
    """Each takes one value or a list. With none, the key in PERMAFROST_KEY counts, if that is set."""

    key: Key | Sequence[Key] | None
    key_file: Paths | None
    password: str | bytes | Sequence[str | bytes] | None
    password_file: Paths | None
    token_file: Paths | None
    recipient: Names | None
    kms: Names | None


class Options(KeyOptions, total=False):
    threads: int | None
    memory: int | None


class OpenOptions(Options, total=False):
    table: str | None
    allow_partial: bool
    source: str | None
    limit: int | None


class InputOptions(Options, total=False):
    """How to read input files, and a callback for the stage, the work done in it and its total."""

    input_format: str | None
    delimiter: str | None
    quote: str | None
    escape: str | None
    trim: bool | None
    comment_prefix: str | None
    keep_lines: bool
    row_names: bool | None
    encoding: str | None
    header: bool
    header_line: int | None
    types: Mapping[str, str] | None
    progress: Callable[[str, int, int | None], object] | None


def check_known(call: str, given: Mapping[str, object], known: Any) -> None:
    """A misspelt key argument must not leave an archive unencrypted."""
    for name in given.keys() - known.__annotations__.keys():
        raise TypeError(f"{call}() got an unexpected keyword argument {name!r}")


def listed(value: Any) -> list[Any]:
    """One value, several or none."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray) else [value]


def path_of(value: Path) -> str:
    return os.fsdecode(value)


def paths_of(value: Paths | None) -> list[str]:
    return [path_of(path) for path in listed(value)]


def names_of(value: Any) -> list[str]:
    """A frame's labels need not be text; its columns are stored under their `str`."""
    return [str(name) for name in listed(value)]


def whole(name: str, value: int | None, least: int = 0, most: int = MOST_ROWS) -> int | None:
    if value is not None and not least <= operator.index(value) <= most:
        raise UsageError(f"{name} must be from {least} to {most}, not {value}")
    return None if value is None else operator.index(value)


def _key_text(key: object) -> str:
    if isinstance(key, bytes | bytearray):
        key = LocalKeyProvider(bytes(key))
    if isinstance(key, LocalKeyProvider):
        return key.get_key().hex()
    if isinstance(key, str):
        return key
    raise TypeError(f"key must be 32 bytes or a key as text, not {type(key).__name__}; for a file, use key_file=")


def keys(options: Mapping[str, Any]) -> dict[str, Any]:
    for name in KeyOptions.__annotations__:
        if options.get(name) is not None and not listed(options[name]):
            raise EncryptionKeyError(f"{name} is empty; for no key, leave it out")
    passwords = listed(options.get("password"))
    if not all(isinstance(password, str | bytes) for password in passwords):
        raise TypeError("password must be str or bytes; for a file, use password_file=")
    return {
        "key": [_key_text(key) for key in listed(options.get("key"))],
        "password": [password.encode() if isinstance(password, str) else password for password in passwords],
        **{name: listed(options.get(name)) for name in ("recipient", "kms")},
        **{name: paths_of(options.get(name)) for name in ("key_file", "password_file", "token_file")},
    }


def common(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "keys": keys(options),
        "threads": whole("threads", options.get("threads"), 1, 2**16 - 1),
        "memory": whole("memory", options.get("memory"), 1),
        "progress": options.get("progress"),
    }


def opening(path: Paths, options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "paths": paths_of(path),
        **{name: options.get(name) for name in ("table", "source")},
        "allow_partial": bool(options.get("allow_partial")),
    }


def reading(options: Mapping[str, Any]) -> dict[str, Any]:
    line = whole("header_line", options.get("header_line"), 1)
    has_header = options.get("header", True)
    if not isinstance(has_header, bool) or (line and not has_header):
        raise UsageError("give header=False, or the header's line as header_line=, or neither")
    return {
        "input_format": options.get("input_format"),
        **{name: options.get(name) for name in ("delimiter", "quote", "escape", "trim", "comment_prefix", "row_names")},
        "keep_lines": bool(options.get("keep_lines")),
        "encoding": options.get("encoding"),
        "header_line": line if has_header else 0,
        "types": list((options.get("types") or {}).items()),
    }

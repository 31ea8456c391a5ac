"""Spark's options, which are all text, as arguments of this package."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from pyspark import TaskContext

from .._errors import UsageError

Parsers: TypeAlias = Mapping[str, Callable[[str], Any]]


def _switch(text: str) -> bool:
    return bool(["false", "true"].index(text.lower()))


def _names(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True))


# These name secrets, and hold none.
_SHARED: Parsers = {"key_file": str, "password_file": str, "token_file": str, "kms": str, "threads": int, "memory": int}
_SECRETS = ("key", "password", "token")

READING: Parsers = {
    "table": str,
    "allow_partial": _switch,
    "columns": _names,
    "where": str,
    "source": str,
    "limit": int,
    "pushdown": _switch,
    "task_bytes": int,
}
WRITING: Parsers = {
    "table": str,
    "level": str,
    "chunk_rows": int,
    "index": _names,
    "parity": int,
    "comment": str,
    "retention_days": int,
    "recipient": _names,
    "storage_class": str,
}


@dataclass(frozen=True)
class Settings:
    paths: list[str]
    shared: dict[str, Any]
    own: dict[str, Any]

    @classmethod
    def parse(cls, options: Mapping[str, str], own: Parsers) -> Settings:
        """An unknown option is an error, since a misspelt key file would leave the archives unencrypted."""
        parsers = {**_SHARED, **own}
        spellings = {_plain(name): name for name in parsers}
        values = {}
        for given, text in options.items():
            if given in ("path", "paths"):
                continue
            if given in _SECRETS:
                raise UsageError(f"Spark logs its options, so {given!r} cannot be one; name a file in {given}_file")
            name = spellings.get(_plain(given))
            if name is None:
                raise UsageError(f"there is no option {given!r}; use {', '.join(parsers)}")
            try:
                values[name] = parsers[name](text)
            except ValueError:
                raise UsageError(f"the option {name!r} cannot be {text!r}") from None
        paths = json.loads(options.get("paths", "[]")) + ([options["path"]] if "path" in options else [])
        if not paths:
            raise UsageError("name a file, folder or prefix in load() or save()")
        # Hadoop writes a local path as file:/path.
        paths = [re.sub(r"^file:(?=/[^/])", "", path) for path in paths]
        return cls(paths, {name: values.pop(name) for name in _SHARED if name in values}, values)

    def for_task(self) -> dict[str, Any]:
        """A task uses the cores that Spark gave it."""
        task = TaskContext.get()
        return {"threads": max(1, int(task.cpus())) if task else None, **self.shared}


def _plain(name: str) -> str:
    """`keyFile`, `key-file` and `key_file` are one option."""
    return re.sub("[-_]", "", name).lower()

"""Exceptions and warnings, and their messages in Python's terms."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterable
from types import FrameType


class PermafrostError(Exception):
    """The base of this package's exceptions."""


class DamagedError(PermafrostError, ValueError):
    """The archive is damaged or cut short."""


class UnsupportedError(PermafrostError, ValueError):
    """The file is no archive, or uses a version or feature that this release lacks."""


class EncryptionKeyError(PermafrostError, ValueError):
    """A key is missing, malformed or wrong."""


class InputError(PermafrostError, ValueError):
    """The input table cannot be read."""


class UnfitError(PermafrostError, ValueError):
    """A value cannot be held exactly."""


class LimitError(PermafrostError, ValueError):
    """A stated limit on size or nesting is passed."""


class MismatchError(PermafrostError, RuntimeError):
    """What was read back differs from the source, so nothing was committed."""


class UsageError(PermafrostError, ValueError):
    """The request itself is wrong: an unknown column, a bad filter, options that conflict."""


class CancelledError(PermafrostError, RuntimeError):
    """The operation was stopped. Ctrl-C raises KeyboardInterrupt instead."""


class StorageError(PermafrostError, OSError):
    """The storage or the system failed."""


class ExistsError(StorageError, FileExistsError):
    """The output, or the source to append, is there already."""


class NotFoundError(StorageError, FileNotFoundError):
    """There is no such file or object."""


class AccessDeniedError(StorageError, PermissionError):
    """The storage refused access."""


class ColdError(StorageError):
    """The archive is in a cold tier, and must be restored first."""


class ClosedPipeError(StorageError, BrokenPipeError):
    """The reader of a pipe went away."""


class PermafrostWarning(UserWarning):
    """Something was chosen or given up that the caller did not ask for."""


class DamageWarning(PermafrostWarning):
    """Damage was healed in reading. The result is right, but the archive needs `repair`."""


_BY_KIND: dict[str, type[PermafrostError]] = {
    "Damaged": DamagedError,
    "Unsupported": UnsupportedError,
    "Key": EncryptionKeyError,
    "Input": InputError,
    "Unfit": UnfitError,
    "Limit": LimitError,
    "Mismatch": MismatchError,
    "Usage": UsageError,
    "Cancelled": CancelledError,
    "Io": StorageError,
    "Exists": ExistsError,
    "NotFound": NotFoundError,
    "PermissionDenied": AccessDeniedError,
    "Cold": ColdError,
    "ClosedPipe": ClosedPipeError,
}

_SWITCHES = ["allow-partial", "compact-indexes", "decrypt", "drop-files", "force", "shared", "values"]
_VALUED = [
    *("chunk-rows", "codec", "columns", "delimiter", "encoding", "header-line", "index", "input-format", "key-file"),
    *("kms", "level", "metadata", "parity", "partition-by", "password-file", "quant", "recipient", "sorted-by"),
    *("source", "storage-class", "table", "to", "token-file"),
]
_ARGUMENTS = {
    **{f"--{flag}": f"{flag.replace('-', '_')}=True" for flag in _SWITCHES},
    **{f"--{flag}": f"{flag.replace('-', '_')}=" for flag in _VALUED},
    "--column-group": "column_groups=",
    "--format jzm": "format='jzm'",
    "--from": "copies=",
    "--input-format jsonl": "input_format='jsonl'",
    "--key-file, --password-file": "key=, key_file=, password=",
    "--no-header": "header=False",
    "--predictor": "predictors=",
    "--salvage": "salvage()",
    "--type": "types=",
    "--type COLUMN=text": "types={COLUMN: 'text'}",
    "permafrost keygen --recipient": "keygen(recipient=True)",
    "permafrost repair": "repair()",
    "permafrost repair --salvage": "salvage()",
    "permafrost restore": "restore()",
    "thaw --allow-partial": "allow_partial=True",
}
# The first alternative steps over quoted text, which is the user's own.
_FLAG = re.compile(
    r'"(?:[^"\\]|\\.)*"|(?<![^ `(])(?:'
    + "|".join(map(re.escape, sorted(_ARGUMENTS, key=len, reverse=True)))
    + r")(?![\w=/-]|\.\w)"
)


def in_python_terms(message: str) -> str:
    """Replaces the command line's flags with the arguments that stand for them."""
    return _FLAG.sub(lambda found: _ARGUMENTS.get(found[0], found[0]), message)


def from_native(kind: str, message: str, errno: int | None) -> PermafrostError:
    error = _BY_KIND.get(kind, PermafrostError)(in_python_terms(message))
    if isinstance(error, OSError):
        error.errno = errno
    return error


def warn(message: str, category: type[Warning] = PermafrostWarning) -> None:
    """Blames the first frame outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def announce(notices: Iterable[tuple[str, str]]) -> list[str]:
    """Warns of the notices that are no direct result of the request, and returns the text of all."""
    texts = []
    for kind, text in notices:
        texts.append(in_python_terms(text))
        if kind in ("damage", "warning"):
            warn(texts[-1], DamageWarning if kind == "damage" else PermafrostWarning)
    return texts

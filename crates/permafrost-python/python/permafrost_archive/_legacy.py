"""The names by which programs written for permafrost-framework 1.x choose codecs, rounding and keys."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ._errors import EncryptionKeyError, UsageError

Call = TypeVar("Call", bound=Callable[..., Any])

CODEC_NONE, CODEC_ZSTD, CODEC_LZMA2, CODEC_ZPAQ = range(4)
CODEC_AUTO = "auto"
QUANT_NONE, QUANT_HIGH, QUANT_MEDIUM, QUANT_LOW = range(4)

CODECS = ("none", "zstd", "lzma2", "zpaq")
QUANTS = ("none", "high", "medium", "low")
PROFILE_LEVELS = {"max_speed": "fast", "balanced": "default", "auto": "default", "max_compression": "max"}

KEY_BYTES = 32


class LocalKeyProvider:
    """A key of 32 bytes, for `key=`. The bytes alone do as well."""

    def __init__(self, key: bytes) -> None:
        if len(key) != KEY_BYTES:
            raise EncryptionKeyError(f"a key has {KEY_BYTES} bytes, not {len(key)}")
        self._key = bytes(key)

    def get_key(self) -> bytes:
        return self._key


def taking_df(call: Call) -> Call:
    """In 1.x, the argument `data` is called `df`."""

    @functools.wraps(call)
    def renamed(*arguments: Any, **options: Any) -> Any:
        if "df" in options and "data" not in options:
            options["data"] = options.pop("df")
        return call(*arguments, **options)

    return cast(Call, renamed)


def name_of(what: str, value: int | str, names: tuple[str, ...]) -> str:
    """A name as it is, or that of one of the constants."""
    if isinstance(value, str):
        return value
    if value not in range(len(names)):
        raise UsageError(f"there is no {what} {value!r}; use one of {', '.join(names)}")
    return names[value]

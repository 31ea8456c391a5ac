"""The table archive that you can delete the originals for.

`freeze` stores a folder or a table, and `append` adds to it. `thaw_to` gives the files back, and `thaw`, `unfreeze`,
`open` and `scan_polars` read the rows. `query`, `grep` and `diff` answer questions.
`ls`, `audit`, `verify`, `compact` and `repair` look after an archive.
`estimate` tells what one would take, and `checksums` and `catalog` describe many.
"""

import atexit

from . import _native
from ._care import Damage, Original, Verdict, audit, keygen, ls, rekey, repair, restore, salvage, verify
from ._diff import diff
from ._erase import erase, label
from ._errors import (
    AccessDeniedError,
    CancelledError,
    ClosedPipeError,
    ColdError,
    DamagedError,
    DamageWarning,
    EncryptionKeyError,
    ExistsError,
    InputError,
    LimitError,
    MismatchError,
    NotFoundError,
    PermafrostError,
    PermafrostWarning,
    StorageError,
    UnfitError,
    UnsupportedError,
    UsageError,
)
from ._grep import FileCount, Match, grep
from ._legacy import (
    CODEC_AUTO,
    CODEC_LZMA2,
    CODEC_NONE,
    CODEC_ZPAQ,
    CODEC_ZSTD,
    QUANT_HIGH,
    QUANT_LOW,
    QUANT_MEDIUM,
    QUANT_NONE,
    LocalKeyProvider,
)
from ._native import VERSION as __version__
from ._polars import scan_polars
from ._read import Archive, open, thaw, thaw_to
from ._sql import query, register, registered, unregister
from ._unfreeze import peek, unfreeze
from ._vault import catalog, checksums, estimate
from ._write import append, compact, freeze, freeze_file, freeze_stream

atexit.register(_native.stop_all)

freeze_append = append

__all__ = [
    "CODEC_AUTO", "CODEC_LZMA2", "CODEC_NONE", "CODEC_ZPAQ", "CODEC_ZSTD",
    "QUANT_HIGH", "QUANT_LOW", "QUANT_MEDIUM", "QUANT_NONE",
    "AccessDeniedError", "CancelledError", "ClosedPipeError", "ColdError", "DamagedError", "EncryptionKeyError",
    "ExistsError", "InputError", "LimitError", "MismatchError", "NotFoundError", "PermafrostError", "StorageError",
    "UnfitError", "UnsupportedError", "UsageError", "DamageWarning", "PermafrostWarning",
    "Archive", "Damage", "FileCount", "LocalKeyProvider", "Match", "Original", "Verdict",
    "append", "freeze", "freeze_append", "freeze_file", "freeze_stream",
    "open", "peek", "scan_polars", "thaw", "thaw_to", "unfreeze",
    "diff", "grep", "query", "register", "registered", "unregister",
    "audit", "compact", "keygen", "ls", "rekey", "repair", "restore", "salvage", "verify",
    "erase", "label",
    "catalog", "checksums", "estimate",
    "__version__",
]  # fmt: skip

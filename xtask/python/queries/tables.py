"""Small tables of awkward values, in archives of many chunks."""

import subprocess
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from math import inf, nan
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 240
CHUNK_ROWS = "16"
NOON = datetime(2026, 3, 29, 12)
TIMES = [NOON + timedelta(milliseconds=step) for step in (-86_400_000, -39_600_000, -1, 0, 500, 1000, 43_200_000)]
WORDS = ["", "a", "ab", "Ab", "b%", "a_b", "a\\b", "é", "\U0001f9ca", "\ufb01n", "x" * 40, "x" * 40 + "y", "moss fern"]

COLUMNS: dict[str, tuple[pa.DataType, Sequence[object]]] = {
    "whole": (pa.int64(), [-7, -1, 0, 1, 2, 3, 100, 2**31]),
    "small": (pa.int16(), [-32768, -1, 0, 2, 32767]),
    "ratio": (pa.float64(), [nan, -nan, inf, -inf, 0.0, -0.0, 0.1, 0.5, 2.0, -2.5, 1e-20, 1234567.89]),
    "narrow": (pa.float32(), [0.1, 0.5, -2.5, 2.0, 0.0, nan]),
    "netPrice": (pa.decimal128(12, 2), [Decimal(text) for text in ("-2.50", "0.00", "0.10", "2.00", "1234567.89")]),
    "due": (pa.date32(), [date(1969, 12, 31), date(2026, 3, 28), date(2026, 3, 29), date(2027, 1, 1)]),
    "local": (pa.timestamp("us"), TIMES),
    "zoned": (pa.timestamp("ms", "Europe/Oslo"), [time.replace(tzinfo=UTC) for time in TIMES]),
    "word": (pa.string(), WORDS),
    "kind": (pa.dictionary(pa.int8(), pa.string()), WORDS[:4]),
    "flag": (pa.bool_(), [False, True]),
}

# The cells of each column in three files, whose own types differ from those that they have together.
WIDENED = {
    "whole": (["1", "2"], ["100", "-7"], None),
    "ratio": (["0", "2"], ["0.5", "NaN", "1e-20"], ["-2.5", "0.1"]),
    "netPrice": (["2", "0"], ["0.1", "-2.5"], ["1234567.89", "0.10"]),
    "local": (["2026-03-29"], ["2026-03-29 12:00:00"], ["2026-03-29 12:00:00.500"]),
    "word": (["7", "10"], ["ab", "007"], ["1.50"]),
}


def runs(chance: Random, values: Sequence[object]) -> list[object]:
    """Stretches of few values, so that statistics rule some chunks out and others in."""
    cells: list[object] = []
    while len(cells) < ROWS:
        few = chance.choices([*values, None], k=chance.randint(1, 4))
        cells += chance.choices(few, k=chance.randint(1, 30))
    return cells[:ROWS]


def freeze(binary: Path, source: Path, *flags: str) -> None:
    """In format 1.3, only the archive's name can name its table."""
    archive = source.with_suffix("") / "t.permafrost"
    archive.parent.mkdir()
    command = [binary, "freeze", source, "-o", archive, "--chunk-rows", CHUNK_ROWS, "--table", "t", *flags]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def typed(binary: Path, folder: Path, chance: Random, container: str) -> pa.Table:
    """Makes one or two archives in `folder`, and returns the rows that went into them."""
    columns = {name: pa.array(runs(chance, values), kind) for name, (kind, values) in COLUMNS.items()}
    table = pa.table({"id": range(ROWS), **columns})
    cut = chance.choice([ROWS, ROWS // 3])
    for number, part in enumerate(part for part in (table[:cut], table[cut:]) if len(part)):
        source = folder / f"{number}.parquet"
        pq.write_table(part, source)
        freeze(binary, source, "--format", container)
    return table


def widened(binary: Path, folder: Path, chance: Random) -> pa.Table:
    """Makes three archives of text in `folder`, and returns the one table that they thaw to."""
    for number in range(3):
        columns = {name: runs(chance, own) for name, files in WIDENED.items() if (own := files[number])}
        rows = zip(range(number * ROWS, (number + 1) * ROWS), *columns.values(), strict=True)
        lines = [",".join("" if cell is None else str(cell) for cell in row) for row in [("id", *columns), *rows]]
        source = folder / f"{number}.csv"
        source.write_text("\n".join(lines[: ROWS // 3]) + "\n")
        freeze(binary, source)
    thawed = subprocess.run([binary, "thaw", folder, "--to", "arrows"], check=True, capture_output=True)
    return pa.ipc.open_stream(thawed.stdout).read_all()

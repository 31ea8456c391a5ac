"""Generated tables of any size, written in each input format when it is first asked for."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from . import workbook

WORDS = "ice core depth north drift snow ridge melt layer probe site frost basin ash"
FAST = ("--level", "fast")
ISO_SECONDS = "%Y-%m-%dT%H:%M:%S"
# A million rows of the narrow table, which all but fill a sheet.
SHEET_CELLS = 8_000_000
# Many jobs read these. The other inputs serve one each.
SHARED_INPUTS = ("table.parquet", "table.csv", "table.more.csv")


def noise(seed: int, below: int) -> pl.Expr:
    return (pl.col("row").hash(seed) % below).cast(pl.Int64)


def word(seed: int) -> pl.Expr:
    words = pl.Series(WORDS.split())
    return pl.lit(words).gather(noise(seed, len(words)))


KINDS: dict[str, Callable[[int], pl.Expr]] = {
    "id": lambda seed: pl.col("row") * 3 + noise(seed, 3),
    "seen": lambda seed: pl.from_epoch(1_700_000_000 + pl.col("row") * 7 + noise(seed, 7)),
    "kind": word,
    "count": lambda seed: pl.when(noise(seed, 20) > 0).then(noise(seed + 1, 500)),
    "price": lambda seed: (noise(seed, 100_000) / 100).round(2),
    "ratio": lambda seed: noise(seed, 1 << 52) / (1 << 52),
    "code": lambda seed: pl.format("C-{}", noise(seed, 1_000_000)),
    "note": lambda seed: pl.concat_str([word(seed + at) for at in range(4)], separator=" "),
}


def generate(rows: int, columns: int) -> pl.LazyFrame:
    kinds = list(KINDS.items()) * (columns // len(KINDS) + 1)
    cells = [make(8 * at).alias(f"{name}{at}") for at, (name, make) in enumerate(kinds[:columns])]
    return pl.LazyFrame().select(row=pl.int_range(rows)).select(cells)


def rows_for(size: int, columns: int) -> int:
    """About as many as fill this many bytes of CSV."""
    return max(1, size * 100 // len(generate(100, columns).collect().write_csv()))


@dataclass
class Table:
    binary: Path
    folder: Path
    rows: int
    columns: int

    def file(self, extension: str) -> Path:
        path = self.folder / f"table.{extension}"
        if not path.exists():
            self.write(extension, path)
        return path

    def write(self, extension: str, path: Path) -> None:
        if extension == "parquet":
            generate(self.rows, self.columns).sink_parquet(path, compression="zstd")
            return
        rows = pl.scan_parquet(self.file("parquet"))
        match extension:
            case "csv":
                rows.sink_csv(path, datetime_format=ISO_SECONDS)
            case "more.csv":
                rows.head(self.rows // 100 + 1).reverse().sink_csv(path, datetime_format=ISO_SECONDS)
            case "csv.gz":
                rows.sink_csv(path, datetime_format=ISO_SECONDS, compression="gzip", compression_level=1)
            case "jsonl":
                rows.sink_ndjson(path)
            case "json":
                rows.collect().write_json(path)
            case "arrow":
                rows.sink_ipc(path, compression="uncompressed")
            case "xlsx":
                workbook.write(rows.head(SHEET_CELLS // self.columns).collect(), path)
            case "xml":
                self.run("thaw", self.archive(), "-o", path)

    def discard(self) -> None:
        """Deletes the last job's own input and output, which may be several times the table's size."""
        for path in [*self.folder.glob("table.*"), self.folder / "out", self.folder / "copy"]:
            if path.name not in SHARED_INPUTS:
                path.unlink(missing_ok=True)

    def archive(self, *flags: str | Path) -> Path:
        """The CSV, frozen with these flags, or else at `fast`."""
        path = self.archive_path(*flags)
        if not path.exists():
            self.run("freeze", self.file("csv"), "-o", path, *(flags or FAST))
        return path

    def archive_path(self, *flags: str | Path) -> Path:
        return self.folder / ("archive" + "".join(Path(flag).name for flag in flags or FAST))

    @cached_property
    def key(self) -> Path:
        self.run("keygen", "-o", self.folder / "key")
        return self.folder / "key"

    def run(self, *arguments: str | Path) -> None:
        subprocess.run([self.binary, *arguments], check=True, capture_output=True)

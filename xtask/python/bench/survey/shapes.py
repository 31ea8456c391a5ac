"""Generated tables of any size, written in each input format when it is first asked for."""

import gzip
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

WORDS = [
    "ice",
    "core",
    "depth",
    "north",
    "drift",
    "snow",
    "ridge",
    "melt",
    "layer",
    "probe",
    "site",
    "frost",
    "basin",
    "ash",
]


def noise(seed: int, below: int) -> pl.Expr:
    return (pl.col("row").hash(seed) % below).cast(pl.Int64)


def word(seed: int) -> pl.Expr:
    return noise(seed, len(WORDS)).replace_strict(range(len(WORDS)), WORDS)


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


def write_csv(rows: pl.LazyFrame, path: Path) -> None:
    rows.sink_csv(path, datetime_format="%Y-%m-%dT%H:%M:%S")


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
                write_csv(rows, path)
            case "more.csv":
                write_csv(rows.head(self.rows // 100 + 1).reverse(), path)
            case "csv.gz":
                with self.file("csv").open("rb") as plain, gzip.open(path, "wb", compresslevel=1) as packed:
                    shutil.copyfileobj(plain, packed)
            case "jsonl":
                rows.sink_ndjson(path)
            case "json":
                rows.collect().write_json(path)
            case "arrow":
                rows.sink_ipc(path, compression="uncompressed")
            case "xlsx":
                rows.collect().write_excel(path)
            case "xml":
                self.run("thaw", self.archive(), "-o", path)

    def archive(self, *flags: str | Path) -> Path:
        """The CSV, frozen at `fast` unless the flags say otherwise."""
        path = self.folder / ("archive" + "".join(Path(flag).name for flag in flags))
        if not path.exists():
            level = () if {"--level", "--format"} & set(flags) else ("--level", "fast")
            self.run("freeze", self.file("csv"), "-o", path, *level, *flags)
        return path

    @cached_property
    def key(self) -> Path:
        self.run("keygen", "-o", self.folder / "key")
        return self.folder / "key"

    def run(self, *arguments: str | Path) -> None:
        subprocess.run([self.binary, *arguments], check=True, capture_output=True)

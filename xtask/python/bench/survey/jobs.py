"""Each job: our command, and the nearest thing that Polars does with Parquet."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl

from .shapes import FAST, SHEET_CELLS, Table

Arguments = list[str | Path]
Flags = Callable[[], Arguments]
Peer = Callable[[], object]

READERS: dict[str, Callable[[Path], pl.LazyFrame]] = {
    "csv": lambda path: pl.scan_csv(path, try_parse_dates=True),
    "csv.gz": lambda path: pl.scan_csv(path, try_parse_dates=True),
    "jsonl": pl.scan_ndjson,
    "json": lambda path: pl.read_json(path).lazy(),
    "parquet": pl.scan_parquet,
    "arrow": pl.scan_ipc,
    "xlsx": lambda path: pl.read_excel(path).lazy(),
}
WRITERS: dict[str, Callable[[pl.LazyFrame, Path], object]] = {
    "csv": lambda rows, path: rows.sink_csv(path),
    "jsonl": lambda rows, path: rows.sink_ndjson(path),
    "json": lambda rows, path: rows.collect().write_json(path),
    "parquet": lambda rows, path: rows.sink_parquet(path, compression="zstd"),
    "arrow": lambda rows, path: rows.sink_ipc(path, compression="uncompressed"),
}
# Polars parses a JSON array whole, in many times its size.
MOST_PEER_JSON_CELLS = 20_000_000


@dataclass(frozen=True)
class Job:
    name: str
    # Called before each run, untimed, so that it can make the files that it needs.
    arguments: Flags
    peer: Peer | None


def absent(output: Path) -> Path:
    """Replacing the last run's output would be timed too."""
    output.unlink(missing_ok=True)
    return output


def jobs_for(table: Table) -> Iterator[Job]:
    out, cells = table.folder / "out", table.rows * table.columns
    key: Arguments = ["--key-file", table.key]
    # The archives that are made from the CSV, and then read.
    variants: dict[str, Arguments] = {
        "`default`": ["--level", "default"],
        "encrypted": [*FAST, *key],
        "1.3": [*FAST, "--format", "1.3", "--codec", "zstd"],
        "jzm": [*FAST, "--format", "jzm"],
    }

    def stored() -> pl.LazyFrame:
        return pl.scan_parquet(table.file("parquet"))

    @cache
    def storing(source: str) -> Peer | None:
        if source not in READERS or (source == "json" and cells > MOST_PEER_JSON_CELLS):
            return None
        return lambda: WRITERS["parquet"](READERS[source](table.file(source)), out)

    @cache
    def restoring(target: str) -> Peer | None:
        return (lambda: WRITERS[target](stored(), out)) if target in WRITERS else None

    def freeze(name: str, source: str, flags: Sequence[str | Path], output: Path = out) -> Job:
        return Job(
            f"freeze {name}", lambda: ["freeze", table.file(source), "-o", absent(output), *flags], storing(source)
        )

    def thaw(name: str, target: str, flags: Sequence[str | Path] = FAST) -> Job:
        keys = key if table.key in flags else []
        return Job(
            f"thaw {name}",
            lambda: ["thaw", table.archive(*flags), *keys, "--to", target, "-o", absent(out)],
            restoring(target),
        )

    def copied(archive: Path) -> Path:
        return shutil.copyfile(archive, table.folder / "copy")

    for source in [*READERS, "xml"]:
        # A far larger table would only give the same sheet again.
        if source != "xlsx" or cells < 2 * SHEET_CELLS:
            yield freeze(source, source, FAST, table.archive_path() if source == "csv" else out)
    yield freeze("csv, partitioned", "csv", [*FAST, "--partition-by", "kind2"])
    for name, flags in variants.items():
        yield freeze(f"csv, {name}", "csv", flags, table.archive_path(*flags))

    for target in [*WRITERS, "xml"]:
        yield thaw(f"to {target}", target)
    for name, flags in variants.items():
        yield thaw(f"to csv, {name}", "csv", flags)

    yield Job(
        "query, 2 columns",
        lambda: ["thaw", table.archive(), "--where", "count3 = 7", "--columns", "id0,price4"],
        lambda: stored().filter(pl.col("count3") == 7).select("id0", "price4").sink_csv(out),
    )
    yield Job(
        "query, 1 row",
        lambda: ["thaw", table.archive(), "--where", "id0 < 3"],
        lambda: stored().filter(pl.col("id0") < 3).sink_csv(out),
    )
    yield Job("audit", lambda: ["audit", table.archive()], lambda: stored().select(pl.len()).collect())
    yield Job("verify", lambda: ["verify", table.archive()], lambda: stored().collect())
    yield Job("verify --against", lambda: ["verify", table.archive(), "--against", table.file("csv")], None)
    yield Job("repair", lambda: ["repair", table.archive(), "-o", absent(out)], None)
    yield Job("append 1%", lambda: ["append", copied(table.archive()), table.file("more.csv"), "--force"], None)
    yield Job("rekey --rotate", lambda: ["rekey", copied(table.archive(*FAST, *key)), "--rotate", *key], None)

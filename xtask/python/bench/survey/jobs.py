"""Each job: our command, and the nearest thing that Polars does with Parquet."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from .shapes import Table

Arguments = list[str | Path]
Flags = Callable[[], Arguments]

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
# Making a larger workbook to read would take the benchmark minutes.
MOST_XLSX_CELLS = 1_000_000


@dataclass(frozen=True)
class Job:
    name: str
    # Called before each run, untimed, so that it can make the files that it needs.
    arguments: Flags
    peer: Callable[[], object] | None


def jobs_for(table: Table) -> Iterator[Job]:
    out = table.folder / "out"

    def key() -> Arguments:
        return ["--key-file", table.key]

    def stored() -> pl.LazyFrame:
        return pl.scan_parquet(table.file("parquet"))

    def freeze(name: str, source: str, flags: Flags) -> Job:
        def peer() -> None:
            WRITERS["parquet"](READERS[source](table.file(source)), out)

        return Job(
            f"freeze {name}",
            lambda: ["freeze", table.file(source), "-o", out, "--force", *flags()],
            peer if source in READERS else None,
        )

    def thaw(name: str, target: str, archive: Flags) -> Job:
        return Job(
            f"thaw {name}",
            lambda: ["thaw", *archive(), "--to", target, "-o", out, "--force"],
            (lambda: WRITERS[target](stored(), out)) if target in WRITERS else None,
        )

    def copied(archive: Path) -> Path:
        return shutil.copyfile(archive, table.folder / "copy")

    for source in [*READERS, "xml"]:
        if source != "xlsx" or table.rows * table.columns <= MOST_XLSX_CELLS:
            yield freeze(source, source, lambda: ["--level", "fast"])
    yield freeze("csv, `default`", "csv", list)
    yield freeze("csv, encrypted", "csv", lambda: ["--level", "fast", *key()])
    yield freeze("csv, partitioned", "csv", lambda: ["--level", "fast", "--partition-by", "kind2"])
    yield freeze("csv to 1.3", "csv", lambda: ["--format", "1.3", "--codec", "zstd"])
    yield freeze("csv to jzm", "csv", lambda: ["--format", "jzm"])

    for target in [*WRITERS, "xml"]:
        yield thaw(f"to {target}", target, lambda: [table.archive()])
    yield thaw("to csv, `default`", "csv", lambda: [table.archive("--level", "default")])
    yield thaw("to csv, encrypted", "csv", lambda: [table.archive(*key()), *key()])
    yield thaw("1.3 to csv", "csv", lambda: [table.archive("--format", "1.3", "--codec", "zstd")])
    yield thaw("jzm to csv", "csv", lambda: [table.archive("--format", "jzm")])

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
    yield Job("repair", lambda: ["repair", table.archive(), "-o", out, "--force"], None)
    yield Job("append 1%", lambda: ["append", copied(table.archive()), table.file("more.csv"), "--force"], None)
    yield Job("rekey --rotate", lambda: ["rekey", copied(table.archive(*key())), "--rotate", *key()], None)

"""Stores one table with each contender and restores it, timing both."""

import filecmp
import hashlib
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from statistics import median_high

import duckdb
import polars as pl

LEVELS = ("fast", "default", "max")
POLARS, DUCKDB = "Polars", "DuckDB"
# The best of several runs counts, but slow work is not repeated once it has taken this long.
MOST_RUNS, ENOUGH_SECONDS = 5, 2.0
THREADS = str(os.cpu_count())
Work = Callable[[], object]
Clock = Callable[[Work, Path | None], float]


@dataclass(frozen=True)
class Measurement:
    size: int
    store_seconds: float
    restore_seconds: float


@dataclass(frozen=True)
class Result:
    table: str
    size: int
    contenders: dict[str, Measurement]


def timed(work: Callable[..., object], *arguments: object, **options: object) -> Callable[[], float]:
    def run() -> float:
        start = time.perf_counter()
        work(*arguments, **options)
        return time.perf_counter() - start

    return run


def times_of(seconds: Callable[[], float], output: Path | None) -> list[float]:
    """Each run finds no `output`, since truncating the last one would be timed too."""
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        if output:
            output.unlink(missing_ok=True)
        times.append(seconds())
    return times


def best_of(seconds: Callable[[], float], output: Path | None = None) -> float:
    return min(times_of(seconds, output))


def best_time(work: Callable[[], object], output: Path | None = None) -> float:
    return best_of(timed(work), output)


def usual_time(work: Callable[[], object], output: Path | None) -> float:
    """A new process must get all its memory from the kernel, at a cost that varies, so its best run flatters it."""
    return median_high(times_of(timed(work), output))


def run(*command: str | Path, stdout: Path = Path(os.devnull)) -> None:
    with stdout.open("wb") as sink:
        done = subprocess.run(command, stdout=sink, stderr=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed: {done.stderr}")


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


class Trial:
    def __init__(self, source: Path, scratch: Path, cache: Path) -> None:
        self.source, self.cache = source, cache
        self.stored, self.restored = scratch / "stored.bin", scratch / "restored.txt"
        self.is_json = source.suffix == ".jsonl"

    def run(self, binary: Path, skip: Collection[str]) -> Result:
        contenders: dict[str, Callable[[], Measurement | None]] = {
            **{level: partial(self.permafrost, binary, level) for level in LEVELS if level not in skip},
            POLARS: self.polars,
            DUCKDB: self.duckdb,
            "xz -9": partial(self.cached, "xz", skip, partial(self.stream, "xz", ["-9"], ["-T", THREADS])),
            "bzip3": partial(self.cached, "bzip3", skip, partial(self.stream, "bzip3", ["-e"], ["-j", THREADS])),
            "zpaq -m5": partial(self.cached, "zpaq", skip, self.zpaq),
        }
        measured = {}
        for name, contender in contenders.items():
            if measurement := contender():
                measured[name] = measurement
            print(f"{self.source.name:18} {name:9} {measurement or 'skipped'}", flush=True)
        return Result(self.source.name, self.source.stat().st_size, measured)

    def timed(self, store: Work, restore: Work, clock: Clock = best_time) -> Measurement:
        store_seconds = clock(store, self.stored)
        return Measurement(self.stored.stat().st_size, store_seconds, clock(restore, self.restored))

    def exact(self, store: Work, restore: Work, clock: Clock = best_time) -> Measurement:
        measurement = self.timed(store, restore, clock)
        filecmp.clear_cache()
        if not filecmp.cmp(self.source, self.restored, shallow=False):
            raise SystemExit(f"{self.source} did not come back byte for byte")
        return measurement

    def cached(self, program: str, skip: Collection[str], measure: Callable[[], Measurement]) -> Measurement | None:
        """A slow peer is measured once for each table."""
        path = self.cache / f"{program}-{hashlib.sha256(self.source.read_bytes()).hexdigest()}.json"
        if not path.exists() and program not in skip and shutil.which(program):
            path.write_text(json.dumps(asdict(measure())))
        return Measurement(**json.loads(path.read_text())) if path.exists() else None

    def permafrost(self, binary: Path, level: str) -> Measurement:
        return self.exact(
            partial(run, binary, "freeze", self.source, "-o", self.stored, "--force", "--quiet", "--level", level),
            partial(run, binary, "thaw", self.stored, stdout=self.restored),
            usual_time,
        )

    def polars(self) -> Measurement:
        def store() -> None:
            if self.is_json:
                rows = pl.scan_ndjson(self.source)
            else:
                rows = pl.scan_csv(self.source, null_values=["NA"], infer_schema_length=10_000)
            rows.sink_parquet(self.stored, compression="zstd")

        def restore() -> None:
            rows = pl.scan_parquet(self.stored)
            (rows.sink_ndjson if self.is_json else rows.sink_csv)(self.restored)

        return self.timed(store, restore)

    def duckdb(self) -> Measurement:
        source, stored, restored = map(quoted, (self.source, self.stored, self.restored))
        rows, kind = (
            (f"read_json({source})", "json") if self.is_json else (f"read_csv({source}, nullstr=['', 'NA'])", "csv")
        )
        return self.timed(
            partial(duckdb.execute, f"COPY (FROM {rows}) TO {stored} (FORMAT parquet, COMPRESSION zstd)"),
            partial(duckdb.execute, f"COPY (FROM read_parquet({stored})) TO {restored} (FORMAT {kind})"),
        )

    def stream(self, program: str, packing: list[str], threads: list[str]) -> Measurement:
        return self.exact(
            partial(run, program, *packing, *threads, "-c", self.source, stdout=self.stored),
            partial(run, program, "-d", *threads, "-c", self.stored, stdout=self.restored),
        )

    def zpaq(self) -> Measurement:
        return self.exact(
            partial(run, "zpaq", "add", self.stored, self.source, "-to", "table", "-m5"),
            partial(run, "zpaq", "extract", self.stored, "table", "-to", self.restored),
        )

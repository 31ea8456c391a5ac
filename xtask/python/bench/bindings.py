"""Times `freeze` and `thaw` from Python beside the Rust library, pyarrow and permafrost-framework."""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path

import permafrost as reference
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import permafrost_archive as pf

from . import page, tables

TABLES = ("weather.csv", "flights.csv", "lineitem.csv")
LEVELS = ("fast", "default")
# Contenders take turns, so that all meet the same noise. Each one's best run counts.
MOST_RUNS, ENOUGH_SECONDS = 50, 5.0


@dataclass
class Contender:
    name: str
    file: Path
    write: Callable[[], float]
    read: Callable[[], float]
    writes: list[float] = field(default_factory=list)
    reads: list[float] = field(default_factory=list)

    def take_turn(self) -> None:
        for work, times in ((self.write, self.writes), (self.read, self.reads)):
            if sum(times) < ENOUGH_SECONDS:
                times.append(work())

    def row(self) -> list[str]:
        times = (f"{min(times) * 1e3:,.1f}" for times in (self.writes, self.reads))
        return [self.name, *times, f"{self.file.stat().st_size / 1e3:,.0f}"]


def timed(work: Callable[..., object], *arguments: object, **options: object) -> Callable[[], float]:
    def run() -> float:
        start = time.perf_counter()
        work(*arguments, **options)
        return time.perf_counter() - start

    return run


def ask(library: "subprocess.Popen[str]", request: str) -> float:
    assert library.stdin and library.stdout
    print(request, file=library.stdin, flush=True)
    return float(library.stdout.readline())


def measure(source: Path, program: Path, scratch: Path) -> str:
    table = pyarrow.csv.read_csv(source).combine_chunks()
    # The reference takes no time zones.
    for position, column in enumerate(table.schema):
        if pa.types.is_timestamp(column.type):
            table = table.set_column(position, column.name, table[position].cast(pa.timestamp(column.type.unit)))
    with pa.ipc.new_file(scratch / "table.arrow", table.schema) as writer:
        writer.write_table(table)

    contenders, libraries = [], []
    for level in LEVELS:
        ours, rusts = scratch / f"{level}.python", scratch / f"{level}.rust"
        command = [program, scratch / "table.arrow", rusts]
        libraries.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        rust = partial(ask, libraries[-1])
        contenders += [
            Contender(
                f"Python, `{level}`", ours, timed(pf.freeze, table, ours, level=level, force=True), timed(pf.thaw, ours)
            ),
            Contender(f"Rust, `{level}`", rusts, partial(rust, f"freeze {level}"), partial(rust, "thaw")),
        ]
    parquet, old = scratch / "table.parquet", scratch / "reference"
    write_parquet = timed(pyarrow.parquet.write_table, table, parquet, compression="zstd")
    write_old = timed(reference.freeze, table.to_pandas(date_as_object=False), old)
    contenders += [
        Contender("pyarrow, Parquet with zstd", parquet, write_parquet, timed(pyarrow.parquet.read_table, parquet)),
        Contender("permafrost-framework", old, write_old, timed(reference.unfreeze, old)),
    ]
    for _ in range(MOST_RUNS):
        for contender in contenders:
            contender.take_turn()
    for library in libraries:
        library.communicate()
    if any(pf.thaw(contender.file) != table for contender in contenders[: 2 * len(LEVELS)]):
        raise SystemExit(f"{source} did not come back")

    title = f"{source.stem}: {table.num_rows:,} rows, {table.nbytes / 1e6:.1f} MB in memory"
    return page.markdown([title, "Writing, ms", "Reading, ms", "Size, kB"], map(Contender.row, contenders))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--library", "--cache", "--docs"):
        parser.add_argument(flag, type=Path, required=True)
    parser.add_argument("--tables", type=Path)
    arguments = parser.parse_args()

    arguments.cache.mkdir(parents=True, exist_ok=True)
    folder = arguments.tables or tables.fetch(arguments.cache / "tables")
    peers = f"pyarrow {version('pyarrow')} and permafrost-framework {version('permafrost-framework')}"
    parts = []
    for name in TABLES:
        with tempfile.TemporaryDirectory() as scratch:
            parts.append(measure(folder / name, arguments.library, Path(scratch)))
        print(parts[-1], flush=True)
    page.rewrite(arguments.docs, "python", peers, parts)


main()

"""Times `freeze` and `thaw` from Python beside the Rust library, pyarrow and permafrost-framework."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path

import permafrost as reference
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import permafrost_archive as pf

from . import flags, library, page, tables
from .measure import timed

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


def measure(source: Path, program: Path, scratch: Path) -> str:
    table = pyarrow.csv.read_csv(source).combine_chunks()
    # The reference takes no time zones.
    for position, column in enumerate(table.schema):
        if pa.types.is_timestamp(column.type):
            table = table.set_column(position, column.name, table[position].cast(pa.timestamp(column.type.unit)))
    with pa.ipc.new_file(scratch / "table.arrow", table.schema) as writer:
        writer.write_table(table)

    contenders, libraries = [], ExitStack()
    for level in LEVELS:
        ours, rusts = scratch / f"{level}.python", scratch / f"{level}.rust"
        rust = libraries.enter_context(library.started(program, scratch / "table.arrow", rusts))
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
    with libraries:
        for _ in range(MOST_RUNS):
            for contender in contenders:
                contender.take_turn()
    if any(pf.thaw(contender.file) != table for contender in contenders[: 2 * len(LEVELS)]):
        raise SystemExit(f"{source} did not come back")

    title = f"{source.stem}: {table.num_rows:,} rows, {table.nbytes / 1e6:.1f} MB in memory"
    return page.markdown([title, "Writing, ms", "Reading, ms", "Size, kB"], map(Contender.row, contenders))


def main() -> None:
    parser = flags.parser(__doc__, "--library")
    parser.add_argument("--tables", type=Path)
    arguments = parser.parse_args()

    folder = arguments.tables or tables.fetch(arguments.cache / "tables")
    peers = f"pyarrow {version('pyarrow')} and permafrost-framework {version('permafrost-framework')}"
    parts = []
    for name in TABLES:
        with tempfile.TemporaryDirectory() as scratch:
            parts.append(measure(folder / name, arguments.library, Path(scratch)))
        print(parts[-1], flush=True)
    page.rewrite(arguments.docs, "python", peers, parts)


main()

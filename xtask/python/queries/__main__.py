"""Runs the comparison. Its arguments are the permafrost binary, and then perhaps a seed and a number of questions."""

import math
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from pathlib import Path
from random import Random

import duckdb
import pyarrow as pa

from . import tables
from .questions import Asker

Rows = list[tuple[object, ...]]

QUESTIONS_PER_TABLE = 150
# A narrow float has seven digits, and a sum's last ones depend on the order of its terms.
TOLERANCE = 1e-6


def is_same(ours: object, theirs: object) -> bool:
    if isinstance(ours, int | Decimal) and isinstance(theirs, int | Decimal):
        return ours == theirs
    if isinstance(ours, int | float | Decimal) and isinstance(theirs, int | float | Decimal):
        return math.isclose(ours, theirs, rel_tol=TOLERANCE) or (math.isnan(ours) and math.isnan(theirs))
    return as_moment(ours) == as_moment(theirs)


def as_moment(value: object) -> object:
    """JAZMIN has one type for dates and timestamps."""
    return datetime.combine(value, time()) if type(value) is date else value


def rows_of(table: pa.Table) -> Rows:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def difference(binary: Path, folder: Path, question: str, theirs: Rows, flags: list[str]) -> str | None:
    command = [str(binary), "sql", question, str(folder), "--to", "arrows", *flags]
    done = subprocess.run(command, capture_output=True)
    if done.returncode != 0:
        return done.stderr.decode()
    ours = rows_of(pa.ipc.open_stream(done.stdout).read_all())
    if len(ours) != len(theirs):
        return f"{len(ours)} rows, not {len(theirs)}"
    unlike = ((own, other) for own, other in zip(ours, theirs, strict=True) if not all(map(is_same, own, other)))
    return next((f"{own}, not {other}" for own, other in unlike), None)


def compare(binary: Path, folder: Path, table: pa.Table, chance: Random, count: int) -> list[str]:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("set timezone = 'UTC'")
    database.from_arrow(table).create("t")
    asker = Asker(chance, table.column_names)
    expected: dict[str, Rows] = {}
    while len(expected) < count:
        question = asker.question()
        # DuckDB keeps narrow integers narrow, so more overflows there.
        with suppress(duckdb.OutOfRangeException):
            expected[question] = rows_of(database.sql(question).to_arrow_table())
    questions, answers = expected.keys(), expected.values()
    flags = [["--threads", chance.choice("123")] for _ in questions]
    with ThreadPoolExecutor(2) as pool:
        found = pool.map(partial(difference, binary, folder), questions, answers, flags)
    return [f"{question}\n    {fault.strip()}" for question, fault in zip(questions, found, strict=True) if fault]


def main(binary: str, seed: str = "1", count: str = str(QUESTIONS_PER_TABLE)) -> None:
    chance = Random(int(seed))
    makers = {f"format {name}": partial(tables.typed, container=name) for name in ("2", "1.3", "jzm")}
    faults = []
    for name, make in {**makers, "widened columns": partial(tables.widened)}.items():
        with tempfile.TemporaryDirectory() as folder:
            table = make(Path(binary), Path(folder), chance)
            own = compare(Path(binary), Path(folder), table, chance, int(count))
        print(*own, f"{name}: {int(count) - len(own)} of {count} answers are DuckDB's", sep="\n", flush=True)
        faults += own
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])

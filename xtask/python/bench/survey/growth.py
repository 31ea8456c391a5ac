"""Ten times as much of one thing, and what that does to time and memory."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .cost import Cost, cost_of
from .shapes import Table

Costs = dict[str, Cost]


@dataclass(frozen=True)
class Growth:
    what: str
    command: str
    small: Cost
    large: Cost


def through(table: Table, *flags: str) -> Costs:
    archive, out = table.folder / "archive", table.folder / "out.csv"
    freeze: list[str | Path] = ["freeze", table.file("csv"), "-o", archive, "--force", "--level", "fast", *flags]
    return {
        "freeze": cost_of(table.binary, lambda: freeze),
        "thaw": cost_of(table.binary, lambda: ["thaw", archive, "-o", out, "--force"]),
    }


def by_rows(binary: Path, folder: Path, times: int) -> Costs:
    return through(Table(binary, folder, 500_000 * times, 8))


def by_columns(binary: Path, folder: Path, times: int) -> Costs:
    return through(Table(binary, folder, 1_000, 1_000 * times))


def by_chunks(binary: Path, folder: Path, times: int) -> Costs:
    return through(Table(binary, folder, 20_000 * times, 8), "--chunk-rows", "10")


def by_appends(binary: Path, folder: Path, times: int) -> Costs:
    table = Table(binary, folder, 10_000, 8)
    append: list[str | Path] = ["append", table.archive(), table.file("more.csv"), "--force"]
    for _ in range(100 * times):
        table.run(*append)
    return {
        "thaw": cost_of(binary, lambda: ["thaw", table.archive()]),
        "one more append": cost_of(binary, lambda: append),
    }


def by_archives(binary: Path, folder: Path, times: int) -> Costs:
    archive, many = Table(binary, folder, 100, 8).archive(), folder / "many"
    many.mkdir()
    for number in range(1_000 * times):
        shutil.copyfile(archive, many / f"{number}.permafrost")

    def cost(command: str) -> Cost:
        return cost_of(binary, lambda: [command, many])

    return {command: cost(command) for command in ("audit", "verify", "thaw")}


TRIALS: dict[str, Callable[[Path, Path, int], Costs]] = {
    "500,000 rows": by_rows,
    "1,000 columns": by_columns,
    "2,000 chunks": by_chunks,
    "100 appends": by_appends,
    "1,000 archives": by_archives,
}


def measure(binary: Path, scratch: Path) -> Iterator[Growth]:
    def costs(trial: Callable[[Path, Path, int], Costs], times: int) -> Costs:
        (folder := scratch / "growth").mkdir()
        measured = trial(binary, folder, times)
        shutil.rmtree(folder)
        return measured

    for what, trial in TRIALS.items():
        small, large = costs(trial, 1), costs(trial, 10)
        yield from (Growth(what, command, small[command], large[command]) for command in small)

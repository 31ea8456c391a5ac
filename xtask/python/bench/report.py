"""The figures in docs/benchmarks.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

from . import page
from .measure import DUCKDB, LEVELS, POLARS, Measurement, Result


@dataclass(frozen=True)
class Metric:
    title: str
    cost: Callable[[Measurement], float]
    cell: Callable[[Result, float], str]

    def gain(self, results: Sequence[Result], name: str) -> float:
        """The geometric mean of how many times better than the better of Polars and DuckDB a contender is."""
        return geometric_mean(
            min(self.cost(result.contenders[peer]) for peer in (POLARS, DUCKDB)) / self.cost(result.contenders[name])
            for result in results
        )


def speed(result: Result, seconds: float) -> str:
    rate = result.size / seconds / 1e6
    return f"{rate:,.0f}" if rate >= 10 else f"{rate:.1f}"


SIZE = Metric("Size, in kB", lambda measured: measured.size, lambda _, size: f"{size / 1e3:,.0f}")
STORE = Metric("Storing, in MB of text a second", lambda measured: measured.store_seconds, speed)
RESTORE = Metric("Restoring, in MB of text a second", lambda measured: measured.restore_seconds, speed)


def contenders(results: Sequence[Result]) -> list[str]:
    """Those that were measured on every table."""
    return [name for name in results[0].contenders if all(name in result.contenders for result in results)]


def label(name: str) -> str:
    return f"Permafrost {name}" if name in LEVELS else f"Parquet, {name}" if name in (POLARS, DUCKDB) else name


def summary(results: Sequence[Result]) -> str:
    rows = (
        [label(name), *(f"{metric.gain(results, name):#.3g}×" for metric in (SIZE, STORE, RESTORE))]
        for name in contenders(results)
    )
    return page.markdown(["", "Smaller", "Storing speed", "Restoring speed"], rows)


def by_table(results: Sequence[Result], metric: Metric) -> str:
    names = contenders(results)

    def row(result: Result) -> list[str]:
        costs = [metric.cost(result.contenders[name]) for name in names]
        cells = (
            f"**{metric.cell(result, cost)}**" if cost == min(costs) else metric.cell(result, cost) for cost in costs
        )
        return [f"{result.table} ({result.size / 1e6:.1f} MB)", *cells]

    header = ["Table", *(f"`{name}`" if name in LEVELS else name for name in names)]
    return f"### {metric.title}\n\n{page.markdown(header, map(row, results))}"


def losses(results: Sequence[Result]) -> str:
    names = contenders(results)
    peers = [name for name in names if name not in LEVELS]
    contests = [(SIZE, level, peers, "larger than the smallest peer") for level in LEVELS[1:] if level in names]
    contests += [
        (SIZE, "fast", [POLARS, DUCKDB], "larger than Parquet"),
        (STORE, "fast", [POLARS, DUCKDB], "slower to store than Polars or DuckDB"),
        (RESTORE, "fast", [POLARS, DUCKDB], "slower to restore than Polars or DuckDB"),
    ]
    lines = []
    for metric, level, rivals, words in contests:
        lost = []
        for result in results:
            best, rival = min((metric.cost(result.contenders[rival]), rival) for rival in rivals)
            if (excess := metric.cost(result.contenders[level]) / best - 1) > 0:
                lost.append(f"{result.table} ({rival}, by {excess:.0%})")
        lines.append(f"- `{level}` is {words} on {', '.join(lost) or 'no table'}.")
    return "### Where Permafrost loses\n\n" + "\n".join(lines)


def rewrite(docs: Path, results: Sequence[Result]) -> None:
    parts = [summary(results), *(by_table(results, metric) for metric in (SIZE, STORE, RESTORE)), losses(results)]
    page.rewrite(docs, "figures", f"Polars {version('polars')} and DuckDB {version('duckdb')}", parts)

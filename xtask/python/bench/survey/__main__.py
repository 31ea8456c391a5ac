"""Runs every job on each shape of table, then rewrites the figures."""

import argparse
import tempfile
from importlib.metadata import version
from pathlib import Path

from .. import page
from ..measure import best_time
from . import growth
from .cost import cost_of
from .jobs import jobs_for
from .shapes import Table, rows_for

WIDTHS = {"narrow": 8, "wide": 1_000}


def size_name(size: int) -> str:
    return next(
        f"{size // unit} {name}" for unit, name in ((10**9, "GB"), (10**6, "MB"), (10**3, "kB")) if size >= unit
    )


def survey(binary: Path, size: int, columns: int, scratch: Path) -> dict[str, str]:
    """A cell for each job: our time, and how many times as fast as Polars that is."""
    table, cells = Table(binary, scratch, rows_for(size, columns), columns), {}
    for job in jobs_for(table):
        seconds = cost_of(binary, job.arguments).seconds
        cells[job.name] = f"{seconds * 1e3:,.0f}" + (f" ({best_time(job.peer) / seconds:.1f}×)" if job.peer else "")
        print(f"{size_name(size)}, {columns} columns: {job.name}: {cells[job.name]}", flush=True)
    return cells


def growth_row(grown: growth.Growth) -> list[str]:
    small, large = grown.small, grown.large
    row = [f"{grown.what}: {grown.command}", f"{small.seconds * 1e3:,.0f}", f"{large.seconds * 1e3:,.0f}"]
    row += [f"{large.seconds / small.seconds:.1f}×", f"{small.peak_mib:.0f}", f"{large.peak_mib:.0f}"]
    print(*row, sep=" | ", flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--binary", "--cache", "--docs"):
        parser.add_argument(flag, type=Path, required=True)
    parser.add_argument("--kilobytes", type=int, nargs="+", required=True)
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    shapes = {}
    for size in (1000 * kilobytes for kilobytes in arguments.kilobytes):
        for width, columns in WIDTHS.items():
            with tempfile.TemporaryDirectory(dir=arguments.cache) as scratch:
                shapes[f"{size_name(size)}, {width}"] = survey(arguments.binary, size, columns, Path(scratch))
    jobs = dict.fromkeys(job for cells in shapes.values() for job in cells)
    times = page.markdown(
        ["Job, ms", *shapes], ([job, *(cells.get(job, "") for cells in shapes.values())] for job in jobs)
    )

    with tempfile.TemporaryDirectory(dir=arguments.cache) as scratch:
        header = ["From this many to ten times as many", "ms", "Then ms", "Growth", "MiB", "Then MiB"]
        grown = page.markdown(header, map(growth_row, growth.measure(arguments.binary, Path(scratch))))
    page.rewrite(arguments.docs, "survey", f"Polars {version('polars')}", [times, grown])


main()

"""Runs every job on each shape of table, then rewrites the figures."""

import tempfile
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

from .. import flags, page
from ..measure import best_time
from . import growth, serial
from .cost import cost_of
from .jobs import jobs_for
from .shapes import Table, rows_for

WIDTHS = {"narrow": 8, "wide": 1_000}
SERIAL_BYTES = 100 * 10**6
# A job's name, our seconds, and those of Polars.
Timing = tuple[str, float, float | None]


def size_name(size: int) -> str:
    return next(
        f"{size // unit} {name}" for unit, name in ((10**9, "GB"), (10**6, "MB"), (10**3, "kB")) if size >= unit
    )


def survey(table: Table, library: Path | None) -> Iterator[Timing]:
    # Several jobs have the same peer.
    peer_seconds = cache(lambda peer: best_time(peer, table.folder / "out"))
    for job in jobs_for(table):
        yield job.name, cost_of(table.binary, job.arguments).seconds, peer_seconds(job.peer) if job.peer else None
        table.discard()
    if library:
        from . import libraries

        yield from libraries.measure(table, library)


def cells_of(shape: str, timings: Iterator[Timing]) -> dict[str, str]:
    """A cell for each job: our time, and how many times as fast as Polars that is."""
    cells = {}
    for job, ours, peers in timings:
        cells[job] = f"{ours * 1e3:,.{int(ours < 0.01)}f}" + (f" ({peers / ours:.1f}×)" if peers else "")
        print(f"{shape}: {job}: {cells[job]}", flush=True)
    return cells


def growth_row(grown: growth.Growth) -> list[str]:
    small, large = grown.small, grown.large
    row = [f"{grown.what}: {grown.command}", f"{small.seconds * 1e3:,.0f}", f"{large.seconds * 1e3:,.0f}"]
    row += [f"{large.seconds / small.seconds:.1f}×", f"{small.peak_mib:.0f}", f"{large.peak_mib:.0f}"]
    print(*row, sep=" | ", flush=True)
    return row


def serial_row(job: str, share: serial.Share) -> list[str]:
    row = [job, f"{share.cpu_seconds * 1e3:,.0f}", f"{share.serial:.0%}", f"{1 / share.serial:.1f}×"]
    print(*row, sep=" | ", flush=True)
    return row


def rewrite_serial_shares(binary: Path, cache: Path, docs: Path) -> None:
    columns = WIDTHS["narrow"]
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        table = Table(binary, Path(scratch), rows_for(SERIAL_BYTES, columns), columns)
        rows = [serial_row(job, share) for job, share in serial.measure(table)]
    shares = page.markdown(["Job", "CPU, ms", "Serial share", "Ceiling"], rows)
    page.rewrite(docs, "serial", f"the narrow table of {size_name(SERIAL_BYTES)}", [shares])


def main() -> None:
    parser = flags.parser(__doc__)
    parser.add_argument("--library", type=Path)
    parser.add_argument("--kilobytes", type=int, nargs="+", required=True)
    parser.add_argument("--only-serial", action="store_true")
    arguments = parser.parse_args()

    rewrite_serial_shares(arguments.binary, arguments.cache, arguments.docs)
    if arguments.only_serial:
        return

    shapes = {}
    for size in (1000 * kilobytes for kilobytes in arguments.kilobytes):
        for width, columns in WIDTHS.items():
            with tempfile.TemporaryDirectory(dir=arguments.cache) as scratch:
                table = Table(arguments.binary, Path(scratch), rows_for(size, columns), columns)
                shape = f"{size_name(size)}, {width}"
                shapes[shape] = cells_of(shape, survey(table, arguments.library))
    jobs = dict.fromkeys(job for cells in shapes.values() for job in cells)
    times = page.markdown(
        ["Job, ms", *shapes], ([job, *(cells.get(job, "") for cells in shapes.values())] for job in jobs)
    )

    with tempfile.TemporaryDirectory(dir=arguments.cache) as scratch:
        header = ["From this many to ten times as many", "ms", "Then ms", "Growth", "MiB", "Then MiB"]
        grown = page.markdown(header, map(growth_row, growth.measure(arguments.binary, Path(scratch))))
    page.rewrite(arguments.docs, "survey", f"Polars {version('polars')}", [times, grown])


main()

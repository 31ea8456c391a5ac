"""Measures every table, then rewrites the figures and the chart."""

import argparse
import tempfile
from pathlib import Path

from . import chart, measure, report, tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--binary", "--cache", "--docs"):
        parser.add_argument(flag, type=Path, required=True)
    parser.add_argument("--tables", type=Path)
    parser.add_argument("--skip", nargs="*", default=[])
    arguments = parser.parse_args()

    arguments.cache.mkdir(parents=True, exist_ok=True)
    folder = arguments.tables or tables.fetch(arguments.cache / "tables")
    sources = sorted(path.resolve() for path in folder.iterdir() if path.suffix in (".csv", ".jsonl"))
    if not sources:
        parser.error(f"{folder} has no .csv or .jsonl file")

    results = []
    for source in sources:
        with tempfile.TemporaryDirectory() as scratch:
            trial = measure.Trial(source, Path(scratch), arguments.cache)
            results.append(trial.run(arguments.binary, arguments.skip))

    report.rewrite(arguments.docs, results)
    (arguments.docs / "size-speed.svg").write_text(chart.draw(results), "utf-8")


main()

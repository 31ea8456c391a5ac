"""Measures every table, then rewrites the figures and the chart."""

import tempfile
from pathlib import Path

from . import chart, flags, kinds, measure, report, tables


def main() -> None:
    parser = flags.parser(__doc__)
    parser.add_argument("--tables", type=Path)
    parser.add_argument("--skip", nargs="*", default=[])
    arguments = parser.parse_args()

    folder = arguments.tables or tables.fetch(arguments.cache / "tables")
    if "kinds" not in arguments.skip and not arguments.tables:
        kinds.rewrite(arguments.binary, folder, arguments.docs)
    if "tables" in arguments.skip:
        return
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

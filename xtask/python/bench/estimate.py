"""Compares `estimate` with real freezes at each level, then rewrites the figures."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from . import flags, page, tables

LEVELS = ("fast", "default", "max")
RUNS = 3
HEADER = ["Input", "Took, s", *(f"{what} at `{level}`" for what in ("Size", "Time") for level in LEVELS)]


def run(*command: str | Path) -> tuple[bytes, float]:
    start = time.perf_counter()
    output = subprocess.run(command, check=True, capture_output=True).stdout
    return output, time.perf_counter() - start


def freeze(binary: Path, source: Path, level: str) -> tuple[int, float]:
    """The archive's length, and the seconds that it took."""
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch) / "real.permafrost"
        seconds = run(binary, "freeze", source, "--level", level, "-o", archive)[1]
        return archive.stat().st_size, seconds


def compare(binary: Path, source: Path) -> list[str]:
    outputs, durations = zip(*(run(binary, "estimate", source, "--json") for _ in range(RUNS)), strict=True)
    guesses, seconds = [json.loads(output) for output in outputs], median(durations)
    guess, sizes, times = guesses[0], [], []
    for level in LEVELS:
        real = [freeze(binary, source, level) for _ in range(1 if level == "max" else RUNS)]
        sizes.append(guess["bytes"][level] / real[0][0])
        times.append(median(own["seconds"][level] for own in guesses) / median(taken for _, taken in real))
    name = f"{source.name}{'/' * source.is_dir()} ({guess['source_bytes'] / 1e6:.0f} MB)"
    return [name, f"{seconds:.1f}", *(f"{round(100 * (ratio - 1)):+}%" for ratio in sizes + times)]


def main() -> None:
    parser = flags.parser(__doc__)
    parser.add_argument("inputs", type=Path, nargs="*")
    arguments = parser.parse_args()
    rows = []
    for source in arguments.inputs or sorted(tables.fetch(arguments.cache / "tables").iterdir()):
        rows.append(compare(arguments.binary.absolute(), source))
        print(*rows[-1], sep=" | ", flush=True)
    method = f"the median of {RUNS} runs, but one real freeze at `max`"
    page.rewrite(arguments.docs, "estimate", method, [page.markdown(HEADER, rows)], name="estimate.md")


if __name__ == "__main__":
    main()

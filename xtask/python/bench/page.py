"""The parts of docs/ that the benchmarks write."""

import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, rule, *rows))


def rewrite(docs: Path, section: str, conditions: str, parts: Iterable[str], name: str = "benchmarks.md") -> None:
    """Replaces what stands between the section's two marks."""
    page, begin, end = docs / name, f"<!-- {section}: begin -->", f"<!-- {section}: end -->"
    before, rest = page.read_text("utf-8").split(begin)
    measured = f"Measured on {os.cpu_count()} cores, {platform.machine()}, {platform.system()}, with {conditions}."
    page.write_text("\n\n".join([before + begin, measured, *parts, end + rest.split(end)[1]]), "utf-8")

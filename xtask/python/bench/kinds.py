"""Sizes on other kinds of data, beside general compressors and pco."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import polars as pl
from pcodec import ChunkConfig, standalone

from . import page, specimens
from .measure import run

LEVELS = ("default", "max")
COMPRESSORS = {"xz -9": ["xz", "-9"], "zstd -19 --long": ["zstd", "-19", "--long"]}
PCO = "pco"


@dataclass(frozen=True)
class Sizes:
    name: str
    original: int
    ours: dict[str, int]
    rivals: dict[str, int]

    def gain(self, level: str) -> float:
        return min(self.rivals.values()) / self.ours[level]


def numbers_in(source: Path) -> list[np.ndarray] | None:
    """The file as arrays of numbers, if it has nothing else. A matrix is one array, of the floats that it was."""
    if source.suffix == ".txt":
        return [np.loadtxt(source, np.float32).ravel()]
    if source.suffix not in (".csv", ".jsonl"):
        return None
    table = (
        pl.read_ndjson(source)
        if source.suffix == ".jsonl"
        else pl.read_csv(source, try_parse_dates=True, infer_schema_length=None)
    )
    columns = [
        column.explode().cast(pl.Float32) if column.dtype == pl.List else column.to_physical() for column in table
    ]
    is_numeric = all(column.dtype.is_numeric() and not column.has_nulls() for column in columns)
    return [column.to_numpy(writable=True) for column in columns] if is_numeric else None


def measure(binary: Path, source: Path, name: str, archive: Path) -> Sizes:
    ours = {}
    for level in LEVELS:
        run(binary, "freeze", source, "-o", archive, "--force", "--quiet", "--level", level)
        run(binary, "verify", archive, "--against", source)
        ours[level] = archive.stat().st_size
    content = b"".join(path.read_bytes() for path in (sorted(source.iterdir()) if source.is_dir() else [source]))
    rivals = {
        rival: len(subprocess.run(command, input=content, stdout=subprocess.PIPE, check=True).stdout)
        for rival, command in COMPRESSORS.items()
    }
    if arrays := numbers_in(source):
        rivals[PCO] = sum(len(standalone.simple_compress(array, ChunkConfig(compression_level=12))) for array in arrays)
    print(f"{name:26} {ours} {rivals}", flush=True)
    return Sizes(name, len(content), ours, rivals)


def rewrite(binary: Path, tables: Path, docs: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        out, archive = Path(scratch, "specimens"), Path(scratch, "stored.permafrost")
        out.mkdir()
        specimens.write_all(Path(scratch), tables, out)
        real = [(path, path.name) for path in sorted(out.iterdir()) if path.is_file()]
        invented = [(path, f"{path.name}, invented") for path in sorted((out / "invented").iterdir())]
        results = [measure(binary, path, name, archive) for path, name in real + invented]

    def row(sizes: Sizes) -> list[str]:
        found = [*sizes.ours.values(), *map(sizes.rivals.get, [*COMPRESSORS, PCO])]
        cells = ("" if size is None else f"{size / 1e3:,.1f}" for size in [sizes.original, *found])
        return [sizes.name, *cells, f"{sizes.gain('default'):.2f}×"]

    def verdict(level: str) -> str:
        mean = geometric_mean(sizes.gain(level) for sizes in results)
        lost = [f"{sizes.name} (by {1 / sizes.gain(level) - 1:.0%})" for sizes in results if sizes.gain(level) < 1]
        losses = "; ".join(lost) or "none"
        return f"- `{level}` is {mean:.2f}× smaller than the best rival for each. It is larger on: {losses}."

    header = ["Size, in kB", "Original", *(f"`{level}`" for level in LEVELS), *COMPRESSORS, PCO, "`default` is smaller"]
    parts = [page.markdown(header, map(row, results)), "\n".join(map(verdict, LEVELS))]
    page.rewrite(docs, "kinds", "each archive verified against its original", parts)

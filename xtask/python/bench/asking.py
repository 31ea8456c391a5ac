"""Times grep beside zstd and ripgrep, and diff beside DuckDB, then rewrites the figures."""

import random
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

from . import flags, page, tables
from .measure import best_time, quoted, run

LEVELS = ("fast", "default")
# A rare word, a number, which skips nothing, and words in tables that are mostly text.
SEARCHES = [
    ("flights.csv", "N3ASAA"),
    ("flights.csv", ",4983,"),
    ("lineitem.csv", "Smith"),
    ("cities.jsonl", "Longyearbyen"),
]
COMPARED, KEY = "lineitem.csv", "l_orderkey,l_linenumber"
# One row in this many is removed, and another is changed.
EDIT_INTERVAL = 1000


def frozen(binary: Path, source: Path, scratch: Path, level: str) -> Path:
    archive = scratch / f"{source.name}.{level}.permafrost"
    if not archive.exists():
        run(binary, "freeze", source, "-o", archive, "--level", level, "--quiet")
    return archive


def output_of(command: str) -> bytes:
    """An exit code of 1 is an answer."""
    done = subprocess.run(command, shell=True, capture_output=True)
    if done.returncode > 1:
        raise SystemExit(f"{command} failed: {done.stderr.decode()}")
    return done.stdout


def milliseconds(work: Callable[[], object]) -> str:
    return f"{best_time(work) * 1000:,.0f}"


def search(binary: Path, source: Path, text: str, scratch: Path) -> list[str]:
    packed = scratch / f"{source.name}.zst"
    run("zstd", "-qf", source, "-o", packed)
    commands = [f"'{binary}' grep -F {text} {quoted(frozen(binary, source, scratch, level))}" for level in LEVELS]
    commands.append(f"zstd -dc {quoted(packed)} | rg -F {text}")
    (count,) = {output_of(command).count(b"\n") for command in commands}
    times = [milliseconds(partial(output_of, command)) for command in commands]
    return [f"`{text}` in {source.name}", f"{count:,}", *times]


def edited(source: Path, path: Path, is_shuffled: bool) -> Path:
    header, *rows = source.read_bytes().splitlines(keepends=True)
    rows[1::EDIT_INTERVAL] = [row.replace(b',"', b',"edited ', 1) for row in rows[1::EDIT_INTERVAL]]
    del rows[::EDIT_INTERVAL]
    if is_shuffled:
        random.Random(1).shuffle(rows)
    path.write_bytes(header + b"".join(rows))
    return path


def compare(binary: Path, old: Path, new: Path, key: str | None, scratch: Path) -> list[str]:
    before, after = (quoted(scratch / f"{source.name}.parquet") for source in (old, new))
    for source, parquet in ((old, before), (new, after)):
        duckdb.execute(f"copy (from read_csv({quoted(source)})) to {parquet} (compression zstd)")
    if key:
        sql = f"from {before} a full join {after} b using ({key}) where a is distinct from b"
    else:
        sql = f"(from {before} except all from {after}) union all (from {after} except all from {before})"
    written = scratch / "changes.csv"
    peer = partial(duckdb.execute, f"copy ({sql}) to {quoted(written)}")
    commands = [
        f"'{binary}' diff {quoted(frozen(binary, old, scratch, level))} {quoted(frozen(binary, new, scratch, level))}"
        + (f" --key {key}" if key else "")
        for level in LEVELS
    ]
    times = [*(milliseconds(partial(output_of, command)) for command in commands), milliseconds(peer)]
    (lines,) = {output_of(commands[0]).count(b"\n"), written.read_bytes().count(b"\n")}
    return [f"{'By key' if key else 'Whole rows'}, {new.stem}", f"{lines - 1:,}", *times]


def main() -> None:
    parser = flags.parser(__doc__)
    parser.add_argument("--tables", type=Path)
    arguments = parser.parse_args()
    if not shutil.which("rg") or not shutil.which("zstd"):
        raise SystemExit("this needs the programs rg and zstd")
    binary, sources = arguments.binary.absolute(), arguments.tables or tables.fetch(arguments.cache / "tables")
    with tempfile.TemporaryDirectory(dir=arguments.cache) as folder:
        scratch, old = Path(folder), sources / COMPARED
        searches = [search(binary, sources / name, text, scratch) for name, text in SEARCHES]
        in_order, shuffled = edited(old, scratch / "in order.csv", False), edited(old, scratch / "shuffled.csv", True)
        cases = [(in_order, KEY), (shuffled, KEY), (shuffled, None)]
        comparisons = [compare(binary, old, new, key, scratch) for new, key in cases]
    levels = [f"`{level}`, ms" for level in LEVELS]
    parts = [
        page.markdown(["grep", "Lines", *levels, "zstd and rg, ms"], searches),
        page.markdown([f"diff of {COMPARED}", "Changes", *levels, "DuckDB on Parquet, ms"], comparisons),
    ]
    print(*parts, sep="\n\n")
    page.rewrite(arguments.docs, "asking", "the files in the page cache", parts)


if __name__ == "__main__":
    main()

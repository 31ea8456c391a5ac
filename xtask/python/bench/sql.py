"""Times questions about TPC-H's tables beside DuckDB on Parquet, then rewrites the figures."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import duckdb

from . import flags, page
from .measure import best_time, quoted, run

LEVELS = ("fast", "default")
TABLES = "lineitem,orders,part"
QUESTIONS = {
    "Count and extremes": "select count(*), min(l_shipdate), max(l_shipdate) from lineitem",
    "One order": "select * from lineitem where l_orderkey = 4000004",
    "A filtered sum": "select sum(l_extendedprice * l_discount) from lineitem"
    " where l_shipdate >= date '1994-01-01' and l_shipdate < date '1995-01-01' and l_quantity < 24",
    "A sum by month": "select date_trunc('month', l_shipdate), sum(l_extendedprice) from lineitem group by 1",
    "Few groups": "select l_returnflag, l_linestatus, sum(l_quantity), avg(l_discount) from lineitem group by 1, 2",
    "Many groups": "select l_partkey, count(*) from lineitem group by 1 order by 2 desc, 1 limit 10",
    "A search in text": "select count(*) from lineitem where l_comment like '%special%requests%'",
    "A join with a small table": "select p_container, sum(l_quantity) from lineitem join part on l_partkey = p_partkey"
    " where p_size = 15 group by 1",
    "A join with a large table": "select o_orderpriority, count(*) from lineitem join orders on l_orderkey = o_orderkey"
    " where l_shipmode = 'MAIL' group by 1",
}


def prepare(binary: Path, folder: Path) -> duckdb.DuckDBPyConnection:
    """Makes an archive named after each level, and a view of a Parquet file for each table."""
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "csv", "-s", "1", "--tables", TABLES, "--output-dir", folder], check=True)
    sources = sorted(folder.glob("*.csv"))
    for level in LEVELS:
        run(binary, "freeze", *sources, "-o", folder / level, "--level", level)
    database = duckdb.connect()
    for source in sources:
        parquet = quoted(source.with_suffix(".parquet"))
        database.execute(f"""COPY (FROM read_csv({quoted(source)}, quote='"')) TO {parquet} (COMPRESSION zstd)""")
        database.execute(f"CREATE VIEW {source.stem} AS FROM {parquet}")
        source.unlink()
    return database


def main() -> None:
    arguments = flags.parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.cache) as scratch:
        folder = Path(scratch)
        database = prepare(arguments.binary, folder)

        def ask_duckdb(question: str) -> object:
            return database.execute(question).fetchall()

        times = {}
        for name, question in QUESTIONS.items():
            ours = [partial(run, arguments.binary, "sql", question, folder / level) for level in LEVELS]
            times[name] = [*map(best_time, ours), best_time(partial(ask_duckdb, question))]
            print(name, *(f"{seconds:.3f}" for seconds in times[name]), sep=" | ", flush=True)
        sizes = [(folder / level).stat().st_size for level in LEVELS]
        sizes.append(sum(path.stat().st_size for path in folder.glob("*.parquet")))
    times["Geometric mean"] = [geometric_mean(column) for column in zip(*times.values(), strict=True)]
    rows = [[name, *(f"{seconds * 1e3:,.0f}" for seconds in own)] for name, own in times.items()]
    rows.append(["Size, MB", *(f"{size / 1e6:,.0f}" for size in sizes)])
    header = ["Milliseconds", *(f"`{level}`" for level in LEVELS), "DuckDB on Parquet"]
    page.rewrite(arguments.docs, "sql", f"DuckDB {duckdb.__version__}", [page.markdown(header, rows)])


if __name__ == "__main__":
    main()

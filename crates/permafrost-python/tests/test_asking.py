"""`query`, `grep` and `diff`, and `source=` and `limit=` in every reader."""

import datetime
import decimal
import math
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import permafrost_archive as pf
from permafrost_archive._dataset import Dataset
from permafrost_archive._expressions import conditions_of

ROWS = 120


def rows_of(table: pa.Table) -> list[str]:
    return sorted(map(repr, zip(*(column.to_pylist() for column in table.columns), strict=True)))


@pytest.fixture
def days() -> str:
    """Two snapshots of one table, beside another table and a note."""
    Path("data").mkdir()
    Path("data/1.csv").write_text("id,name,price\n1,Ann,1.5\n2,Bob,2.5\n3,Cy,\n")
    Path("data/2.csv").write_text("id,name,price\n3,Cy,\n2,Rob,2.50\n4,Di,4\n")
    Path("data/other.jsonl").write_text('{"wind": 7}\n')
    Path("data/photo.bin").write_bytes(b"\x00\x01Bob\x00\x02")
    pf.freeze("data", "days.permafrost")
    return "days.permafrost"


@pytest.fixture
def mixed() -> pa.Table:
    """Frozen as `mixed.pf`, in chunks whose bounds differ."""

    def column(values: list[Any], kind: pa.DataType) -> pa.Array:
        return pa.array([None if row % 7 == 3 else values[row * len(values) // ROWS] for row in range(ROWS)], kind)

    times = [datetime.datetime(2027, 1, day, 12) for day in (1, 2, 3)]
    table = pa.table(
        {
            "i": column([-1, 0, 1, 2], pa.int64()),
            "u": column([0, 1, 2**63], pa.uint64()),
            "f": column([-math.inf, -0.0, 0.0, 1.0, math.nan], pa.float64()),
            "h": column([0.1, 1.0, math.nan], pa.float32()),
            "d": column([decimal.Decimal(text) for text in ("-1", "0.10", "1.5")], pa.decimal128(9, 2)),
            "s": column(["", "1", "B", "a", "é"], pa.string()),
            "c": pa.DictionaryArray.from_arrays(column([0, 1, 2], pa.int8()), ["é", "a", "B"], ordered=True),
            "b": column([False, True], pa.bool_()),
            "day": column([time.date() for time in times], pa.date32()),
            "ts": column(times, pa.timestamp("ms")),
            "tz": column(times, pa.timestamp("s", "Asia/Tokyo")),
            "o": column([{"i": 5}, {"i": 0}], pa.struct([("i", pa.int64())])),
        }
    )
    pf.freeze(table, "mixed.pf", chunk_rows=10, level="fast")
    return table


def test_a_query_joins_paths_and_names(frozen: Path) -> None:
    pf.freeze(pa.table({"site": ["Esker", "Pingo"], "land": ["N", "S"]}), "sites.pf", password="moss")
    pf.register("sites.pf", password="moss")
    try:
        assert pf.registered() == {"sites": str(Path("sites.pf").absolute())}
        sql = (
            "select land, count(*) n from 'cores.permafrost' join Sites using (site) where id < ? group by 1 order by 1"
        )
        assert pf.query(sql, parameters=[5]).to_dict("list") == {"land": ["N", "S"], "n": [2, 1]}
    finally:
        pf.unregister("sites")
    twice = "select count(*) from t a join t b on a.id = b.id + 1 where a.site <> 'no.pf'"
    assert pf.query(twice, tables={"t": pf.open(frozen, limit=8)}).iloc[0, 0] == 5


def test_a_query_knows_each_rows_file(days: str) -> None:
    found = pf.query(f"select _source, max(id) from '{days}' group by 1 order by 1", table="data", output="arrow")
    assert rows_of(found) == ["('data/1.csv', 3)", "('data/2.csv', 4)"]


def test_a_query_fails_with_this_packages_errors(frozen: Path) -> None:
    with pytest.raises(pf.NotFoundError):
        pf.query("from 'missing.permafrost'")
    with pytest.raises(pf.UsageError, match="must be a SELECT"):
        pf.query("copy (select 1) to 'out.csv'")
    pf.freeze(pa.table({"n": [1]}), "a.pf")
    pf.freeze(pa.table({"n": [2]}), "A.pf", force=True)
    with pytest.raises(pf.UsageError, match="other letters"):
        pf.query("from 'a.pf' union all from 'A.pf'")
    pf.freeze(pa.table({"n": random.Random(1).sample(range(2**40), 20_000)}), "bad.pf", parity=0, level="fast")
    stored = bytearray(Path("bad.pf").read_bytes())
    stored[len(stored) // 2] ^= 1
    Path("bad.pf").write_bytes(stored)
    with pytest.raises(pf.DamagedError):
        pf.query("select sum(n) from 'bad.pf'")


def test_columns_of_one_name_stay_apart() -> None:
    pf.freeze(pa.table([[1], [2]], names=["n", "n"]), "twins.pf")
    assert pf.query("from 'twins.pf'").values.tolist() == [[1, 2]]


@pytest.mark.skipif(sys.platform != "linux", reason="it counts with /proc")
def test_a_query_reads_only_its_columns_and_chunks() -> None:
    chance, rows = random.Random(1), 160_000
    noise = {name: [chance.getrandbits(62) for _ in range(rows)] for name in "abcd"}
    pf.freeze(pa.table({"id": range(rows), **noise}), "wide.pf", chunk_rows=rows // 10, level="fast")

    def share_read(sql: str) -> float:
        def bytes_read() -> int:
            return int(Path("/proc/self/io").read_text().split()[1])

        # The first run also reads modules.
        pf.query(sql)
        before = bytes_read()
        pf.query(sql)
        return (bytes_read() - before) / Path("wide.pf").stat().st_size

    assert share_read("select max(a), max(b), max(c), max(d) from 'wide.pf'") > 0.9
    assert 0.2 < share_read("select max(b) from 'wide.pf'") < 0.33
    for condition in ("id between 20000 and 20009", "id in (7, 9, 4000) or id is null", "id = 90000 and a % 2 = 0"):
        assert share_read(f"from 'wide.pf' where {condition}") < 0.18, condition


def test_a_filter_means_what_it_does_to_duckdb(mixed: pa.Table) -> None:
    numbers, texts = ["-1", "0", "0.1", "1", "1.5"], ["''", "'1'", "'B'", "'a'", "'b'", "'é'"]
    times = ["'2027-01-02'", "'2027-01-02 12:00:00'", "'2027-01-02 12:00:00.0005'"]
    literals = {
        **dict.fromkeys(["i", "d", "o.i"], numbers),
        **dict.fromkeys("fh", [*numbers, "'nan'", "'-inf'", "'-0.0'"]),
        **dict.fromkeys("sc", texts),
        **dict.fromkeys(["day", "ts", "tz"], times),
        "u": ["0", "1", str(2**63)],
        "b": ["true", "false"],
    }
    chance = random.Random(1)

    def condition(depth: int) -> str:
        if depth and chance.random() < 0.6:
            return (
                f"{chance.choice(['', 'not'])} ({condition(depth - 1)} {chance.choice(['and', 'or'])} {condition(0)})"
            )
        name, own = chance.choice(list(literals.items()))
        tests = [f"{sign} {chance.choice(own)}" for sign in ("=", "<>", "<", "<=", ">", ">=")]
        listed = ", ".join(chance.sample([*own, "null"], 3))
        return f"{name} {chance.choice([*tests, f'in ({listed})', f'not in ({listed})', 'is null', 'is not null'])}"

    with duckdb.connect() as peer:
        peer.register("given", mixed)
        peer.execute("create table t as from given")
        for _ in range(120):
            sql = f"select i, s, f from t where {condition(2)}"
            ours = pf.query(sql, tables={"t": "mixed.pf"}, output="arrow")
            assert rows_of(ours) == rows_of(peer.sql(sql).to_arrow_table()), sql


def test_each_pushed_test_passes_the_rows_that_pyarrow_does(mixed: pa.Table) -> None:
    dataset, pushed = Dataset(pf.open("mixed.pf"), with_source=False), set()
    for name in set(mixed.column_names) - {"o"}:
        column, values = pc.field(name), pc.unique(mixed[name].cast(pa.string()) if name == "c" else mixed[name])
        tests = [column.is_null(), column.is_null(nan_is_null=True), column.is_valid(), column.isin(values[:2])]
        tests += [test for own in values for test in (column == own, column != own, column < own, column >= own)]
        for test in [*tests, *(~test for test in tests)]:
            found = dataset.scanner(["i", "s"], test).to_reader().read_all()
            assert rows_of(found) == rows_of(mixed.filter(test).select(["i", "s"])), test
        if conditions_of(column == values[0], mixed.schema):
            pushed.add(name)
    assert pushed == {"i", "u", "f", "d", "s", "c", "b", "day", "ts", "tz"}


def test_grep_gives_lines_files_and_counts(days: str) -> None:
    assert sorted(pf.grep("[br]ob", days, ignore_case=True)) == [
        (days, "data/1.csv", "2,Bob,2.5"),
        (days, "data/2.csv", "2,Rob,2.50"),
        (days, "data/photo.bin", None),
    ]
    assert sorted(pf.grep(".", days, fixed_strings=True, count=True, source="*.csv")) == [
        (days, "data/1.csv", 2),
        (days, "data/2.csv", 1),
    ]
    assert [len(pf.grep(",", days, **options)) for options in ({"limit": 3}, {"files_with_matches": True})] == [3, 2]
    with pytest.raises(pf.UsageError, match="unclosed group"):
        pf.grep("(", days)
    with pytest.raises(pf.UnsupportedError):
        pf.grep("Bob", [days, "data/1.csv"])


def test_diff_gives_the_frames_of_the_older_library() -> None:
    pf.freeze(pd.DataFrame({"id": [1, 2, 3], "a": [1.5, 2.5, 3.5], "b": list("xyz")}), "old.pf", primary_key="id")
    pf.freeze(pd.DataFrame({"id": [4, 3, 2], "a": [4.5, 3.75, 2.5], "b": list("wzy")}), "new.pf")
    found = pf.diff("old.pf", "new.pf")
    assert found["inserted"].to_dict("list") == {"id": [4], "a": [4.5], "b": ["w"]}
    assert found["deleted"].to_dict("list") == {"id": [1], "a": [1.5], "b": ["x"]}
    assert found["changed"].to_dict("list") == {"id": [3], "a_v1": [3.5], "a_v2": [3.75], "b_v1": ["z"], "b_v2": ["z"]}
    assert (found["unchanged_count"], found["columns"], found["files"], found["same"]) == (1, {}, {}, False)
    assert list(pf.diff("old.pf", "new.pf", changed_columns_only=True)["changed"]) == ["id", "a_v1", "a_v2"]
    assert pf.diff("old.pf", "new.pf", "id", "dataframe", ["deleted", "changed"]).values.tolist() == [
        ["deleted", 1, 1.5, "x"],
        ["changed", 3, 3.75, "z"],
    ]
    whole_rows = pf.diff("old.pf", "new.pf", on=[])
    assert whole_rows["summary"] == {"inserted": 2, "deleted": 2, "changed": 0, "unchanged": 1}
    assert whole_rows["deleted"]["id"].tolist() == [1, 3]


def test_diff_compares_sources_and_files(days: str) -> None:
    sources: dict[str, Any] = {"old_source": "1.csv", "new_source": "2.csv"}
    changes = pf.diff(days, on="id", output="arrow", write_to="changes.csv", **sources)
    assert changes["_columns"].to_pylist() == [None, ["name"], None]
    assert Path("changes.csv").read_text().splitlines()[1].startswith("removed,1,,Ann,")
    with pytest.raises(pf.InputError, match='name = "Cy"'):
        pf.diff(days, days, on="name", table="data")
    Path("data/photo.bin").write_bytes(b"\x00")
    pf.freeze("data", "later.permafrost")
    assert pf.diff(days, "later.permafrost")["changed"]["path"].tolist() == ["data/photo.bin"]


READERS: dict[str, Callable[..., list[int]]] = {
    "thaw": lambda path, **options: pf.thaw(path, **options)["id"].to_pylist(),
    "unfreeze": lambda path, **options: pf.unfreeze(path, **options)["id"].tolist(),
    "polars": lambda path, **options: pf.unfreeze(path, engine="polars", **options)["id"].to_list(),
    "peek": lambda path, **options: [n for frame in pf.peek(path, batch_size=1, **options) for n in frame["id"]],
    "read": lambda path, **options: pf.open(path, **options).read()["id"].to_pylist(),
    "stream": lambda path, **options: pa.table(pf.open(path, **options))["id"].to_pylist(),
    "scan_polars": lambda path, **options: pf.scan_polars(path, **options).collect()["id"].to_list(),
    "query": lambda path, **options: pf.query(f"select id from '{path}'", **options)["id"].tolist(),
}


@pytest.mark.parametrize("reader", READERS)
def test_every_reader_takes_a_source_and_a_limit(days: str, reader: str) -> None:
    read = READERS[reader]
    assert read(days, source="2.csv") == [3, 2, 4]
    assert read(days, source="2.csv", limit=2) == [3, 2]
    assert read(days, table="data", limit=0) == []


def test_a_limit_follows_the_filter_of_its_own_call(days: str) -> None:
    assert pf.unfreeze(days, source="2.csv", where="id <> 3", limit=1)["id"].tolist() == [2]
    archive = pf.open(days, source="2.csv", limit=2)
    assert (len(archive), archive.read(where="id <> 3")["id"].to_pylist()) == (2, [2])
    assert archive.read(rows=(1, 9))["id"].to_pylist() == [2]


def test_a_query_never_spills_an_encrypted_archive(monkeypatch: pytest.MonkeyPatch) -> None:
    connect = duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda: connect(config={"memory_limit": "30MB", "threads": 1}))
    names = pa.table({"name": ["Ann", "Bob"]})
    pf.freeze(names, "open.pf")
    pf.freeze(names, "locked.pf", key=bytes(32))
    sort = "select name || range as long from '{}', range(1000000) order by long"

    assert pf.query(sort.format("open.pf"), output="arrow").num_rows == 2_000_000
    with pytest.raises(pf.LimitError, match="encrypted archive"):
        pf.query(sort.format("locked.pf"), key=bytes(32), output="arrow")


def test_a_query_names_the_source_in_any_letter_case(days: str) -> None:
    found = pf.query(f"select distinct _SOURCE from '{days}'", source="data/1.csv", output="arrow")
    assert found.column(0).to_pylist() == ["data/1.csv"]


def test_a_frame_keeps_every_digit_of_a_sum() -> None:
    sql = "select sum(n) as n, sum(d) as d from (values (9007199254740993, 4300004405220105.22)) as t(n, d)"
    assert pf.query(sql).to_dict("list") == {"n": [9007199254740993], "d": [decimal.Decimal("4300004405220105.22")]}

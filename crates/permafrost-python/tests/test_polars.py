"""`scan_polars` gives what Polars would, and reads less."""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl
import pytest
from polars import col
from polars.testing import assert_frame_equal

import permafrost_archive as pf

NAN, OSLO = float("nan"), "Europe/Oslo"
FRAME = pl.DataFrame(
    {
        "n": [1, 2, None, 2**62 + 1, -5, 6],
        "x": [0.1, NAN, None, -0.0, float("inf"), 2.5],
        "small": pl.Series([0.1, NAN, None, 0.0, 1.0, 2.5], dtype=pl.Float32),
        'o"dd.name': ["a%", "O'Tarn", None, "\U0001f9ca", "\uff5e", "a\nb"],
        "flag": [True, False, None, True, False, True],
        "kind": pl.Series(["b", "a", None, "b", "c", "a"], dtype=pl.Categorical),
        "size": pl.Series(["S", "L", None, "M", "S", "L"], dtype=pl.Enum(["S", "M", "L"])),
        "day": [dt.date(2027, 1, day) for day in range(1, 7)],
        "at": pl.Series(range(6)).cast(pl.Datetime("ns", OSLO)),
        "cost": [Decimal(cents) / 100 for cents in range(101, 107)],
    }
)
TEXT = col('o"dd.name')
PUSHED = [
    col("n") > 2**62,
    col("n") != 2,
    ~((col("n") == 1) | (col("x") > 1)),
    col("n").is_null() | col("flag"),
    col("n").is_in([1, 6]),
    ~col("n").is_in([1, 6]),
    col("n").is_between(1, 6, closed="none"),
    col("x") > 1,
    col("x") >= 0,
    ~(col("x") < 1),
    col("small") == 0.1,
    TEXT > "\uff5e",
    TEXT == "O'Tarn",
    TEXT.str.starts_with("a%"),
    TEXT.str.contains("\n", literal=True),
    col("kind") == "a",
    col("day") < dt.date(2027, 1, 3),
    col("at") > pl.lit(3).cast(pl.Datetime("ns", OSLO)),
    (col("n") % 2 == 0) & col("flag"),
]
OTHERS = [
    col("n") > 1.5,
    col("n").is_in([1, None]),
    col("n").is_in([1, None], nulls_equal=True),
    col("n").ne_missing(2),
    col("n") > col("x"),
    (col("n") % 2 == 0) | col("flag"),
    ~((col("n") % 2 == 0) & col("flag")),
    col("x") == NAN,
    col("x") < float("inf"),
    col("x").is_nan(),
    col("x").is_in([NAN, 0.0]),
    col("small") > pl.lit(0.1, pl.Float64),
    TEXT.str.contains("a."),
    col("kind") > "a",
    col("size") > "M",
    col("cost") > Decimal("1.025"),
    col("day") > dt.datetime(2027, 1, 2, 12),
]


@pytest.fixture
def scan() -> pl.LazyFrame:
    pf.freeze(FRAME, "t", chunk_rows=2, level="fast")
    return pf.scan_polars("t")


@pytest.fixture
def read(monkeypatch: pytest.MonkeyPatch) -> list[Any]:
    """The batches that leave the archive."""
    seen: list[Any] = []
    batches = pf.Archive.batches

    def watched(*arguments: Any, **query: Any) -> list[Any]:
        seen.extend(batches(*arguments, **query))
        return seen

    monkeypatch.setattr(pf.Archive, "batches", watched)
    return seen


@pytest.mark.parametrize("predicate", PUSHED + OTHERS, ids=str)
def test_filters(scan: pl.LazyFrame, read: list[Any], predicate: pl.Expr) -> None:
    assert_frame_equal(scan.filter(predicate).select("day").collect(), FRAME.filter(predicate).select("day"))
    if any(predicate is pushed for pushed in PUSHED):
        assert sum(batch.num_rows for batch in read) < len(FRAME)


@pytest.mark.parametrize(
    "query",
    [
        lambda frame: frame,
        lambda frame: frame.head(3).filter(col("n") > 1),
        lambda frame: frame.filter(col("n") > 1).head(2),
        lambda frame: frame.slice(2, 3),
        lambda frame: frame.head(0),
        lambda frame: frame.select(pl.len()),
        lambda frame: frame.filter(col("n") > col("n").median()),
        lambda frame: frame.sort("day", descending=True).head(2),
        lambda frame: frame.join(frame, on="n").sort("day"),
    ],
)
def test_plans(scan: pl.LazyFrame, query: Callable[[pl.LazyFrame], pl.LazyFrame]) -> None:
    assert_frame_equal(query(scan).collect(), query(FRAME.lazy()).collect())


def test_only_the_wanted_rows_and_columns_are_read(scan: pl.LazyFrame, read: list[Any]) -> None:
    scan.select("x").head(1).collect()
    assert [(batch.schema.names, batch.num_rows) for batch in read] == [(["x"], 1)]


def test_names_that_polars_would_change_or_expand() -> None:
    frame = pl.DataFrame({"n": [1, 2], "": [3, 4], "*": [5, 6], "^n.*$": [7, 8]})
    pf.freeze(frame, "t")
    assert pf.scan_polars("t").collect().equals(frame)
    assert pf.unfreeze("t", engine="polars").equals(frame)
    assert pf.scan_polars("t").filter(col("") > 3).select("n").collect().rows() == [(2,)]


def test_numbers_too_long_for_polars_are_text() -> None:
    Path("t.csv").write_text(f"n\n{10**45}\n5\n40\n")
    pf.freeze("t.csv", "t")
    assert pf.unfreeze("t", engine="polars")["n"].to_list() == [str(10**45), "5", "40"]
    assert pf.scan_polars("t").filter(col("n") > "40").collect()["n"].to_list() == ["5"]

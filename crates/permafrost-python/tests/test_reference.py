"""The same calls, made to permafrost-framework 1.x and to this package."""

from typing import Any

import pandas as pd
import permafrost as old
import pytest
from pandas.testing import assert_frame_equal

import permafrost_archive as new

KEY = bytes(range(32))
ROWS = range(60)
SALES = pd.DataFrame(
    {
        "id": ROWS,
        "year": [2020 + row % 3 for row in ROWS],
        "region": [["North", "South", "East", "West"][row % 4] for row in ROWS],
        "price": [row * 0.25 for row in ROWS],
        "day": pd.date_range("2020-01-01", periods=60),
    }
)


def assert_same(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    """1.x turns text into categories, and times into seconds."""
    assert_frame_equal(ours, theirs.astype(ours.dtypes.to_dict()), check_exact=True)


@pytest.mark.parametrize(
    "query",
    [
        {},
        {"filter": {"year": 2021}},
        {"filter": {"year": [2020, 2022], "region": "North"}},
        {"filter": {"price": (1, 2.5)}},
        {"filter": {"day": ("2020-01-10", pd.Timestamp("2020-02-01"))}},
        {"row_range": (20, 39)},
    ],
)
def test_freeze_and_unfreeze(query: dict[str, Any]) -> None:
    frames = []
    for pf in (new, old):
        pf.freeze(SALES, pf.__name__, pf.CODEC_ZSTD, pf.QUANT_NONE, 20, "year", key=pf.LocalKeyProvider(KEY))
        frames.append(pf.unfreeze(pf.__name__, key=KEY, **query))
    assert_same(*frames)


def test_reports_and_audits_agree() -> None:
    def facts(pf: Any) -> list[Any]:
        report = pf.freeze(
            SALES, pf.__name__, codec="lzma2", chunk_rows=20, partition_by=["year"], comment="Q1", primary_key="id"
        )
        appended, audit = pf.append(pf.__name__, SALES[:5]), pf.audit(pf.__name__)
        reported = ["rows", "cols", "n_chunks", "chunk_rows", "codec", "partition_by", "partition_cols", "primary_key"]
        audited = [
            "orig_rows",
            "n_chunks",
            "comment",
            "encrypted",
            "partition_col",
            "quant",
            "chunk_rows",
            "lossy_columns",
        ]
        return [
            [report[name] for name in reported],
            [appended[name] for name in ("appended_rows", "total_rows", "total_chunks")],
            [audit[name] for name in audited],
            [(entry["row_start"], entry["row_end"]) for entry in audit["index_entries"]],
            list(audit["stored_schema"]),
            pf.unfreeze(pf.__name__, output_format="csv", sep=";"),
        ]

    assert facts(new) == facts(old)


def test_streams_files_and_peeks_agree() -> None:
    SALES.drop(columns="day").to_csv("sales.csv", index=False)

    def frames(pf: Any) -> list[pd.DataFrame]:
        rows: list[int] = []
        pf.freeze_stream(
            pd.read_csv("sales.csv", chunksize=25), pf.__name__, progress_cb=lambda done, *_: rows.append(done)
        )
        assert rows == [25, 50, 60]
        assert pf.freeze_file("sales.csv", f"{pf.__name__}.file", partition_by="year")["rows"] == 60
        return [*pf.peek(pf.__name__, filter={"year": 2020}, batch_size=8), *pf.peek(f"{pf.__name__}.file")]

    for ours, theirs in zip(frames(new), frames(old), strict=True):
        assert_same(ours, theirs.reset_index(drop=True))


def test_each_reads_the_other() -> None:
    old.freeze(SALES, "theirs", key=KEY)
    assert_same(SALES, new.unfreeze("theirs", key=KEY))
    new.freeze(SALES, "ours", format="1.3", chunk_rows=7, partition_by="region", key=KEY)
    assert_same(
        SALES[SALES.region == "East"].reset_index(drop=True), old.unfreeze("ours", key=KEY, filter={"region": "East"})
    )


def test_rounding_is_reported() -> None:
    new.freeze(SALES, "t", quant=new.QUANT_MEDIUM)
    assert new.audit("t")["lossy_columns"]["price"] == {"max_abs_error": 0.5}


def test_the_frame_may_be_given_as_df() -> None:
    arguments: dict[str, Any] = {"df": SALES}
    assert new.freeze(path="new", **arguments)["rows"] == old.freeze(path="old", **arguments)["rows"]

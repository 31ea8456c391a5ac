"""`erase` and `label`, above all on what only pandas and Arrow bring."""

from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import permafrost_archive as pf

ZELDA = "who = 'Zelda'"


def test_nothing_goes_without_both_consents(tmp_path: Path) -> None:
    archive = tmp_path / "a.permafrost"
    pf.freeze(pa.table({"who": ["Ann", "Zelda"]}), archive)
    assert pf.label(archive, retention_days=9, comment="people")["retention_days"] == 9
    before = archive.read_bytes()
    report = pf.erase(archive, where=ZELDA)
    assert (report["erased"], report["rows"]) == (False, 1)
    with pytest.raises(pf.UnfitError, match="despite_retention=True"):
        pf.erase(archive, where=ZELDA, yes=True)
    with pytest.raises(pf.UnfitError, match="despite_retention=True"):
        pf.label(archive, retention_days=8)
    misuses: list[dict[str, Any]] = [{}, {"where": ZELDA, "expired": True}, {"where": ZELDA, "yes": "no"}]
    for wrong in misuses:
        with pytest.raises(pf.UsageError):
            pf.erase(archive, **wrong)
    assert not pf.erase(archive, source=[], yes=True)["erased"]
    assert archive.read_bytes() == before
    assert pf.erase(archive, where=ZELDA, yes=True, despite_retention=True)["erased"]
    assert pf.thaw(archive).to_pydict() == {"who": ["Ann"]}
    assert [erasure["rows"] for erasure in pf.audit(archive)["erasures"]] == [1]


def test_the_other_rows_keep_their_index_and_categories(tmp_path: Path) -> None:
    archive = tmp_path / "a.permafrost"
    who = pd.Categorical(["Ann", "Zelda", "Bob", "Ann"], categories=["Bob", "Zelda", "Cy", "Ann"], ordered=True)
    frame = pd.DataFrame({"who": who}, index=pd.RangeIndex(100, 108, 2, name="id"))
    pf.freeze(frame, archive, chunk_rows=2)
    pf.erase(archive, where=ZELDA, yes=True)
    left = frame.drop(index=102).assign(who=lambda left: left.who.cat.remove_categories("Zelda"))
    pd.testing.assert_frame_equal(pf.unfreeze(archive), left, check_index_type=False)


@pytest.mark.parametrize(
    "categories",
    [
        pd.Index(["Bob", "Zelda", "Cy"], name="people"),
        pd.Index(["Bob", "Zelda", "Cy"], dtype=object),
        pd.Index([7, 3, 5]),
        pd.period_range("2020-01", periods=3, freq="M"),
        pd.interval_range(0, 3),
    ],
)
def test_a_category_leaves_the_notes_of_every_frame(tmp_path: Path, categories: pd.Index) -> None:
    def frame(ids: list[int], codes: list[int], categories: pd.Index) -> pd.DataFrame:
        return pd.DataFrame({"id": ids, "who": pd.Categorical.from_codes(codes, categories, ordered=True)})

    archive = tmp_path / "a.permafrost"
    pf.freeze(frame([1, 2], [0, 1], categories), archive)
    pf.append(archive, frame([3], [0], categories))
    pf.erase(archive, where="id = 2", yes=True)
    pd.testing.assert_frame_equal(pf.unfreeze(archive), frame([1, 3], [0, 0], categories.delete(1)))


def test_a_category_leaves_an_enum(tmp_path: Path) -> None:
    def frame(names: list[str], categories: list[str]) -> pl.DataFrame:
        return pl.DataFrame({"who": names}, {"who": pl.Enum(categories)}).with_columns(all=pl.concat_list("who"))

    archive = tmp_path / "a.permafrost"
    pf.freeze(frame(["Bob", "Zelda"], ["Cy", "Zelda", "Bob"]), archive)
    pf.erase(archive, where=ZELDA, yes=True)
    assert b"Zelda" not in pf.thaw(archive).schema.serialize().to_pybytes()
    left, expected = pf.scan_polars(archive).collect(), frame(["Bob"], ["Cy", "Bob"])
    assert (left.schema, left.rows()) == (expected.schema, expected.rows())


def test_nested_values_leave_no_trace(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")

    def erased(secret: str) -> bytes:
        names = [["Ann"], [secret, "x"], None, []]
        columns = {
            "goes": [False, True, False, False],
            "view": pa.array(names, pa.list_view(pa.string())),
            "categories": pa.array(names, pa.list_(pa.dictionary(pa.int8(), pa.string()))),
            "text": pa.array(["Ann", secret * 9, None, ""], pa.string_view()),
            "map": pa.array([[], [(secret, 1)], None, [("a", 2)]], pa.map_(pa.string(), pa.int8())),
        }
        archive = tmp_path / "a.permafrost"
        pf.freeze(pa.table(columns), archive, force=True)
        pf.erase(archive, where="goes", yes=True)
        assert pf.thaw(archive).to_pylist() == [row for row in pa.table(columns).to_pylist() if not row["goes"]]
        return archive.read_bytes()

    assert erased("Zelda") == erased("Quentin")

"""Every test runs in an empty folder of its own, with no key in the environment."""

from pathlib import Path

import pyarrow as pa
import pytest

import permafrost_archive as pf


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PERMAFROST_KEY", raising=False)
    return tmp_path


@pytest.fixture
def cores() -> pa.Table:
    rows = range(300)
    sites = [["Esker", "Pingo", "O'Tarn", None][row % 4] for row in rows]
    return pa.table({"id": list(rows), "site": sites, "depth": [row / 8 for row in rows]})


@pytest.fixture
def frozen(cores: pa.Table) -> Path:
    """`cores`, in three chunks."""
    pf.freeze(cores, "cores.permafrost", chunk_rows=100, level="fast")
    return Path("cores.permafrost")

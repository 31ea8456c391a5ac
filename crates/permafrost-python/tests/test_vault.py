"""Manifests, catalogs, estimates and retention."""

import hashlib
from pathlib import Path

import pytest

import permafrost_archive as pf

MONTHS = {"feb": b"day\n2027-02-03\n", "mar": b"day\n2027-03-04\n"}


@pytest.fixture
def vault(monkeypatch: pytest.MonkeyPatch) -> Path:
    Path("vault").mkdir()
    for day, (month, text) in enumerate(MONTHS.items()):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(day * 86_400))
        Path(f"{month}.csv").write_bytes(text)
        pf.freeze(f"{month}.csv", f"vault/{month}.permafrost", retention_days=1)
    return Path("vault")


@pytest.mark.parametrize("archives", ["vault", "vault/mar.permafrost"])
def test_a_manifest_names_what_is_lost(vault: Path, archives: str) -> None:
    sums = pf.checksums(vault)
    assert sums.decode() == "".join(
        f"{hashlib.sha256(text).hexdigest()}  {name}.csv\n" for name, text in MONTHS.items()
    )
    Path("SUMS").write_bytes(sums)
    assert pf.verify(vault, manifest="SUMS")
    (vault / "feb.permafrost").unlink()
    verdict = pf.verify(archives, manifest="SUMS")
    assert not verdict and verdict.faults == (("feb.csv", "missing"),)
    Path("SUMS").write_bytes(b"")
    with pytest.raises(pf.InputError, match="lists no file"):
        pf.verify(archives, manifest="SUMS")


def test_a_catalog_answers_for_what_is_gone(vault: Path) -> None:
    assert pf.catalog(vault, "c")["opened"] == len(MONTHS)
    march = (vault / "mar.permafrost").resolve()
    march.unlink()
    with pytest.warns(pf.PermafrostWarning, match="is missing"):
        report = pf.catalog(vault, "c")
    assert (report["ok"], report["opened"], report["missing"]) == (False, 0, [str(march)])
    found = pf.thaw("c", table="columns", where="max_time >= '2027-03-01'", columns=["archive", "state"])
    assert found.to_pylist() == [{"archive": str(march), "state": "missing"}]


def test_an_estimate_and_an_audit_agree_on_the_cost(vault: Path) -> None:
    estimate, audit = pf.estimate("feb.csv", price=2**30), pf.audit(vault / "feb.permafrost", price=2**30)
    assert audit["yearly_cost"] == 12 * audit["bytes"]
    assert estimate["yearly_cost"]["default"] == pytest.approx(audit["yearly_cost"], rel=0.2)
    with pytest.raises(pf.UsageError, match="price"):
        pf.estimate("feb.csv", price=-1)


def test_what_has_expired_is_marked(vault: Path) -> None:
    assert [file["expired"] for file in pf.ls(vault)] == [True, False]
    assert pf.audit(vault)["total"]["expired_files"] == 1

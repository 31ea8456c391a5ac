"""Format 1.3 in both directions: the Python library reads our files, and we read its own."""

import json
import os
import struct
import subprocess
import tempfile
import unittest
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import permafrost as reference

ROWS = range(600)
KEY = bytes(range(32))
Columns = Mapping[str, Sequence[Any]]

# What every predictor holds exactly, so that the library loses nothing in writing it.
PLAIN: Columns = {
    "id": [row * 7 - 900 for row in ROWS],
    "price": [row * 37 % 1000 / 4 + 0.25 for row in ROWS],
    "at": [pd.Timestamp("2026-01-01") + pd.Timedelta(seconds=row * 4001) for row in ROWS],
    "site": [("north-east", "north", "Ærø", "a-b-c", "south")[row // 120] for row in ROWS],
    "note": [f'core {row}, "dry"' for row in ROWS],
}


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.archive = str(self.folder / "table.permafrost")
        (self.folder / "key").write_text(KEY.hex())

    def permafrost(self, *arguments: str) -> str:
        command = [os.environ["PERMAFROST_BINARY"], *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, encoding="utf-8")
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def assert_columns(self, frame: Any, expected: Columns) -> None:
        self.assertEqual(list(frame.columns), list(expected))
        for name, values in expected.items():
            self.assertEqual(frame[name].tolist(), list(values), name)


class TheLibraryReadsOurFiles(Case):
    def freeze(self, columns: Columns, *flags: str, version: str = "1.3") -> str:
        pd.DataFrame(columns, dtype=object).to_csv(self.folder / "table.csv", index=False)
        self.permafrost("freeze", "table.csv", "--force", "--format", version, "--chunk-rows", "50", *flags)
        return self.archive

    def test_every_codec(self) -> None:
        for codec in ("zstd", "lzma2", "zpaq"):
            with self.subTest(codec):
                few = {name: values[:60] for name, values in PLAIN.items()}
                self.assert_columns(reference.unfreeze(self.freeze(few, "--codec", codec)), few)

    def test_what_its_numbers_cannot_hold_arrives_as_text(self) -> None:
        spelled = {
            "gaps": [str(row) if row % 9 else "" for row in ROWS],
            "wide": [str(1_700_000_000_000 + row * 2**33) for row in ROWS],
            "precise": [repr((row + 1) / 7) for row in ROWS],
            "late_text": [*map(str, ROWS[1:]), "x7"],
            "padded": [f"{row:05}" for row in ROWS],
        }
        self.assert_columns(reference.unfreeze(self.freeze(spelled)), spelled)

    def test_values_first_seen_in_the_last_row(self) -> None:
        late: Columns = {"amount": [*ROWS[1:], 2.75], "kind": [*("old" for _ in ROWS[1:]), "new"]}
        self.assert_columns(reference.unfreeze(self.freeze(late)), late)

    def test_its_filters_lose_no_rows_to_our_partition_keys(self) -> None:
        columns: Columns = {**PLAIN, "month": [row % 14 - 2 for row in ROWS]}
        filters: list[tuple[str, Any]] = [("site", site) for site in sorted(set(PLAIN["site"]))]
        filters += [("site", ("north", "south")), ("month", 9), ("month", -1), ("month", (2, 11))]
        for name, wanted in filters:
            with self.subTest(wanted):
                low, high = wanted if isinstance(wanted, tuple) else (wanted, wanted)
                found = reference.unfreeze(self.freeze(columns, "--partition-by", name), filter={name: wanted})
                expected = [row for row, cell in zip(columns["id"], columns[name], strict=True) if low <= cell <= high]
                self.assertEqual(sorted(found["id"]), expected)

    def test_encryption(self) -> None:
        self.assert_columns(reference.unfreeze(self.freeze(PLAIN, "--key-file", "key"), key=KEY), PLAIN)
        self.assertNotIn(b"north", Path(self.archive).read_bytes())

    def test_an_appended_file(self) -> None:
        self.freeze(PLAIN)
        self.permafrost("append", self.archive, "table.csv", "--force")
        self.assert_columns(reference.unfreeze(self.archive), {name: [*cells, *cells] for name, cells in PLAIN.items()})

    def test_it_raises_on_format_2(self) -> None:
        self.freeze(PLAIN, version="2")
        for verify in (True, False):
            with self.assertRaises((ValueError, struct.error)):
                reference.unfreeze(self.archive, verify=verify)


class WeReadItsFiles(Case):
    def thaw(self, *flags: str) -> Any:
        lines = self.permafrost("thaw", self.archive, "--to", "jsonl", *flags).splitlines()
        frame = pd.DataFrame(map(json.loads, lines))
        return frame.assign(at=pd.to_datetime(frame["at"]))

    def test_every_codec(self) -> None:
        for codec in (reference.CODEC_ZSTD, reference.CODEC_LZMA2, reference.CODEC_ZPAQ):
            with self.subTest(codec):
                reference.freeze(pd.DataFrame(PLAIN), self.archive, codec=codec, chunk_rows=250)
                self.assert_columns(self.thaw(), PLAIN)

    def test_we_read_what_it_reads_where_it_lost_data(self) -> None:
        lossy: Columns = {
            "at": PLAIN["at"],
            "gaps": [row if row % 9 else None for row in ROWS],
            "wide": [1_700_000_000_000 + row for row in ROWS],
            "precise": [row / 7 for row in ROWS],
        }
        for quant in (reference.QUANT_NONE, reference.QUANT_HIGH, reference.QUANT_MEDIUM, reference.QUANT_LOW):
            with self.subTest(quant):
                reference.freeze(pd.DataFrame(lossy), self.archive, quant=quant)
                self.assert_columns(self.thaw(), reference.unfreeze(self.archive).to_dict("list"))

    def test_our_filters_lose_no_rows_to_its_partition_keys(self) -> None:
        frame = pd.DataFrame(PLAIN)
        for name, condition, matches in [
            ("id", "id BETWEEN -12 AND 1100", frame["id"].between(-12, 1100)),
            ("site", "site = 'north-east'", frame["site"] == "north-east"),
        ]:
            with self.subTest(condition):
                reference.freeze(frame, self.archive, partition_by=name, chunk_rows=50)
                self.assert_columns(self.thaw("--where", condition), frame[matches].to_dict("list"))

    def test_encryption(self) -> None:
        reference.freeze(pd.DataFrame(PLAIN), self.archive, key=KEY)
        self.assert_columns(self.thaw("--key-file", "key"), PLAIN)


if __name__ == "__main__":
    unittest.main(warnings="ignore")

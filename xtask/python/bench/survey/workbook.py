"""Writes a workbook as Excel does, with shared strings. A cell at a time, a full sheet would take minutes."""

import io
import zipfile
from pathlib import Path

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
NAMESPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
DAYS_TO_1970 = 25_569
CELLS_AT_ONCE = 1_000_000


def write(rows: pl.DataFrame, path: Path) -> None:
    """Takes numbers, times, and text that needs no escapes."""
    texts = pl.concat([pl.Series(rows.columns), *rows.select(pl.col(pl.String))]).unique(maintain_order=True)
    shared = pl.Enum(texts)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book, skeleton() as parts:
        for name in parts.namelist():
            if name not in (SHEET, STRINGS):
                book.writestr(name, parts.read(name))
        book.writestr(STRINGS, f"<sst {NAMESPACE}>{''.join(f'<si><t>{text}</t></si>' for text in texts)}</sst>")
        with book.open(SHEET, "w") as sheet:
            sheet.write(f"<worksheet {NAMESPACE}><sheetData>".encode())
            sheet.write(as_xml(pl.DataFrame([rows.columns], rows.columns, orient="row"), 1, shared))
            step = CELLS_AT_ONCE // rows.width
            for start in range(0, rows.height, step):
                sheet.write(as_xml(rows.slice(start, step), start + 2, shared))
            sheet.write(b"</sheetData></worksheet>")


def skeleton() -> zipfile.ZipFile:
    """A workbook that has shared strings, and whose style 1 is a time."""
    file = io.BytesIO()
    with Workbook(file) as book:
        book.add_worksheet().write(0, 0, "text", book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}))
    return zipfile.ZipFile(file)


def as_xml(rows: pl.DataFrame, first_row: int, shared: pl.Enum) -> bytes:
    def cell(position: int, name: str) -> pl.Expr:
        value, attributes = pl.col(name), ""
        if rows.schema[name] == pl.String:
            value, attributes = value.cast(shared).to_physical(), ' t="s"'
        elif rows.schema[name] == pl.Datetime:
            value, attributes = value.dt.epoch("s") / 86_400 + DAYS_TO_1970, ' s="1"'
        return pl.format(f'<c r="{xl_col_to_name(position)}{{}}"{attributes}><v>{{}}</v></c>', "row", value)

    cells = pl.concat_str([cell(position, name) for position, name in enumerate(rows.columns)], ignore_nulls=True)
    lines = rows.with_row_index("row", first_row).select(pl.format('<row r="{}">{}</row>', "row", cells).str.join())
    return str(lines.item()).encode()

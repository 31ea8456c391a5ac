//! Excel workbooks, as CSV for the text reader to type.
//!
//! A sheet is read twice: once to find the columns in use and the form of their dates, and once to write them.

mod cell;

use std::collections::BTreeMap;
use std::io::{self, BufReader, BufWriter, Cursor, Read, Write};
use std::sync::Arc;

use calamine::{DataRef, Reader, SheetType, Xlsx};
use permafrost_model::Result;
use permafrost_store::{Object, ObjectReader};
use zip::ZipArchive;

use self::cell::{Calendar, DateForm, write_cell};
use super::TypedError;
use super::guard::{Attempt, Guard};
use crate::limits::MAX_RECORD_BYTES;

const BUFFER_BYTES: usize = 64 << 10;

/// Where a part's own header repeats the name that the archive's directory gives it.
const ZIP_NAME_OFFSET: u64 = 30;

/// The CSV waits in memory, compressed to about the workbook's own size.
const COMPRESSION_LEVEL: i32 = 1;

/// A table of more than this many fields is refused if fewer than one in `SPARSEST` is filled.
const SMALL_TABLE_FIELDS: u64 = 1 << 28;
const SPARSEST: u64 = 100;

type Workbook = Xlsx<BufReader<ObjectReader>>;

/// One worksheet.
pub struct Sheet {
    /// The name on its tab.
    pub name: String,
    /// Its values as UTF-8 RFC 4180 CSV. Text is always quoted, and nothing else is.
    pub csv: Box<dyn Read + Send>,
}

/// Reads each worksheet that has a value, hidden or not. Rows and columns without any are left out, and a formula
/// gives the result that was last saved.
pub fn read_xlsx(object: Arc<dyn Object>) -> Result<Vec<Sheet>> {
    let guard = Guard::new("an xlsx workbook");
    let object: Arc<dyn Object> = Arc::new(guard.watch(object));
    guard.run(|| check_parts(&object))?;
    let mut workbook = guard.run(|| Ok(Workbook::new(buffered(&object))?))?;
    let worksheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let names: Vec<String> = worksheets.map(|sheet| sheet.name.clone()).collect();
    let mut sheets = Vec::new();
    for name in names {
        let csv = guard.run(|| read_sheet(&mut workbook, &name));
        if let Some(csv) = csv.map_err(|error| error.at(format_args!("sheet {name:?}")))? {
            sheets.push(Sheet { name, csv: Box::new(zstd::Decoder::with_buffer(Cursor::new(csv))?) });
        }
    }
    Ok(sheets)
}

fn buffered(object: &Arc<dyn Object>) -> BufReader<ObjectReader> {
    BufReader::with_capacity(BUFFER_BYTES, ObjectReader::new(object.clone()))
}

/// The library stops short of each part's checksum, and takes a part with a damaged name for one that is absent.
fn check_parts(object: &Arc<dyn Object>) -> Attempt<()> {
    let mut archive = ZipArchive::new(buffered(object))?;
    if archive.index_for_name("_rels/.rels").is_none() {
        return Err("it is some other zip file; unzip it, or save it as xlsx or CSV".into());
    }
    for index in 0..archive.len() {
        let mut part = archive.by_index(index)?;
        let start = part.header_start().saturating_add(ZIP_NAME_OFFSET);
        if object.read(start..start.saturating_add(part.name_raw().len() as u64))? != part.name_raw() {
            return Err("the name of one of its parts is damaged".into());
        }
        io::copy(&mut part, &mut io::sink())?;
    }
    Ok(())
}

/// The compressed CSV, or `None` for an empty sheet.
fn read_sheet(workbook: &mut Workbook, name: &str) -> Attempt<Option<Vec<u8>>> {
    let calendar = if workbook.has_1904_epoch() { Calendar::From1904 } else { Calendar::From1900 };
    let (used, forms): (Vec<u32>, Vec<DateForm>) = survey(workbook, name)?.into_iter().unzip();
    let Some(last_field) = used.len().checked_sub(1) else { return Ok(None) };

    let mut csv = BufWriter::with_capacity(BUFFER_BYTES, zstd::Encoder::new(Vec::new(), COMPRESSION_LEVEL)?);
    let commas = vec![b','; last_field];
    let end_row =
        |csv: &mut dyn Write, field: usize| csv.write_all(&commas[field..]).and_then(|()| csv.write_all(b"\r\n"));
    let (mut open_row, mut field) = (None, 0);
    each_cell(workbook, name, |(row, column), value| {
        if open_row.replace(row).is_some_and(|open| open != row) {
            end_row(&mut csv, std::mem::take(&mut field))?;
        }
        let position = used.partition_point(|other| *other < column);
        csv.write_all(&commas[std::mem::replace(&mut field, position)..position])?;
        Ok(write_cell(&mut csv, value, calendar, forms[position])?)
    })?;
    end_row(&mut csv, field)?;
    Ok(Some(csv.into_inner().map_err(|error| error.into_error())?.finish()?))
}

/// The columns that have values, each with the form of its dates.
fn survey(workbook: &mut Workbook, name: &str) -> Attempt<BTreeMap<u32, DateForm>> {
    let (mut forms, mut cells, mut rows, mut previous) = (BTreeMap::<u32, DateForm>::new(), 0, 0u64, None);
    let mut row_bytes = 0;
    each_cell(workbook, name, |place @ (row, column), value| {
        if previous >= Some(place) {
            return Err(format!("its cells are out of order in row {}", u64::from(row) + 1).into());
        }
        if previous.replace(place).is_none_or(|(above, _)| above != row) {
            (rows, row_bytes) = (rows + 1, 0);
        }
        // A few bytes refer to a shared string of any length.
        row_bytes += if let DataRef::SharedString(text) = value { text.len() } else { 0 };
        if row_bytes > MAX_RECORD_BYTES {
            return Err(
                format!("row {} has more than {} MiB of text", u64::from(row) + 1, MAX_RECORD_BYTES >> 20).into()
            );
        }
        cells += 1;
        forms.entry(column).or_default().admit(value);
        Ok(())
    })?;
    let columns = forms.len() as u64;
    if rows.saturating_mul(columns) > SMALL_TABLE_FIELDS.max(cells * SPARSEST) {
        return Err(TypedError::SparseSheet { cells, rows, columns }.into());
    }
    Ok(forms)
}

/// Visits the cells that have values, by row and column.
fn each_cell(
    workbook: &mut Workbook,
    name: &str,
    mut visit: impl FnMut((u32, u32), &DataRef) -> Attempt<()>,
) -> Attempt<()> {
    let mut cells = workbook.worksheet_cells_reader(name)?;
    while let Some(cell) = cells.next_cell()? {
        if *cell.get_value() != DataRef::Empty {
            visit(cell.get_position(), cell.get_value())?;
        }
    }
    Ok(())
}

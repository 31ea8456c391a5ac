//! Excel workbooks, as CSV for the text reader to type.
//!
//! The library parses a sheet on one thread, so it does that once, and all else happens beside it.

mod block;
mod cell;
mod survey;

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use calamine::{Reader, SheetType, Xlsx};
use permafrost_model::{Result, default_window, map_in_order};
use permafrost_store::{Object, ObjectReader};
use rayon::prelude::*;
use zip::ZipArchive;

use self::block::Block;
use self::cell::Calendar;
use self::survey::Survey;
use super::guard::{Attempt, Guard};
use crate::transcript::Blocks;

const FORMAT: &str = "an xlsx workbook";
const BUFFER_BYTES: usize = 64 << 10;

/// Where a part's own header repeats the name that the archive's directory gives it.
const ZIP_NAME_OFFSET: u64 = 30;

/// Turned into CSV at a time.
const BLOCKS_PER_THREAD: usize = 8;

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
    let watched = || {
        let guard = Guard::new(FORMAT);
        (Arc::new(guard.watch(object.clone())) as Arc<dyn Object>, guard)
    };
    let ((to_read, read_guard), (to_check, check_guard)) = (watched(), watched());
    let (sheets, checked) =
        rayon::join(|| read_sheets(&to_read, &read_guard), || check_guard.run(|| check_parts(&to_check)));
    checked.and(sheets)
}

fn read_sheets(object: &Arc<dyn Object>, guard: &Guard) -> Result<Vec<Sheet>> {
    let mut workbook = guard.run(|| Ok(Workbook::new(buffered(object))?))?;
    let worksheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let names: Vec<String> = worksheets.map(|sheet| sheet.name.clone()).collect();
    let mut sheets = Vec::new();
    for name in names {
        let csv = read_sheet(&mut workbook, &name, guard).map_err(|error| error.at(format_args!("sheet {name:?}")))?;
        sheets.extend(csv.map(|csv| Sheet { name, csv }));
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

/// `None` for an empty sheet.
fn read_sheet(workbook: &mut Workbook, name: &str, guard: &Guard) -> Result<Option<Box<dyn Read + Send>>> {
    let calendar = if workbook.has_1904_epoch() { Calendar::From1904 } else { Calendar::From1900 };
    let mut reader = guard.run(|| Ok(workbook.worksheet_cells_reader(name)?))?;
    let (mut survey, mut blocks, mut is_at_end) = (Survey::default(), Vec::new(), false);
    let mut next_cell = || {
        let cell = if is_at_end { None } else { reader.next_cell()? };
        is_at_end = cell.is_none();
        Ok(cell)
    };
    let rows = std::iter::from_fn(|| guard.run(|| survey.next_block(&mut next_cell)).transpose());
    map_in_order(
        rows,
        default_window(),
        |cells| Ok(Block::new(&cells)?),
        |block| {
            blocks.push(block);
            Ok(())
        },
    )?;
    let (layout, mut blocks) = (survey.finish(calendar)?, blocks.into_iter());
    let has_values = layout.width > 0;
    let csv = Blocks::new(move || {
        let next: Vec<_> = blocks.by_ref().take(BLOCKS_PER_THREAD * rayon::current_num_threads()).collect();
        next.into_par_iter().map(|block| Ok(block.into_csv(&layout)?)).collect()
    });
    Ok(has_values.then(|| Box::new(csv) as _))
}

//! A batch as text: the bytes of its source, or standard CSV, JSON or XML.

use std::ops::Range;

use arrow_array::{Array, RecordBatch};
use arrow_schema::{Fields, Schema};
use permafrost_model::{Batch, Result, check_room};
use rayon::prelude::*;

use crate::cell::Syntax;
use crate::cell::quoting::Quote;
use crate::cell::sql::Escapes;
use crate::column::cells::Strings;
use crate::column::printer::Printer;
use crate::column::spelling::Streams;
use crate::csv::grid::Grid;
use crate::error::{BadSpelling, TableError};
use crate::json::frames::compact;
use crate::json::print::Node;
use crate::limits::may_print;
use crate::log::print::LogRows;
use crate::pandas::batch_as_shown;
use crate::simple::simplify;
use crate::source::charset::Charset;
use crate::source::checksums::{self, CheckedPart};
use crate::source::setting::Setting;
use crate::xml::{self, XmlRows};
use crate::{Format, standard};

/// About this much of a batch's memory is printed at a time.
const PART_BYTES: usize = 1 << 19;
/// The most room that is made for text on the strength of a stored length, or of its first rows.
const MAX_RESERVED_BYTES: usize = 4 << 20;
/// A printer makes room for a block of rows at a time, which may reach this far past the text's end.
const SPARE_BYTES: usize = 32 << 10;
/// Only a huge record makes a batch larger.
const USUAL_BYTES: usize = 128 << 20;

/// A batch that is ready to be printed, in parts that any thread can make.
pub struct Text {
    rows: Rows,
    setting: Setting,
    row_count: usize,
    /// Where there are no checked parts.
    part_rows: usize,
    checked_parts: Vec<CheckedPart>,
}

enum Rows {
    Csv(Grid),
    Json(Node),
    /// The records of a document, a line each.
    CompactJson(Node),
    Inserts(Node),
    Xml(XmlRows),
    Log(LogRows),
}

impl Text {
    /// The bytes that a whole batch was read from.
    pub fn of_source(batch: &Batch) -> Result<Self> {
        let spelling = batch.spelling.as_ref().filter(|spelling| spelling.columns.len() == batch.columns.num_columns());
        let (spelling, columns) = (spelling.ok_or(BadSpelling)?, batch.columns.columns());
        let mut streams = Streams::new(&spelling.records);
        let setting = Setting::read(&mut streams)?;
        let printers = || {
            let pairs = columns.par_iter().zip(&spelling.columns);
            pairs
                .map(|(column, own)| Printer::spelled(column, &mut Streams::new(own), setting.syntax))
                .collect::<Result<_, _>>()
        };
        let rows = match setting.syntax {
            Syntax::Csv { delimiter, .. } => Rows::Csv(Grid::spelled(printers()?, delimiter, &mut streams)?),
            Syntax::Punctuated(marks) => Rows::Csv(Grid::punctuated(printers()?, marks.delimiter, &mut streams)?),
            Syntax::Sql { escapes: Escapes::Copy, .. } => Rows::Csv(Grid::spelled(printers()?, b'\t', &mut streams)?),
            Syntax::Sql { .. } => Rows::Inserts(Node::laid_out(printers()?, &mut streams)?),
            Syntax::Log => Rows::Log(LogRows::spelled(printers()?, &mut streams)?),
            _ => Rows::Json(Node::records(batch.columns.schema_ref().fields(), columns, spelling, &mut streams)?),
        };
        let checked_parts = checksums::read(&spelling.records, batch.columns.num_rows())?;
        Ok(Self { checked_parts, ..Self::new(rows, setting, &batch.columns)? })
    }

    /// The records of a JSON document as JSON Lines in UTF-8, with each value as it was spelled.
    pub fn of_document_as_lines(batch: &Batch) -> Result<Self> {
        let text = Self::of_source(batch)?;
        let Rows::Json(records) = text.rows else { return Err(BadSpelling.into()) };
        let setting = Setting { charset: Charset::UTF_8, prefix: Vec::new(), patches: Vec::new(), ..text.setting };
        Ok(Self { rows: Rows::CompactJson(records), setting, checked_parts: Vec::new(), ..text })
    }

    /// Rows in the standard form of a text format. A [`Frame`] has what goes around them.
    pub fn standard(batch: &RecordBatch, format: Format) -> Result<Self> {
        let batch = &batch_as_shown(batch)?;
        let columns = batch.columns().par_iter().zip(&batch.schema_ref().fields()[..]);
        let (syntax, rows) = match delimiter(format) {
            None if format == Format::Xml => (Syntax::Bare, Rows::Xml(XmlRows::new(batch)?)),
            Some(delimiter) => {
                let syntax = Syntax::Csv { delimiter, padded: false };
                let printers = columns.map(|(column, field)| standard::printer(column, field, syntax));
                (syntax, Rows::Csv(Grid::standard(printers.collect::<Result<_, _>>()?, delimiter)))
            }
            None => {
                let plain = columns.map(|(column, field)| simplify(column, field)).collect::<Result<Vec<_>, _>>()?;
                let (columns, fields): (Vec<_>, Vec<_>) = plain.into_iter().unzip();
                let frame = if format == Format::Json { [",\n", ""] } else { ["", "\n"] };
                (
                    Syntax::Json,
                    Rows::Json(Node::standard_records(&Fields::from(fields), &columns, frame).ok_or(BadSpelling)?),
                )
            }
        };
        Self::new(rows, Setting { syntax, charset: Charset::UTF_8, prefix: Vec::new(), patches: Vec::new() }, batch)
    }

    fn new(rows: Rows, setting: Setting, batch: &RecordBatch) -> Result<Self> {
        let bytes: usize =
            batch.columns().iter().map(|column| column.to_data().get_slice_memory_size().unwrap_or(0)).sum();
        if bytes > USUAL_BYTES {
            // A huge cell is printed whole, through two buffers that may each have doubled.
            check_room(2 * bytes)?;
        }
        // Patches count lines from the start of the batch.
        let parts = if setting.patches.is_empty() { bytes / PART_BYTES + 1 } else { 1 };
        let part_rows = batch.num_rows().div_ceil(parts).max(least_part_rows(batch.num_columns()));
        Ok(Self { rows, setting, row_count: batch.num_rows(), part_rows, checked_parts: Vec::new() })
    }

    /// The rows of each part. There is at least one part.
    pub fn parts(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (count, step) = (self.row_count, self.part_rows);
        let parts: Vec<_> = match self.has_checksums() {
            true => self.checked_parts.iter().map(|part| part.rows.clone()).collect(),
            false => (0..count.max(1)).step_by(step).map(|start| start..count.min(start + step)).collect(),
        };
        parts.into_iter()
    }

    /// Whether each of its [`parts`](Self::parts) is checked when it is printed.
    pub fn has_checksums(&self) -> bool {
        !self.checked_parts.is_empty()
    }

    /// Prints some rows. If they are one of the [`parts`](Self::parts), any checksum must match.
    pub fn print(&self, rows: Range<usize>) -> Result<Vec<u8>> {
        let position = self.checked_parts.partition_point(|part| part.rows.start < rows.start);
        let part = self.checked_parts.get(position).filter(|part| part.rows == rows);
        let text = self.print_unchecked(rows, part.map(|part| part.length))?;
        if part.is_none_or(|part| part.matches(&text)) { Ok(text) } else { Err(TableError::ChecksumDiffers.into()) }
    }

    fn print_unchecked(&self, rows: Range<usize>, length: Option<usize>) -> Result<Vec<u8>> {
        let mut text = Vec::with_capacity(length.map_or(0, |length| length.min(MAX_RESERVED_BYTES) + SPARE_BYTES));
        if rows.start == 0 {
            text.extend_from_slice(&self.setting.prefix);
        }
        match &self.rows {
            Rows::Csv(grid) => grid.print(rows, &mut text)?,
            _ => print_each(rows, &mut text, |row, text| self.print_row(row, text))?,
        }
        Ok(self.setting.charset.restore(text, &self.setting.patches).ok_or(BadSpelling)?)
    }

    /// Adds one row to `text`, before any encoding or patch.
    #[inline]
    pub(crate) fn print_row(&self, row: usize, text: &mut Vec<u8>) -> Result<()> {
        match &self.rows {
            Rows::Csv(grid) => explain(grid.print_row(row, text), text),
            Rows::Json(records) | Rows::Inserts(records) => print_json(records, row, text),
            Rows::CompactJson(records) => {
                let start = text.len();
                print_json(records, row, text).map(|()| compact(text, start))
            }
            Rows::Log(records) => explain(records.print(row, text), text),
            Rows::Xml(records) => records.print(row, text),
        }
    }

    /// Each of its records as UTF-8, if they are JSON.
    pub(crate) fn json_records(&self) -> Result<Option<Strings>> {
        let Rows::Json(records) = &self.rows else { return Ok(None) };
        Ok(Some(standard::print_all(self.row_count, |row, text| records.print(row, text)).ok_or(BadSpelling)?))
    }

    /// Whether it prints as exactly these bytes.
    pub(crate) fn equals(&self, mut bytes: &[u8]) -> Result<bool> {
        if self.has_checksums() {
            let expected = self.checked_parts.iter().map(|part| Some((part, bytes.split_off(..part.length)?)));
            let Some(expected) = expected.collect::<Option<Vec<_>>>().filter(|_| bytes.is_empty()) else {
                return Ok(false);
            };
            let is_equal = |(part, expected): (&CheckedPart, &[u8])| {
                let text = self.print_unchecked(part.rows.clone(), Some(part.length))?;
                Ok(text == expected && part.matches(&text))
            };
            return expected.into_par_iter().map(is_equal).try_reduce(|| true, |all, one| Ok(all && one));
        }
        for rows in self.parts() {
            let Some(rest) = bytes.strip_prefix(&self.print(rows)?[..]) else { return Ok(false) };
            bytes = rest;
        }
        Ok(bytes.is_empty())
    }
}

/// Each column costs something in each part, which a few very wide rows would not repay.
pub(crate) fn least_part_rows(columns: usize) -> usize {
    (columns / 64).clamp(1, 32)
}

#[inline]
fn print_json(records: &Node, row: usize, text: &mut Vec<u8>) -> Result<()> {
    explain(records.print(row, text), text)
}

/// Says why a row was not printed.
#[inline]
fn explain(printed: Option<()>, text: &mut Vec<u8>) -> Result<()> {
    Ok(printed.ok_or_else(|| if may_print(text, 0) { BadSpelling.into() } else { TableError::TooMuchText })?)
}

/// Makes room for all the rows by the length of the first few, since growing would copy the text.
fn print_each(rows: Range<usize>, text: &mut Vec<u8>, print: impl Fn(usize, &mut Vec<u8>) -> Result<()>) -> Result<()> {
    const SAMPLE_SHARE: usize = 32;
    let sample = rows.len().div_ceil(SAMPLE_SHARE);
    rows.clone().take(sample).try_for_each(|row| print(row, text))?;
    let rest = text.len().saturating_mul(rows.len() - sample) / sample.max(1);
    if text.capacity() < rest / 2 {
        text.reserve_exact((rest + rest / 8).min(MAX_RESERVED_BYTES));
    }
    rows.skip(sample).try_for_each(|row| print(row, text))
}

fn delimiter(format: Format) -> Option<u8> {
    match format {
        Format::Json | Format::JsonLines | Format::Xml => None,
        Format::Tsv => Some(b'\t'),
        _ => Some(b','),
    }
}

/// What goes before and after the rows of a standard text output.
pub struct Frame {
    /// A CSV header, JSON's opening bracket, or XML's declaration and root.
    pub opening: Vec<u8>,
    /// How many bytes to leave off the very first row, which has no row to be separated from.
    pub first_row_skip: usize,
    /// JSON's closing bracket, or the end of XML's root.
    pub closing: &'static [u8],
}

impl Frame {
    /// The frame of a table in a text format.
    pub fn new(schema: &Schema, format: Format) -> Self {
        if format == Format::Json {
            return Self { opening: b"[".into(), first_row_skip: 1, closing: b"\n]\n" };
        }
        if format == Format::Xml {
            return Self { opening: xml::OPENING.into(), first_row_skip: 0, closing: xml::CLOSING };
        }
        let mut opening = Vec::new();
        if let Some(delimiter) = delimiter(format) {
            for (at, field) in schema.fields().iter().enumerate() {
                Quote::IfNeeded.print(field.name().as_bytes(), Syntax::Csv { delimiter, padded: false }, &mut opening);
                opening.push(if at + 1 < schema.fields().len() { delimiter } else { b'\n' });
            }
        }
        Self { opening, first_row_skip: 0, closing: b"" }
    }
}

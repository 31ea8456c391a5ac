//! Reads a piece of CSV text into typed columns and their spelling.

use std::iter::repeat_n;

use arrow_schema::Field;
use rayon::prelude::*;

use super::asides::Asides;
use super::dialect::{Dialect, distinct_names};
use super::tokens::Tokenizer;
use crate::column::collector::Collector;
use crate::column::shape::Shape;
use crate::column::spelling::{Codes, Literals, byte_stream};
use crate::column::{Rules, Span};
use crate::error::TableError;
use crate::limits::MAX_COLUMNS;
use crate::options::Hints;
use crate::source::parsed::{Column, Parsed, PieceText, Stop, Tally};

/// Fields are handed to their columns in blocks that stay in the processor's nearest caches.
const BLOCK_FIELDS: usize = 4096;
/// In a wide table, each column's own state must first be fetched from memory, which fewer rows would not repay.
const MIN_BLOCK_ROWS: usize = 128;

pub(crate) fn parse(piece: &PieceText<'_>, dialect: &Dialect, hints: &Hints) -> Result<Parsed, Stop> {
    let segments = piece.cuts.par_windows(2).map(|ends| Segment::scan(piece, ends[0]..ends[1], dialect, hints));
    let mut segments = segments.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()?;
    let width = segments.iter().map(|segment| segment.columns.len()).max().unwrap_or(dialect.names.len());
    let names = distinct_names(&dialect.names, width);

    let mut columns: Vec<Vec<Collector>> = names.iter().map(|_| Vec::new()).collect();
    for segment in &mut segments {
        segment.widen(&names, dialect, hints);
        columns.iter_mut().zip(segment.columns.drain(..)).for_each(|(parts, (part, _))| parts.push(part));
    }
    let columns = columns.into_par_iter().zip(names).map(|(parts, name)| {
        let typed = Collector::finish(parts, rules(&name, dialect, hints)).ok_or(TableError::Unspellable)?;
        let field = Field::new(name, typed.values.data_type().clone(), true);
        let shape = Shape::of_csv(typed.evidence);
        Ok(Column { field, values: typed.values, streams: typed.spelling.into_streams(), shape })
    });
    let rows = segments.iter_mut().map(|segment| std::mem::take(&mut segment.rows));
    let rows = rows.reduce(|mut rows, later| {
        rows.extend(later);
        rows
    });
    let rows = rows.unwrap_or_default();
    let (columns, record_streams) =
        rayon::join(|| columns.collect::<Result<_, Stop>>(), || record_streams(piece.text, &rows, width));
    let fields: usize = rows.iter().map(|row| row.width as usize).sum();
    let tally = Tally {
        other_lines: segments.iter().map(|segment| segment.blank_lines).sum(),
        asides: segments.iter().map(|segment| segment.asides).sum(),
        escaped_quotes: segments.iter().map(|segment| segment.escaped_quotes).sum(),
        empty_rows: segments.iter().map(|segment| segment.empty_rows).sum(),
        has_bare_field: segments.iter().map(|segment| segment.quoted_fields).sum::<usize>() < fields,
        ..Tally::of_rows(rows.iter().map(|row| !(dialect.named..=dialect.names.len()).contains(&(row.width as usize))))
    };
    let prefix = rows.first().map_or(piece.text.len(), |row| row.extent.start as usize);
    let row_starts = rows.iter().map(|row| row.extent.start).collect();
    Ok(Parsed { columns: columns?, prefix, row_starts, record_streams, tally })
}

fn rules(name: &str, dialect: &Dialect, hints: &Hints) -> Rules {
    Rules {
        syntax: dialect.punctuation.syntax(),
        hint: hints.get(name).copied(),
        quotes_mark_text: dialect.quotes_mark_text,
    }
}

/// What follows each row (its line end and any lines that are no rows), and how many fields it lacks.
fn record_streams(text: &[u8], rows: &[Row], width: usize) -> Vec<arrow_array::ArrayRef> {
    let (mut endings, mut ending_codes, mut missing) = (Literals::default(), Codes::default(), Codes::default());
    for (at, row) in rows.iter().enumerate() {
        let next = rows.get(at + 1).map_or(text.len(), |next| next.extent.start as usize);
        ending_codes.set(at, endings.number(&text[row.extent.end as usize..next]));
        missing.set(at, width as u32 - row.width);
    }
    vec![byte_stream(endings.list()), ending_codes.into_stream(), missing.into_stream()]
}

#[derive(Clone, Copy)]
struct Row {
    extent: Span,
    width: u32,
}

/// A run of records that one thread scans.
#[derive(Default)]
struct Segment {
    columns: Vec<(Collector, Rules)>,
    rows: Vec<Row>,
    expected_rows: usize,
    blank_lines: u64,
    asides: u64,
    escaped_quotes: u64,
    empty_rows: u64,
    quoted_fields: usize,
}

impl Segment {
    fn scan(
        piece: &PieceText<'_>,
        range: std::ops::Range<usize>,
        dialect: &Dialect,
        hints: &Hints,
    ) -> Result<Self, Stop> {
        let text = &piece.text[..range.end];
        let (mut segment, mut fields) = (Self::default(), Vec::new());
        segment.expected_rows = piece.records * range.len() / piece.text.len().max(1) * 9 / 8;
        segment.rows.reserve(segment.expected_rows);
        segment.widen(&dialect.names, dialect, hints);
        let mut tokenizer = Tokenizer::new(text, range.start, dialect.punctuation);
        let mut footer_room = 0;
        let mut start = 0;
        while let Some(extent) = tokenizer.next(&mut fields, MAX_COLUMNS) {
            if let Some(ruler) = dialect.ruler.as_ref().filter(|_| fields.len() - start <= MAX_COLUMNS) {
                ruler.cut(text, extent, &mut fields, start);
            }
            let width = fields.len() - start;
            if width > MAX_COLUMNS {
                return Err(TableError::TooManyColumns.into());
            }
            if dialect.punctuation.is_blank(extent.of(text)) {
                footer_room = Asides::ROOM_AFTER_BLANK;
                if !dialect.has_empty_rows || width != dialect.names.len() {
                    segment.blank_lines += 1;
                    fields.truncate(start);
                    continue;
                }
                segment.empty_rows += 1;
            } else if dialect.asides.include(text, extent, &fields[start..], &mut footer_room) {
                segment.asides += 1;
                fields.truncate(start);
                continue;
            }
            if let Some(alignment) = &dialect.alignment {
                alignment.insert_blanks(text, &mut fields, start);
            }
            let width = fields.len() - start;
            if width > segment.columns.len() {
                piece.afford((width - dialect.names.len()) * (piece.records - 1))?;
                segment.collect(piece.text, &fields[..start]);
                fields.drain(..start);
                segment.widen(&distinct_names(&dialect.names, width), dialect, hints);
            }
            fields.extend(repeat_n(Span::default(), segment.columns.len() - width));
            segment.rows.push(Row { extent, width: width as u32 });
            if fields.len() >= BLOCK_FIELDS.max(MIN_BLOCK_ROWS * segment.columns.len()) {
                segment.collect(piece.text, &fields);
                fields.clear();
            }
            start = fields.len();
        }
        segment.collect(piece.text, &fields);
        let records = tokenizer.records;
        Ok(Self { quoted_fields: records.quoted_fields, escaped_quotes: records.escaped_quotes, ..segment })
    }

    /// Adds the columns that are missing, empty in the rows so far.
    fn widen(&mut self, names: &[String], dialect: &Dialect, hints: &Hints) {
        for name in &names[self.columns.len()..] {
            let rules = rules(name, dialect, hints);
            let mut collector = Collector::new(rules, self.expected_rows);
            collector.extend(&[], repeat_n(Span::default(), self.rows.len()), rules);
            self.columns.push((collector, rules));
        }
    }

    fn collect(&mut self, text: &[u8], fields: &[Span]) {
        let width = self.columns.len();
        for (at, (collector, rules)) in self.columns.iter_mut().enumerate() {
            collector.extend(text, fields.chunks_exact(width).map(|row| row[at]), *rules);
        }
    }
}

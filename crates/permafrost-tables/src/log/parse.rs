//! Reads a piece of a log into typed columns and their spelling.

use std::ops::Range;

use rayon::prelude::*;

use super::Scheme;
use super::columns::{Gathered, has_moments};
use super::cursor::{Cursor, line_at};
use super::declared::{Declaration, is_comment};
use super::layout::{self, MAX_COLUMNS};
use super::opening::{Ends, Opening};
use super::record::Record;
use super::scheme::Kind;
use crate::column::Span;
use crate::column::spelling::{Codes, Literals, byte_stream};
use crate::error::TableError;
use crate::options::Hints;
use crate::source::parsed::{Parsed, PieceText, Stop, Tally};

/// Cells are handed to their columns while their text is still in the processor's nearest caches.
const BLOCK_ROWS: usize = 128;
/// The cells that may be made up for fields that a later directive declares, in a piece of any size.
const MAX_DECLARED_PADDING: usize = 1 << 25;

pub(crate) fn parse(piece: &PieceText<'_>, scheme: &Scheme, hints: &Hints) -> Result<Parsed, Stop> {
    let mut schemes = vec![scheme.clone()];
    for ends in piece.cuts.windows(2) {
        let last = &schemes[schemes.len() - 1];
        schemes.push(last.after(&piece.text[ends[0]..ends[1]]).unwrap_or_else(|| last.clone()));
    }
    let segments = piece.cuts.par_windows(2).zip(&schemes);
    let segments = segments.map(|(ends, scheme)| Segment::scan(piece, ends[0]..ends[1], scheme, hints));
    let mut segments = segments.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()?;

    let mut names = Literals::default();
    let mut position = |name: &[u8]| names.number(name) as usize;
    let positions: Vec<Vec<usize>> = segments
        .iter()
        .map(|segment| segment.record.names.list().iter().map(|name| position(name)).collect())
        .collect();
    let names: Vec<_> = names.list().iter().map(|name| String::from_utf8_lossy(name)).collect();
    afford(piece, scheme, names.len())?;

    let mut parts: Vec<Vec<Gathered>> = names.iter().map(|_| Vec::new()).collect();
    for (done, (segment, positions)) in segments.iter_mut().zip(&positions).enumerate() {
        segment.columns.drain(..).zip(positions).for_each(|(column, &position)| parts[position].push(column));
        for (own, name) in parts.iter_mut().zip(&names).filter(|(own, _)| own.len() == done) {
            own.push(Gathered::new(name, scheme, hints, 0));
            own[done].end_block(segment.rows.len(), piece.text);
        }
    }
    let columns = parts.into_par_iter().zip(&names).map(|(parts, name)| Gathered::finish(name, parts, hints));
    let columns = columns.collect::<Option<_>>().ok_or(TableError::Unspellable)?;

    let mut tally = Tally::default();
    for segment in &segments {
        let own = Tally::of_rows(segment.rows.iter().map(|row| row.is_misfit));
        tally.add(&Tally { other_lines: segment.other_lines, ..own });
    }
    let row_starts: Vec<u32> = segments.iter().flat_map(|segment| &segment.rows).map(|row| row.start).collect();
    let prefix = row_starts.first().map_or(piece.text.len(), |&start| start as usize);
    let record_streams = record_streams(piece.text, &segments, &positions).ok_or(TableError::Unspellable)?;
    Ok(Parsed { columns, prefix, row_starts, record_streams, tally })
}

/// Fails if this many columns would be mostly nulls.
fn afford(piece: &PieceText<'_>, scheme: &Scheme, columns: usize) -> Result<(), Stop> {
    let padding = columns.saturating_sub(scheme.width()) * piece.records.saturating_sub(1);
    match scheme.kind {
        _ if columns > MAX_COLUMNS => Err(TableError::TooManyColumns.into()),
        // Half a piece would not know what the other half has declared.
        Kind::Declared(_) if padding > MAX_DECLARED_PADDING.max(piece.max_padding) => {
            Err(TableError::TooManyColumns.into())
        }
        Kind::Declared(_) => Ok(()),
        _ => piece.afford(padding),
    }
}

/// The layouts, and each row's. The lines that are no rows end the layout before them.
fn record_streams(text: &[u8], segments: &[Segment], positions: &[Vec<usize>]) -> Option<Vec<arrow_array::ArrayRef>> {
    let (mut layouts, mut codes) = (Literals::default(), Codes::default());
    let starts = segments.iter().flat_map(|segment| &segment.rows).map(|row| row.start as usize);
    let mut next_starts = starts.skip(1).chain([text.len()]).enumerate();
    for (segment, positions) in segments.iter().zip(positions) {
        let own = segment.layouts.list().iter().map(|layout| layout::renumber(layout, positions));
        let own = own.collect::<Option<Vec<_>>>()?;
        let mut numbers = vec![None; own.len()];
        for (row, (position, next_start)) in segment.rows.iter().zip(&mut next_starts) {
            let layout = &own[row.layout as usize];
            let code = match &text[row.end as usize..next_start] {
                [] => *numbers[row.layout as usize].get_or_insert_with(|| layouts.number(layout)),
                other_lines => layouts.number(&[layout, other_lines].concat()),
            };
            codes.set(position, code);
        }
    }
    Some(vec![byte_stream(layouts.list()), codes.into_stream()])
}

struct Row {
    start: u32,
    /// After its line end.
    end: u32,
    layout: u32,
    is_misfit: bool,
}

/// A run of records that one thread scans. Its layouts number its own columns.
struct Segment {
    record: Record,
    columns: Vec<Gathered>,
    layouts: Literals,
    rows: Vec<Row>,
    other_lines: u64,
}

impl Segment {
    fn scan(piece: &PieceText<'_>, range: Range<usize>, scheme: &Scheme, hints: &Hints) -> Result<Self, Stop> {
        let text = &piece.text[..range.end];
        let expected_rows = piece.records * range.len() / piece.text.len().max(1) * 9 / 8;
        let mut segment = Self {
            record: Record::new(&scheme.fixed_columns(), scheme.form),
            columns: Vec::new(),
            layouts: Literals::default(),
            rows: Vec::with_capacity(expected_rows),
            other_lines: 0,
        };
        let widen = |segment: &mut Self| {
            afford(piece, scheme, segment.record.names.list().len())?;
            let new = &segment.record.names.list()[segment.columns.len()..];
            let gathered = |name: &[u8]| Gathered::new(&String::from_utf8_lossy(name), scheme, hints, expected_rows);
            segment.columns.extend(new.iter().map(|name| gathered(name)));
            Ok::<(), Stop>(())
        };
        let mut splitter = Splitter::new(scheme, &mut segment.record);
        let (mut at, mut layout, has_moments) = (range.start, Vec::new(), has_moments(scheme, hints));
        while at < text.len() {
            let (line, next) = line_at(text, at);
            if splitter.passes_over(line, &mut segment.record) {
                segment.other_lines += 1;
                at = next;
                continue;
            }
            let (end, is_misfit) = splitter.split(text, (line, next), &mut segment.record);
            if segment.record.names.list().len() > segment.columns.len() {
                widen(&mut segment)?;
            }
            layout.clear();
            layout::write(&segment.record, text, Span::new(at, end), has_moments, &mut layout);
            let layout = segment.layouts.number(&layout);
            segment.push(Row { start: at as u32, end: end as u32, layout, is_misfit }, piece.text);
            at = end;
        }
        widen(&mut segment)?;
        segment.end_block(piece.text);
        Ok(segment)
    }

    #[inline]
    fn push(&mut self, row: Row, text: &[u8]) {
        let stamp = self.record.stamp.as_ref().map(|(_, stamp)| stamp);
        for &(column, cell) in &self.record.cells {
            self.columns[column].push(self.rows.len(), cell, stamp, text);
        }
        self.rows.push(row);
        if self.rows.len().is_multiple_of(BLOCK_ROWS) {
            self.end_block(text);
        }
    }

    fn end_block(&mut self, text: &[u8]) {
        self.columns.iter_mut().for_each(|column| column.end_block(self.rows.len(), text));
    }
}

/// Applies a scheme to one record after another.
struct Splitter<'a> {
    scheme: &'a Scheme,
    opening: Opening,
    /// The declaration in force, and the column of each of its fields.
    declared: Option<(Declaration, Vec<usize>)>,
}

impl<'a> Splitter<'a> {
    fn new(scheme: &'a Scheme, record: &mut Record) -> Self {
        let declared = match &scheme.kind {
            Kind::Declared(declaration) => Some((declaration.clone(), declaration.columns(record))),
            _ => None,
        };
        Self { scheme, opening: scheme.opening(), declared }
    }

    /// Whether a line is no row. It may declare the fields of those that follow.
    #[inline]
    fn passes_over(&mut self, line: Cursor<'_>, record: &mut Record) -> bool {
        match &self.scheme.kind {
            Kind::Steps(_) if !self.opening.joins_lines() => false,
            Kind::Declared(_) if is_comment(line) => {
                if let Some(declaration) = Declaration::of(line, self.scheme.form.is_some()) {
                    let columns = declaration.columns(record);
                    self.declared = Some((declaration, columns));
                }
                true
            }
            _ => line.is_blank(),
        }
    }

    /// Splits the record that has this `first` line. Returns its end, and whether it fits nothing and is one cell.
    #[inline]
    fn split(&self, text: &[u8], first: (Cursor<'_>, usize), record: &mut Record) -> (usize, bool) {
        let line = first.0;
        let ends = self.opening.ends(text, first, true).unwrap_or(Ends { text: line.text.len(), record: first.1 });
        record.clear();
        let outcome = match &self.scheme.kind {
            Kind::Web(web) => web.split(line, record),
            Kind::Logfmt(logfmt) => logfmt.split(line, record),
            Kind::Steps(steps) => steps.split(line, ends.text, record),
            Kind::Declared(_) => self.declared.as_ref().and_then(|(own, columns)| own.split(columns, line, record)),
        };
        if outcome.is_none() {
            record.clear();
            let column = record.column(self.scheme.misfit_column());
            record.push(column, Span::new(line.at, ends.text));
        }
        (ends.record, outcome.is_none())
    }
}

//! Reads a piece of JSON into typed columns and their spelling.

use std::collections::HashSet;

use arrow_schema::{DataType, Field};
use memchr::memchr_iter;
use permafrost_model::check_room;
use rayon::prelude::*;

use super::frames::Arrangement;
use super::keys::{KeyPlan, OTHER, UNPARSED, column_name};
use super::objects::Objects;
use super::shred::{Shredder, text_column};
use super::tape::{ABSENT, Line, Tape};
use crate::column::Span;
use crate::column::reading::json_field;
use crate::column::shape::{Shape, kind};
use crate::error::TableError;
use crate::options::Hints;
use crate::source::parsed::{Parsed, PieceText, Stop, Tally};

/// Few records have shorter members.
const BYTES_PER_TOKEN: usize = 12;

/// A shorter record takes no more memory than a usual piece does.
const LONG_RECORD_BYTES: usize = 4 << 20;

/// About half of what a value and a key take until their chunk is stored. Checking for room allows for as much again.
const VALUE_BYTES: usize = 32;
const KEY_BYTES: usize = 48;

pub(crate) fn parse(
    piece: &PieceText<'_>,
    arrangement: Arrangement,
    plan: &KeyPlan,
    hints: &Hints,
) -> Result<Parsed, Stop> {
    check_long_records(piece, arrangement)?;
    let (tape, lines, other_lines) = read_segments(piece, arrangement);
    let (rows, text) = (lines.len(), piece.text);
    let spread = records(&tape, &lines, None, plan.limit);
    let is_folded = spread.is_none();
    let mut records =
        spread.or_else(|| records(&tape, &lines, Some(&plan.steady), usize::MAX)).ok_or(Stop::TooSparse)?;

    let shredder = Shredder { tape: &tape, piece, padding: Default::default() };
    shredder.afford(&records.children, rows)?;
    let columns = records.children.par_iter().map(|child| {
        let tokens = child.tokens(rows);
        if child.name != UNPARSED {
            return shredder.column(&child.name, &tokens, hints.get(&child.name).copied(), 0);
        }
        let spans = tokens.iter().map(|&token| if token == ABSENT { Span::default() } else { tape.span(token) });
        text_column(
            Field::new(UNPARSED, DataType::Utf8, true),
            text,
            spans,
            Shape::of_kinds(kind::CSV_CELL | kind::OPAQUE),
        )
    });
    let mut columns = columns.collect::<Result<Vec<_>, _>>()?;
    let children = Vec::from_iter(columns.iter().map(|column| column.values.clone()));
    let record_streams = records.take_record_streams(&children);
    if is_folded {
        let spans = (0..rows).map(|row| records.folded.span(row));
        columns.push(text_column(json_field(OTHER), &records.folded.bytes, spans, Shape::of_kinds(kind::OPAQUE))?);
    }
    let tally = Tally {
        other_lines,
        has_bare_field: true,
        is_folded,
        ..Tally::of_rows(lines.iter().map(|line| !line.is_object))
    };
    let prefix = lines.first().map_or(text.len(), |line| line.start as usize);
    let row_starts = lines.iter().map(|line| line.start).collect();
    Ok(Parsed { columns, prefix, row_starts, record_streams, tally })
}

/// A piece is cut to suit the memory, but one record cannot be, and each value takes many times its text.
fn check_long_records(piece: &PieceText<'_>, arrangement: Arrangement) -> Result<(), TableError> {
    for ends in piece.cuts.windows(2).filter(|ends| ends[1] - ends[0] >= LONG_RECORD_BYTES) {
        let (text, mut start) = (&piece.text[..ends[1]], ends[0]);
        let records = arrangement.record_ends(text, start).map(|end| &text[std::mem::replace(&mut start, end)..end]);
        for record in records.filter(|record| record.len() >= LONG_RECORD_BYTES) {
            let values = memchr_iter(b',', record).count() + 1;
            let keys = memchr::memmem::find_iter(record, b"\":").count();
            check_room(values * VALUE_BYTES + keys * KEY_BYTES).map_err(|_| TableError::CrowdedRecord { values })?;
        }
    }
    Ok(())
}

/// The tape of the whole piece, its lines, and the number of blank ones.
fn read_segments<'a>(piece: &PieceText<'a>, arrangement: Arrangement) -> (Tape<'a>, Vec<Line>, u64) {
    let segments = piece.cuts.par_windows(2).map(|ends| {
        let mut tape = Tape::new(piece.text);
        tape.reserve((ends[1] - ends[0]) / BYTES_PER_TOKEN);
        (tape.read_records(ends[0]..ends[1], arrangement), tape)
    });
    let mut segments = segments.collect::<Vec<_>>().into_iter();
    let ((mut lines, mut blank), mut tape) =
        segments.next().unwrap_or_else(|| ((Vec::new(), 0), Tape::new(piece.text)));
    tape.reserve(segments.as_slice().iter().map(|(_, later)| later.len() as usize).sum());
    for ((more_lines, more_blank), later) in segments {
        let first = tape.len();
        lines.extend(more_lines.into_iter().map(|line| Line { token: first + line.token, ..line }));
        tape.append(later);
        blank += more_blank;
    }
    (tape, lines, blank)
}

/// Takes the records apart. `None` if they have more than `limit` distinct keys.
pub(super) fn records<'a>(
    tape: &'a Tape<'a>,
    lines: &[Line],
    steady: Option<&'a HashSet<String>>,
    limit: usize,
) -> Option<Objects<'a>> {
    let mut records = Objects::new(tape, column_name, steady).with_key_limit(limit);
    for (row, line) in lines.iter().enumerate() {
        let extent =
            Span { start: line.start, end: lines.get(row + 1).map_or(tape.text.len() as u32, |next| next.start) };
        if line.is_object {
            records.add(row, line.token, extent)
        } else {
            records.add_unparsed(row, line.token, extent)
        }
        if records.has_too_many_keys() {
            return None;
        }
    }
    Some(records)
}

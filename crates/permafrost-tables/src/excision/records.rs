//! The streams about a chunk's records: what lies around each row's cells, read and written anew.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, UInt32Array};
use arrow_buffer::ScalarBuffer;
use hashbrown::HashMap;

use crate::cell::Syntax;
use crate::cell::sql::Escapes;
use crate::column::spelling::{Codes, Literals, Streams, byte_stream};
use crate::error::BadSpelling;
use crate::json::implied::{self, Layouts, has_pattern};
use crate::json::objects::FIRST_CHILD;
use crate::log::layout::{self, Part};

/// A row that stays, and the text after its last cell if that changes.
pub(super) type KeptRow = (usize, Option<Vec<u8>>);

pub(super) enum Records<'a> {
    Delimited { endings: Vec<&'a [u8]>, codes: ScalarBuffer<u32>, missing: ScalarBuffer<u32> },
    Json(Objects<'a>),
    Inserts(Objects<'a>),
    Log { layouts: Vec<LogLayout<'a>>, codes: ScalarBuffer<u32> },
}

/// Objects of JSON at any depth, or the rows of `INSERT`.
pub(super) struct Objects<'a> {
    literals: Vec<&'a [u8]>,
    layouts: Vec<Vec<u32>>,
    codes: Vec<u32>,
}

pub(super) struct LogLayout<'a> {
    /// Up to the end of its last slot.
    slots: &'a [u8],
    closing: &'a [u8],
    columns: Vec<usize>,
}

/// The streams for the rows that stay.
pub(super) struct Rewritten {
    pub(super) streams: Vec<ArrayRef>,
    /// For each column or member. One that only the other rows had goes.
    pub(super) stays: Vec<bool>,
}

pub(super) fn code_at(codes: &[u32], row: usize) -> usize {
    codes.get(row).map_or(0, |&code| code as usize)
}

impl<'a> Records<'a> {
    pub(super) fn read(syntax: Syntax, streams: &mut Streams<'a>, columns: &[ArrayRef]) -> Result<Self, BadSpelling> {
        Ok(match syntax {
            Syntax::Csv { .. } | Syntax::Punctuated(_) | Syntax::Sql { escapes: Escapes::Copy, .. } => {
                Self::Delimited { endings: streams.bytes()?, codes: streams.numbers()?, missing: streams.numbers()? }
            }
            Syntax::Sql { .. } => Self::Inserts(Objects::read(streams, columns)?),
            Syntax::Json | Syntax::Bare => Self::Json(Objects::read(streams, columns)?),
            Syntax::Log => {
                let layouts = streams.bytes()?.into_iter().map(LogLayout::read).collect::<Option<_>>();
                Self::Log { layouts: layouts.ok_or(BadSpelling)?, codes: streams.numbers()? }
            }
        })
    }

    /// The text before a row's first cell, where that says how the row begins, and the text after its last.
    pub(super) fn around(&self, row: usize) -> Option<[&'a [u8]; 2]> {
        match self {
            Self::Delimited { endings, codes, .. } => Some([b"", endings.get(code_at(codes, row))?]),
            Self::Log { layouts, codes } => Some([b"", layouts.get(code_at(codes, row))?.closing]),
            Self::Json(objects) | Self::Inserts(objects) => {
                let layout = objects.layouts.get(code_at(&objects.codes, row))?;
                Some([objects.literal(*layout.first()?)?, objects.literal(*layout.last()?)?])
            }
        }
    }

    /// `columns` are those of the rows that stay.
    pub(super) fn rewrite(&self, rows: &[KeptRow], columns: &[ArrayRef]) -> Option<Rewritten> {
        match self {
            Self::Delimited { missing, .. } => {
                let mut endings = Literals::default();
                let mut codes = Codes::default();
                let mut lacking = Codes::default();
                for (at, (row, closing)) in rows.iter().enumerate() {
                    codes.set(at, endings.number(closing.as_deref().unwrap_or(self.around(*row)?[1])));
                    lacking.set(at, code_at(missing, *row) as u32);
                }
                let streams = vec![byte_stream(endings.list()), codes.into_stream(), lacking.into_stream()];
                Some(Rewritten { streams, stays: vec![true; columns.len()] })
            }
            Self::Log { layouts, codes } => rewrite_log(layouts, codes, rows, columns.len()),
            Self::Json(objects) | Self::Inserts(objects) => {
                let rows = rows.iter().map(|(row, closing)| Some((*row, closing.as_deref())));
                let mut new = objects.rewrite(rows, columns.len())?;
                if matches!(self, Self::Json(_)) {
                    let children = Vec::from_iter(staying(columns.iter().cloned(), &new.stays));
                    new.layouts = new.layouts.condensed(&children).unwrap_or(new.layouts);
                }
                Some(new.into_streams())
            }
        }
    }
}

/// Objects that have been written anew.
pub(super) struct NewObjects {
    literals: Literals,
    layouts: Layouts,
    stays: Vec<bool>,
}

impl<'a> Objects<'a> {
    pub(super) fn read(streams: &mut Streams<'a>, children: &[ArrayRef]) -> Result<Self, BadSpelling> {
        let literals = streams.bytes()?;
        let mut stored = Layouts { list: streams.numbers()?.to_vec(), codes: streams.numbers()?.to_vec() };
        if has_pattern(&stored.list) {
            stored = Layouts::expanded(&stored.list, &stored.codes, children).ok_or(BadSpelling)?;
        }
        let layouts = implied::split(&stored.list).ok_or(BadSpelling)?.into_iter().map(<[u32]>::to_vec).collect();
        Ok(Self { literals, layouts, codes: stored.codes })
    }

    fn literal(&self, number: u32) -> Option<&'a [u8]> {
        self.literals.get(number as usize).copied()
    }

    /// Each of the `rows` is `None` if it is null, or else its old position and any new closing.
    pub(super) fn rewrite<'c>(
        &self,
        rows: impl Iterator<Item = Option<(usize, Option<&'c [u8]>)>> + Clone,
        children: usize,
    ) -> Option<NewObjects> {
        let used = rows.clone().flatten().map(|(row, _)| code_at(&self.codes, row));
        let slots = |layout: &Vec<u32>| Vec::from_iter(implied::members(layout).map(|(_, child)| child));
        let stays = still_named(&Vec::from_iter(self.layouts.iter().map(slots)), used, children)?;
        let positions = positions_of(&stays);
        let mut new = NewObjects { literals: Literals::default(), layouts: Layouts::default(), stays };
        let mut numbers = HashMap::<Vec<u32>, u32>::new();
        let mut known = vec![None; self.layouts.len()];
        let mut codes = Codes::default();
        for (at, (row, closing)) in rows.enumerate().filter_map(|(at, row)| Some((at, row?))) {
            let old = code_at(&self.codes, row);
            if let (Some(code), None) = (known[old], closing) {
                codes.set(at, code);
                continue;
            }
            let (&last, steps) = self.layouts[old].split_last()?;
            let mut layout = Vec::with_capacity(steps.len() + 1);
            for &[literal, slot] in steps.as_chunks::<2>().0 {
                let moved = slot.checked_sub(FIRST_CHILD).map(|child| FIRST_CHILD + positions[child as usize] as u32);
                layout.extend([new.literals.number(self.literal(literal)?), moved.unwrap_or(slot)]);
            }
            layout.push(new.literals.number(closing.unwrap_or(self.literal(last)?)));
            let next = numbers.len() as u32;
            let code = *numbers.entry(layout).or_insert_with_key(|layout| {
                implied::push(layout, &mut new.layouts.list);
                next
            });
            known[old] = if closing.is_none() { Some(code) } else { known[old] };
            codes.set(at, code);
        }
        new.layouts.codes = codes.into_vec();
        Some(new)
    }
}

impl NewObjects {
    pub(super) fn into_streams(self) -> Rewritten {
        let numbers = |numbers: Vec<u32>| Arc::new(UInt32Array::from(numbers)) as ArrayRef;
        let streams = vec![byte_stream(self.literals.list()), numbers(self.layouts.list), numbers(self.layouts.codes)];
        Rewritten { streams, stays: self.stays }
    }
}

impl<'a> LogLayout<'a> {
    fn read(stored: &'a [u8]) -> Option<Self> {
        let parts = layout::read(stored)?;
        let closing = if let Some(Part::Literal(last)) = parts.last() { *last } else { &[] };
        let columns = parts.iter().filter_map(|part| match part {
            Part::Literal(_) => None,
            Part::Cell { column } | Part::Time { column, .. } => Some(*column),
        });
        Some(Self { slots: &stored[..stored.len() - closing.len()], closing, columns: columns.collect() })
    }
}

fn rewrite_log(layouts: &[LogLayout<'_>], old_codes: &[u32], rows: &[KeptRow], columns: usize) -> Option<Rewritten> {
    let named = Vec::from_iter(layouts.iter().map(|layout| layout.columns.clone()));
    let stays = still_named(&named, rows.iter().map(|(row, _)| code_at(old_codes, *row)), columns)?;
    let positions = positions_of(&stays);
    let slots = layouts.iter().map(|layout| layout::renumber(layout.slots, &positions)).collect::<Option<Vec<_>>>()?;
    let mut new = Literals::default();
    let mut codes = Codes::default();
    for (at, (row, closing)) in rows.iter().enumerate() {
        let old = code_at(old_codes, *row);
        codes.set(at, new.number(&[&slots[old], closing.as_deref().unwrap_or(layouts[old].closing)].concat()));
    }
    Some(Rewritten { streams: vec![byte_stream(new.list()), codes.into_stream()], stays })
}

/// For each column, whether one of the `used` layouts names it, or none ever did. `None` if a number is out of range.
fn still_named(layouts: &[Vec<usize>], used: impl Iterator<Item = usize>, columns: usize) -> Option<Vec<bool>> {
    let mut stays = vec![true; columns];
    for &column in layouts.iter().flatten() {
        *stays.get_mut(column)? = false;
    }
    let mut is_seen = vec![false; layouts.len()];
    for layout in used {
        if !std::mem::replace(is_seen.get_mut(layout)?, true) {
            layouts[layout].iter().for_each(|&column| stays[column] = true);
        }
    }
    Some(stays)
}

/// The new position of each that stays.
fn positions_of(stays: &[bool]) -> Vec<usize> {
    stays.iter().scan(0, |next, &stays| Some(std::mem::replace(next, *next + usize::from(stays)))).collect()
}

pub(super) fn staying<T>(all: impl IntoIterator<Item = T>, stays: &[bool]) -> impl Iterator<Item = T> {
    all.into_iter().zip(stays).filter_map(|(item, stays)| stays.then_some(item))
}

/// Each row of some runs.
pub(super) fn each(rows: &[Range<usize>]) -> impl Iterator<Item = usize> + Clone {
    rows.iter().cloned().flatten()
}

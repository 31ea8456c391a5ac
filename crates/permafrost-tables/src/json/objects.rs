//! Takes objects apart into a list of values for each key, and a layout for each object.
//!
//! A layout is the text around an object's values: literals and slots in turn, beginning and ending with a literal.
//! It records key order, absent keys and spacing. Of a repeated key, the last value counts and the others are literal.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{ArrayRef, UInt32Array};
use hashbrown::HashMap;

use super::implied::Layouts;
use super::keys::UNPARSED;
use super::tape::{ABSENT, Tape};
use crate::column::Span;
use crate::column::cells::Strings;
use crate::column::spelling::{Codes, Literals, byte_stream, same_bytes};

/// The slots that take the next key, and its value, from the record's folded members.
pub(super) const FOLDED_KEY: u32 = 0;
pub(super) const FOLDED_VALUE: u32 = 1;
/// The slot of the first child.
pub(crate) const FIRST_CHILD: u32 = 2;

/// The values under one key.
pub(super) struct Child {
    pub(super) name: String,
    /// The tokens of the first rows, for as long as each has the key.
    dense: Vec<u32>,
    /// The later rows with their tokens.
    sparse: Vec<(u32, u32)>,
}

impl Child {
    pub(super) fn gaps(&self, rows: usize) -> usize {
        rows - self.dense.len() - self.sparse.len()
    }

    /// A token for each row.
    pub(super) fn tokens(&self, rows: usize) -> Cow<'_, [u32]> {
        let mut tokens = Cow::from(&self.dense);
        if tokens.len() < rows {
            let tokens = tokens.to_mut();
            tokens.resize(rows, ABSENT);
            self.sparse.iter().for_each(|&(row, token)| tokens[row as usize] = token);
        }
        tokens
    }

    #[inline]
    fn push(&mut self, row: usize, token: u32) {
        if row == self.dense.len() { self.dense.push(token) } else { self.sparse.push((row as u32, token)) }
    }

    /// The same for a row that may have had the key already.
    fn replace(&mut self, row: usize, token: u32) {
        self.dense.truncate(row);
        self.sparse.pop_if(|(earlier, _)| *earlier as usize == row);
        self.push(row, token);
    }

    fn last_token(&self) -> Option<u32> {
        self.sparse.last().map(|&(_, token)| token).or(self.dense.last().copied())
    }
}

pub(super) struct Objects<'a> {
    tape: &'a Tape<'a>,
    name_of: fn(&[u8]) -> String,
    /// If given, members with other keys are folded into one object for each row.
    steady: Option<&'a HashSet<String>>,
    /// With more keys than this, taking objects apart is given up.
    key_limit: usize,
    pub(super) children: Vec<Child>,
    /// Empty for a row with none.
    pub(super) folded: Strings,
    slots_by_key: HashMap<&'a [u8], u32>,
    slots_by_name: HashMap<String, u32>,
    literals: Literals,
    layouts: HashMap<Vec<u32>, u32>,
    /// Each layout's length, then the layout.
    layout_list: Vec<u32>,
    codes: Codes,
    /// The latest layout and its code, which the next object most likely shares.
    latest: (Vec<u32>, u32),
}

impl<'a> Objects<'a> {
    pub(super) fn new(tape: &'a Tape<'a>, name_of: fn(&[u8]) -> String, steady: Option<&'a HashSet<String>>) -> Self {
        Self {
            tape,
            name_of,
            steady,
            key_limit: usize::MAX,
            children: Vec::new(),
            folded: Strings::default(),
            slots_by_key: HashMap::new(),
            slots_by_name: HashMap::new(),
            literals: Literals::default(),
            layouts: HashMap::new(),
            layout_list: Vec::new(),
            codes: Codes::default(),
            latest: (Vec::new(), 0),
        }
    }

    pub(super) fn with_key_limit(self, key_limit: usize) -> Self {
        Self { key_limit, ..self }
    }

    /// If so, the latest object may be incomplete.
    pub(super) fn has_too_many_keys(&self) -> bool {
        self.children.len() > self.key_limit
    }

    /// Adds an object, whose layout covers all of `extent`.
    pub(super) fn add(&mut self, row: usize, object: u32, extent: Span) {
        if self.has_latest_layout(object, extent) {
            for (value, step) in self.tape.inside(object).zip(self.latest.0.chunks_exact(2)) {
                self.children[(step[1] - FIRST_CHILD) as usize].push(row, value);
            }
            return self.end_row(row);
        }
        let (tape, mut filled, folded_from) = (self.tape, Vec::new(), self.folded.bytes.len());
        for (key, value) in tape.members(object) {
            let slot = self.slot_of_key(key.of(tape.text));
            // One object may have millions of keys, and each costs far more as a child than as text.
            if self.has_too_many_keys() {
                return;
            }
            if slot == FOLDED_VALUE {
                self.folded.bytes.push(if self.folded.bytes.len() == folded_from { b'{' } else { b',' });
                self.folded.bytes.extend([key.of(tape.text), b":", tape.span(value).of(tape.text)].concat());
                filled.push((FOLDED_KEY, key));
            } else {
                self.children[(slot - FIRST_CHILD) as usize].replace(row, value);
            }
            filled.push((slot, tape.span(value)));
        }
        if self.folded.bytes.len() > folded_from {
            self.folded.bytes.push(b'}');
        }
        filled.retain(|&(slot, span)| {
            slot < FIRST_CHILD
                || self.children[(slot - FIRST_CHILD) as usize].last_token().map(|last| tape.span(last)) == Some(span)
        });
        self.lay_out(row, &filled, extent);
    }

    /// Adds a line that is no object.
    pub(super) fn add_unparsed(&mut self, row: usize, line: u32, extent: Span) {
        let slot = self.slot_of_name(UNPARSED.to_owned());
        self.children[(slot - FIRST_CHILD) as usize].push(row, line);
        self.lay_out(row, &[(slot, self.tape.span(line))], extent);
    }

    #[inline]
    fn has_latest_layout(&self, object: u32, extent: Span) -> bool {
        let (tape, literals, mut from) = (self.tape, self.literals.list(), extent.start);
        let is_literal =
            |literal: u32, start, end| same_bytes(&literals[literal as usize], Span { start, end }.of(tape.text));
        let mut steps = self.latest.0.chunks_exact(2);
        let members_agree = tape.inside(object).all(|value| {
            let span = tape.span(value);
            let start = std::mem::replace(&mut from, span.end);
            steps.next().is_some_and(|step| step[1] >= FIRST_CHILD && is_literal(step[0], start, span.start))
        });
        members_agree
            && steps.len() == 0
            && steps.remainder().first().is_some_and(|&last| is_literal(last, from, extent.end))
    }

    fn slot_of_key(&mut self, key: &'a [u8]) -> u32 {
        if let Some(&slot) = self.slots_by_key.get(key) {
            return slot;
        }
        let name = (self.name_of)(key);
        if self.steady.is_some_and(|steady| !steady.contains(&name)) {
            return FOLDED_VALUE;
        }
        let slot = self.slot_of_name(name);
        self.slots_by_key.insert(key, slot);
        slot
    }

    fn slot_of_name(&mut self, name: String) -> u32 {
        *self.slots_by_name.entry(name).or_insert_with_key(|name| {
            self.children.push(Child { name: name.clone(), dense: Vec::new(), sparse: Vec::new() });
            FIRST_CHILD + self.children.len() as u32 - 1
        })
    }

    fn lay_out(&mut self, row: usize, filled: &[(u32, Span)], extent: Span) {
        let (layout, mut start) = (&mut self.latest.0, extent.start);
        layout.clear();
        for &(slot, span) in filled {
            layout.extend([self.literals.number(Span { start, end: span.start }.of(self.tape.text)), slot]);
            start = span.end;
        }
        layout.push(self.literals.number(Span { start, end: extent.end }.of(self.tape.text)));
        let next = self.layouts.len() as u32;
        self.latest.1 = *self.layouts.entry_ref(&layout[..]).or_insert_with(|| {
            self.layout_list.push(layout.len() as u32);
            self.layout_list.extend_from_slice(layout);
            next
        });
        self.end_row(row);
    }

    fn end_row(&mut self, row: usize) {
        self.codes.set(row, self.latest.1);
        if self.steady.is_some() {
            self.folded.end_string();
        }
    }

    /// The streams of records whose children are these `columns`, with a pattern where that pays.
    pub(super) fn take_record_streams(&mut self, columns: &[ArrayRef]) -> Vec<ArrayRef> {
        let codes = std::mem::take(&mut self.codes).into_vec();
        let layouts = Layouts { list: std::mem::take(&mut self.layout_list), codes };
        let Layouts { list, codes } = layouts.condensed(columns).unwrap_or(layouts);
        vec![byte_stream(self.literals.list()), Arc::new(UInt32Array::from(list)), Arc::new(UInt32Array::from(codes))]
    }

    pub(super) fn take_streams(&mut self) -> Vec<ArrayRef> {
        let layouts = UInt32Array::from(std::mem::take(&mut self.layout_list));
        vec![byte_stream(self.literals.list()), Arc::new(layouts), std::mem::take(&mut self.codes).into_stream()]
    }
}

#[cfg(test)]
mod tests {
    use super::super::keys::field_name;
    use super::*;

    #[test]
    fn one_object_makes_no_more_children_than_show_that_it_has_too_many() {
        let members: Vec<_> = (0..100).map(|key| format!("\"{key}\":1")).collect();
        let text = format!("{{{}}}", members.join(","));
        let mut tape = Tape::new(text.as_bytes());
        tape.read_value(0..text.len()).unwrap();
        let mut objects = Objects::new(&tape, field_name, None).with_key_limit(10);
        objects.add(0, 0, tape.span(0));
        assert_eq!((objects.has_too_many_keys(), objects.children.len()), (true, 11));
    }
}

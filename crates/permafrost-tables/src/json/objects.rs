//! Takes objects apart into a list of values for each key, and a layout for each object.
//!
//! A layout is the text around an object's values: literals and slots in turn, beginning and ending with a literal.
//! It records key order, absent keys and spacing. Of a repeated key, the last value counts and the others are literal.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{ArrayRef, UInt32Array};
use hashbrown::HashMap;

use super::keys::UNPARSED;
use super::tape::{ABSENT, Tape};
use crate::column::Span;
use crate::column::cells::Strings;
use crate::column::spelling::{Codes, Literals, byte_stream, same_bytes};

/// The slots that take the next key, and its value, from the record's folded members.
pub(super) const FOLDED_KEY: u32 = 0;
pub(super) const FOLDED_VALUE: u32 = 1;
/// The slot of the first child.
pub(super) const FIRST_CHILD: u32 = 2;

/// The values under one key.
pub(super) struct Child {
    pub(super) name: String,
    /// Rows with their tokens.
    values: Vec<(u32, u32)>,
}

impl Child {
    pub(super) fn gaps(&self, rows: usize) -> usize {
        rows - self.values.len()
    }

    /// A token for each row.
    pub(super) fn tokens(&self, rows: usize) -> Vec<u32> {
        let mut tokens = vec![ABSENT; rows];
        self.values.iter().for_each(|&(row, token)| tokens[row as usize] = token);
        tokens
    }
}

pub(super) struct Objects<'a> {
    tape: &'a Tape<'a>,
    name_of: fn(&[u8]) -> String,
    /// If given, members with other keys are folded into one object for each row.
    steady: Option<&'a HashSet<String>>,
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

    /// Adds an object, whose layout covers all of `extent`.
    pub(super) fn add(&mut self, row: usize, object: u32, extent: Span) {
        if self.has_latest_layout(object, extent) {
            for ((_, value), step) in self.tape.members(object).zip(self.latest.0.chunks_exact(2)) {
                self.children[(step[1] - FIRST_CHILD) as usize].values.push((row as u32, value));
            }
            return self.end_row(row);
        }
        let (tape, mut filled, folded_from) = (self.tape, Vec::new(), self.folded.bytes.len());
        for (key, value) in tape.members(object) {
            let slot = self.slot_of_key(tape.span(key).of(tape.text));
            if slot == FOLDED_VALUE {
                self.folded.bytes.push(if self.folded.bytes.len() == folded_from { b'{' } else { b',' });
                self.folded.bytes.extend([tape.span(key).of(tape.text), b":", tape.span(value).of(tape.text)].concat());
                filled.push((FOLDED_KEY, key));
            } else {
                let values = &mut self.children[(slot - FIRST_CHILD) as usize].values;
                values.pop_if(|(earlier, _)| *earlier as usize == row);
                values.push((row as u32, value));
            }
            filled.push((slot, value));
        }
        if self.folded.bytes.len() > folded_from {
            self.folded.bytes.push(b'}');
        }
        filled.retain(|&(slot, value)| {
            slot < FIRST_CHILD
                || self.children[(slot - FIRST_CHILD) as usize].values.last() == Some(&(row as u32, value))
        });
        self.lay_out(row, &filled, extent);
    }

    /// Adds a line that is no object.
    pub(super) fn add_unparsed(&mut self, row: usize, line: u32, extent: Span) {
        let slot = self.slot_of_name(UNPARSED.to_owned());
        self.children[(slot - FIRST_CHILD) as usize].values.push((row as u32, line));
        self.lay_out(row, &[(slot, line)], extent);
    }

    #[inline]
    fn has_latest_layout(&self, object: u32, extent: Span) -> bool {
        let (tape, literals, mut from) = (self.tape, self.literals.list(), extent.start);
        let is_literal =
            |literal: u32, start, end| same_bytes(&literals[literal as usize], Span { start, end }.of(tape.text));
        let mut steps = self.latest.0.chunks_exact(2);
        let members_agree = tape.members(object).all(|(_, value)| {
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
            self.children.push(Child { name: name.clone(), values: Vec::new() });
            FIRST_CHILD + self.children.len() as u32 - 1
        })
    }

    fn lay_out(&mut self, row: usize, filled: &[(u32, u32)], extent: Span) {
        let (layout, mut start) = (&mut self.latest.0, extent.start);
        layout.clear();
        for &(slot, token) in filled {
            let span = self.tape.span(token);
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

    pub(super) fn take_streams(&mut self) -> Vec<ArrayRef> {
        let layouts = UInt32Array::from(std::mem::take(&mut self.layout_list));
        vec![byte_stream(self.literals.list()), Arc::new(layouts), std::mem::take(&mut self.codes).into_stream()]
    }
}

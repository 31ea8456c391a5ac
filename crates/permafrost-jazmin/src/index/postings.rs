//! Lists of ascending row ids: a count, the first id, and the steps to the others.

use crate::error::{Malformed, Parsed, ensure};
use crate::layout::wire::{Cursor, put_signed, put_varint};

/// The first byte of every index section in format 1.0.
pub const PLAIN: u8 = 0;

/// A list that is being built, in about a byte for each row.
#[derive(Default)]
pub struct PostingsBuilder {
    count: u64,
    pub first: u64,
    last: u64,
    steps: Vec<u8>,
}

impl PostingsBuilder {
    /// Adds a row that is not below the last. The last itself is ignored.
    pub fn push(&mut self, row: u64) {
        match self.count {
            0 => self.first = row,
            _ if row == self.last => return,
            _ => put_varint(&mut self.steps, row - self.last),
        }
        (self.count, self.last) = (self.count + 1, row);
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn put(&self, out: &mut Vec<u8>) {
        put_varint(out, self.count);
        if self.count > 0 {
            put_varint(out, self.first);
        }
        out.extend_from_slice(&self.steps);
    }

    /// The form of `index-deltas`, whose first id counts from that of the list before.
    pub fn put_after(&self, previous_first: u64, out: &mut Vec<u8>) {
        put_varint(out, self.count);
        put_signed(out, self.first.wrapping_sub(previous_first) as i64);
        out.extend_from_slice(&self.steps);
    }

    /// The payload of a section that holds this list alone.
    pub fn to_section(&self) -> Vec<u8> {
        let mut bytes = vec![PLAIN];
        self.put(&mut bytes);
        bytes
    }
}

/// A stored list.
#[derive(Clone, Copy)]
pub struct Postings<'a> {
    count: u64,
    pub first: u64,
    steps: Cursor<'a>,
}

impl<'a> Postings<'a> {
    /// Passes over a list without decoding it. With `previous_first`, it has the form of `index-deltas`.
    #[inline]
    pub fn read(cursor: &mut Cursor<'a>, previous_first: Option<u64>) -> Parsed<Self> {
        let count = cursor.varint()?;
        let first = match previous_first {
            Some(previous) if count > 0 => previous.checked_add_signed(cursor.signed()?),
            Some(_) => None,
            None => Some(if count > 0 { cursor.varint()? } else { 0 }),
        };
        let steps = *cursor;
        for _ in 1..count {
            while cursor.byte()? >= 0x80 {}
        }
        Ok(Self { count, first: first.ok_or(Malformed("an index entry has no first row"))?, steps })
    }

    pub fn from_section(payload: &'a [u8]) -> Parsed<Self> {
        let mut cursor = plain_section(payload)?;
        let postings = Self::read(&mut cursor, None)?;
        cursor.finish().map(|()| postings)
    }

    pub fn rows(mut self) -> impl Iterator<Item = Parsed<u64>> + 'a {
        let mut row = self.first;
        (0..self.count).map(move |number| {
            if number > 0 {
                let next = row.checked_add(self.steps.varint()?).filter(|next| *next > row);
                row = next.ok_or(Malformed("row ids do not ascend"))?;
            }
            Ok(row)
        })
    }
}

/// What follows a section's encoding byte.
pub fn plain_section(payload: &[u8]) -> Parsed<Cursor<'_>> {
    let mut cursor = Cursor(payload);
    ensure(cursor.byte()? == PLAIN, "an index has an unknown encoding").map(|()| cursor)
}

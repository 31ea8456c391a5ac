//! The streams that say how a column's cells were written.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{Array, ArrayRef, BinaryArray, UInt32Array};
use arrow_buffer::ScalarBuffer;
use hashbrown::HashMap;

use crate::cell::style::Style;
use crate::error::BadSpelling;

/// A small number for each row, which takes no memory while all are zero.
#[derive(Clone, Debug, Default)]
pub(crate) struct Codes(Vec<u32>);

impl Codes {
    /// Rows must ascend.
    #[inline]
    pub(crate) fn set(&mut self, row: usize, code: u32) {
        if code != 0 {
            self.0.resize(row, 0);
            self.0.push(code);
        }
    }

    pub(crate) fn get(&self, row: usize) -> u32 {
        self.0.get(row).copied().unwrap_or(0)
    }

    pub(crate) fn is_all_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// Zeros at the end are left out.
    pub(crate) fn into_vec(self) -> Vec<u32> {
        self.0
    }

    /// Zeros at the end are left out.
    pub(crate) fn into_stream(self) -> ArrayRef {
        Arc::new(UInt32Array::from(self.0))
    }
}

/// Distinct byte strings, numbered in order of first appearance.
#[derive(Clone, Debug, Default)]
pub(crate) struct Literals {
    numbers: HashMap<Vec<u8>, u32>,
    list: Vec<Box<[u8]>>,
}

impl Literals {
    #[inline]
    pub(crate) fn number(&mut self, literal: &[u8]) -> u32 {
        if self.is_first(literal) {
            return 0;
        }
        *self.numbers.entry_ref(literal).or_insert_with(|| {
            self.list.push(literal.into());
            self.list.len() as u32 - 1
        })
    }

    #[inline(always)]
    pub(crate) fn is_first(&self, literal: &[u8]) -> bool {
        self.list.first().is_some_and(|first| same_bytes(first, literal))
    }

    pub(crate) fn list(&self) -> &[Box<[u8]>] {
        &self.list
    }
}

/// Short texts are compared in line, which beats a call to `memcmp`.
#[inline(always)]
pub(crate) fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len()
        && match a.len() {
            0 => true,
            length @ 1..4 => (a[0] == b[0]) & (a[length / 2] == b[length / 2]) & (a[length - 1] == b[length - 1]),
            4..8 => a.first_chunk::<4>() == b.first_chunk() && a.last_chunk::<4>() == b.last_chunk(),
            8..=16 => a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk(),
            _ => a == b,
        }
}

pub(crate) fn byte_stream<T: AsRef<[u8]>>(items: impl IntoIterator<Item = T>) -> ArrayRef {
    Arc::new(BinaryArray::from_iter_values(items))
}

/// Drops the empty streams at the end, which a reader assumes.
pub(crate) fn trimmed(mut streams: Vec<ArrayRef>) -> Vec<ArrayRef> {
    streams.truncate(streams.iter().rposition(|stream| !stream.is_empty()).map_or(0, |last| last + 1));
    streams
}

/// Takes streams in the order in which they were written.
pub(crate) struct Streams<'a>(std::slice::Iter<'a, ArrayRef>);

impl<'a> Streams<'a> {
    pub(crate) fn new(streams: &'a [ArrayRef]) -> Self {
        Self(streams.iter())
    }

    pub(crate) fn bytes(&mut self) -> Result<Vec<&'a [u8]>, BadSpelling> {
        let Some(stream) = self.0.next() else { return Ok(Vec::new()) };
        Ok(stream.as_binary_opt::<i32>().ok_or(BadSpelling)?.iter().flatten().collect())
    }

    pub(crate) fn numbers(&mut self) -> Result<ScalarBuffer<u32>, BadSpelling> {
        let Some(stream) = self.0.next() else { return Ok(Vec::new().into()) };
        Ok(stream.as_primitive_opt::<UInt32Type>().ok_or(BadSpelling)?.values().clone())
    }
}

/// How each cell of a column of scalars was written. Its code picks a style or, for a null, a token.
#[derive(Clone, Debug, Default)]
pub(crate) struct CellSpelling {
    /// The first is the rule, and the others are exceptions.
    pub(crate) styles: Vec<Style>,
    pub(crate) null_tokens: Literals,
    pub(crate) codes: Codes,
}

impl CellSpelling {
    pub(crate) fn into_streams(self) -> Vec<ArrayRef> {
        let tokens = match self.null_tokens.list() {
            [only] if only.is_empty() => &[],
            tokens => tokens,
        };
        let styles = if self.styles == [Style::default()] { &[] } else { &self.styles[..] };
        vec![byte_stream(styles.iter().map(Style::to_bytes)), byte_stream(tokens), self.codes.into_stream()]
    }
}

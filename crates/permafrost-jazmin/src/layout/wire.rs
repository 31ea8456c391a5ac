//! Varints and length-prefixed bytes.

use permafrost_model::varint::{self, unzigzag, zigzag};

use crate::error::{Malformed, Parsed, ensure};

const CUT_SHORT: Malformed = Malformed("a section ends in the middle of a value");

/// The bytes that are still to be read.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn byte(&mut self) -> Parsed<u8> {
        self.0.split_off_first().copied().ok_or(CUT_SHORT)
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Parsed<&'a [u8]> {
        self.0.split_off(..length).ok_or(CUT_SHORT)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| CUT_SHORT)
    }

    pub fn u32(&mut self) -> Parsed<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Parsed<u64> {
        self.array().map(u64::from_le_bytes)
    }

    #[inline]
    pub fn varint(&mut self) -> Parsed<u64> {
        varint::read(&mut self.0).ok_or(Malformed("a number is cut short, or has more than 64 bits"))
    }

    #[inline]
    pub fn signed(&mut self) -> Parsed<i64> {
        self.varint().map(unzigzag)
    }

    /// A number of items that each take at least one of the bytes that remain.
    #[inline]
    pub fn count(&mut self) -> Parsed<usize> {
        usize::try_from(self.varint()?).ok().filter(|&count| count <= self.0.len()).ok_or(CUT_SHORT)
    }

    #[inline]
    pub fn prefixed(&mut self) -> Parsed<&'a [u8]> {
        let length = self.count()?;
        self.take(length)
    }

    pub fn finish(self) -> Parsed<()> {
        ensure(self.0.is_empty(), "a section has bytes left over")
    }
}

#[inline]
pub fn put_varint(out: &mut Vec<u8>, value: u64) {
    varint::write(value, out);
}

#[inline]
pub fn put_signed(out: &mut Vec<u8>, value: i64) {
    put_varint(out, zigzag(value));
}

#[inline]
pub fn put_prefixed(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// The bytes that [`put_signed`] writes.
pub fn signed_length(value: i64) -> usize {
    (zigzag(value) | 1).ilog2() as usize / 7 + 1
}

/// Each ascending value less the one before it.
pub fn differences(values: impl IntoIterator<Item = u64>) -> Vec<u64> {
    values.into_iter().scan(0, |previous, value| Some(value - std::mem::replace(previous, value))).collect()
}

/// Undoes [`differences`].
pub fn running_sums(differences: &[u64]) -> Parsed<Vec<u64>> {
    let mut sum = 0_u64;
    let add = |step: &u64| sum.checked_add(*step).inspect(|next| sum = *next).ok_or(Malformed("a position overflows"));
    differences.iter().map(add).collect()
}

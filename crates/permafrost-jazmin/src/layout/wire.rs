//! Varints and length-prefixed bytes.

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
        let mut value = 0;
        for shift in (0..63).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        let last = self.byte()?;
        ensure(last <= 1, "a number has more than 64 bits")?;
        Ok(value | u64::from(last) << 63)
    }

    #[inline]
    pub fn signed(&mut self) -> Parsed<i64> {
        self.varint().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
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
pub fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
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

fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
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

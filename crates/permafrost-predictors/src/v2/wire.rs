//! Varints, ids and bit fields: the small pieces that blocks are made of.

use permafrost_model::varint::{self, unzigzag, zigzag};
use rayon::prelude::*;

use super::encoding::Encoding;
use super::error::{CodecError, Result, ensure};
use super::limits::{Budget, MAX_ENCODING_DEPTH};

/// The number of bits that `value` needs.
pub(crate) fn bit_width(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

/// The positions of the bits that are set in `set`, the lowest first.
pub(crate) fn members(set: u64) -> impl Iterator<Item = usize> + Clone {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// The writing half of [`Reader`].
pub(crate) trait Put {
    fn put_varint(&mut self, value: u64);
    fn put_encoding(&mut self, encoding: Encoding);
    /// Writes a length and then the bytes.
    fn put_sized(&mut self, bytes: &[u8]);

    fn put_size(&mut self, size: usize) {
        self.put_varint(size as u64);
    }

    fn put_signed(&mut self, value: i64) {
        self.put_varint(zigzag(value));
    }
}

impl Put for Vec<u8> {
    fn put_varint(&mut self, value: u64) {
        varint::write(value, self);
    }

    fn put_encoding(&mut self, encoding: Encoding) {
        self.push(encoding as u8);
    }

    fn put_sized(&mut self, bytes: &[u8]) {
        self.put_size(bytes.len());
        self.extend_from_slice(bytes);
    }
}

/// A place in a block.
pub(crate) struct Reader<'a> {
    rest: &'a [u8],
    pub budget: &'a Budget,
    depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], budget: &'a Budget) -> Self {
        Self { rest: bytes, budget, depth: 0 }
    }

    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or(CodecError::Malformed("it ends too soon"))
    }

    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn varint(&mut self) -> Result<u64> {
        varint::read(&mut self.rest).ok_or(CodecError::Malformed("a varint is cut short or too long"))
    }

    pub fn signed(&mut self) -> Result<i64> {
        self.varint().map(unzigzag)
    }

    /// A varint that may not pass `most`.
    pub fn size(&mut self, most: usize) -> Result<usize> {
        let size = usize::try_from(self.varint()?).ok().filter(|&size| size <= most);
        size.ok_or(CodecError::Malformed("a size or index is out of range"))
    }

    /// A length and then that many bytes.
    pub fn sized(&mut self) -> Result<&'a [u8]> {
        let length = self.size(usize::MAX)?;
        self.take(length)
    }

    /// Reads an encoding's id and lets `read` read what it encloses.
    pub fn encoded<T>(&mut self, read: impl FnOnce(&mut Self, Encoding) -> Result<T>) -> Result<T> {
        let id = self.byte()?;
        let encoding = Encoding::from_id(id).ok_or(CodecError::UnknownEncoding(id))?;
        if self.depth == MAX_ENCODING_DEPTH {
            return Err(CodecError::TooDeep(MAX_ENCODING_DEPTH));
        }
        self.budget.note(encoding);
        self.depth += 1;
        let value = read(self, encoding);
        self.depth -= 1;
        value
    }

    /// Reads the id of this encoding, if that comes next.
    pub fn accept(&mut self, encoding: Encoding) -> bool {
        let Some(rest) = self.rest.strip_prefix(&[encoding as u8]) else { return false };
        self.budget.note(encoding);
        self.rest = rest;
        true
    }

    /// Reads `parts`, each from its own bytes and on any thread.
    pub fn in_parallel<P: Send, T: Send>(
        &mut self,
        parts: Vec<(P, &'a [u8])>,
        read: impl Fn(P, &mut Self) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let read_part = |(part, rest)| {
            let mut reader = Self { rest, ..*self };
            let value = read(part, &mut reader)?;
            ensure(reader.rest.is_empty(), "bytes follow a segment's end").map(|()| value)
        };
        parts.into_par_iter().map(read_part).collect()
    }

    /// Checks that nothing is left.
    pub fn finish(self) -> Result<()> {
        ensure(self.rest.is_empty(), "bytes follow its end")
    }
}

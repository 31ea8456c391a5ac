//! The primitives from which format 2's records are built: varints, counted bytes and lists.

use permafrost_model::varint::{self, unzigzag, zigzag};

use super::LayoutError;

/// A value with one layout in bytes.
pub trait Record: Sized {
    /// What error messages call it.
    const NAME: &'static str;

    /// Appends the value.
    fn put(&self, out: &mut Vec<u8>);

    /// Reads one value.
    fn take(input: &mut Cursor<'_>) -> Result<Self, LayoutError>;

    /// The value alone.
    fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.put(&mut out);
        out
    }

    /// Reads the value at the start of `bytes`. What follows it is left to later releases.
    fn parse(bytes: &[u8]) -> Result<Self, LayoutError> {
        Self::take(&mut Cursor::new(bytes, Self::NAME))
    }

    /// Reads values until `bytes` ends.
    fn parse_all(bytes: &[u8]) -> Result<Vec<Self>, LayoutError> {
        let mut input = Cursor::new(bytes, Self::NAME);
        std::iter::from_fn(|| (!input.rest().is_empty()).then(|| Self::take(&mut input))).collect()
    }
}

/// Appends primitives to a buffer.
pub trait Put {
    /// Unsigned LEB128.
    fn put_varint(&mut self, value: u64);
    /// A count or a position in a list, as a varint.
    fn put_size(&mut self, value: usize);
    /// A varint of the zigzag form.
    fn put_signed(&mut self, value: i64);
    /// A length, then the bytes.
    fn put_bytes(&mut self, bytes: impl AsRef<[u8]>);
    /// A count, then each item.
    fn put_list<T>(&mut self, items: &[T], put: impl FnMut(&T, &mut Self));
}

impl Put for Vec<u8> {
    fn put_varint(&mut self, value: u64) {
        varint::write(value, self);
    }

    fn put_size(&mut self, value: usize) {
        self.put_varint(value as u64);
    }

    fn put_signed(&mut self, value: i64) {
        self.put_varint(zigzag(value));
    }

    fn put_bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.put_size(bytes.as_ref().len());
        self.extend_from_slice(bytes.as_ref());
    }

    fn put_list<T>(&mut self, items: &[T], mut put: impl FnMut(&T, &mut Self)) {
        self.put_size(items.len());
        items.iter().for_each(|item| put(item, self));
    }
}

/// Reads primitives from a slice. No length is believed beyond the bytes that remain.
pub struct Cursor<'a> {
    rest: &'a [u8],
    part: &'static str,
}

impl<'a> Cursor<'a> {
    /// Starts at the first byte. `part` names the bytes in errors.
    pub fn new(bytes: &'a [u8], part: &'static str) -> Self {
        Self { rest: bytes, part }
    }

    /// The error for these bytes.
    pub fn malformed(&self) -> LayoutError {
        LayoutError::Malformed { part: self.part }
    }

    /// What has not been read.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The next `length` bytes.
    pub fn slice(&mut self, length: usize) -> Result<&'a [u8], LayoutError> {
        self.rest.split_off(..length).ok_or_else(|| self.malformed())
    }

    /// The next `N` bytes.
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], LayoutError> {
        self.slice(N)?.try_into().map_err(|_| self.malformed())
    }

    /// The next byte.
    pub fn byte(&mut self) -> Result<u8, LayoutError> {
        self.array().map(|[byte]| byte)
    }

    /// The item of `choices` whose position is the next byte.
    pub fn choice<T: Clone>(&mut self, choices: &[T]) -> Result<T, LayoutError> {
        choices.get(usize::from(self.byte()?)).cloned().ok_or_else(|| self.malformed())
    }

    /// A byte that is 0 or 1.
    pub fn flag(&mut self) -> Result<bool, LayoutError> {
        self.choice(&[false, true])
    }

    /// A varint that must fit `T`.
    pub fn varint<T: TryFrom<u64>>(&mut self) -> Result<T, LayoutError> {
        varint::read(&mut self.rest).and_then(|value| value.try_into().ok()).ok_or_else(|| self.malformed())
    }

    /// A varint of the zigzag form.
    pub fn signed(&mut self) -> Result<i64, LayoutError> {
        self.varint().map(unzigzag)
    }

    /// A length, then that many bytes.
    pub fn bytes(&mut self) -> Result<&'a [u8], LayoutError> {
        let length = self.varint()?;
        self.slice(length)
    }

    /// Counted bytes that are UTF-8.
    pub fn text(&mut self) -> Result<String, LayoutError> {
        str::from_utf8(self.bytes()?).map(str::to_owned).map_err(|_| self.malformed())
    }

    /// A count, then that many items of at least one byte each.
    pub fn list<T>(
        &mut self,
        mut take: impl FnMut(&mut Self) -> Result<T, LayoutError>,
    ) -> Result<Vec<T>, LayoutError> {
        (0..self.varint::<usize>()?).map(|_| take(self)).collect()
    }
}

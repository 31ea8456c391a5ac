//! The bytes of `raw_text` and `category_u8`.

use arrow_array::{Array, StringArray};
use arrow_buffer::OffsetBuffer;
use hashbrown::HashMap;
use permafrost_model::check_room;

use super::error::Result;
use super::{PredictorError, steps};

const WRONG_COUNT: PredictorError = PredictorError::Malformed("there is not one for each row");

/// Every cell's text, that of a null included.
pub(super) fn cells(text: &StringArray) -> impl Iterator<Item = &str> {
    (0..text.len()).map(|row| text.value(row))
}

/// All the cells, with nothing between them.
pub(super) fn content(text: &StringArray) -> &[u8] {
    let offsets = text.value_offsets();
    &text.value_data()[offsets[0] as usize..offsets[text.len()] as usize]
}

pub(super) fn has_nul(text: &StringArray) -> bool {
    memchr::memchr(0, content(text)).is_some()
}

/// Puts NUL between what `write` makes of each cell.
pub(super) fn join(text: &StringArray, write: impl Fn(&str, &mut String) -> Option<()>) -> Option<Vec<u8>> {
    if has_nul(text) {
        return None;
    }
    let mut out = String::with_capacity(content(text).len() + text.len());
    for cell in cells(text) {
        write(cell, &mut out)?;
        out.push('\0');
    }
    out.pop();
    Some(out.into_bytes())
}

/// The cells that `write` makes of what lies between NULs. It need not stop before `out` has passed the limit.
pub(super) fn split(
    bytes: &[u8],
    rows: usize,
    limit: usize,
    write: impl Fn(&str, &mut String) -> Result<()>,
) -> Result<StringArray> {
    let text = str::from_utf8(bytes).map_err(|_| PredictorError::Malformed("they are not UTF-8"))?;
    let found = if rows == 0 && bytes.is_empty() { 0 } else { memchr::memchr_iter(0, bytes).count() + 1 };
    if found != rows {
        return Err(WRONG_COUNT);
    }
    check_room(bytes.len() + rows * size_of::<i32>())?;
    let (mut out, mut offsets, mut start) = (String::with_capacity(bytes.len()), Vec::with_capacity(rows + 1), 0);
    offsets.push(0);
    for end in memchr::memchr_iter(0, bytes).chain([bytes.len()]).take(rows) {
        write(&text[start..end], &mut out)?;
        offsets.push(within(out.len(), limit)?);
        start = end + 1;
    }
    assemble(offsets, out)
}

pub(super) fn to_codes(text: &StringArray, categories: &[String]) -> Option<Vec<u8>> {
    let codes: HashMap<&str, u8> = categories.iter().map(String::as_str).zip(0..=u8::MAX).collect();
    cells(text).map(|cell| codes.get(cell).copied()).collect()
}

/// A code past the last category reads as the last, as it does in the Python library.
pub(super) fn from_codes(bytes: &[u8], rows: usize, limit: usize, categories: &[String]) -> Result<StringArray> {
    let codes = steps::words::<1>(bytes, rows)?;
    let last = categories.last().map(String::as_str).or((rows == 0).then_some(""));
    let last = last.ok_or(PredictorError::Malformed("the manifest has no categories for them"))?;
    let cells = || codes.iter().map(|&[code]| categories.get(usize::from(code)).map_or(last, String::as_str));
    let (mut offsets, mut length) = (Vec::with_capacity(rows + 1), 0);
    offsets.push(0);
    for cell in cells() {
        length += cell.len();
        offsets.push(within(length, limit)?);
    }
    check_room(length)?;
    let mut out = String::with_capacity(length);
    out.extend(cells());
    assemble(offsets, out)
}

fn within(length: usize, limit: usize) -> Result<i32> {
    if length > limit { Err(PredictorError::TooLarge(limit)) } else { Ok(length as i32) }
}

fn assemble(offsets: Vec<i32>, text: String) -> Result<StringArray> {
    StringArray::try_new(OffsetBuffer::new(offsets.into()), text.into_bytes().into(), None).map_err(|_| WRONG_COUNT)
}

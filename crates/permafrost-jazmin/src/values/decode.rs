//! From a column's stream to its stored Arrow form.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Float64Array, Int64Array, ListArray, StringArray, StructArray,
    TimestampMillisecondArray,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::DataType;
use permafrost_model::{Result, check_room, null_array};

use super::column::{Column, UTC};
use super::decimal::Decimal;
use super::{BITMAP, DELTA, DICTIONARY, HAS_NULLS, MAX_SCALED, NESTED, PLAIN, POWERS, SCALED, UNSCALED};
use crate::JazminError;
use crate::error::{Malformed, Parsed, ensure};
use crate::layout::catalog::Kind;
use crate::layout::wire::Cursor;

/// Objects whose fields were all added later take no bytes, so their number needs a limit of its own.
const MAX_UNBACKED_ENTRIES: usize = 1 << 20;
const WRONG_ENCODING: Malformed = Malformed("a column has an encoding that its type does not allow");
const TOO_MUCH_TEXT: JazminError = JazminError::TooLarge("a chunk's column holds 2 GiB or more");

/// Cuts a chunk part into the streams of its columns.
pub fn split(part: &[u8], columns: usize) -> Parsed<Vec<&[u8]>> {
    let mut cursor = Cursor(part);
    let streams = (0..columns).map(|_| cursor.prefixed()).collect::<Parsed<_>>()?;
    cursor.finish().map(|()| streams)
}

pub fn decode(column: &Column, stream: &[u8], rows: usize) -> Result<ArrayRef> {
    let mut stream = Stream::open(stream, rows, column.kind)?;
    ensure(!column.definition.required || stream.present == rows, "a required column has nulls")?;
    // One bit of a bitmap becomes a value, or a slice of text.
    check_room(rows.saturating_mul(size_of::<&[u8]>()))?;
    let nulls = stream.nulls.clone();
    let array: ArrayRef = match column.kind {
        Kind::Bool => Arc::new(BooleanArray::new(stream.booleans()?, nulls)),
        Kind::Int => Arc::new(Int64Array::new(stream.integers()?, nulls)),
        Kind::Datetime => Arc::new(TimestampMillisecondArray::new(stream.integers()?, nulls).with_timezone(UTC)),
        Kind::Float => Arc::new(Float64Array::new(stream.floats()?, nulls)),
        Kind::Binary => Arc::new(stream.byte_strings(column.kind)?),
        Kind::Decimal | Kind::String | Kind::Json => {
            let text = StringArray::try_from_binary(stream.byte_strings(column.kind)?);
            Arc::new(text.map_err(|_| Malformed("a text is not UTF-8"))?)
        }
        Kind::List | Kind::Object | Kind::Unknown => stream.nested(column)?,
    };
    stream.body.finish()?;
    Ok(array)
}

/// A stream whose flags and null bitmap have been read.
struct Stream<'a> {
    encoding: u8,
    nulls: Option<NullBuffer>,
    rows: usize,
    /// The rows that are not null.
    present: usize,
    body: Cursor<'a>,
}

impl<'a> Stream<'a> {
    fn open(bytes: &'a [u8], rows: usize, kind: Kind) -> Parsed<Self> {
        let unbacked = if kind == Kind::Object { MAX_UNBACKED_ENTRIES } else { 0 };
        ensure(rows / 8 <= bytes.len() || rows <= unbacked, "a column is too short for its rows")?;
        let mut body = Cursor(bytes);
        let flags = body.byte()?;
        let nulls = (flags & HAS_NULLS != 0).then(|| bits(&mut body, rows)).transpose()?;
        let nulls = nulls.map(|nulls| NullBuffer::new(!&nulls));
        let present = rows - nulls.as_ref().map_or(0, NullBuffer::null_count);
        Ok(Self { encoding: flags & !HAS_NULLS, nulls, rows, present, body })
    }

    /// A value for each row, read where it is not null.
    #[inline]
    fn each<T: Copy + Default>(&mut self, mut read: impl FnMut(&mut Cursor<'a>) -> Parsed<T>) -> Parsed<Vec<T>> {
        let (mut values, mut body) = (vec![T::default(); self.rows], self.body);
        match &self.nulls {
            Some(nulls) => {
                for row in nulls.valid_indices() {
                    values[row] = read(&mut body)?;
                }
            }
            None => {
                for value in &mut values {
                    *value = read(&mut body)?;
                }
            }
        }
        self.body = body;
        Ok(values)
    }

    fn booleans(&mut self) -> Parsed<BooleanBuffer> {
        let values = match self.encoding {
            PLAIN => self.each(|body| {
                body.byte().and_then(|byte| ensure(byte <= 1, "a boolean is neither 0 nor 1").map(|()| byte == 1))
            }),
            BITMAP => {
                let values = bits(&mut self.body, self.present)?;
                let mut values = values.iter();
                self.each(|_| Ok(values.next() == Some(true)))
            }
            _ => Err(WRONG_ENCODING),
        };
        values.map(BooleanBuffer::from)
    }

    fn integers(&mut self) -> Parsed<ScalarBuffer<i64>> {
        let mut last = 0_i64;
        let values = match self.encoding {
            PLAIN => self.each(Cursor::signed),
            DELTA => self.each(|body| {
                last = last.checked_add(body.signed()?).ok_or(Malformed("a difference overflows"))?;
                Ok(last)
            }),
            _ => Err(WRONG_ENCODING),
        };
        values.map(Into::into)
    }

    fn floats(&mut self) -> Parsed<ScalarBuffer<f64>> {
        let values = match self.encoding {
            PLAIN => self.each(|body| body.array().map(f64::from_le_bytes)),
            SCALED => self.each(|body| match body.byte()? {
                UNSCALED => body.array().map(f64::from_le_bytes),
                scale => match (POWERS.get(usize::from(scale)), body.signed()?) {
                    (Some(power), whole) if whole.unsigned_abs() <= MAX_SCALED => Ok(whole as f64 / power),
                    _ => Err(Malformed("a scaled float is out of range")),
                },
            }),
            _ => Err(WRONG_ENCODING),
        };
        values.map(Into::into)
    }

    fn byte_strings(&mut self, kind: Kind) -> Result<BinaryArray> {
        let (mut bytes, mut offsets) = (Vec::new(), Vec::with_capacity(self.rows + 1));
        offsets.push(0);
        let mut decimals = Vec::new();
        let cells = match (self.encoding, kind) {
            (PLAIN, Kind::Decimal) => {
                let spans = self.each(|body| print_decimal(body, &mut decimals))?;
                spans.into_iter().map(|(start, end)| &decimals[start..end]).collect()
            }
            (PLAIN, _) => self.each(Cursor::prefixed)?,
            (DICTIONARY, Kind::Decimal) => {
                let spans = self.dictionary(|body| print_decimal(body, &mut decimals))?;
                spans.into_iter().map(|(start, end)| &decimals[start..end]).collect()
            }
            (DICTIONARY, Kind::String) => self.dictionary(Cursor::prefixed)?,
            _ => return Err(WRONG_ENCODING.into()),
        };
        let total = cells.iter().map(|cell: &&[u8]| cell.len() as u64).sum::<u64>();
        let total = i32::try_from(total).map_err(|_| TOO_MUCH_TEXT)? as usize;
        check_room(total)?;
        bytes.reserve_exact(total);
        for cell in cells {
            bytes.extend_from_slice(cell);
            offsets.push(bytes.len() as i32);
        }
        Ok(BinaryArray::new(OffsetBuffer::new(offsets.into()), bytes.into(), self.nulls.clone()))
    }

    fn dictionary<T: Copy + Default>(&mut self, mut read: impl FnMut(&mut Cursor<'a>) -> Parsed<T>) -> Parsed<Vec<T>> {
        let entries = (0..self.body.count()?).map(|_| read(&mut self.body)).collect::<Parsed<Vec<_>>>()?;
        ensure(!entries.is_empty(), "a dictionary is empty")?;
        self.each(|body| {
            let entry = usize::try_from(body.varint()?).ok().and_then(|index| entries.get(index));
            entry.copied().ok_or(Malformed("a dictionary index is out of range"))
        })
    }

    fn nested(&mut self, column: &Column) -> Result<ArrayRef> {
        let (nulls, unsound) = (self.nulls.clone(), |_| Malformed("a nested column's parts do not fit together"));
        match (self.encoding, column.stored.data_type()) {
            (NESTED, DataType::List(item)) => {
                let mut lengths = Stream::open(self.body.prefixed()?, self.present, Kind::Int)?;
                let (counts, mut total) = (lengths.integers()?, 0_i32);
                lengths.body.finish()?;
                ensure(lengths.nulls.is_none(), "a list's length is null")?;
                let mut counts = counts.iter();
                let counts = self.each(|_| {
                    let count = counts.next().and_then(|&count| u32::try_from(count).ok());
                    let sum = count.and_then(|count| total.checked_add_unsigned(count));
                    let sum = sum.ok_or(Malformed("a list's length is out of range"))?;
                    Ok((sum - std::mem::replace(&mut total, sum)) as usize)
                })?;
                let items = decode(&column.children[0], self.body.prefixed()?, total as usize)?;
                let list = ListArray::try_new(item.clone(), OffsetBuffer::from_lengths(counts), items, nulls);
                Ok(Arc::new(list.map_err(unsound)?))
            }
            (NESTED, DataType::Struct(fields)) => {
                let mut entries = 0..;
                let entries = Int64Array::new(self.each(|_| Ok(entries.next().unwrap_or(0)))?.into(), nulls.clone());
                let children =
                    column.children.iter().map(|child| self.field(child, &entries)).collect::<Result<_>>()?;
                Ok(Arc::new(StructArray::try_new(fields.clone(), children, nulls).map_err(unsound)?))
            }
            _ => Err(WRONG_ENCODING.into()),
        }
    }

    /// An object's next field, spread over the rows. `entries` numbers the objects that are not null.
    fn field(&mut self, field: &Column, entries: &dyn Array) -> Result<ArrayRef> {
        if self.body.0.is_empty() {
            ensure(!field.definition.required, "an object lacks a required field")?;
            return Ok(null_array(field.stored.data_type(), self.rows)?);
        }
        let values = decode(field, self.body.prefixed()?, self.present)?;
        match self.present {
            present if present == self.rows => Ok(values),
            0 => Ok(null_array(values.data_type(), self.rows)?),
            _ => Ok(arrow_select::take::take(&values, entries.as_primitive::<Int64Type>(), None)
                .map_err(JazminError::from)?),
        }
    }
}

fn bits(body: &mut Cursor<'_>, count: usize) -> Parsed<BooleanBuffer> {
    Ok(BooleanBuffer::new(Buffer::from(body.take(count.div_ceil(8))?), 0, count))
}

/// Appends a decimal's text, and returns where it starts and ends.
fn print_decimal(body: &mut Cursor<'_>, text: &mut Vec<u8>) -> Parsed<(usize, usize)> {
    let start = text.len();
    Decimal::read(body)?.print(text);
    Ok((start, text.len()))
}

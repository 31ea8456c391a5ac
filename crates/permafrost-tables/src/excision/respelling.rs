//! Makes the spelling of the rows that stay, with no style, literal or key that only the others had.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, FieldRef, Fields, Schema};
use memchr::memchr2_iter;
use permafrost_model::ranges::outside;
use permafrost_model::{Batch, Result, Spelling, record_batch};

use super::categories::without_unused_entries;
use super::printed::Printed;
use super::records::{KeptRow, Objects, Records, Rewritten, code_at, each, staying};
use super::{count, take};
use crate::column::spelling::{Codes, Literals, Streams, byte_stream, trimmed};
use crate::error::BadSpelling;
use crate::source::charset::Patch;
use crate::source::checksums;
use crate::source::setting::Setting;
use crate::{TableError, Text};

/// The values of some rows, and their streams.
struct Column {
    values: ArrayRef,
    streams: Vec<ArrayRef>,
}

/// A chunk with only the `kept` rows, which prints as the old one did without the `cuts`.
pub(super) fn respell(batch: &Batch, kept: &[Range<usize>], cuts: &[Range<usize>]) -> Result<Batch> {
    let old = Printed::of(batch)?;
    let spelling = batch.spelling.as_ref().ok_or(BadSpelling)?;
    let mut streams = Streams::new(&spelling.records);
    Setting::read(&mut streams)?;
    let records = Records::read(old.setting.syntax, &mut streams, batch.columns.columns())?;
    let remainder = Remainder::of(&old, kept, cuts);

    let own_streams = batch.columns.columns().iter().zip(&spelling.columns);
    let columns = own_streams.map(|(values, streams)| Column::of(values, kept, &mut Streams::new(streams)));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    let values = Vec::from_iter(columns.iter().map(|column| column.values.clone()));
    let Rewritten { streams, stays } = records.rewrite(&remainder.rows, &values).ok_or(BadSpelling)?;
    let (fields, columns) = members(batch.columns.schema_ref().fields(), columns, &stays);

    let Remainder { text, prefix, row_starts, patches, .. } = remainder;
    let setting = Setting { prefix: text[..prefix].to_vec(), patches, ..old.setting };
    let bytes = setting.charset.restore(text, &setting.patches).ok_or(BadSpelling)?;
    let least_rows = checksums::least_rows(&setting, columns.len(), row_starts.len());
    let mut records = [setting.into_streams(), streams].concat();
    if old.has_checksums {
        checksums::add_streams(&checksums::cut(&bytes, &row_starts, least_rows), &mut records);
    }
    let (values, streams) = columns.into_iter().map(|column| (column.values, trimmed(column.streams))).unzip();
    let schema = Schema::new_with_metadata(fields, batch.columns.schema_ref().metadata().clone());
    let new = Batch {
        columns: record_batch(schema.into(), values, count(kept)).map_err(TableError::from)?,
        spelling: Some(Spelling { records: trimmed(records), columns: streams }),
    };
    if Text::of_source(&new)?.equals(&bytes)? { Ok(new) } else { Err(TableError::Unspellable.into()) }
}

/// The text that stays. What is left of a row that goes joins the closing of the row before, or the prefix.
struct Remainder {
    text: Vec<u8>,
    prefix: usize,
    rows: Vec<KeptRow>,
    row_starts: Vec<u32>,
    patches: Vec<Patch>,
}

impl Remainder {
    fn of(old: &Printed, kept: &[Range<usize>], cuts: &[Range<usize>]) -> Self {
        let uncut = |part| Vec::from_iter(outside(cuts, part).into_iter().map(|part| &old.text[part])).concat();
        let mut next_starts = each(kept).map(|row| old.rows[row].start).chain([old.text.len()]);
        let mut text = uncut(0..next_starts.next().unwrap_or_default());
        let prefix = text.len();
        let mut rows = Vec::new();
        let mut row_starts = Vec::new();
        for (position, next_start) in each(kept).zip(next_starts) {
            let row = old.rows[position];
            let closing = uncut(row.closing..next_start);
            row_starts.push(text.len() as u32);
            text.extend_from_slice(&old.text[row.start..row.closing]);
            text.extend_from_slice(&closing);
            rows.push((position, (closing != old.text[row.closing..row.end]).then_some(closing)));
        }
        let mut patches = Vec::new();
        let mut lines = 0;
        let mut counted = 0;
        for (line, bytes) in old.patches().into_iter().filter(|(line, _)| !outside(cuts, line.clone()).is_empty()) {
            lines += memchr2_iter(b'\r', b'\n', &uncut(counted..line.start)).count() as u32;
            counted = line.start;
            patches.push((lines, bytes.to_vec()));
        }
        Self { text, prefix, rows, row_starts, patches }
    }
}

/// The columns of a record or the members of an object that stay, in the types that they have now.
fn members(fields: &Fields, columns: Vec<Column>, stays: &[bool]) -> (Fields, Vec<Column>) {
    let pairs = staying(fields.iter().zip(columns), stays).map(|(field, column)| (column.field_like(field), column));
    let (fields, columns): (Vec<_>, _) = pairs.unzip();
    (fields.into(), columns)
}

impl Column {
    fn of(array: &ArrayRef, kept: &[Range<usize>], streams: &mut Streams<'_>) -> Result<Self, TableError> {
        match array.data_type() {
            DataType::Struct(_) => Self::of_objects(array.as_struct(), kept, streams),
            DataType::List(item) => Self::of_lists(array.as_list(), item, kept, streams),
            _ => Self::of_cells(array, kept, streams),
        }
    }

    fn field_like(&self, old: &FieldRef) -> FieldRef {
        Arc::new(old.as_ref().clone().with_data_type(self.values.data_type().clone()))
    }

    fn of_cells(array: &ArrayRef, kept: &[Range<usize>], streams: &mut Streams<'_>) -> Result<Self, TableError> {
        // A code picks a style for a value, and a token for a null.
        let old = [streams.bytes()?, streams.bytes()?];
        let old_codes = streams.numbers()?;
        let nulls = array.logical_nulls();
        let mut new = [Literals::default(), Literals::default()];
        let mut codes = Codes::default();
        for (at, row) in each(kept).enumerate() {
            let list = usize::from(nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)));
            if let Some(text) = old[list].get(code_at(&old_codes, row)) {
                codes.set(at, new[list].number(text));
            }
        }
        let streams = vec![byte_stream(new[0].list()), byte_stream(new[1].list()), codes.into_stream()];
        Ok(Self { values: without_unused_entries(take(array, kept)?)?, streams })
    }

    fn of_objects(array: &StructArray, kept: &[Range<usize>], streams: &mut Streams<'_>) -> Result<Self, TableError> {
        let rows = each(kept).map(|row| array.is_valid(row).then_some((row, None)));
        let objects = Objects::read(streams, array.columns())?.rewrite(rows, array.num_columns());
        let Rewritten { streams: mut own, stays } = objects.ok_or(BadSpelling)?.into_streams();
        let children = array.columns().iter().map(|child| Self::of(child, kept, streams)).collect::<Result<_, _>>()?;
        let (fields, children) = members(array.fields(), children, &stays);
        let values = children.iter().map(|child| child.values.clone()).collect();
        own.extend(children.into_iter().flat_map(|child| child.streams));
        let values = StructArray::try_new_with_length(fields, values, nulls_of(array, kept), count(kept))?;
        Ok(Self { values: Arc::new(values), streams: own })
    }

    fn of_lists(
        array: &ListArray,
        item: &FieldRef,
        kept: &[Range<usize>],
        streams: &mut Streams<'_>,
    ) -> Result<Self, TableError> {
        // Gaps are only brackets, commas and spaces.
        let mut own = (0..4).map(|_| streams.bytes().map(byte_stream)).collect::<Result<Vec<_>, _>>()?;
        let old_codes = streams.numbers()?;
        let first_item = |row: usize| array.offsets()[row] as usize;
        let gaps = kept.iter().flat_map(|rows| first_item(rows.start) + rows.start..first_item(rows.end) + rows.end);
        let mut codes = Codes::default();
        gaps.enumerate().for_each(|(at, gap)| codes.set(at, code_at(&old_codes, gap) as u32));
        own.push(codes.into_stream());

        let items = Vec::from_iter(kept.iter().map(|rows| first_item(rows.start)..first_item(rows.end)));
        let items = Self::of(array.values(), &items, streams)?;
        let offsets = OffsetBuffer::from_lengths(each(kept).map(|row| first_item(row + 1) - first_item(row)));
        let values = ListArray::try_new(items.field_like(item), offsets, items.values, nulls_of(array, kept))?;
        own.extend(items.streams);
        Ok(Self { values: Arc::new(values), streams: own })
    }
}

fn nulls_of(array: &dyn Array, kept: &[Range<usize>]) -> Option<NullBuffer> {
    array.nulls().map(|nulls| each(kept).map(|row| nulls.is_valid(row)).collect())
}

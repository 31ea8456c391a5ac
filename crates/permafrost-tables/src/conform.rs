//! Gives a chunk's columns the types of their table.
//!
//! Where a conversion of the values is sure to agree with the text, that is used. Otherwise the cells are spelled out
//! and read again, so that the result is the same as if the final type had been known from the start.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, BooleanArray, ListArray, StringArray, StructArray, new_null_array};
use arrow_schema::{DataType, Field, SchemaRef};
use permafrost_model::{Batch, Projection, Result, Scalar, Source, Statistics, keeps_order, locate_columns};
use rayon::prelude::*;

use crate::Text;
use crate::cell::Syntax;
use crate::cell::quoting::unquote;
use crate::cell::style::Style;
use crate::column::cells::{Cells, Strings};
use crate::column::printer::Printer;
use crate::column::reading::{Reading, is_json};
use crate::column::spelling::Streams;
use crate::column::typing::{read_as, string_array};
use crate::error::{BadSpelling, TableError};
use crate::json::keys::OTHER;
use crate::json::print::Node;
use crate::json::reread;
use crate::source::notes::QUOTED_EMPTY_IS_NULL;
use crate::source::setting::Setting;
use crate::standard::{self, cast, from_simple, print_all, simple_field, standard_text};

/// How one chunk's columns map to its table's. Columns are named by their position in the table.
pub struct Conformer {
    table: SchemaRef,
    chunk: SchemaRef,
    positions: Vec<Option<usize>>,
    quoted_empty_is_null: bool,
}

/// Part of a chunk as it is stored.
pub struct Stored<'a> {
    /// What was asked for.
    pub projection: &'a Projection,
    /// What came.
    pub batch: &'a Batch,
}

impl Conformer {
    /// `source` is the chunk's, where the archive records it.
    pub fn new(table: SchemaRef, chunk: SchemaRef, source: Option<&Source>) -> Self {
        let quoted_empty_is_null = source.is_some_and(|source| source.notes.contains(&QUOTED_EMPTY_IS_NULL));
        Self { positions: locate_columns(&table, &chunk), table, chunk, quoted_empty_is_null }
    }

    /// Whether this is the column of rare keys, and the chunk has such keys in columns of their own.
    fn must_fold(&self, column: usize) -> bool {
        let field = self.table.field(column);
        field.name() == OTHER
            && is_json(field)
            && self.positions[column].is_none()
            && self.positions.iter().flatten().count() < self.chunk.fields().len()
    }

    /// What to read of the chunk to get these columns.
    pub fn projection(&self, columns: &[usize]) -> Projection {
        if columns.iter().any(|&column| self.must_fold(column)) {
            return Projection { columns: (0..self.chunk.fields().len()).collect(), spelling: true };
        }
        let pairs = columns.iter().filter_map(|&column| Some((self.table.field(column), self.positions[column]?)));
        let spelling = pairs.clone().any(|(field, position)| !is_ready(self.chunk.field(position), field));
        let mut columns: Vec<usize> = pairs.map(|(_, position)| position).collect();
        columns.sort_unstable();
        columns.dedup();
        Projection { columns, spelling }
    }

    /// The position in the chunk of a column whose stored values still mean the same, so that its statistics hold.
    pub fn comparable(&self, column: usize) -> Option<usize> {
        let (position, field) = (self.positions[column]?, self.table.field(column));
        let stored = self.chunk.field(position);
        (is_json(stored) == is_json(field) && keeps_order(stored.data_type(), field.data_type())).then_some(position)
    }

    /// A column's statistics as they hold for the table, given a way to get the stored ones.
    pub fn statistics(
        &self,
        column: usize,
        rows: u64,
        stored: impl FnOnce(usize) -> Result<Statistics>,
    ) -> Result<Statistics> {
        let position = match self.positions[column] {
            _ if self.must_fold(column) => return Ok(Statistics::default()),
            Some(position) if self.chunk.field(position).data_type() != &DataType::Null => position,
            _ => return Ok(Statistics { nulls: Some(rows), ..Statistics::default() }),
        };
        let found = stored(position)?;
        // A container that stores a typed column as text may still know its typed bounds.
        let is_typed_text = self.chunk.field(position).data_type() == &DataType::Utf8
            && found.min.as_ref().is_some_and(|min| !matches!(min, Scalar::Text(_)));
        let gains_nulls = self.quoted_empty_is_null && found.min == Some(Scalar::Text(String::new()));
        Ok(if is_typed_text || (self.comparable(column).is_some() && !gains_nulls) {
            found
        } else {
            Statistics::default()
        })
    }

    /// Columns in the table's types, except that text may come as a dictionary with 32-bit keys.
    pub fn columns(&self, stored: &Stored<'_>, columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let present: Vec<_> = columns.par_iter().map(|&column| self.column(stored, column)).collect::<Result<_>>()?;
        // A sparse table may lack thousands of columns in a chunk, so those of one type share their nulls.
        let (mut absent, rows) = (HashMap::new(), stored.batch.columns.num_rows());
        let mut nulls = |data_type| absent.entry(data_type).or_insert_with(|| new_null_array(data_type, rows)).clone();
        let types = columns.iter().map(|&column| self.table.field(column).data_type());
        Ok(present
            .into_iter()
            .zip(types)
            .map(|(values, data_type)| values.unwrap_or_else(|| nulls(data_type)))
            .collect())
    }

    fn column(&self, stored: &Stored<'_>, column: usize) -> Result<Option<ArrayRef>> {
        let field = self.table.field(column);
        if self.must_fold(column) && stored.batch.spelling.is_some() {
            return self.fold(stored.batch).map(Some);
        }
        let Some(found) = self.find(stored, column)? else {
            return Ok(None);
        };
        let values = found.convert(field)?.ok_or_else(|| TableError::Inconvertible {
            column: field.name().clone(),
            from: found.field.data_type().clone(),
            to: field.data_type().clone(),
        })?;
        if self.quoted_empty_is_null && field.data_type() == &DataType::Utf8 {
            let text = unpack(&values, field)?;
            let is_empty = BooleanArray::from_unary(text.as_string::<i32>(), str::is_empty);
            return Ok(Some(arrow_select::nullif::nullif(&text, &is_empty).map_err(TableError::from)?));
        }
        Ok(Some(values))
    }

    /// A column's cells as their source spelled them, without quotes; `None` where there is no such spelling.
    pub fn spelled(&self, stored: &Stored<'_>, column: usize) -> Result<Option<StringArray>> {
        let Some(found) =
            self.find(stored, column)?.filter(|_| self.table.field(column).data_type() != &DataType::Utf8)
        else {
            return Ok(None);
        };
        let Some((cells, syntax)) = found.spell()? else {
            let text = found.values.as_string_opt::<i32>();
            return Ok(text.map(|text| StringArray::from_iter_values(text.iter().map(Option::unwrap_or_default))));
        };
        let mut text = Strings::default();
        for cell in cells.iter() {
            text.push(&unquote(cell, syntax).ok_or(BadSpelling)?.text);
        }
        Ok(Some(string_array(text, None).ok_or(BadSpelling)?))
    }

    fn find<'a>(&'a self, stored: &Stored<'a>, column: usize) -> Result<Option<Found<'a>>> {
        let Some(position) = self.positions[column] else { return Ok(None) };
        let at = stored.projection.columns.binary_search(&position).map_err(|_| BadSpelling)?;
        let spelling = stored
            .batch
            .spelling
            .as_ref()
            .and_then(|spelling| Some((&spelling.records[..], &spelling.columns.get(at)?[..])));
        Ok(Some(Found { field: self.chunk.field(position), values: stored.batch.columns.column(at), spelling }))
    }

    fn fold(&self, batch: &Batch) -> Result<ArrayRef> {
        let steady: HashSet<String> = self.table.fields().iter().map(|field| field.name().clone()).collect();
        let folded = match Text::of_source(batch)?.json_lines()? {
            Some(text) => {
                reread::folded_members(&text, &steady).filter(|folded| folded.len() == batch.columns.num_rows())
            }
            None => Some(new_null_array(&DataType::Utf8, batch.columns.num_rows())),
        };
        Ok(folded.ok_or(BadSpelling)?)
    }
}

/// Turns the dictionary that [`Conformer::columns`] may return into its field's type.
pub fn unpack(values: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    if values.data_type() == field.data_type() {
        return Ok(values.clone());
    }
    Ok(cast(values, field.data_type()).map_err(TableError::from)?)
}

fn is_ready(stored: &Field, target: &Field) -> bool {
    let is_text_dictionary = |data_type: &DataType| matches!(data_type, DataType::Dictionary(keys, values) if **keys == DataType::UInt32 && **values == DataType::Utf8);
    is_json(stored) == is_json(target)
        && (stored.data_type() == target.data_type()
            || (is_text_dictionary(stored.data_type()) && target.data_type() == &DataType::Utf8))
}

/// One stored column, with the streams of its records and its own.
struct Found<'a> {
    field: &'a Field,
    values: &'a ArrayRef,
    spelling: Option<(&'a [ArrayRef], &'a [ArrayRef])>,
}

impl Found<'_> {
    fn convert(&self, target: &Field) -> Result<Option<ArrayRef>> {
        if is_ready(self.field, target) {
            return Ok(Some(self.values.clone()));
        }
        let Some((_, streams)) = self.spelling else { return self.convert_unspelled(target) };
        let styles = streams.iter().filter_map(|stream| stream.as_binary_opt::<i32>()).flatten().flatten();
        let zeros_are_plain = !styles.filter_map(Style::from_bytes).any(|style| style.may_sign_zero());
        if let Some(values) = convert_values(self.values, self.field, target, zeros_are_plain) {
            return Ok(Some(values));
        }
        let (simple, (cells, syntax)) = (simple_field(target), self.spell()?.ok_or(BadSpelling)?);
        let values = match syntax {
            Syntax::Json => reread::values(&cells, &simple),
            _ => read_as(&Cells::interned(&cells), syntax, &Reading::from_field(&simple)).map(|(values, _)| values),
        };
        Ok(values.and_then(|values| match values.data_type() {
            DataType::Dictionary(..) if target.data_type() == &DataType::Utf8 => Some(values),
            _ => from_simple(&values, target.data_type()),
        }))
    }

    /// The column came from a typed source, or its container holds it as text.
    fn convert_unspelled(&self, target: &Field) -> Result<Option<ArrayRef>> {
        Ok(match (self.values.data_type(), target.data_type()) {
            (DataType::Null, to) => Some(new_null_array(to, self.values.len())),
            (DataType::Utf8, _) => standard::parse(self.values.as_string(), target),
            (from, to) if to.is_string() && !keeps_order(from, to) => {
                let (offsets, bytes, _) = standard_text(self.values, self.field)?.into_parts();
                cast(&StringArray::new(offsets, bytes, self.values.logical_nulls()), to).ok()
            }
            (_, to) => cast(self.values, to).ok(),
        })
    }

    /// The cells as they stood in the source. A JSON null is empty.
    fn spell(&self) -> Result<Option<(Strings, Syntax)>> {
        let Some((records, streams)) = self.spelling else { return Ok(None) };
        let (syntax, streams) = (Setting::read(&mut Streams::new(records))?.syntax, &mut Streams::new(streams));
        let node = match syntax {
            Syntax::Json => Node::spelled(self.values, streams)?,
            _ => Node::Scalar(Printer::spelled(self.values, streams, syntax)?),
        };
        let nulls = self.values.logical_nulls().filter(|_| syntax == Syntax::Json);
        let is_omitted = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        let cells =
            print_all(self.values.len(), |row, out| if is_omitted(row) { Some(()) } else { node.print(row, out) });
        Ok(Some((cells.ok_or(BadSpelling)?, syntax)))
    }
}

/// Converts values that were read from text, where reading that text again is sure to give the same.
fn convert_values(values: &ArrayRef, stored: &Field, target: &Field, zeros_are_plain: bool) -> Option<ArrayRef> {
    use DataType::*;
    let child =
        |values: &ArrayRef, stored: &Field, target: &Field| convert_values(values, stored, target, zeros_are_plain);
    match (values.data_type(), target.data_type()) {
        (Null, to) => Some(new_null_array(to, values.len())),
        _ if is_ready(stored, target) => unpack(values, target).ok(),
        (Int64, Float64) if zeros_are_plain => {
            Some(Arc::new(values.as_primitive::<Int64Type>().unary::<_, Float64Type>(|n| n as f64)))
        }
        // Both operands are exact, so the quotient is the nearest float.
        (Decimal64(_, scale @ 0..=18), Float64) if zeros_are_plain => {
            let (decimals, divisor) = (values.as_primitive::<Decimal64Type>(), 10_i64.pow(*scale as u32) as f64);
            let is_exact = decimals.values().iter().all(|digits| digits.unsigned_abs() < 1 << f64::MANTISSA_DIGITS);
            is_exact.then(|| Arc::new(decimals.unary::<_, Float64Type>(|digits| digits as f64 / divisor)) as ArrayRef)
        }
        (Int64 | Decimal64(..) | Decimal128(..), to @ (Decimal128(..) | Decimal256(..)))
        | (Date32 | Timestamp(..), to @ Timestamp(..))
        | (Time32(_) | Time64(_), to @ (Time32(_) | Time64(_))) => cast(values, to).ok(),
        (List(stored), List(item)) => {
            let list = values.as_list::<i32>();
            let items = child(list.values(), stored, item)?;
            Some(Arc::new(ListArray::try_new(item.clone(), list.offsets().clone(), items, list.nulls().cloned()).ok()?))
        }
        (Struct(stored), Struct(fields)) => {
            let columns = fields.iter().map(|field| match stored.find(field.name()) {
                Some((at, stored)) => child(values.as_struct().column(at), stored, field),
                None => Some(new_null_array(field.data_type(), values.len())),
            });
            Some(Arc::new(
                StructArray::try_new(fields.clone(), columns.collect::<Option<_>>()?, values.nulls().cloned()).ok()?,
            ))
        }
        _ => None,
    }
}

//! Any Arrow array, seen as ticks or as bytes.

use std::cell::OnceCell;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, downcast_run_array, new_null_array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, BooleanBufferBuilder, NullBuffer, ScalarBuffer, i256};
use arrow_schema::DataType;
use memchr::memmem::Finder;

use crate::FilterError;
use crate::column::Column;
use crate::value::{Domain, float_tick};

/// An operand's cells. What a null cell holds is arbitrary.
pub(crate) struct Cells<'a> {
    pub column: &'a Column,
    pub nulls: Option<NullBuffer>,
    /// A plain array: the cells themselves, or what a dictionary or runs point into.
    values: ArrayRef,
    /// For each row, its position in `values`, where that is not the row's own.
    keys: Option<Vec<usize>>,
    /// How many dictionaries lie between the rows and `values`.
    dictionaries: usize,
    ticks: OnceCell<Ticks>,
}

/// Ticks in the narrowest of three widths, so that common columns are compared with vector instructions.
pub(crate) enum Ticks {
    Narrow(ScalarBuffer<i64>),
    Wide(ScalarBuffer<i128>),
    Widest(ScalarBuffer<i256>),
}

impl<'a> Cells<'a> {
    /// `None` where the array's values mean something else than the column's.
    pub fn new(array: &ArrayRef, column: &'a Column) -> Option<Self> {
        let mut values = array.clone();
        let mut nulls = array.logical_nulls();
        for &field in &column.path {
            if values.data_type().is_null() {
                break;
            }
            values = values.as_struct_opt()?.columns().get(field)?.clone();
            nulls = NullBuffer::union(nulls.as_ref(), values.logical_nulls().as_ref());
        }
        let mut keys: Option<Vec<usize>> = None;
        let mut dictionaries = 0;
        while let Some((inner, inner_keys)) = indirection(&values) {
            dictionaries += usize::from(values.as_any_dictionary_opt().is_some());
            keys = Some(match keys {
                Some(outer) => outer.into_iter().map(|key| inner_keys[key]).collect(),
                None => inner_keys,
            });
            values = inner;
        }
        let fits = values.data_type().is_null() || Domain::of(values.data_type()) == Domain::of(&column.data_type());
        fits.then_some(Self { column, nulls, values, keys, dictionaries, ticks: OnceCell::new() })
    }

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn are_all_null(&self) -> bool {
        self.values.is_empty() || self.nulls.as_ref().is_some_and(|nulls| nulls.null_count() == nulls.len())
    }

    /// Turns an answer for each value into an answer for each row.
    pub fn spread(&self, answers: BooleanBuffer) -> BooleanBuffer {
        match &self.keys {
            Some(keys) => BooleanBuffer::collect_bool(keys.len(), |row| answers.value(keys[row])),
            None => answers,
        }
    }

    /// A tick for each value.
    pub fn ticks(&self) -> &Ticks {
        self.ticks.get_or_init(|| ticks_of(&self.values))
    }

    /// A tick for each row, where those are at hand in the narrowest width.
    pub fn narrow_rows(&self) -> Option<&[i64]> {
        match self.ticks() {
            Ticks::Narrow(ticks) if self.keys.is_none() => Some(ticks),
            _ => None,
        }
    }

    pub fn tick_in_row(&self, row: usize) -> i256 {
        self.tick_of_value(self.key(row))
    }

    fn tick_of_value(&self, at: usize) -> i256 {
        match self.ticks() {
            Ticks::Narrow(ticks) => ticks[at].into(),
            Ticks::Wide(ticks) => i256::from_i128(ticks[at]),
            Ticks::Widest(ticks) => ticks[at],
        }
    }

    /// An answer for each text or binary value.
    pub fn test_bytes<'s>(&'s self, mut test: impl FnMut(&'s [u8]) -> bool) -> BooleanBuffer {
        let values = &self.values;
        macro_rules! test_each {
            ($array:expr) => {{
                let array = $array;
                BooleanBuffer::collect_bool(array.len(), |at| test(array.value(at).as_ref()))
            }};
        }
        match values.data_type() {
            DataType::Utf8 => test_each!(values.as_string::<i32>()),
            DataType::LargeUtf8 => test_each!(values.as_string::<i64>()),
            DataType::Utf8View => test_each!(values.as_string_view()),
            DataType::Binary => test_each!(values.as_binary::<i32>()),
            DataType::LargeBinary => test_each!(values.as_binary::<i64>()),
            DataType::BinaryView => test_each!(values.as_binary_view()),
            _ => test_each!(values.as_fixed_size_binary()),
        }
    }

    /// [`test_bytes`](Self::test_bytes) for a test that no value passes without `piece`.
    ///
    /// Values are too short for a search to gain speed, so it runs through all of them at once.
    pub fn test_bytes_that_have<'s>(&'s self, piece: &Finder, mut test: impl FnMut(&'s [u8]) -> bool) -> BooleanBuffer {
        let Some(texts) = self.values.as_string_opt::<i32>() else { return self.test_bytes(test) };
        let offsets = texts.value_offsets();
        let bytes = &texts.value_data()[..offsets[texts.len()].as_usize()];
        let mut answers = BooleanBufferBuilder::new(texts.len());
        answers.append_n(texts.len(), false);
        let mut next = 0;
        while let Some(distance) = piece.find(&bytes[offsets[next].as_usize()..]) {
            let found = offsets[next].as_usize() + distance;
            let at = next + offsets[next + 1..].iter().take_while(|end| end.as_usize() <= found).count();
            answers.set_bit(at, test(texts.value(at).as_bytes()));
            next = at + 1;
        }
        answers.finish()
    }

    pub fn bytes_by_row(&self) -> Vec<&[u8]> {
        let values = self.bytes_by_value();
        match &self.keys {
            Some(keys) => keys.iter().map(|&key| values[key]).collect(),
            None => values,
        }
    }

    fn bytes_by_value(&self) -> Vec<&[u8]> {
        let mut values = Vec::with_capacity(self.values.len());
        self.test_bytes(|bytes| {
            values.push(bytes);
            true
        });
        values
    }

    /// An ordered dictionary's values, each as bytes that tell it from the others, or `None` for a null.
    pub fn categories(&self) -> Result<Vec<Option<Vec<u8>>>, FilterError> {
        if self.dictionaries != 1 {
            return Err(FilterError::OrderMissing { column: self.column.name() });
        }
        let categories: Vec<Vec<u8>> = if self.column.domain.is_text() || self.column.domain == Domain::Binary {
            self.bytes_by_value().into_iter().map(Vec::from).collect()
        } else {
            (0..self.values.len()).map(|at| self.tick_of_value(at).to_le_bytes().into()).collect()
        };
        Ok(categories.into_iter().enumerate().map(|(at, bytes)| self.values.is_valid(at).then_some(bytes)).collect())
    }

    /// A row's position among the values.
    pub fn key(&self, row: usize) -> usize {
        self.keys.as_ref().map_or(row, |keys| keys[row])
    }
}

/// The values of a dictionary or of runs, and each row's position among them.
fn indirection(array: &dyn Array) -> Option<(ArrayRef, Vec<usize>)> {
    match array.as_any_dictionary_opt() {
        Some(dictionary) if dictionary.values().is_empty() => {
            Some((new_null_array(&DataType::Null, 1), vec![0; array.len()]))
        }
        Some(dictionary) => Some((dictionary.values().clone(), dictionary.normalized_keys())),
        None => downcast_run_array!(
            array => Some((array.values().clone(), (0..array.len()).map(|row| array.get_physical_index(row)).collect())),
            _ => None,
        ),
    }
}

fn ticks_of(array: &dyn Array) -> Ticks {
    fn raw<N: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<N> {
        let data = array.to_data();
        ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
    }
    fn widened<N: ArrowNativeType, W: ArrowNativeType + From<N>>(array: &dyn Array) -> ScalarBuffer<W> {
        raw::<N>(array).iter().map(|&value| W::from(value)).collect()
    }
    fn floats<T: ArrowPrimitiveType<Native: Into<f64>>>(array: &dyn Array) -> ScalarBuffer<i64> {
        array.as_primitive::<T>().values().iter().map(|&value| float_tick(value.into())).collect()
    }
    use DataType::*;
    Ticks::Narrow(match array.data_type() {
        Boolean => array.as_boolean().values().iter().map(i64::from).collect(),
        Int8 => widened::<i8, _>(array),
        Int16 => widened::<i16, _>(array),
        Int32 | Decimal32(..) | Date32 | Time32(_) => widened::<i32, _>(array),
        UInt8 => widened::<u8, _>(array),
        UInt16 => widened::<u16, _>(array),
        UInt32 => widened::<u32, _>(array),
        Float16 => floats::<Float16Type>(array),
        Float32 => floats::<Float32Type>(array),
        Float64 => floats::<Float64Type>(array),
        UInt64 => return Ticks::Wide(widened::<u64, _>(array)),
        Decimal128(..) => return Ticks::Wide(raw(array)),
        Decimal256(..) => return Ticks::Widest(raw(array)),
        _ => raw(array),
    })
}

//! Proptest strategies for Arrow arrays of every type, behind the `arbitrary` feature.
//!
//! The arrays are awkward on purpose: sliced, with data hidden under nulls, with extreme values and NaN payloads,
//! with dictionaries that repeat or never use some of their values.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, BinaryArray, BinaryViewArray, BooleanArray, FixedSizeBinaryArray, FixedSizeListArray,
    GenericListArray, GenericListViewArray, LargeBinaryArray, LargeStringArray, MapArray, NullArray, OffsetSizeTrait,
    RecordBatch, RecordBatchOptions, StringArray, StringViewArray, StructArray, UnionArray, make_array,
};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, FieldRef, Fields, IntervalUnit, Schema, TimeUnit, UnionFields, UnionMode};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRng};

/// Runs `cases` cases, the same ones each time, and writes no files.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Any Arrow type, nested up to three deep.
pub fn data_type() -> impl Strategy<Value = DataType> {
    use DataType::*;
    let mut leaves = vec![Null, Boolean, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Date32, Date64];
    leaves.extend([Float16, Float32, Float64, Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView]);
    leaves.extend([FixedSizeBinary(3), FixedSizeBinary(16), Time32(TimeUnit::Second), Time64(TimeUnit::Nanosecond)]);
    leaves.extend([Timestamp(TimeUnit::Microsecond, Some("+02:00".into())), Duration(TimeUnit::Millisecond)]);
    leaves.extend([IntervalUnit::YearMonth, IntervalUnit::DayTime, IntervalUnit::MonthDayNano].map(Interval));
    leaves.extend([Decimal32(9, 2), Decimal64(18, 4), Decimal128(38, 10), Decimal256(76, -3)]);
    let keys = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64];
    let flat = (select(leaves), select(keys.to_vec()), 0..6)
        .prop_map(|(leaf, key, choice)| if choice == 0 { Dictionary(key.into(), leaf.into()) } else { leaf });
    flat.prop_recursive(3, 8, 3, |inner| (0..10, vec(inner, 1..4)).prop_map(|(kind, types)| nest(kind, types)))
}

fn nest(kind: i32, types: Vec<DataType>) -> DataType {
    let field = |(index, data_type)| Arc::new(Field::new(format!("f{index}"), data_type, true));
    let fields: Fields = types.into_iter().enumerate().map(field).collect();
    let first = fields[0].clone();
    let variants = || (0..).step_by(3).zip(fields.iter().cloned()).collect::<UnionFields>();
    match kind {
        0 => DataType::List(first),
        1 => DataType::LargeList(first),
        2 => DataType::ListView(first),
        3 => DataType::LargeListView(first),
        4 => DataType::FixedSizeList(first, fields.len() as i32),
        5 => DataType::Union(variants(), UnionMode::Dense),
        6 => DataType::Union(variants(), UnionMode::Sparse),
        7 => {
            let entry = DataType::Struct(vec![Arc::new(Field::new("key", DataType::Utf8, false)), first].into());
            DataType::Map(Arc::new(Field::new("entries", entry, false)), false)
        }
        8 => DataType::RunEndEncoded(
            Arc::new(Field::new("run_ends", DataType::Int32, false)),
            Arc::new(Field::new("values", first.data_type().clone(), true)),
        ),
        _ => DataType::Struct(fields),
    }
}

/// An array of the given type and length.
pub fn array_of(data_type: DataType, len: usize) -> impl Strategy<Value = ArrayRef> {
    Just(data_type).prop_perturb(move |data_type, random| Maker(random).array(&data_type, len))
}

/// An array of any type, with up to `most_rows` rows.
pub fn array(most_rows: usize) -> impl Strategy<Value = ArrayRef> {
    (data_type(), 0..=most_rows).prop_flat_map(|(data_type, len)| array_of(data_type, len))
}

/// A batch of up to `most_columns` columns of any types, with up to `most_rows` rows.
pub fn batch(most_columns: usize, most_rows: usize) -> impl Strategy<Value = RecordBatch> {
    (vec(data_type(), 0..=most_columns), 0..=most_rows).prop_perturb(|(types, rows), random| {
        let mut maker = Maker(random);
        let columns = types.iter().map(|data_type| maker.array(data_type, rows)).collect();
        let fields = types.into_iter().enumerate().map(|(index, kind)| Field::new(format!("c{index}"), kind, true));
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(Arc::new(Schema::new(fields.collect::<Fields>())), columns, &options).unwrap()
    })
}

struct Maker(TestRng);

impl Maker {
    fn below(&mut self, bound: usize) -> usize {
        (self.0.next_u64() % bound as u64) as usize
    }

    fn array(&mut self, data_type: &DataType, len: usize) -> ArrayRef {
        let (before, after) = (self.below(3), self.below(2));
        let total = before + len + after;
        let chance = [0, 0, 1, 5, 10][self.below(5)];
        let nulls = (chance > 0).then(|| (0..total).map(|_| self.below(10) >= chance).collect());
        self.unsliced(data_type, total, nulls).slice(before, len)
    }

    fn unsliced(&mut self, data_type: &DataType, len: usize, nulls: Option<NullBuffer>) -> ArrayRef {
        use DataType::*;
        match data_type {
            Null => Arc::new(NullArray::new(len)),
            Boolean => Arc::new(BooleanArray::new((0..len).map(|_| self.below(2) == 0).collect(), nulls)),
            Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => self.text(data_type, len, nulls),
            FixedSizeBinary(width) => {
                Arc::new(FixedSizeBinaryArray::new(*width, self.bits(*width as usize, len), nulls))
            }
            List(item) => self.list::<i32>(item, len, nulls),
            LargeList(item) => self.list::<i64>(item, len, nulls),
            ListView(item) => self.list_view::<i32>(item, len, nulls),
            LargeListView(item) => self.list_view::<i64>(item, len, nulls),
            FixedSizeList(item, size) => {
                let items = self.array(item.data_type(), len * *size as usize);
                Arc::new(FixedSizeListArray::new(item.clone(), *size, items, nulls))
            }
            Struct(fields) => Arc::new(self.record(fields, len, nulls)),
            Map(entry, sorted) => {
                let Struct(fields) = entry.data_type() else { panic!("a map's entries are structs") };
                let offsets = self.offsets::<i32>(len);
                let entries = self.record(fields, offsets[len] as usize, None);
                Arc::new(MapArray::new(entry.clone(), offsets, entries, nulls, *sorted))
            }
            Union(fields, mode) => self.union(fields, *mode, len),
            Dictionary(key, value) => {
                let (count, width) = (1 + self.below(9), key.primitive_width().unwrap());
                let keys = integers((0..len).map(|_| self.below(count)), width);
                let data = ArrayData::builder(data_type.clone()).len(len).nulls(nulls).add_buffer(keys);
                make_array(data.add_child_data(self.array(value, count).to_data()).build().unwrap())
            }
            RunEndEncoded(end, value) => {
                let ends: Vec<usize> = (1..=len).filter(|&end| end == len || self.below(3) == 0).collect();
                let (runs, ends) = (ends.len(), integers(ends, end.data_type().primitive_width().unwrap()));
                let ends = ArrayData::builder(end.data_type().clone()).len(runs).add_buffer(ends).build().unwrap();
                let children = vec![ends, self.array(value.data_type(), runs).to_data()];
                make_array(ArrayData::builder(data_type.clone()).len(len).child_data(children).build().unwrap())
            }
            _ => {
                let values = match (data_type, self.below(2)) {
                    (Float64, 0) => (0..len).map(|_| self.below(9000) as f64 / 100.0 - 9.0).collect(),
                    (Float32, 0) => (0..len).map(|_| self.below(9000) as f32 / 10.0 - 9.0).collect(),
                    _ => self.bits(data_type.primitive_width().unwrap(), len),
                };
                let data = ArrayData::builder(data_type.clone()).len(len).nulls(nulls).add_buffer(values);
                make_array(data.align_buffers(true).build().unwrap())
            }
        }
    }

    /// Values of `width` bytes: small, extreme or random, in a mix that varies.
    fn bits(&mut self, width: usize, len: usize) -> Buffer {
        let (kinds, mut bytes) = (1 + self.below(6), Vec::new());
        for _ in 0..len {
            let (low, middle, high) = match self.below(kinds) {
                0 => (self.below(4) as u8, 0, 0),
                1 => (self.below(256) as u8, 0xff, 0xff),
                2 => (0, 0, 0x80),
                3 => (0xff, 0xff, 0x7f),
                _ => {
                    bytes.extend((0..width).map(|_| self.below(256) as u8));
                    continue;
                }
            };
            bytes.extend((0..width).map(|at| [low, middle, high][usize::from(at > 0) * (1 + (at + 1) / width)]));
        }
        Buffer::from_slice_ref(bytes)
    }

    fn text(&mut self, data_type: &DataType, len: usize, nulls: Option<NullBuffer>) -> ArrayRef {
        const PIECES: [&str; 9] = ["a", "id-", "007", "42", "é漢", "\0", "\n", " ", "longer than twelve bytes"];
        let (most, mut cells) = (1 + self.below(5), Vec::new());
        for _ in 0..len {
            let pieces = (0..self.below(most + 1)).map(|_| PIECES[self.below(PIECES.len())]);
            cells.push(pieces.collect::<String>());
        }
        let (offsets, data, _) = StringArray::from_iter_values(cells).into_parts();
        let wide = OffsetBuffer::new(offsets.iter().map(|&offset| i64::from(offset)).collect());
        let binary =
            Buffer::from_iter(data.iter().map(|&byte| if byte == b'a' { self.below(256) as u8 } else { byte }));
        match data_type {
            DataType::Utf8 => Arc::new(StringArray::new(offsets, data, nulls)),
            DataType::LargeUtf8 => Arc::new(LargeStringArray::new(wide, data, nulls)),
            DataType::Utf8View => Arc::new(StringViewArray::from(&StringArray::new(offsets, data, nulls))),
            DataType::Binary => Arc::new(BinaryArray::new(offsets, binary, nulls)),
            DataType::LargeBinary => Arc::new(LargeBinaryArray::new(wide, binary, nulls)),
            _ => Arc::new(BinaryViewArray::from(&BinaryArray::new(offsets, binary, nulls))),
        }
    }

    fn offsets<O: OffsetSizeTrait>(&mut self, len: usize) -> OffsetBuffer<O> {
        OffsetBuffer::from_lengths((0..len).map(|_| self.below(4)))
    }

    fn list<O: OffsetSizeTrait>(&mut self, item: &FieldRef, len: usize, nulls: Option<NullBuffer>) -> ArrayRef {
        let offsets = self.offsets::<O>(len);
        let items = self.array(item.data_type(), offsets[len].as_usize());
        Arc::new(GenericListArray::new(item.clone(), offsets, items, nulls))
    }

    fn list_view<O: OffsetSizeTrait>(&mut self, item: &FieldRef, len: usize, nulls: Option<NullBuffer>) -> ArrayRef {
        let [offsets, sizes] = [len + 1, 4].map(|bound| (0..len).map(|_| O::usize_as(self.below(bound))).collect());
        Arc::new(GenericListViewArray::new(item.clone(), offsets, sizes, self.array(item.data_type(), len + 3), nulls))
    }

    fn record(&mut self, fields: &Fields, len: usize, nulls: Option<NullBuffer>) -> StructArray {
        let column = |field: &FieldRef| match field.is_nullable() {
            true => self.array(field.data_type(), len),
            false => self.unsliced(field.data_type(), len, None),
        };
        StructArray::try_new_with_length(fields.clone(), fields.iter().map(column).collect(), nulls, len).unwrap()
    }

    fn union(&mut self, fields: &UnionFields, mode: UnionMode, len: usize) -> ArrayRef {
        let ids: Vec<i8> = fields.iter().map(|(id, _)| id).collect();
        let ids = (0..len).map(|_| ids[self.below(ids.len())]).collect();
        let offsets = (mode == UnionMode::Dense).then(|| (0..len as i32).collect());
        let children = fields.iter().map(|(_, field)| self.array(field.data_type(), len)).collect();
        Arc::new(UnionArray::try_new(fields.clone(), ids, offsets, children).unwrap())
    }
}

fn integers(values: impl IntoIterator<Item = usize>, width: usize) -> Buffer {
    let values = values.into_iter();
    match width {
        1 => values.map(|value| value as u8).collect(),
        2 => values.map(|value| value as u16).collect(),
        4 => values.map(|value| value as u32).collect(),
        _ => values.map(|value| value as u64).collect(),
    }
}

//! What goes in comes out.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, RecordBatch, RecordBatchOptions, new_null_array};
use arrow_schema::DataType::{self, *};
use arrow_schema::{Field, IntervalUnit, Schema, TimeUnit, UnionFields, UnionMode};
use permafrost_crypto::Keyring;
use permafrost_model::{ArchiveReader, Batch, Chunk, ErrorKind, Labels, Loss, Quant, Statistics};
use proptest::prelude::*;

use super::support::*;
use crate::v2::{ArchiveError, Options, Writer, schema};

#[test]
fn tables_sources_labels_and_statistics_come_back() {
    let erasures = vec![permafrost_model::Erasure { time: 7, rows: 300, files: 1 }];
    let labels = Labels { created: -5, comment: "cores".into(), retention_days: 9, quant: Quant::Low, erasures };
    let (first, second) = ([readings(1, 50), readings(2, 0), numbers(3, 2, 40)], [numbers(4, 1, 3)]);
    let mut feeds = [Batches::new("a", &first), Batches::new("b", &second), Batches::new("c", &[])];
    feeds[0].table.losses.push(Loss { column: "reading".into(), max_error: 0.5 });
    feeds[0].table.partitioned_by.push("station_name".into());
    let (archive, _) = committed(|sink| {
        let mut writer = Box::new(Writer::new(sink, Options { labels: labels.clone(), ..Options::default() })?);
        feeds.iter_mut().try_for_each(|feed| writer.write_table(feed).map(drop))?;
        writer.finish()
    })
    .unwrap();

    let reader = open(&archive);
    assert!(archive.starts_with(b"PRMS\x02\x00") && archive.ends_with(b"SMRP"));
    assert_eq!(reader.summary().labels, Some(labels));
    assert_eq!(reader.tables().unwrap(), feeds.map(|feed| feed.table));
    assert_eq!([0, 1, 2].map(|table| batches_of(&reader, table).unwrap()), [&first[..], &second, &[]]);
    assert_eq!(reader.statistics(0, 2, 1).unwrap(), Statistics::of(first[2].columns.column(1)));
    assert!((400..500).contains(&reader.usage(0).unwrap()[0].bytes.unwrap()));
    assert_eq!(reader.find_damage().unwrap(), []);
}

#[test]
fn rows_without_columns_and_repeated_names_are_kept() {
    let options = RecordBatchOptions::new().with_row_count(Some(7));
    let no_columns = RecordBatch::try_new_with_options(Schema::empty().into(), vec![], &options).unwrap();
    let twins = [1, 2].map(|n| ("a", Arc::new(Int32Array::from(vec![n])) as ArrayRef));
    let batches = [no_columns.into(), RecordBatch::try_from_iter(twins).unwrap().into()];
    assert_eq!(thaw(&freeze(&batches, fast()), &Keyring::default()).unwrap(), batches);
}

#[test]
fn the_bytes_do_not_depend_on_the_thread_count() {
    let batches: Vec<_> = (0..8).map(|seed| readings(seed, 100)).collect();
    let with = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    assert_eq!(with(1).install(|| freeze(&batches, fast())), with(4).install(|| freeze(&batches, fast())));
}

#[test]
fn a_small_column_costs_less_than_a_digest() {
    let column = |index: i32| (format!("c{index}"), Arc::new(Int32Array::from(vec![index % 7])) as ArrayRef);
    let batches = [RecordBatch::try_from_iter((0..2000).map(column)).unwrap().into()];
    let archive = freeze(&batches, fast());
    assert!(archive.len() < 2000 * 12, "{}", archive.len());
    let reader = open(&archive);
    assert_eq!(batches_of(&reader, 0).unwrap(), batches);
    assert_eq!(reader.statistics(0, 0, 1999).unwrap(), Statistics::of(batches[0].columns.column(1999)));
}

#[test]
fn a_failed_check_commits_nothing_even_if_the_caller_goes_on() {
    struct Refusing(Batches);
    impl permafrost_model::Feed for Refusing {
        fn next_task(&mut self) -> permafrost_model::Result<Option<permafrost_model::ChunkTask>> {
            let check = |_: &Batch| Err(ArchiveError::ReadBack { part: "chunk" }.into());
            let refusing = move |chunk: Chunk| Chunk { check: Box::new(check), ..chunk };
            Ok(self.0.next_task()?.map(|job| Box::new(job.map(move |chunk| chunk.map(refusing))) as _))
        }
        fn window(&self) -> usize {
            1
        }
        fn finish(&mut self) -> permafrost_model::Result<permafrost_model::Table> {
            self.0.finish()
        }
    }
    let outcome = committed(|sink| {
        let mut writer = Box::new(Writer::new(sink, fast())?);
        let error = writer.write_table(&mut Refusing(Batches::new("a", &[readings(1, 5)]))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Mismatch);
        writer.finish()
    });
    assert!(outcome.is_err());
}

#[test]
fn an_index_on_no_column_is_refused() {
    let options = Options { indexes: vec!["raeding".into()], ..fast() };
    let error = committed(|sink| write(sink, &[readings(1, 5)], options, None)).unwrap_err();
    assert_eq!(error.to_string(), r#"there is no column "raeding"; did you mean "reading"?"#);
}

#[test]
fn an_ordered_dictionary_stays_ordered() {
    let field = Field::new_dictionary("size", Int8, Utf8, true).with_dict_is_ordered(true);
    let column = new_null_array(field.data_type(), 2);
    let batch = RecordBatch::try_new(Schema::new([Arc::new(field)]).into(), vec![column]).unwrap();
    let thawed = thaw(&freeze(&[batch.into()], fast()), &Keyring::default()).unwrap();
    assert_eq!(thawed[0].columns.schema().field(0).dict_is_ordered(), Some(true));
}

fn field(data_type: impl Strategy<Value = DataType>) -> impl Strategy<Value = Arc<Field>> {
    let metadata = prop::collection::btree_map(".{0,3}", ".{0,3}", 0..3);
    (".{0,3}", data_type, any::<bool>(), metadata).prop_map(|(name, data_type, nullable, metadata)| {
        Field::new(name, data_type, nullable).with_metadata(metadata).into()
    })
}

fn data_type() -> impl Strategy<Value = DataType> {
    let unit = prop::sample::select(&[TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Nanosecond][..]);
    let plain = vec![Null, UInt64, Float16, Time64(TimeUnit::Nanosecond), Interval(IntervalUnit::DayTime), Utf8View];
    let leaf = prop_oneof![
        prop::sample::select(plain),
        (unit, prop::option::of(".{0,3}")).prop_map(|(unit, zone)| Timestamp(unit, zone.map(Into::into))),
        (1..9_u8, -9..0_i8, 0..4_usize)
            .prop_map(|(p, s, width)| [Decimal32, Decimal64, Decimal128, Decimal256][width](p, s)),
        (0..i32::MAX).prop_map(FixedSizeBinary),
    ];
    leaf.prop_recursive(3, 12, 2, |inner| {
        (field(inner.clone()), field(inner), 0..11).prop_map(|(a, b, kind)| match kind {
            0 => List(a),
            1 => LargeList(a),
            2 => ListView(a),
            3 => LargeListView(a),
            4 => FixedSizeList(a, 3),
            5 => Struct([a, b].into()),
            6 => {
                Map(Field::new_struct("entries", [Field::clone(&a).with_nullable(false).into(), b], false).into(), true)
            }
            7 => Union(UnionFields::try_new([5, 2], [a, b]).unwrap(), UnionMode::Dense),
            8 => Union(UnionFields::try_new([0], [a]).unwrap(), UnionMode::Sparse),
            9 => Dictionary(UInt16.into(), a.data_type().clone().into()),
            _ => RunEndEncoded(Field::new("ends", Int32, false).into(), a),
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_schema_comes_back_and_an_altered_one_never_panics(
        fields in prop::collection::vec(field(data_type()), 0..4),
        at: prop::sample::Index,
        byte: u8,
    ) {
        let original = Schema::new(fields).with_metadata([("origin", "drill")]);
        let mut stored = schema::encode(&original).unwrap();
        prop_assert_eq!(&*schema::decode(&stored).unwrap(), &original);
        let at = at.index(stored.len());
        prop_assert!(schema::decode(&stored[..at]).is_err());
        stored[at] = byte;
        if let Ok(altered) = schema::decode(&stored) {
            prop_assert!(schema::encode(&altered).is_ok());
        }
    }
}

#[test]
fn a_schema_that_arrow_forbids_or_that_is_too_deep_is_refused() {
    let deep = (0..300).fold(Int8, |inner, _| DataType::new_list(inner, true));
    for data_type in [Time32(TimeUnit::Nanosecond), FixedSizeBinary(-1), Dictionary(Utf8.into(), Utf8.into()), deep] {
        let error = schema::encode(&Schema::new(vec![Field::new("a", data_type, true)])).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
    }
}

//! Indexes and statistics change what is read, and never what is found.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use permafrost_filter::Predicate;
use permafrost_model::arbitrary::seeded;
use permafrost_store::LoggedObject;
use proptest::option::of as maybe;
use proptest::prelude::*;

use super::support::*;
use crate::IndexKind::{Sorted, Trigram};
use crate::{Layout, Options, PageForm, Reader, Writer};

#[test]
fn a_lookup_reads_one_index_page_and_one_chunk() {
    let layout = Layout { indexes: vec![index("id", Sorted)], chunk_rows: Some(500), ..Layout::default() };
    let rows = trays((0..20_000).map(|row| row * 7919 % 20_000));
    let object = Arc::new(LoggedObject::new(write(&rows, Options { layout, ..Options::default() }).unwrap()));
    let reader = Reader::open(object.clone(), &no_keys()).unwrap();
    assert_eq!(object.take_reads().len(), 3, "the preamble, the trailer and the header");
    assert_eq!(query(&reader, 0, &Predicate::from_sql("id = 15838").unwrap()).unwrap(), [2]);
    assert_eq!(
        object.take_reads().len(),
        5,
        "the chunk directory, the index's directory, a page, statistics and a chunk"
    );
}

const TEXT: &str = "[aKki\u{212A}\u{130}\u{FFFD}🌿]{0,4}";

fn predicate() -> impl Strategy<Value = Predicate> {
    let operator = || prop::sample::select(vec!["=", "<", "<=", ">", ">=", "<>"]);
    let number = prop::sample::select(vec!["-1", "0", "2", "2.5", "'NaN'", "'Infinity'"]);
    let sql = prop_oneof![
        (operator(), -3..4).prop_map(|(operator, value)| format!("n {operator} {value}.5 OR n IN ({value}, 3)")),
        (operator(), number).prop_map(|(operator, value)| format!("f {operator} {value}")),
        (operator(), TEXT).prop_map(|(operator, text)| format!("s {operator} '{text}'")),
        TEXT.prop_map(|text| format!("s LIKE '{text}%' OR n IS NULL")),
        TEXT.prop_map(|text| format!("s ILIKE '%{text}%'")),
    ];
    let json = (prop::sample::select(vec!["eq", "lt", "gte", "contains", "icontains", "startsWith"]), TEXT)
        .prop_map(|(operator, text)| format!(r#"{{"s": {{"{operator}": "{text}"}}}}"#));
    prop_oneof![
        2 => sql.prop_map(|text| Predicate::from_sql(&text).unwrap()),
        1 => json.prop_map(|text| Predicate::from_json(&text).unwrap()),
    ]
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_query_finds_what_a_scan_finds(
        cells in prop::collection::vec((maybe(-3..4_i64), maybe(0..6_usize), maybe(TEXT)), 60),
        predicates in prop::collection::vec(predicate(), 25),
        pages in prop::sample::select(vec![PageForm::Plain, PageForm::Deltas]),
    ) {
        let floats = [-1.0, -0.0, 0.0, 2.5, f64::NAN, f64::INFINITY];
        let rows = RecordBatch::try_from_iter([
            ("n", Arc::new(Int64Array::from_iter(cells.iter().map(|row| row.0))) as ArrayRef),
            ("f", Arc::new(Float64Array::from_iter(cells.iter().map(|row| Some(floats[row.1?]))))),
            ("s", Arc::new(StringArray::from_iter(cells.iter().map(|row| row.2.clone())))),
        ]).unwrap();
        let indexes = vec![index("n", Sorted), index("f", Sorted), index("s", Sorted), index("s", Trigram)];
        let layout = Layout { indexes, chunk_rows: Some(2), ..Layout::default() };
        let options = Options { pages, layout, ..Options::default() };
        let file = written(|sink| Writer::new(sink, options), |writer| {
            writer.output.page_bytes = 48;
            writer.write_batch("", &rows)
        });
        let reader = open(&file.unwrap(), &no_keys()).unwrap();
        let features = &reader.contents().unwrap().header.reader_features;
        prop_assert_eq!(features.len(), usize::from(pages == PageForm::Deltas));
        for predicate in predicates {
            let filter = predicate.bind(&rows.schema()).unwrap();
            let scanned = filter.matches(rows.project(filter.columns()).unwrap().columns(), rows.num_rows()).unwrap();
            let found = query(&reader, 0, &predicate).unwrap();
            prop_assert_eq!(found, Vec::from_iter(scanned.set_indices()), "{:?}", predicate);
        }
    }
}

#[test]
fn a_page_of_differences_is_laid_out_as_the_specification_says() {
    use crate::index::pages::PageBuilder;
    use crate::index::postings::PostingsBuilder;
    use crate::values::key::KeyForm;

    let page = |keys: [KeyForm<'static>; 2]| {
        let mut page = PageBuilder::default();
        for (key, rows) in keys.into_iter().zip([&[5, 9][..], &[2]]) {
            let mut postings = PostingsBuilder::default();
            rows.iter().for_each(|row| postings.push(*row));
            page.push(key, &postings, PageForm::Deltas);
        }
        page.to_payload(PageForm::Deltas)
    };
    assert_eq!(page([-2, 8].map(KeyForm::Int)), [1, 2, 3, 2, 10, 4, 10, 1, 5]);
    assert_eq!(
        page([b"ab", b"ac"].map(|text| KeyForm::Text(text.into()))),
        [1, 2, 0, 2, b'a', b'b', 2, 10, 4, 1, 1, b'c', 1, 5]
    );
}

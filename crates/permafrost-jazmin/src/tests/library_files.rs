//! Files that JAZMIN's own library wrote open with each of their keys, and with no other.

use permafrost_filter::Predicate;
use permafrost_model::{ArchiveReader, ErrorKind};

use super::support::*;
use crate::Reader;

#[test]
fn each_key_sees_its_rows_columns_and_files() {
    for case in cases() {
        for way in &case.opens {
            let reader = open(&library_file(&case.file), &way.keys()).unwrap();
            way.views.iter().enumerate().for_each(|(table, view)| check_view(&reader, table, view, &case.file));
            let files = reader.files().unwrap();
            assert_eq!(way.files, files.iter().map(|file| (file.path.clone(), file.sha256().into())).collect());
            assert_eq!(reader.find_damage().unwrap().len(), usize::from(case.file.contains("torn")), "{}", case.file);
        }
    }
}

fn check_view(reader: &Reader, table: usize, view: &View, file: &str) {
    let (ids, rows): (Vec<u64>, _) =
        (view.rows.iter().flat_map(|&(start, end)| start..end).collect(), read_all(reader, table).unwrap());
    assert_eq!((rows.num_rows(), reader.tables().unwrap()[table].rows), (ids.len(), ids.len() as u64), "{file}");
    assert_eq!(reader.hidden_rows(table).unwrap(), view.hidden, "{file}");
    assert!(rows.schema().fields().iter().map(|field| field.name()).eq(&view.columns), "{file}");
    for Query { filter, rows } in &view.queries {
        let found = query(reader, table, &Predicate::from_json(filter).unwrap());
        assert_eq!(&found.ok().map(|found| found.into_iter().map(|row| ids[row]).collect()), rows, "{file}: {filter}");
    }
}

#[test]
fn other_secrets_are_refused() {
    for case in cases().into_iter().filter(|case| case.file != "plain.jzm") {
        for way in &case.refused {
            let outcome = open(&library_file(&case.file), &way.keys()).and_then(|reader| reader.tables().map(drop));
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Key, "{}", case.file);
        }
    }
}

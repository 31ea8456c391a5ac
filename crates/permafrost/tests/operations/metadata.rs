//! What typed sources say beside their values is kept, or else the operation says that it is not.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Float64Array, Int8Array, Int64Array, RecordBatch, StringArray};
use arrow_ipc::writer::FileWriter;
use arrow_schema::DataType;
use permafrost::*;
use permafrost_store::MemorySink;

use crate::Folder;

impl Folder {
    /// An Arrow file with one column, `v`.
    fn arrow(&self, name: &str, values: ArrayRef, metadata: &[(&str, &str)], footer: Option<&str>) -> Place {
        let batch = RecordBatch::try_from_iter([("v", values)]).unwrap();
        let metadata = metadata.iter().map(|(key, text)| (key.to_string(), text.to_string()));
        let schema = batch.schema().as_ref().clone().with_metadata(HashMap::<_, _>::from_iter(metadata));
        let file = std::fs::File::create(self.0.path().join(name)).unwrap();
        let mut writer = FileWriter::try_new(file, &schema).unwrap();
        footer.into_iter().for_each(|text| writer.write_metadata("remark", text));
        writer.write(&batch).unwrap();
        writer.finish().unwrap();
        self.place(name)
    }

    /// Two rows that pandas numbers from `start`, in an index named `id`.
    fn indexed(&self, start: i64) -> Place {
        let range = format!(r#"{{"kind":"range","name":"id","start":{start},"stop":{},"step":1}}"#, start + 2);
        let description = format!(r#"{{"columns":[],"index_columns":[{range}]}}"#);
        self.arrow(&format!("{start}.arrow"), numbers(&[1, 2]), &[("pandas", &description)], None)
    }

    fn freeze(&self, inputs: &[&Place], format: &str, name: &str) -> Place {
        let choice = ContainerChoice { format: Some(format.into()), ..ContainerChoice::default() };
        let (container, _) = choice.resolve(&Place::Pipe).unwrap();
        let table = Some("t".into());
        let options = FreezeOptions { container, table, overwrite: Overwrite::Yes, ..FreezeOptions::default() };
        freeze(inputs.iter().map(|&input| input.clone().into()).collect(), &self.place(name), &options).unwrap();
        self.place(name)
    }
}

fn numbers(values: &[i64]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

fn held(archive: &Place, original: &Place) -> Result<Held, Shortfall> {
    let options = VerifyOptions { against: vec![original.clone()], values: true, ..VerifyOptions::default() };
    verify(archive, &options).unwrap().originals.remove(0)
}

fn add(archive: &Place, input: &Place) -> Result<FreezeReport> {
    append(archive, vec![input.clone().into()], &AppendOptions::default())
}

fn open(archives: &[&Place]) -> Collection {
    Collection::open(&Vec::from_iter(archives.iter().copied().cloned()), &Keys::default()).unwrap()
}

fn csv(archive: &Place, condition: &str) -> String {
    let sink = MemorySink::default();
    let query = Query { filter: Some(Predicate::from_sql(condition).unwrap()), ..Query::default() };
    thaw_into(open(&[archive]), Box::new(sink.clone()), &ThawOptions { query, ..ThawOptions::default() }).unwrap();
    String::from_utf8(sink.committed().unwrap().into()).unwrap()
}

#[test]
fn an_archive_must_stay_if_its_copy_lacks_the_metadata_of_a_source() {
    let folder = Folder::new();
    let [kg, lb] = ["kg", "lb"].map(|unit| folder.arrow(unit, numbers(&[1]), &[("unit", unit)], None));
    for format in ["1.3", "jzm"] {
        let mixed = folder.freeze(&[&kg, &lb], "2", "mixed");
        let copy = folder.freeze(&[&mixed], format, "copy");
        assert_eq!(held(&copy, &mixed), Err(Shortfall::MetadataDiffers("unit".into())));
        let alike = folder.freeze(&[&kg, &kg], "2", "alike");
        assert_eq!(held(&folder.freeze(&[&alike], format, "copy"), &alike), Ok(Held::Values));
    }
}

#[test]
fn a_file_must_stay_if_its_footer_has_metadata() {
    let folder = Folder::new();
    for (footer, expected) in [(None, Ok(Held::Values)), (Some("draft"), Err(Shortfall::MetadataOutsideSchema))] {
        let file = folder.arrow("a.arrow", numbers(&[1]), &[], footer);
        assert_eq!(held(&folder.freeze(&[&file], "2", "a"), &file), expected);
    }
}

#[test]
fn a_file_must_stay_if_its_categories_are_lost() {
    let folder = Folder::new();
    let categories = Arc::new(StringArray::from(vec!["z", "unused", "a"]));
    let file =
        folder.arrow("a.arrow", Arc::new(DictionaryArray::new(Int8Array::from(vec![2, 0]), categories)), &[], None);
    assert_eq!(held(&folder.freeze(&[&file], "2", "a"), &file), Ok(Held::Values));
    for format in ["1.3", "jzm"] {
        assert_eq!(held(&folder.freeze(&[&file], format, "a"), &file), Err(Shortfall::CategoriesDiffer("v".into())));
    }
}

#[test]
fn jazmin_takes_no_rows_on_another_map() {
    let folder = Folder::new();
    let [first, second] = ["A", "B"].map(|crs| {
        folder.arrow(crs, numbers(&[1]), &[("geo", &format!(r#"{{"columns":{{"v":{{"crs":"{crs}"}}}}}}"#))], None)
    });
    let archive = folder.freeze(&[&first], "jzm", "a");
    assert!(add(&archive, &second).unwrap_err().to_string().contains("another map"));
    assert_eq!(add(&archive, &first).unwrap().rows, 1);
}

#[test]
fn jazmin_keeps_a_range_index_or_refuses_the_rows() {
    let folder = Folder::new();
    let [first, second, third] = [100, 102, 200].map(|start| folder.indexed(start));
    let plain = folder.arrow("plain.arrow", numbers(&[1]), &[], None);
    for (stored, new) in [(&first, &second), (&first, &plain), (&plain, &second)] {
        assert_eq!(add(&folder.freeze(&[stored], "jzm", "a"), new).unwrap_err().kind(), ErrorKind::Unfit);
    }
    let archive = folder.freeze(&[&first, &second], "jzm", "a");
    add(&archive, &third).unwrap();
    assert_eq!(csv(&archive, "v = 2"), "v,id\n2,101\n2,103\n2,201\n");
}

#[test]
fn a_query_keeps_the_range_index_of_a_lone_source() {
    let folder = Folder::new();
    for format in ["2", "1.3", "jzm"] {
        let archive = folder.freeze(&[&folder.indexed(103)], format, "a");
        assert_eq!(csv(&archive, "v > 1"), "v,id\n2,104\n", "{format}");
        assert_eq!(csv(&archive, "id = 103"), "v,id\n1,103\n", "{format}");
    }
}

#[test]
fn integers_without_recorded_bounds_become_floats_if_they_fit() {
    let folder = Folder::new();
    let floats = folder.arrow("floats.arrow", Arc::new(Float64Array::from(vec![0.5])), &[], None);
    let frozen_floats = folder.freeze(&[&floats], "1.3", "floats");
    let type_of = |archives: &[&Place]| open(archives).table(None).unwrap().schema().field(0).data_type().clone();
    for (largest, expected) in [(2, DataType::Float64), ((1 << 53) + 1, DataType::Utf8)] {
        let archive = folder.freeze(&[&folder.arrow("a.arrow", numbers(&[1, largest]), &[], None)], "1.3", "a");
        assert_eq!(type_of(&[&archive, &frozen_floats]), expected);
        add(&archive, &floats).unwrap();
        assert_eq!(type_of(&[&archive]), expected);
    }
}

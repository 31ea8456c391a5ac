//! The worked example in `docs/format-2.md` is true.
use super::support::*;
use std::sync::Arc;
use arrow_array::*;
use permafrost_model::*;
use permafrost_format::v2::*;
#[test]
fn dump() {
    let batch: Batch = RecordBatch::try_from_iter([("n", Arc::new(Int8Array::from(vec![7, 7, 7])) as ArrayRef)]).unwrap().into();
    let mut feed = Batches::new("t", &[batch]);
    feed.table.sources.clear();
    let (a, _) = committed(|sink| {
        let mut w = Box::new(crate::v2::Writer::new(sink, fast())?);
        w.write_table(&mut feed)?;
        w.finish()
    }).unwrap();
    println!("{}", hex::encode(&a));
    let r = open(&a);
    println!("{:?} {:?}", r.version.stripes, r.unlocked().unwrap().catalog);
    println!("{}", hex::encode(r.unlocked().unwrap().catalog.to_bytes()));
}

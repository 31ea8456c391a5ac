//! Reading the footer. The library builds the schema by recursion without a limit, so its depth is measured first.

use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaData, ParquetMetaDataReader};
use permafrost_store::Object;

use super::thrift::Thrift;
use crate::typed::guard::Attempt;

/// Levels of groups. A list takes two, and Arrow's own encoding of schemas stops at about 60.
const MAX_DEPTH: usize = 128;

/// Field numbers in Parquet's `FileMetaData` and `SchemaElement`.
const SCHEMA_FIELD: i64 = 2;
const CHILD_COUNT_FIELD: i64 = 5;

pub(super) fn read_footer(object: &dyn Object) -> Attempt<ParquetMetaData> {
    let end = object.size().checked_sub(FOOTER_SIZE as u64).ok_or("it is too short")?;
    let tail = FooterTail::try_new(object.read(end..object.size())?[..].try_into()?)?;
    if tail.is_encrypted_footer() {
        return Err("it is encrypted; decrypt it first".into());
    }
    let start = end.checked_sub(tail.metadata_length() as u64).ok_or("its footer is longer than the file")?;
    let footer = object.read(start..end)?;
    if schema_depth(&mut Thrift(&footer)).ok_or("its footer is damaged")? > MAX_DEPTH {
        return Err(format!("its columns are nested more than {MAX_DEPTH} levels deep").into());
    }
    Ok(ParquetMetaDataReader::decode_metadata(&footer)?)
}

/// The schema is a tree written as a list, each element with its number of children.
fn schema_depth(thrift: &mut Thrift) -> Option<usize> {
    let mut field = 0;
    loop {
        let kind = thrift.field(&mut field)??;
        if field == SCHEMA_FIELD {
            break;
        }
        thrift.skip(kind, 0)?;
    }
    let (mut awaited, mut deepest) = (Vec::<i64>::new(), 0);
    for _ in 0..thrift.list()?.0 {
        let (mut field, mut children) = (0, 0);
        while let Some(kind) = thrift.field(&mut field)? {
            match field {
                CHILD_COUNT_FIELD => children = thrift.signed()?,
                _ => thrift.skip(kind, 0)?,
            }
        }
        if let Some(siblings) = awaited.last_mut() {
            *siblings -= 1;
        }
        awaited.push(children.max(0));
        deepest = deepest.max(awaited.len());
        while awaited.pop_if(|children| *children == 0).is_some() {}
    }
    Some(deepest)
}

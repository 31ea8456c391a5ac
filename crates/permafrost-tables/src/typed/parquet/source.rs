//! An object as the library's source of bytes.

use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use permafrost_model::check_room;
use permafrost_store::{Object, ObjectReader};

use super::thrift::Thrift;

/// A stream is opened for each page header, and few headers are longer.
const PAGE_HEADER_BYTES: usize = 1024;

/// Field numbers in Parquet's `PageHeader`. A dictionary's own header starts with its number of values.
const UNCOMPRESSED_SIZE_FIELD: i64 = 2;
const DICTIONARY_FIELD: i64 = 7;
/// The most that the library sets aside for a dictionary's value.
const VALUE_BYTES: u64 = 16;

#[derive(Clone)]
pub(super) struct Source(pub Arc<dyn Object>);

impl Source {
    pub fn pages(&self, column: &ColumnChunkMetaData, rows: i64) -> Result<SerializedPageReader<Self>> {
        SerializedPageReader::new(Arc::new(self.clone()), column, rows.try_into()?, None)
    }
}

impl Length for Source {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for Source {
    type T = BufReader<ObjectReader>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut reader = ObjectReader::new(self.0.clone());
        reader.seek(SeekFrom::Start(start))?;
        let mut reader = BufReader::with_capacity(PAGE_HEADER_BYTES, reader);
        let mut claimed = 0;
        read_claims(&mut Thrift(reader.fill_buf()?), &mut claimed);
        check_room(claimed.try_into()?).map_err(|error| ParquetError::General(error.to_string()))?;
        Ok(reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.0.read(start..start.saturating_add(length as u64)).map_err(|error| ParquetError::External(error.into()))
    }
}

/// Raises `bytes` to what the library will allocate on the word of a page header, as far as that can be read.
fn read_claims(header: &mut Thrift, bytes: &mut u64) -> Option<()> {
    let mut field = 0;
    loop {
        let kind = header.field(&mut field)??;
        match field {
            UNCOMPRESSED_SIZE_FIELD => *bytes = header.signed()?.unsigned_abs().max(*bytes),
            DICTIONARY_FIELD => {
                header.field(&mut 0)?;
                *bytes = header.signed()?.unsigned_abs().saturating_mul(VALUE_BYTES).max(*bytes);
                return Some(());
            }
            _ => header.skip(kind, 0)?,
        }
    }
}

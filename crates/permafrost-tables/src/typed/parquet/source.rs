//! An object as the library's source of bytes.

use std::io::{BufReader, Seek, SeekFrom};
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use permafrost_store::{Object, ObjectReader};

/// A stream is opened for each page header, and few headers are longer.
const PAGE_HEADER_BYTES: usize = 1024;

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
        Ok(BufReader::with_capacity(PAGE_HEADER_BYTES, reader))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.0.read(start..start.saturating_add(length as u64)).map_err(|error| ParquetError::External(error.into()))
    }
}

//! Decodes a Parquet file's row groups: small ones ahead of their turn on idle threads, and others a step at a time.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::basic::Type as PhysicalType;
use parquet::column::page::PageReader;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use permafrost_model::{check_room, default_window, record_batch};

use super::source::Source;
use crate::typed::guard::{Attempt, catching};
use crate::typed::{ChunkLimits, size_of_rows};

/// Rows are decoded in small steps and joined afterwards, because only their mean size is known beforehand.
const STEP_ROWS: u64 = 4096;
const STEPS_PER_CHUNK: u64 = 8;
/// A guess at what a decoded value takes, where the file does not say.
const VALUE_BYTES: u64 = 8;
/// The groups that are decoded ahead take at most as much memory as so many of the largest chunks, and this much.
const CHUNKS_AHEAD: usize = 3;
const MAX_BYTES_AHEAD: usize = 64 << 20;

/// What it takes to decode any of the groups.
pub(super) struct ParquetFile {
    pub(super) source: Source,
    pub(super) metadata: ArrowReaderMetadata,
    pub(super) schema: SchemaRef,
    pub(super) limits: ChunkLimits,
}

/// The batches of all groups, in order.
pub(super) struct RowGroups {
    file: Arc<ParquetFile>,
    /// How many groups have had their turn.
    opened: usize,
    /// The groups after those, each with its likely size.
    ahead: VecDeque<(u64, Arc<Early>)>,
    ready: std::vec::IntoIter<RecordBatch>,
    /// What remains of the latest group, after the batches that are ready.
    rest: Option<Group>,
}

/// A group's batches, which whoever comes first decodes. `None` if that failed or took far more memory than was likely:
/// the group is then decoded in its turn.
type Early = LazyLock<Option<Vec<RecordBatch>>, Box<dyn FnOnce() -> Option<Vec<RecordBatch>> + Send>>;

struct Group {
    index: usize,
    reader: Option<ParquetRecordBatchReader>,
    /// The rows that it has yet to give.
    awaited: i64,
}

impl RowGroups {
    pub(super) fn new(file: ParquetFile) -> Self {
        Self { file: file.into(), opened: 0, ahead: VecDeque::new(), ready: Vec::new().into_iter(), rest: None }
    }

    pub(super) fn next_batch(&mut self) -> Attempt<Option<RecordBatch>> {
        loop {
            if let Some(batch) = self.ready.next() {
                return Ok(Some(batch));
            }
            if let Some(mut group) = self.rest.take()
                && let Some(batch) = group.next_batch(&self.file.schema)?
            {
                self.rest = Some(group);
                return Ok(Some(batch));
            }
            if self.opened == self.file.groups().len() {
                return Ok(None);
            }
            let early = self.ahead.pop_front();
            self.opened += 1;
            self.look_ahead();
            match early.and_then(|(_, early)| LazyLock::force(&early).clone()) {
                Some(batches) => self.ready = batches.into_iter(),
                None => self.rest = Some(self.file.open(self.opened - 1)?),
            }
        }
    }

    fn look_ahead(&mut self) {
        let room = self.file.limits.bytes.saturating_mul(CHUNKS_AHEAD).min(MAX_BYTES_AHEAD) as u64;
        while self.ahead.len() < default_window() {
            let index = self.opened + self.ahead.len();
            let Some(Ok(bytes)) = self.file.groups().get(index).map(|group| catching(|| self.file.likely_bytes(group)))
            else {
                return;
            };
            if bytes > room - self.ahead.iter().map(|(bytes, _)| bytes).sum::<u64>() {
                return;
            }
            let file = self.file.clone();
            let early =
                Arc::new(Early::new(Box::new(move || catching(|| file.decode_whole(index, 4 * bytes)).ok()?)));
            let wanted = Arc::downgrade(&early);
            rayon::spawn(move || _ = wanted.upgrade().map(|early| LazyLock::force(&early).is_some()));
            self.ahead.push_back((bytes, early));
        }
    }
}

impl Group {
    fn next_batch(&mut self, schema: &SchemaRef) -> Attempt<Option<RecordBatch>> {
        let batch = self.reader.as_mut().and_then(Iterator::next).transpose()?;
        self.awaited -= batch.as_ref().map_or(0, |batch| batch.num_rows() as i64);
        if self.awaited < 0 || (batch.is_none() && self.awaited > 0) {
            return Err(format!("row group {} does not have the rows that it declares", self.index + 1).into());
        }
        Ok(batch.map(|batch| record_batch(schema.clone(), batch.columns().to_vec(), batch.num_rows())).transpose()?)
    }
}

impl ParquetFile {
    fn groups(&self) -> &[RowGroupMetaData] {
        self.metadata.metadata().row_groups()
    }

    fn open(&self, index: usize) -> Attempt<Group> {
        let group = &self.groups()[index];
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.source.clone(), self.metadata.clone());
        let reader = match group.num_rows() {
            ..=0 => None,
            _ => Some(builder.with_row_groups(vec![index]).with_batch_size(self.step_rows(group)?).build()?),
        };
        Ok(Group { index, reader, awaited: group.num_rows() })
    }

    /// `None` if it takes more than `most_bytes`.
    fn decode_whole(&self, index: usize, most_bytes: u64) -> Attempt<Option<Vec<RecordBatch>>> {
        let mut group = self.open(index)?;
        let mut batches = Vec::new();
        let mut bytes = 0_u64;
        while let Some(batch) = group.next_batch(&self.schema)? {
            bytes = bytes.saturating_add(size_of_rows(&batch) as u64);
            if bytes > most_bytes {
                return Ok(None);
            }
            batches.push(batch);
        }
        Ok(Some(batches))
    }

    fn likely_bytes(&self, group: &RowGroupMetaData) -> Attempt<u64> {
        let add = |sum: u64, column| Ok(sum.saturating_add(self.decoded_bytes(column, group.num_rows())?));
        group.columns().iter().try_fold(0, add)
    }

    fn step_rows(&self, group: &RowGroupMetaData) -> Attempt<usize> {
        let row_bytes = self.likely_bytes(group)?.div_ceil(group.num_rows().unsigned_abs()).max(1);
        check_room(row_bytes.try_into()?)?;
        let chunk_bytes = self.limits.bytes_for(self.schema.fields().len());
        Ok((chunk_bytes as u64 / STEPS_PER_CHUNK / row_bytes).clamp(1, STEP_ROWS) as usize)
    }

    /// An estimate. A column's stored size says little, since a dictionary holds a long value only once.
    fn decoded_bytes(&self, column: &ColumnChunkMetaData, rows: i64) -> Attempt<u64> {
        let value_bytes = match (column.column_type(), column.unencoded_byte_array_data_bytes()) {
            (_, Some(bytes)) => return Ok(bytes.unsigned_abs()),
            (PhysicalType::FIXED_LEN_BYTE_ARRAY, _) => column.column_descr().type_length().unsigned_abs().into(),
            (PhysicalType::BYTE_ARRAY, _) => {
                let first = self.source.pages(column, rows)?.get_next_page()?;
                first.map_or(0, |page| page.buffer().len() as u64 / u64::from(page.num_values().max(1)))
            }
            _ => VALUE_BYTES,
        };
        Ok(column
            .num_values()
            .unsigned_abs()
            .saturating_mul(value_bytes)
            .max(column.uncompressed_size().unsigned_abs()))
    }
}

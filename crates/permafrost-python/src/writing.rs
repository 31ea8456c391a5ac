//! `freeze`, `append` and `compact`.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;
use permafrost::jzm::ColumnGroup;
use permafrost::{
    AppendOptions, CompactOptions, ContainerChoice, Error, ErrorKind, FolderOptions, FreezeOptions, FreezeReport,
    Input, Level, Place, Quant, Result, TypedRows,
};
use pyo3::prelude::*;
use pyo3::types::PyIterator;
use pyo3_arrow::{PyRecordBatch, PySchema};

use crate::errors::usage;
use crate::options::{Common, Notices, ReadArguments, describe, named, overwrite};
use crate::threads::Caller;

/// A path or URL, or a name with a schema and an iterator of batches.
#[derive(FromPyObject)]
pub enum Source {
    Place(PathBuf),
    Rows(String, PySchema, Py<PyIterator>),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct FreezeArguments {
    format: Option<String>,
    level: Option<String>,
    codec: Option<String>,
    quant: String,
    chunk_rows: Option<usize>,
    table: Option<String>,
    partition_by: Vec<String>,
    keep_order: bool,
    index: Vec<String>,
    parity: Option<u8>,
    predictors: Vec<(String, String)>,
    comment: Option<String>,
    retention_days: Option<u32>,
    sorted_by: Vec<String>,
    metadata: Option<String>,
    compact_indexes: bool,
    shared: bool,
    column_groups: Vec<(String, Vec<String>)>,
    decrypt: bool,
    drop_files: bool,
    storage_class: Option<String>,
    folders: FolderArguments,
    force: bool,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct FolderArguments {
    exclude: Vec<String>,
    repack: bool,
}

impl From<FolderArguments> for FolderOptions {
    fn from(FolderArguments { exclude, repack }: FolderArguments) -> Self {
        Self { exclude, repack }
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct AppendArguments {
    table: Option<String>,
    level: Option<String>,
    chunk_rows: Option<usize>,
    folders: FolderArguments,
    create: bool,
    replace: bool,
    despite_retention: bool,
    keep_versions: bool,
    compact: bool,
    force: bool,
}

#[derive(IntoPyObject)]
pub struct Report {
    rows: u64,
    total_rows: u64,
    files: u64,
    unchanged_files: u64,
    replaced_files: u64,
    columns: usize,
    chunks: Option<usize>,
    source_bytes: u64,
    archive_bytes: u64,
    notices: Notices,
}

#[pyfunction]
pub fn freeze(
    py: Python<'_>,
    sources: Vec<Source>,
    output: PathBuf,
    given: FreezeArguments,
    read: ReadArguments,
    common: Common,
) -> PyResult<Report> {
    common.run(py, |caller, resources| {
        let output = given
            .storage_class
            .iter()
            .try_fold(Place::from(&output), |place, class| place.with_storage_class(class))?;
        let (container, level) = given.choice()?.resolve(&output)?;
        let options = FreezeOptions {
            container,
            level,
            chunk_rows: given.chunk_rows,
            table: given.table,
            read: read.options()?,
            folders: given.folders.into(),
            quant: named("quant", &given.quant, &Quant::ALL, Quant::name)?,
            partition_by: given.partition_by,
            keep_order: given.keep_order,
            comment: given.comment,
            retention_days: given.retention_days,
            created: None,
            keys: common.keys.keys_apart_from(&output)?,
            decrypt: given.decrypt,
            drop_files: given.drop_files,
            overwrite: overwrite(given.force),
            resources,
        };
        permafrost::freeze(inputs(sources, &caller), &output, &options).map(Report::from)
    })
}

#[pyfunction]
pub fn append(
    py: Python<'_>,
    sources: Vec<Source>,
    archive: PathBuf,
    given: AppendArguments,
    read: ReadArguments,
    common: Common,
) -> PyResult<Report> {
    common.run(py, |caller, resources| {
        let options = AppendOptions {
            table: given.table,
            read: read.options()?,
            level: level(given.level.as_deref())?,
            chunk_rows: given.chunk_rows,
            folders: given.folders.into(),
            create: given.create,
            replace: given.replace,
            despite_retention: given.despite_retention,
            keep_versions: given.keep_versions,
            never_compact: !given.compact,
            allow_repeats: given.force,
            stored: None,
            keys: common.keys.keys()?,
            resources,
        };
        permafrost::append(&Place::from(&archive), inputs(sources, &caller), &options).map(Report::from)
    })
}

/// Returns the archive's length before and after, and the notices.
#[pyfunction]
pub fn compact(
    py: Python<'_>,
    archive: PathBuf,
    level_name: Option<String>,
    chunk_rows: Option<usize>,
    read: ReadArguments,
    common: Common,
) -> PyResult<(u64, u64, Notices)> {
    common.run(py, |_, resources| {
        let level = level(level_name.as_deref())?;
        let options = CompactOptions { level, chunk_rows, read: read.options()?, keys: common.keys.keys()?, resources };
        let report = permafrost::compact(&Place::from(&archive), &options)?;
        Ok((report.bytes_before, report.archive_bytes, describe(&report.notices)))
    })
}

impl FreezeArguments {
    fn choice(&self) -> Result<ContainerChoice> {
        let predictors =
            self.predictors.iter().map(|(column, name)| Ok((column.clone(), name.parse().map_err(usage)?)));
        let groups = self.column_groups.iter().cloned().map(|(name, columns)| ColumnGroup { name, columns });
        Ok(ContainerChoice {
            format: self.format.clone(),
            level: level(self.level.as_deref())?,
            codec: self.codec.clone(),
            indexes: self.index.clone(),
            parity: self.parity,
            predictors: predictors.collect::<Result<_>>()?,
            chunk_rows: self.chunk_rows,
            sorted_by: self.sorted_by.clone(),
            metadata: self.metadata.clone(),
            compact_indexes: self.compact_indexes,
            shared: self.shared,
            column_groups: groups.collect(),
        })
    }
}

fn level(name: Option<&str>) -> Result<Option<Level>> {
    name.map(|name| named("level", name, &Level::ALL, Level::name)).transpose()
}

fn inputs(sources: Vec<Source>, caller: &Caller) -> Vec<Input> {
    let input = |source| match source {
        Source::Place(path) => Input::Place(Place::from(&path)),
        Source::Rows(name, schema, batches) => Input::Rows { name, rows: rows(schema.into(), batches, caller.clone()) },
    };
    sources.into_iter().map(input).collect()
}

/// Each batch is drawn on the calling thread, and its buffers are borrowed, not copied.
fn rows(schema: SchemaRef, batches: Py<PyIterator>, caller: Caller) -> TypedRows {
    let (batches, wanted) = (Arc::new(batches), schema.clone());
    let next = move || {
        let batches = batches.clone();
        let batch = caller.ask(move |py| {
            let batch = batches.bind(py).clone().next().transpose()?;
            batch.map(|batch| batch.extract::<PyRecordBatch>().map(RecordBatch::from)).transpose()
        });
        let conform = |batch: RecordBatch| {
            let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            RecordBatch::try_new_with_options(wanted.clone(), batch.columns().to_vec(), &options)
                .map_err(|error| Error::new(ErrorKind::Input, error))
        };
        Some(batch.transpose()?.and_then(conform))
    };
    TypedRows { schema, batches: Box::new(std::iter::from_fn(next)) }
}

impl From<FreezeReport> for Report {
    fn from(report: FreezeReport) -> Self {
        Self {
            chunks: report.chunks,
            rows: report.rows,
            files: report.files,
            unchanged_files: report.unchanged_files,
            replaced_files: report.replaced_files,
            total_rows: report.tables.iter().map(|table| table.rows).sum(),
            columns: report.tables.iter().map(|table| table.schema.fields().len()).sum(),
            source_bytes: report.source_bytes,
            archive_bytes: report.archive_bytes,
            notices: describe(&report.notices),
        }
    }
}

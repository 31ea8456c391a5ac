//! Reading: open tables, their batches, and `thaw` to a file.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::Mutex;

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use permafrost::{Collection, CollectionTable, Keys, Place, Predicate, Query, Resources, Result, ThawOptions};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3_arrow::{PyRecordBatch, PyRecordBatchReader, PySchema};

use crate::errors::usage;
use crate::options::{Common, Notices, QueryArguments, describe, overwrite, places};
use crate::threads::Workers;
use crate::wording::python;

type Rest = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// One table of one or many archives.
#[pyclass(frozen, module = "permafrost_archive._native")]
pub struct Table {
    pub collection: Collection,
    pub table: CollectionTable,
    pub schema: SchemaRef,
    pub threads: Option<usize>,
}

/// A scan in progress.
#[pyclass(frozen, module = "permafrost_archive._native")]
pub struct Batches(SchemaRef, Mutex<Option<Scanning>>);

/// The scan is dropped first, so that its pool is idle when it is handed back.
struct Scanning {
    rest: Rest,
    workers: Workers,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct OpenArguments {
    paths: Vec<PathBuf>,
    pub table: Option<String>,
    pub source: Option<String>,
    allow_partial: bool,
}

impl OpenArguments {
    pub fn open(&self, keys: &Keys, resources: Resources) -> Result<Collection> {
        let collection = Collection::open(&places(&self.paths), keys)?.with_resources(resources);
        Ok(if self.allow_partial { collection.allow_partial() } else { collection })
    }
}

#[pymethods]
impl Table {
    #[new]
    fn open(py: Python<'_>, given: OpenArguments, common: Common) -> PyResult<Self> {
        common.run(py, |_, _| {
            // It outlives this call, whose pool goes on to serve others.
            let resources = Resources { memory: common.memory, ..Resources::default() };
            let collection = given.open(&common.keys.keys()?, resources)?;
            let table = collection.table_with(given.table.as_deref(), given.source.as_deref())?;
            let schema = table.schema();
            Ok(Self { collection, table, schema, threads: common.threads })
        })
    }

    fn schema(&self) -> PySchema {
        self.schema.clone().into()
    }

    fn own_schemas(&self) -> Vec<PySchema> {
        self.table.own_schemas().into_iter().map(PySchema::from).collect()
    }

    /// Whether any of the archives is.
    fn is_encrypted(&self, py: Python<'_>) -> PyResult<bool> {
        Workers::hire(py, self.threads)?.run(py, |_| self.collection.has_encrypted())
    }

    /// Those of a source, or of all.
    fn rows(&self, py: Python<'_>, source: Option<String>) -> PyResult<u64> {
        if source.is_none() {
            return Ok(self.table.rows());
        }
        Workers::hire(py, self.threads)?.run(py, |_| {
            let scan = self.table.scan(&Query { source, ..Query::default() })?;
            scan.tasks().map(|task| Ok(task?.rows() as u64)).sum()
        })
    }

    fn notices(&self) -> Notices {
        describe(&self.collection.notices())
    }

    /// Decodes all that the query asks for, and hands it over as a stream.
    fn read(&self, py: Python<'_>, query: QueryArguments) -> PyResult<PyRecordBatchReader> {
        Workers::hire(py, self.threads)?.run(py, |_| {
            let scan = self.table.scan(&query.query()?)?;
            let (schema, batches) = (scan.schema().clone(), scan.read_all()?);
            Ok(PyRecordBatchReader::new(Box::new(RecordBatchIterator::new(batches.into_iter().map(Ok), schema))))
        })
    }

    /// The positions of the rows that the query's filter passes. It reads the tested columns of every chunk in range.
    fn positions(&self, py: Python<'_>, query: QueryArguments) -> PyResult<Vec<u64>> {
        Workers::hire(py, self.threads)?.run(py, |_| {
            let mut query = query.query()?;
            let filter = query.filter.take().unwrap_or(Predicate::constant(true)).bind(&self.schema)?;
            query.columns = Some(filter.columns().iter().map(|&at| self.schema.field(at).name().clone()).collect());
            let mut first = query.rows.as_ref().map_or(0, |rows| rows.start);
            let mut positions = Vec::new();
            for batch in self.table.scan(&query)?.batches() {
                let batch = batch?;
                let passing = filter.matches(batch.columns(), batch.num_rows())?;
                positions.extend(passing.set_indices().map(|row| first + row as u64));
                first += batch.num_rows() as u64;
            }
            Ok(positions)
        })
    }

    /// Checks the query, and decodes nothing until the first batch is taken.
    fn scan(&self, py: Python<'_>, query: QueryArguments) -> PyResult<Batches> {
        let workers = Workers::hire(py, self.threads)?;
        let (schema, rest) = workers.run(py, |_| {
            let scan = self.table.scan(&query.query()?)?;
            Ok((scan.schema().clone(), Box::new(scan.batches()) as Rest))
        })?;
        Ok(Batches(schema, Mutex::new(Some(Scanning { rest, workers }))))
    }
}

#[pymethods]
impl Batches {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<Option<PyRecordBatch>> {
        let Scanning { mut rest, workers } = self.take()?;
        let batch = workers.run(py, |_| rest.next().transpose())?;
        if let (Some(_), Ok(mut slot)) = (&batch, self.1.lock()) {
            *slot = Some(Scanning { rest, workers });
        }
        Ok(batch.map(PyRecordBatch::new))
    }

    /// The rest as a C stream, which never needs the GIL, so that any library's threads may read and release it.
    fn stream(&self) -> PyResult<PyRecordBatchReader> {
        Ok(PyRecordBatchReader::new(Box::new(Stream(self.0.clone(), self.take()?))))
    }
}

impl Batches {
    fn take(&self) -> PyResult<Scanning> {
        let scanning = self.1.lock().ok().and_then(|mut slot| slot.take());
        scanning.ok_or_else(|| PyValueError::new_err("the scan has ended"))
    }
}

struct Stream(SchemaRef, Scanning);

impl Iterator for Stream {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let Scanning { rest, workers } = &mut self.1;
        // The caller is C: a panic would abort it, and its messages end at a NUL.
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| workers.run_plainly(|| rest.next().transpose())));
        let outcome = outcome
            .map_or_else(|_| Err("the scan panicked".to_owned()), |next| next.map_err(|error| error.worded(python)));
        outcome.map_err(|message| ArrowError::ExternalError(message.replace('\0', "\\0").into())).transpose()
    }
}

impl RecordBatchReader for Stream {
    fn schema(&self) -> SchemaRef {
        self.0.clone()
    }
}

#[derive(IntoPyObject)]
pub struct Thawed {
    rows: u64,
    outputs: usize,
    exact_outputs: usize,
    notices: Notices,
}

#[pyfunction]
pub fn thaw_to(
    py: Python<'_>,
    given: OpenArguments,
    query: QueryArguments,
    output: PathBuf,
    format: Option<String>,
    force: bool,
    common: Common,
) -> PyResult<Thawed> {
    common.run(py, |_, resources| {
        let output = Place::from(&output);
        let collection = given.open(&common.keys.keys_apart_from(&output)?, resources)?;
        let format = format.as_deref().map(str::parse).transpose().map_err(usage)?;
        let options = ThawOptions { query: query.query()?, table: given.table, format, overwrite: overwrite(force) };
        let report = permafrost::thaw(&collection, &output, &options)?;
        let notices = describe(&report.notices);
        Ok(Thawed { rows: report.rows, outputs: report.outputs, exact_outputs: report.exact_outputs, notices })
    })
}

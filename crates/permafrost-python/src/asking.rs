//! `grep` and `diff`.

use std::path::PathBuf;

use arrow_array::RecordBatchIterator;
use permafrost::{Counts, DiffOptions, Found, GrepOptions, Place, Side};
use pyo3::prelude::*;
use pyo3_arrow::PyRecordBatchReader;

use crate::archive::OpenArguments;
use crate::errors::usage;
use crate::options::{Common, Notices, describe, overwrite};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct GrepArguments {
    pattern: String,
    fixed: bool,
    ignore_case: bool,
    limit: Option<u64>,
    first_only: bool,
    keeps_lines: bool,
}

#[derive(IntoPyObject)]
pub struct FileMatches {
    archive: Option<String>,
    path: String,
    is_binary: bool,
    count: u64,
    lines: Vec<String>,
}

/// Returns each file that was searched. It fails if any could not be.
#[pyfunction]
pub fn grep(
    py: Python<'_>,
    given: OpenArguments,
    search: GrepArguments,
    common: Common,
) -> PyResult<(Vec<FileMatches>, Notices)> {
    common.run(py, |_, resources| {
        let GrepArguments { pattern, fixed, ignore_case, limit, first_only, keeps_lines } = search;
        let options = GrepOptions { fixed, ignore_case, source: given.source.clone(), limit, first_only };
        let mut files = Vec::new();
        let mut lines = Vec::new();
        let report =
            permafrost::grep(given.open(&common.keys.keys()?, resources)?, &pattern, &options, |file, found| {
                match found {
                    Found::Line(line) => lines.extend(keeps_lines.then(|| line.text().into_owned())),
                    Found::Count(count) => files.push(FileMatches {
                        archive: file.archive.as_ref().map(Place::to_string),
                        path: String::from_utf8_lossy(&file.path).into_owned(),
                        is_binary: file.is_binary,
                        count,
                        lines: std::mem::take(&mut lines),
                    }),
                }
                Ok(())
            })?;
        report.failures.into_iter().next().map_or_else(|| Ok((files, describe(&report.notices))), Err)
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct DiffArguments {
    key: Vec<String>,
    files: bool,
    keeps_changes: bool,
    path: Option<PathBuf>,
    format: Option<String>,
    force: bool,
}

#[derive(IntoPyObject)]
pub struct Differences {
    is_empty: bool,
    is_of_files: bool,
    /// Added, removed, changed and unchanged.
    counts: [u64; 4],
    changes: Option<PyRecordBatchReader>,
    /// Each with its old type and its new one.
    columns: Vec<(String, Option<String>, Option<String>)>,
    files: Vec<(String, &'static str)>,
    notices: Notices,
}

#[pyfunction]
pub fn diff(
    py: Python<'_>,
    old: OpenArguments,
    new: OpenArguments,
    given: DiffArguments,
    common: Common,
) -> PyResult<Differences> {
    common.run(py, |_, resources| {
        let output = given.path.as_ref().map(Place::from);
        let keys = output.as_ref().map_or_else(|| common.keys.keys(), |output| common.keys.keys_apart_from(output))?;
        let format = given.format.as_deref().map(str::parse).transpose().map_err(usage)?;
        let side = |own: &OpenArguments| {
            own.open(&keys, resources.clone()).map(|archives| Side { archives, source: own.source.clone() })
        };
        let options = DiffOptions { table: old.table.clone(), key: given.key, files: given.files };
        let diff = permafrost::diff(side(&old)?, side(&new)?, &options)?;
        output.iter().try_for_each(|output| diff.export(output, format, overwrite(given.force)))?;

        let scan = diff.changes()?;
        let schema = scan.schema().clone();
        let batches = given.keeps_changes.then(|| scan.read_all()).transpose()?;
        let reader = |batches: Vec<_>| Box::new(RecordBatchIterator::new(batches.into_iter().map(Ok), schema));
        let name = |own: &Option<_>| own.as_ref().map(ToString::to_string);
        let Counts { added, removed, changed, unchanged } = diff.counts;
        Ok(Differences {
            is_empty: diff.is_empty(),
            is_of_files: diff.is_of_files,
            counts: [added, removed, changed, unchanged],
            changes: batches.map(|batches| PyRecordBatchReader::new(reader(batches))),
            columns: diff.columns.iter().map(|own| (own.name.clone(), name(&own.old), name(&own.new))).collect(),
            files: diff.other_files.iter().map(|file| (file.path.clone(), file.change.name())).collect(),
            notices: describe(&diff.notices),
        })
    })
}

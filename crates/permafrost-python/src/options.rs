//! Arguments that several calls share, and the library's options that they become.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use permafrost::{
    Header, Notice, Overwrite, Predicate, Progress, Query, ReadOptions, Resources, Result, Step, TextOptions,
};
use pyo3::prelude::*;

use crate::conditions::Condition;
use crate::errors::usage;
use crate::keys::KeyArguments;
use crate::threads::{Caller, Workers};
use crate::wording::python;

/// What every call has.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Common {
    pub keys: KeyArguments,
    pub threads: Option<usize>,
    pub memory: Option<u64>,
    progress: Option<Py<PyAny>>,
}

impl Common {
    /// Runs an operation without the GIL.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(Caller, Resources) -> Result<T> + Send,
    ) -> PyResult<T> {
        let workers = Workers::hire(py, self.threads)?;
        let callback = self.progress.as_ref().map(|callback| Arc::new(callback.clone_ref(py)));
        workers.run(py, |caller| {
            let progress = callback.map(|callback| report_to(callback, caller.clone())).unwrap_or_default();
            work(caller, Resources { memory: self.memory, progress, cancel: workers.cancel() })
        })
    }
}

/// Calls back with the stage, the work done in it, and its total.
fn report_to(callback: Arc<Py<PyAny>>, caller: Caller) -> Progress {
    let state = Mutex::new(("", 0, None));
    Progress::new(move |step| {
        let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
        match step {
            Step::Begin { stage, total } => *state = (stage, 0, total),
            Step::Advance(amount) => state.1 += amount,
        }
        let (callback, arguments) = (callback.clone(), *state);
        // An exception has cancelled the operation already.
        drop(caller.ask(move |py| callback.call1(py, arguments).map(drop)));
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ReadArguments {
    input_format: Option<String>,
    delimiter: Option<String>,
    quote: Option<String>,
    escape: Option<String>,
    trim: Option<bool>,
    comment_prefix: Option<String>,
    keep_lines: bool,
    row_names: Option<bool>,
    encoding: Option<String>,
    /// 0 for none.
    header_line: Option<usize>,
    types: Vec<(String, String)>,
}

impl ReadArguments {
    pub fn options(&self) -> Result<ReadOptions> {
        let header = self.header_line.map(|line| NonZeroUsize::new(line).map_or(Header::None, Header::OnLine));
        let types = self.types.iter().map(|(column, hint)| Ok((column.clone(), hint.parse().map_err(usage)?)));
        let text = TextOptions {
            delimiter: self.delimiter.as_deref().map(str::parse).transpose().map_err(usage)?,
            quote: self.quote.as_deref().map(str::parse).transpose().map_err(usage)?,
            escape: self.escape.as_deref().map(str::parse).transpose().map_err(usage)?,
            trim: self.trim,
            comment_prefix: self.comment_prefix.clone(),
            keep_lines: self.keep_lines,
            row_names: self.row_names,
            encoding: self.encoding.clone(),
            header: header.unwrap_or(Header::Find),
            types: types.collect::<Result<_>>()?,
        };
        Ok(ReadOptions { format: self.input_format.as_deref().map(str::parse).transpose().map_err(usage)?, text })
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct QueryArguments {
    source: Option<String>,
    rows: Option<(u64, u64)>,
    sql: Vec<String>,
    json: Option<String>,
    conditions: Vec<Condition>,
    limit: Option<u64>,
    columns: Option<Vec<String>>,
}

impl QueryArguments {
    pub fn query(self) -> Result<Query> {
        let sql = self.sql.iter().map(|sql| Predicate::from_sql(sql));
        let json = self.json.as_deref().map(Predicate::from_json);
        let built = self.conditions.into_iter().map(|Condition(predicate)| Ok(predicate));
        let filter = sql.chain(json).chain(built).collect::<Result<Vec<_>>>()?.into_iter().reduce(Predicate::and);
        let rows = self.rows.map(|(start, end)| start..end);
        Ok(Query { source: self.source, rows, filter, limit: self.limit, columns: self.columns })
    }
}

pub fn places(paths: &[PathBuf]) -> Vec<permafrost::Place> {
    paths.iter().map(permafrost::Place::from).collect()
}

pub fn overwrite(force: bool) -> Overwrite {
    if force { Overwrite::Yes } else { Overwrite::No }
}

/// The one of `values` that has this name.
pub fn named<T: Copy>(what: &str, given: &str, values: &[T], name: fn(T) -> &'static str) -> Result<T> {
    values.iter().copied().find(|value| name(*value).eq_ignore_ascii_case(given)).ok_or_else(|| {
        let names: Vec<_> = values.iter().map(|value| name(*value)).collect();
        usage(format_args!("there is no {what} {given:?}; use one of {}", names.join(", ")))
    })
}

/// Each notice's kind, by which Python decides whether to warn, and its text.
pub type Notices = Vec<(&'static str, String)>;

pub fn describe(notices: &[Notice]) -> Notices {
    fn kind(notice: &Notice) -> &'static str {
        match notice {
            Notice::In { notice, .. } => kind(notice),
            Notice::Healed(_) => "damage",
            Notice::ValuesOnly { .. } | Notice::FormatKeepsValues { .. } => "bytes",
            // The caller asked for these.
            Notice::Regrouped | Notice::Rounded(_) | Notice::Renamed { .. } | Notice::SearchedAsCsv { .. } => "note",
            Notice::FilesStored { .. } | Notice::Compacted { .. } | Notice::RepackWouldSave { .. } => "note",
            Notice::OnlyBytesDiffer => "note",
            _ => "warning",
        }
    }
    notices.iter().map(|notice| (kind(notice), notice.worded(python))).collect()
}

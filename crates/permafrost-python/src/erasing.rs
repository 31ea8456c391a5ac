//! `erase` and `label`.

use std::path::PathBuf;

use permafrost::{EraseOptions, EraseTarget, LabelOptions, Place, Predicate};
use pyo3::prelude::*;

use crate::options::{Common, Notices, describe};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct EraseArguments {
    /// With neither this nor `sources`, what has expired goes.
    sql: Option<String>,
    table: Option<String>,
    sources: Option<Vec<String>>,
    yes: bool,
    despite_retention: bool,
}

/// Returns the report as `erase --json` prints it, and the notices.
#[pyfunction]
pub fn erase(py: Python<'_>, archive: PathBuf, given: EraseArguments, common: Common) -> PyResult<(String, Notices)> {
    common.run(py, |_, resources| {
        let EraseArguments { sql, table, sources, yes, despite_retention } = given;
        let target = match (sql, sources) {
            (Some(sql), _) => EraseTarget::Rows { filter: Predicate::from_sql(&sql)?, table },
            (None, Some(sources)) => EraseTarget::Files(sources),
            (None, None) => EraseTarget::Expired,
        };
        let keys = common.keys.keys()?;
        let options = EraseOptions { confirmed: yes, despite_retention, time: None, keys, resources };
        let report = permafrost::erase(&Place::from(&archive), &target, &options)?;
        Ok((report.to_json().to_string(), describe(&report.notices)))
    })
}

/// Returns the comment and the retention that it then has, and the notices.
#[pyfunction]
pub fn label(
    py: Python<'_>,
    archive: PathBuf,
    comment: Option<String>,
    retention_days: Option<u32>,
    despite_retention: bool,
    common: Common,
) -> PyResult<(String, u32, Notices)> {
    common.run(py, |_, _| {
        let options = LabelOptions { comment, retention_days, despite_retention, keys: common.keys.keys()? };
        let report = permafrost::label(&Place::from(&archive), &options)?;
        Ok((report.labels.comment, report.labels.retention_days, describe(&report.notices)))
    })
}

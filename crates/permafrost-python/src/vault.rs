//! What concerns a whole vault, before or after it is made: `checksums`, `catalog` and `estimate`.

use std::path::PathBuf;

use permafrost::catalog::CatalogOptions;
use permafrost::{Collection, EstimateOptions, FolderOptions, Place, Price};
use pyo3::prelude::*;

use crate::options::{Common, Notices, ReadArguments, describe, places};
use crate::wording::python;

/// Returns the manifest's text, and the notices.
#[pyfunction]
pub fn checksums(py: Python<'_>, paths: Vec<PathBuf>, common: Common) -> PyResult<(Vec<u8>, Notices)> {
    common.run(py, |_, resources| {
        let collection = Collection::open(&places(&paths), &common.keys.keys()?)?.with_resources(resources);
        let checksums = collection.checksums()?;
        Ok((checksums.to_text(), describe(&[collection.notices(), checksums.notices()].concat())))
    })
}

#[derive(IntoPyObject)]
pub struct Cataloged {
    ok: bool,
    archives: u64,
    opened: u64,
    cold: u64,
    missing: Vec<String>,
    /// Each with the reason.
    unreadable: Vec<(String, String)>,
    catalog_bytes: u64,
    notices: Notices,
}

#[pyfunction]
pub fn catalog(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    output: PathBuf,
    forget_missing: bool,
    common: Common,
) -> PyResult<Cataloged> {
    common.run(py, |_, resources| {
        let options = CatalogOptions { keys: common.keys.keys()?, forget_missing, resources };
        let report = permafrost::catalog::catalog(&places(&paths), &Place::from(&output), &options)?;
        Ok(Cataloged {
            ok: report.is_whole(),
            archives: report.archives,
            opened: report.opened,
            cold: report.cold,
            missing: report.missing,
            unreadable: report.unreadable.into_iter().map(|(name, error)| (name, error.worded(python))).collect(),
            catalog_bytes: report.catalog_bytes,
            notices: describe(&report.notices),
        })
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct EstimateArguments {
    exclude: Vec<String>,
    repack: bool,
    price: Option<f64>,
}

/// Returns what `estimate --json` prints.
#[pyfunction]
pub fn estimate(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    given: EstimateArguments,
    read: ReadArguments,
    common: Common,
) -> PyResult<String> {
    common.run(py, |_, resources| {
        let EstimateArguments { exclude, repack, price } = given;
        let price = price.map(Price::new).transpose()?;
        let options = EstimateOptions { read: read.options()?, folders: FolderOptions { exclude, repack }, resources };
        Ok(permafrost::estimate(&places(&paths), &options)?.to_json(price).to_string())
    })
}

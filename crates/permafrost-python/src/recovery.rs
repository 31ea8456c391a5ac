//! Looking after archives: `audit`, `ls`, `verify`, `repair`, `rekey` and `restore`.

use std::path::PathBuf;

use permafrost::audit::{Audit, Totals};
use permafrost::cloud::{Availability, RestoreRequest, Retrieval};
use permafrost::manifest::{Manifest, verify_manifest};
use permafrost::{Cancel, Collection, Held, Keys, Place, Rekey, Result, Shortfall, Verdict, Verified, VerifyOptions};
use pyo3::prelude::*;

use crate::keys::KeyArguments;
use crate::options::{Common, Notices, ReadArguments, describe, named, overwrite, places};
use crate::threads::Workers;
use crate::wording::python;

#[derive(IntoPyObject)]
pub struct Audits {
    /// As JSON, each as `audit --json` prints it.
    archives: Vec<String>,
    /// Absent where one archive was named.
    total: Option<String>,
    notices: Notices,
}

#[pyfunction]
pub fn audit(py: Python<'_>, paths: Vec<PathBuf>, price: Option<f64>, common: Common) -> PyResult<Audits> {
    common.run(py, |_, resources| {
        let collection = Collection::open(&places(&paths), &common.keys.keys()?)?;
        let price = price.map(permafrost::Price::new).transpose()?;
        let mut totals = Totals::default();
        let to_json = |audit: Result<Audit>| {
            resources.cancel.check()?;
            let audit = audit?;
            totals.add(&audit);
            Ok(audit.to_json(true, price)?.to_string())
        };
        let archives = collection.audits().map(to_json).collect::<Result<_>>()?;
        let total = collection.is_many().then(|| totals.to_json(price).to_string());
        Ok(Audits { archives, total, notices: describe(&collection.notices()) })
    })
}

/// Returns each file as JSON, as `ls --json` prints it, and the notices.
#[pyfunction]
pub fn ls(py: Python<'_>, paths: Vec<PathBuf>, common: Common) -> PyResult<(Vec<String>, Notices)> {
    common.run(py, |_, resources| {
        let collection = Collection::open(&places(&paths), &common.keys.keys()?)?;
        let (mut files, now) = (Vec::new(), permafrost::retention::now()?);
        collection.list(|archive, file| {
            files.push(file.to_json(archive, now).to_string());
            Ok(resources.cancel.check()?)
        })?;
        Ok((files, describe(&collection.notices())))
    })
}

/// How an original is held or why it is not, and each path at fault in a folder.
type Holding = (Option<&'static str>, Option<String>, Vec<(String, &'static str)>);

fn holding(outcome: &Result<Held, Shortfall>) -> Holding {
    match outcome {
        Ok(held) => (Some(held.name()), None, Vec::new()),
        Err(why) => {
            let faults = why.faults().iter().map(|(path, fault)| (path.clone(), fault.name()));
            (None, Some(why.worded(python)), faults.collect())
        }
    }
}

#[derive(Default, IntoPyObject)]
pub struct Finding {
    archive: String,
    ok: bool,
    rows: Option<u64>,
    files: u64,
    damage: Vec<(String, bool)>,
    torn: bool,
    partial: bool,
    originals: Vec<Holding>,
    /// Why one of many archives could not be checked.
    error: Option<String>,
}

impl From<Verdict> for Finding {
    fn from(verdict: Verdict) -> Self {
        let held = |outcome: &Result<Held, Shortfall>| match outcome {
            Ok(_) if !verdict.damage.is_empty() => (None, Some("the archive is damaged".to_owned()), Vec::new()),
            outcome => holding(outcome),
        };
        Self {
            ok: verdict.passes(),
            rows: verdict.rows,
            files: verdict.files,
            originals: verdict.originals.iter().map(held).collect(),
            damage: verdict.damage.into_iter().map(|damage| (damage.place, damage.healable)).collect(),
            torn: verdict.torn,
            partial: verdict.partial,
            ..Self::default()
        }
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct VerifyArguments {
    against: Vec<PathBuf>,
    manifest: Option<PathBuf>,
    exclude: Vec<String>,
    values: bool,
}

#[derive(Default, IntoPyObject)]
pub struct Findings {
    is_many: bool,
    archives: Vec<Finding>,
    /// For each folder, prefix or glob, what its archives hold of the originals between them.
    vaults: Vec<Vec<Holding>>,
    /// As JSON, as `verify --manifest --json` ends.
    manifest: Option<String>,
}

#[pyfunction]
pub fn verify(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    given: VerifyArguments,
    read: ReadArguments,
    common: Common,
) -> PyResult<Findings> {
    common.run(py, |_, resources| {
        let VerifyArguments { against, manifest, exclude, values } = given;
        let keys = common.keys.keys()?;
        let options =
            VerifyOptions { against: places(&against), exclude, values, read: read.options()?, keys, resources };
        let places = places(&paths);
        let collection = Collection::open(&places, &options.keys)?;
        let mut found = Findings { is_many: collection.is_many(), ..Findings::default() };
        let add = |place: &Place, verified| {
            let archive = place.to_string();
            match verified {
                Verified::Archive(Err(error)) if found.is_many => {
                    found.archives.push(Finding { archive, error: Some(error.worded(python)), ..Finding::default() });
                }
                Verified::Archive(verdict) => found.archives.push(Finding { archive, ..verdict?.into() }),
                Verified::Vault(outcomes) => found.vaults.push(outcomes.iter().map(holding).collect()),
            }
            Ok(options.resources.cancel.check()?)
        };
        match manifest.as_ref().map(Place::from) {
            Some(manifest) => {
                let report = verify_manifest(&collection, &places, &Manifest::read(&manifest)?, &options, add)?;
                found.manifest = Some(report.to_json(&manifest, python).to_string());
            }
            None => permafrost::verify_all(&collection, &places, &options, add)?,
        }
        Ok(found)
    })
}

/// Returns the places that were mended.
#[pyfunction]
pub fn repair(
    py: Python<'_>,
    archive: PathBuf,
    copies: Vec<PathBuf>,
    output: PathBuf,
    force: bool,
    common: Common,
) -> PyResult<Vec<String>> {
    common.run(py, |_, _| {
        let mended =
            permafrost::repair(&Place::from(&archive), &places(&copies), &Place::from(&output), overwrite(force))?;
        Ok(mended.into_iter().map(|damage| damage.place).collect())
    })
}

/// Returns the number of rows saved, and the rows lost.
#[pyfunction]
pub fn salvage(
    py: Python<'_>,
    archive: PathBuf,
    copies: Vec<PathBuf>,
    output: PathBuf,
    force: bool,
    common: Common,
) -> PyResult<(u64, Vec<String>)> {
    common.run(py, |_, _| {
        let output = Place::from(&output);
        let keys = common.keys.keys_apart_from(&output)?;
        let saved = permafrost::salvage(&Place::from(&archive), &places(&copies), &keys, &output, overwrite(force))?;
        Ok((saved.rows, saved.lost))
    })
}

/// Returns the slots that the archive, or the copy, then has.
#[pyfunction]
pub fn rekey(py: Python<'_>, archive: PathBuf, given: RekeyArguments, common: Common) -> PyResult<Vec<String>> {
    common.run(py, |_, _| {
        let (archive, change) =
            (Place::from(&archive), Rekey { add: given.add.keyring()?, remove: given.remove, rotate: given.rotate });
        let Some(output) = given.output.as_ref().map(Place::from) else {
            return permafrost::rekey(&archive, &common.keys.keys()?, &change);
        };
        given.add.files().check_apart_from(&output)?;
        permafrost::rekey_to(&archive, &common.keys.keys_apart_from(&output)?, &change, &output, overwrite(given.force))
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct RekeyArguments {
    add: KeyArguments,
    remove: Vec<usize>,
    rotate: bool,
    output: Option<PathBuf>,
    force: bool,
}

/// Returns each archive's state. With `status`, it asks for nothing.
#[pyfunction]
pub fn restore(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    days: Option<u32>,
    tier: Option<String>,
    status: bool,
) -> PyResult<Vec<(String, &'static str)>> {
    Workers::hire(py, None)?.run(py, |_| {
        let tiers = [("expedited", Retrieval::Expedited), ("standard", Retrieval::Standard), ("bulk", Retrieval::Bulk)];
        let tier = tier.map(|tier| named("tier", &tier, &tiers, |(name, _)| name)).transpose()?;
        let collection = Collection::open(&places(&paths), &Keys::default())?;
        let request = RestoreRequest { days, retrieval: tier.map(|(_, retrieval)| retrieval) };
        let states = collection.restore((!status).then_some(request));
        let describe = |(place, state): (&Place, Result<Availability>)| {
            Cancel::check_thread()?;
            let state = match state? {
                Availability::Warm => "warm",
                Availability::Cold => "cold",
                Availability::Restoring => "restoring",
                Availability::Restored { .. } => "restored",
            };
            Ok((place.to_string(), state))
        };
        collection.places().zip(states).map(describe).collect()
    })
}

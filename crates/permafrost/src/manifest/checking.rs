//! Tells whether some archives hold, between them, every file of a manifest.

use permafrost_model::{Result, Term, Wording};
use serde_json::{Value, json};

use super::{Fidelity, ListedFile, Manifest, Matcher};
use crate::tree::shown;
use crate::verify::verify_places;
use crate::{Collection, Place, Verified, VerifyOptions};

/// What became of the files of a manifest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ManifestReport {
    /// How many were decoded to their very bytes.
    pub exact: u64,
    /// How many are held without their bytes, where the manifest or [`VerifyOptions::values`] allows that.
    pub inexact: u64,
    /// All the others, in the order of their lines.
    pub faults: Vec<(ListedFile, ManifestFault)>,
}

/// Why a listed file does not count as held, from what says the least to what says the most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ManifestFault {
    #[error("is missing")]
    Missing,
    #[error("is missing, though {0} has the same bytes")]
    Elsewhere(String),
    #[error("was stored unpacked as {0}, so its own digest cannot be checked")]
    Unpacked(String),
    #[error("is altered")]
    Differs,
    #[error("was stored, but only its rounded values come back")]
    Rounded,
    #[error("was stored, but only its values come back")]
    Repacked,
}

/// Does what [`verify_all`](crate::verify_all) does, and then tells which of the listed files the archives decoded to.
/// An archive that is a salvage, or cannot be decoded to its end, holds none.
pub fn verify_manifest(
    archives: &Collection,
    places: &[Place],
    manifest: &Manifest,
    options: &VerifyOptions,
    mut report: impl FnMut(&Place, Verified) -> Result<()>,
) -> Result<ManifestReport> {
    let mut outcomes = vec![Err(ManifestFault::Missing); manifest.files.len()];
    verify_places(archives, places, options, Some(&Matcher::new(manifest)), |place, mut verified| {
        if let Verified::Archive(Ok(verdict)) = &mut verified {
            for (line, outcome) in std::mem::take(&mut verdict.sightings) {
                outcomes[line] = better(outcomes[line].clone(), outcome);
            }
        }
        report(place, verified)
    })?;
    let mut found = ManifestReport::default();
    for (file, outcome) in manifest.files.iter().zip(outcomes) {
        let least = if options.values { file.fidelity.min(Fidelity::Repacked) } else { file.fidelity };
        match outcome {
            Ok(Fidelity::Exact) => found.exact += 1,
            Ok(fidelity) if fidelity >= least => found.inexact += 1,
            Ok(Fidelity::Repacked) => found.faults.push((file.clone(), ManifestFault::Repacked)),
            Ok(Fidelity::Rounded) => found.faults.push((file.clone(), ManifestFault::Rounded)),
            Err(fault) => found.faults.push((file.clone(), fault)),
        }
    }
    Ok(found)
}

fn better(a: Result<Fidelity, ManifestFault>, b: Result<Fidelity, ManifestFault>) -> Result<Fidelity, ManifestFault> {
    match (a, b) {
        (Ok(a), Ok(b)) => Ok(a.max(b)),
        (Ok(held), Err(_)) | (Err(_), Ok(held)) => Ok(held),
        (Err(a), Err(b)) => Err(a.max(b)),
    }
}

impl ManifestReport {
    /// Whether every listed file is held. An archive may still have failed by itself.
    pub fn passes(&self) -> bool {
        self.faults.is_empty()
    }

    /// The last line of `verify --manifest --json`.
    pub fn to_json(&self, manifest: &Place, wording: Wording) -> Value {
        let faults = self.faults.iter().map(|(file, fault)| {
            let (path, sha256) = (shown(&file.path), hex::encode(file.sha256));
            json!({ "path": path, "sha256": sha256, "fault": fault.name(), "why": fault.worded(wording) })
        });
        json!({
            "manifest": manifest.to_string(),
            "ok": self.passes(),
            "exact": self.exact,
            "inexact": self.inexact,
            "faults": Value::from_iter(faults),
        })
    }
}

impl ManifestFault {
    /// A word for it, as scripts see it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Missing | Self::Elsewhere(_) => "missing",
            Self::Unpacked(_) => "unpacked",
            Self::Differs => "differs",
            Self::Rounded => "rounded",
            Self::Repacked => "repacked",
        }
    }

    /// The whole message, in a front end's own terms.
    pub fn worded(&self, wording: Wording) -> String {
        match self {
            Self::Repacked => format!("{self}; to accept that, add {}", wording(&Term::Values)),
            _ => self.to_string(),
        }
    }
}

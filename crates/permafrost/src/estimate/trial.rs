//! Freezes samples, and measures that.

use std::time::Instant;

use permafrost_model::{Level, Result};
use rayon::prelude::*;

use super::EstimateOptions;
use super::sample::Sample;
use super::strata::Stratum;
use crate::spool::private_folder;
use crate::{Container, FolderOptions, FreezeOptions, Input, Place, Progress, Resources, freeze};

/// What a freeze took.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Trial {
    pub(super) bytes: f64,
    pub(super) seconds: f64,
    pub(super) tables: usize,
}

pub(super) struct Laboratory<'a> {
    pub(super) options: &'a EstimateOptions,
    /// What even an archive of nothing takes, which must not be scaled up with a sample.
    pub(super) empty: Trial,
}

impl<'a> Laboratory<'a> {
    pub(super) fn new(options: &'a EstimateOptions) -> Result<Self> {
        let nothing = private_folder()?;
        let plain = EstimateOptions { resources: options.resources.clone(), ..EstimateOptions::default() };
        let empty = run(vec![Place::File(nothing.path().into()).into()], Level::Fast, &plain)?;
        Ok(Self { options, empty })
    }

    /// For inputs that are no larger than their samples would be.
    pub(super) fn freeze_all(&self, inputs: &[Place], level: Level) -> Result<Trial> {
        run(inputs.iter().cloned().map(Input::from).collect(), level, self.options)
    }

    /// What one of so many copies took, beyond an empty archive.
    pub(super) fn freeze(&self, sample: &Sample, level: Level, copies: usize) -> Result<Trial> {
        // What is excluded is not in the sample, whose own names must not be taken for it.
        let folders = FolderOptions { exclude: Vec::new(), ..self.options.folders.clone() };
        let options = EstimateOptions { folders, ..self.options.clone() };
        let once = |_| {
            sample.freezes().try_fold(Trial::default(), |sum, inputs| {
                let own = run(inputs, level, &options)?;
                Ok(Trial {
                    bytes: sum.bytes + (own.bytes - self.empty.bytes).max(own.bytes / 4.0),
                    // The empty archive was the first to be written, and may have waited longer for the disk.
                    seconds: sum.seconds + (own.seconds - self.empty.seconds).max(own.seconds / 2.0),
                    tables: sum.tables + own.tables,
                })
            })
        };
        let trials: Vec<Trial> = match copies {
            1 => vec![once(0)?],
            _ => (0..copies).into_par_iter().map(once).collect::<Result<_>>()?,
        };
        let longest = trials.iter().map(|trial| trial.seconds).fold(0.0, f64::max);
        Ok(Trial { seconds: longest / copies as f64, ..trials[0] })
    }
}

/// How many chunks of one table the real freeze would work on at once, for each of the sample's. A sample that is one
/// chunk cannot keep as many threads busy, so its time is taken from as many freezes side by side.
pub(super) fn copies(sample: &Sample, stratum: &Stratum, tables: usize, level: Level) -> usize {
    let chunk_bytes = Container::default().chunk_limits(level).bytes as u64;
    let chunks = |bytes: u64| (bytes * stratum.kind.expansion() / tables.max(1) as u64).div_ceil(chunk_bytes).max(1);
    let at_once = |bytes| chunks(bytes).min(rayon::current_num_threads() as u64);
    (at_once(stratum.bytes) / at_once(sample.covered_bytes)).max(1) as usize
}

fn run(inputs: Vec<Input>, level: Level, given: &EstimateOptions) -> Result<Trial> {
    let options = FreezeOptions {
        level,
        read: given.read.clone(),
        folders: given.folders.clone(),
        resources: Resources { progress: Progress::default(), ..given.resources.clone() },
        ..FreezeOptions::default()
    };
    let (folder, start) = (private_folder()?, Instant::now());
    let report = freeze(inputs, &Place::File(folder.path().join("sample.permafrost")), &options)?;
    Ok(Trial {
        bytes: report.archive_bytes as f64,
        seconds: start.elapsed().as_secs_f64(),
        tables: report.tables.len(),
    })
}

//! What a freeze would take in bytes and time, found by freezing samples.
//!
//! The files are parted into *strata* that cost alike. Each level freezes as much of each stratum as it can in about a
//! second, so the slower ones see less. A small sample compresses worse than the whole, but at two levels alike. So a
//! level's size is that of the level before it, times what it gained over that one on the same sample.

mod cutting;
mod ending;
mod sample;
mod strata;
mod trial;

use permafrost_model::{Level, Result};
use serde_json::{Map, Value, json};

use self::sample::Sample;
use self::strata::Population;
use self::trial::Laboratory;
use crate::{FolderOptions, Place, Price, ReadOptions, Resources};

/// What the freeze would be given.
#[derive(Clone, Debug, Default)]
pub struct EstimateOptions {
    /// How to read the inputs.
    pub read: ReadOptions,
    /// What to do with the files of folders.
    pub folders: FolderOptions,
    /// The memory to use, and who hears of the progress.
    pub resources: Resources,
}

/// What a freeze of some inputs would take.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The number of files.
    pub files: u64,
    /// Their length.
    pub source_bytes: u64,
    /// One for each of [`Level::ALL`].
    pub levels: [LevelEstimate; 3],
}

/// What one level would take.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LevelEstimate {
    /// The level.
    pub level: Level,
    /// The archive's length.
    pub bytes: u64,
    /// The time on this machine, as busy as it was, with the inputs in its memory.
    pub seconds: f64,
    /// How much of the inputs was frozen to tell.
    pub sampled_bytes: u64,
}

/// Tells what [`freeze`](crate::freeze) would make of these files and folders at each level. The samples lie in a
/// private temporary folder meanwhile.
///
/// ```
/// use permafrost::{EstimateOptions, Place, estimate};
///
/// let folder = tempfile::tempdir()?;
/// std::fs::write(folder.path().join("cores.csv"), "site,depth\n".to_owned() + &"Esker,12\n".repeat(9000))?;
/// let estimate = estimate(&[Place::from(&folder.path())], &EstimateOptions::default())?;
/// assert!(estimate.levels.iter().all(|level| level.bytes < estimate.source_bytes));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn estimate(inputs: &[Place], options: &EstimateOptions) -> Result<Estimate> {
    let population = Population::of(inputs, options)?;
    let laboratory = Laboratory::new(options)?;
    let progress = &options.resources.progress;
    progress.begin("sampling", Some(Level::ALL.len() as u64));
    let mut levels = Level::ALL.map(|level| LevelEstimate { level, ..LevelEstimate::default() });
    let (mut before, mut samples) = (None, Vec::new());
    for own in &mut levels {
        let shares =
            Vec::from_iter(population.strata.iter().map(|stratum| population.share_to_sample(stratum, own.level)));
        if shares.iter().all(|&share| share == 1.0) {
            let trial = laboratory.freeze_all(inputs, own.level)?;
            (own.bytes, own.seconds, own.sampled_bytes) = (trial.bytes as u64, trial.seconds, population.bytes);
        } else {
            let mut earlier = std::mem::take(&mut samples).into_iter();
            for (stratum, share) in population.strata.iter().zip(shares) {
                let reusable = earlier.next().filter(|sample: &Sample| sample.share == share);
                samples.push(reusable.map_or_else(|| Sample::draw(stratum, share, &laboratory), Ok)?);
            }
            *own = scale_up(own.level, before, &mut samples, &population, &laboratory)?;
        }
        before = Some(*own);
        progress.advance(1);
    }
    Ok(Estimate { files: population.files, source_bytes: population.bytes, levels })
}

/// There is a sample for each stratum.
fn scale_up(
    level: Level,
    before: Option<LevelEstimate>,
    samples: &mut [Sample],
    population: &Population,
    laboratory: &Laboratory<'_>,
) -> Result<LevelEstimate> {
    let empty = laboratory.empty;
    let (mut bytes, mut bytes_before, mut seconds) = (empty.bytes, empty.bytes, empty.seconds + population.seconds);
    for (sample, stratum) in samples.iter_mut().zip(&population.strata) {
        let earlier = match before {
            Some(before) => Some(sample.last_trial.map_or_else(|| laboratory.freeze(sample, before.level, 1), Ok)?),
            None => None,
        };
        let copies = earlier.map_or(1, |earlier| trial::copies(sample, stratum, earlier.tables, level));
        let (trial, scale) = (laboratory.freeze(sample, level, copies)?, sample.scale(stratum));
        tracing::debug!(kind = ?stratum.kind, level = level.name(), scale, copies, ?earlier, ?trial, "sampled");
        bytes += trial.bytes * scale;
        bytes_before += earlier.map_or(0.0, |earlier| earlier.bytes * scale);
        seconds += (trial.seconds + sample.reading_seconds) * scale;
        sample.last_trial = Some(trial);
    }
    let bytes = before.map_or(bytes, |before| before.bytes as f64 * bytes / bytes_before) as u64;
    Ok(LevelEstimate { level, bytes, seconds, sampled_bytes: samples.iter().map(|own| own.covered_bytes).sum() })
}

impl Estimate {
    /// What `estimate --json` prints.
    pub fn to_json(&self, price: Option<Price>) -> Value {
        let each = |value: &dyn Fn(&LevelEstimate) -> Value| {
            Value::from(Map::from_iter(self.levels.iter().map(|own| (own.level.name().to_owned(), value(own)))))
        };
        let mut line = json!({
            "files": self.files,
            "source_bytes": self.source_bytes,
            "bytes": each(&|own| own.bytes.into()),
            "seconds": each(&|own| ((own.seconds * 1e3).round() / 1e3).into()),
            "sampled_bytes": each(&|own| own.sampled_bytes.into()),
        });
        if let Some(price) = price {
            let yearly = |own: &LevelEstimate| price.of_archive(own.bytes, Some(self.source_bytes));
            line["source_yearly_cost"] = price.yearly(self.source_bytes).into();
            line["yearly_cost"] = each(&|own| yearly(own).cost.into());
            line["yearly_saving"] = each(&|own| yearly(own).saving.into());
        }
        line
    }
}

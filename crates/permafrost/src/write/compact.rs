//! Writes an archive anew, as one freeze would have.

use permafrost_model::{Level, Result};

use super::rewrite::{DroppedFiles, Removal, lock, recode};
use super::{ReadOptions, ReadPlan};
use crate::{Container, Keys, Notice, Place, Resources, jzm};

/// How to compact.
#[derive(Clone, Debug, Default)]
pub struct CompactOptions {
    /// By default, the archive's own.
    pub level: Option<Level>,
    /// The most rows in a chunk.
    pub chunk_rows: Option<usize>,
    /// The options with which its text was read, where it needed any.
    pub read: ReadOptions,
    /// These open the archive. It keeps all its key slots.
    pub keys: Keys,
    /// The memory to use, and who hears of the progress.
    pub resources: Resources,
}

/// What a compaction did.
#[derive(Debug)]
#[non_exhaustive]
pub struct CompactReport {
    /// The length that the archive had.
    pub bytes_before: u64,
    /// The length that it has.
    pub archive_bytes: u64,
    /// What the user should hear.
    pub notices: Vec<Notice>,
}

/// Rewrites an archive without what its appends cost. The old one stays until every file and every value of the new
/// one has been read back and compared.
pub fn compact(place: &Place, options: &CompactOptions) -> Result<CompactReport> {
    let CompactOptions { chunk_rows, read, keys, resources, .. } = options;
    let (file, archive) = lock(place, keys, resources)?;
    archive.check_readable()?;
    let bytes_before = archive.summary().bytes;
    if archive.jazmin().is_ok() {
        drop((archive, file));
        let rewrite = jzm::Rewrite { codec: None, level: options.level.unwrap_or_default(), chunk_rows: *chunk_rows };
        let jzm::Updated { archive_bytes, notices, .. } = jzm::compact(place, keys, &rewrite)?;
        return Ok(CompactReport { bytes_before, archive_bytes, notices });
    }
    let own_level = archive.container().format_2("compacted").and_then(|reader| reader.level());
    let level = options.level.map_or(own_level, Ok).map_err(|error| archive.locate(error))?;
    let plan = ReadPlan::new(&Container::default(), level, *chunk_rows, read, keys, resources);
    let nothing = Removal::Files(&DroppedFiles::default());
    let (archive_bytes, notices) = recode(&file, &archive, (&plan, level), &nothing, None)?.commit()?;
    Ok(CompactReport { bytes_before, archive_bytes, notices })
}

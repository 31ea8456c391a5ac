//! Checks and restores an archive's stored bytes, without a key.

use std::sync::Arc;

use permafrost_format::v2::{COMMIT_RECORDS, Commit};
use permafrost_model::{Damage, Result};
use permafrost_store::{Object, Sink};

use super::ArchiveError;
use super::stripes::{Flaw, Inspection, Version, mend};

/// Checks every stored byte, also of an archive whose catalog is beyond healing. Fails if it is cut short.
pub fn find_damage(archive: Arc<dyn Object>) -> Result<Vec<Damage>> {
    let version = Version::locate(std::slice::from_ref(&archive))?;
    Ok(find_flaws(&Inspection::new(archive), &version)?.into_iter().map(Damage::from).collect())
}

pub(super) fn find_flaws(archive: &Inspection, version: &Version) -> Result<Vec<Flaw>> {
    let mut flaws = version.outer_flaws.clone();
    for (position, stripe) in version.stripes.iter().enumerate() {
        flaws.extend(archive.flaws_of(position, *stripe)?);
    }
    flaws.sort_by_key(|flaw| flaw.range.start);
    Ok(flaws)
}

/// Writes the archive's very bytes to `sink` and commits it, drawing on parity and on any other damaged `copies`.
///
/// Returns the damage that it mended. If any is beyond reach, nothing is committed.
pub fn repair(archive: Arc<dyn Object>, copies: &[Arc<dyn Object>], mut sink: Box<dyn Sink>) -> Result<Vec<Damage>> {
    let copies = [&[archive], copies].concat();
    let version = Version::locate(&copies)?;
    let mut flaws = version.outer_flaws.clone();
    for stripe in &version.stripes {
        let mended = mend(*stripe, &copies)?;
        let Some(guard) = mended.guard else {
            let (start, end) = (mended.flaws[0].range.start, mended.flaws[mended.flaws.len() - 1].range.end);
            return Err(ArchiveError::Unrepairable { start, end }.into());
        };
        let mut front = &mended.data[..stripe.geometry.front];
        if stripe.start == 0
            && let Some(preamble) = front.split_off(..COMMIT_RECORDS.end)
        {
            let records = version.right_records().map(Commit::to_bytes).concat();
            sink.write_all(&[&preamble[..COMMIT_RECORDS.start], &records].concat())?;
        }
        sink.write_all(front)?;
        sink.write_all(&guard)?;
        flaws.extend(mended.flaws);
    }
    sink.commit()?;
    flaws.sort_by_key(|flaw| flaw.range.start);
    Ok(flaws.into_iter().map(Damage::from).collect())
}

//! Mending an archive, and changing its keys. Only format 2 has what these need.

use std::sync::Arc;

use permafrost_crypto::Keyring;
use permafrost_io::v2::files::Role;
use permafrost_io::v2::{self, ArchiveError, Rekey, Reseal};
use permafrost_model::{Damage, ErrorKind, Result};
use permafrost_store::{Object, Overwrite};

use crate::container::Reader;
use crate::write::rewrite::{lock, reseal};
use crate::{Archive, Keys, OperationError, Place, Resources};

/// What a salvage saved.
#[derive(Debug)]
pub struct Salvage {
    /// The rows in the new archive.
    pub rows: u64,
    /// The rows that are gone, such as `rows 200..400`.
    pub lost: Vec<String>,
}

/// An archive of 1.x is told apart by opening it, since a wrecked one of format 2 may have lost both its ends.
fn format_2(place: &Place, otherwise: OperationError) -> Result<Arc<dyn Object>> {
    let object = place.object()?;
    match Archive::from_object(object.clone(), &Keys::default()) {
        Ok(archive) if !matches!(archive.container(), Reader::V2(_)) => {
            Err(permafrost_model::Error::from(otherwise).at(place))
        }
        _ => Ok(read_whole(object)),
    }
}

fn open_copies(copies: &[Place]) -> Result<Vec<Arc<dyn Object>>> {
    copies.iter().map(|copy| copy.object().map(read_whole)).collect()
}

fn read_whole(object: Arc<dyn Object>) -> Arc<dyn Object> {
    object.read_all_ahead();
    object
}

/// Writes the archive's original bytes, from its parity and any other damaged `copies`, and returns what was mended.
///
/// It needs no key. If any damage is beyond reach, nothing is written.
pub fn repair(archive: &Place, copies: &[Place], output: &Place, overwrite: Overwrite) -> Result<Vec<Damage>> {
    let object = format_2(archive, OperationError::NoParity)?;
    let others = open_copies(copies)?;
    v2::repair(object, &others, output.create(overwrite, copies.iter().chain([archive]))?)
        .map_err(|error| error.at(archive))
}

/// Writes a valid archive of every intact chunk. If rows are lost, that archive says so for good.
pub fn salvage(
    archive: &Place,
    copies: &[Place],
    keys: &Keys,
    output: &Place,
    overwrite: Overwrite,
) -> Result<Salvage> {
    let object = format_2(archive, OperationError::NoParity)?;
    let others = open_copies(copies)?;
    let run = |keys: &Keyring| {
        v2::salvage(object.clone(), &others, keys, output.create(overwrite, copies.iter().chain([archive]))?)
    };
    let salvaged = match run(&keys.ring) {
        Err(error) if keys.is_ambient() && matches!(error.downcast_ref(), Some(ArchiveError::NotEncrypted)) => {
            run(&Keyring::default())
        }
        // With both ends gone, only the chunks can show that the archive is plain.
        Err(error) if keys.is_ambient() && matches!(error.downcast_ref(), Some(ArchiveError::SlotsLost)) => {
            run(&Keyring::default()).map_err(|other| if other.kind() == ErrorKind::Damaged { error } else { other })
        }
        outcome => outcome,
    };
    let salvaged = salvaged.map_err(|error| error.at(archive))?;
    let tables = salvaged.tables.iter().filter(|table| Role::of(&table.schema).is_none());
    Ok(Salvage { rows: tables.map(|table| table.rows).sum(), lost: salvaged.describe_lost() })
}

/// Changes an archive's key slots in one step, and describes the slots that it then has.
pub fn rekey(archive: &Place, keys: &Keys, change: &Rekey) -> Result<Vec<String>> {
    if let Place::Url(_) = archive {
        return Err(permafrost_model::Error::from(OperationError::RekeyNeedsOutput).at(archive));
    }
    let (file, old) = lock(archive, &keys.if_needed(), &Resources::default())?;
    let copy = old.container().format_2("rekeyed").and_then(|reader| Reseal::of(reader)?.with_keys(change, &keys.ring));
    let copy = copy.map_err(|error| error.at(archive))?;
    reseal(&file, &old, &copy)?.commit().map(|_| copy.slots())
}

/// Writes a copy with other key slots, and leaves the archive as it is. That also works for an object in a store.
pub fn rekey_to(
    archive: &Place,
    keys: &Keys,
    change: &Rekey,
    output: &Place,
    overwrite: Overwrite,
) -> Result<Vec<String>> {
    let object = format_2(archive, OperationError::NeedsFormat2("rekeyed"))?;
    let sink = output.create(overwrite, [archive])?;
    v2::rekey(object, &keys.ring, change, sink).map_err(|error| error.at(archive))
}

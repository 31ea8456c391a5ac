//! Changes who can read an archive.

use std::path::Path;
use std::sync::Arc;

use permafrost_crypto::{ArchiveKey, Keyring, Slot};
use permafrost_format::v2::Catalog;
use permafrost_model::{Result, default_window, map_in_order};
use permafrost_store::{Appendable, LockedFile, Object, Sink};

use super::assembler::Assembler;
use super::draft::TableDraft;
use super::reader::nth;
use super::sealing::{Locking, Sealer};
use super::{ArchiveError, Reader};

/// A change to an archive's key slots.
#[derive(Clone, Debug, Default)]
pub struct Rekey {
    /// Each entry gets a slot, after those that stay.
    pub add: Keyring,
    /// The slots to remove, by position from 0 in [`Summary::key_slots`](permafrost_model::Summary::key_slots).
    pub remove: Vec<usize>,
    /// Whether to replace the data key. That takes the key of each slot that stays, except a recipient's.
    pub rotate: bool,
}

/// Does a [`rekey`] that replaces the file at `path` in one step, and keeps other writers out meanwhile.
pub fn rekey_file(path: &Path, keys: &Keyring, change: &Rekey) -> Result<Vec<String>> {
    let file = LockedFile::open(path)?;
    rekey(file.object()?, keys, change, Box::new(file.replacement()?))
}

/// Writes `archive` to `sink` with other key slots, commits it, and describes the slots that it now has.
///
/// The blocks are copied and sealed anew, never decoded. Earlier catalogs and all old parity are left behind, so no
/// trace of a removed slot remains.
pub fn rekey(archive: Arc<dyn Object>, keys: &Keyring, change: &Rekey, sink: Box<dyn Sink>) -> Result<Vec<String>> {
    let reader = Reader::open(archive, keys)?;
    let old = reader.unlocked_for_change()?;
    let locking = change.apply(&old.locking, keys)?;
    let slots = locking.slots.iter().map(Slot::to_string).collect();
    let catalog = Catalog { tables: Vec::new(), ..old.catalog.clone() };
    let mut assembler = Assembler::create(sink, reader.version.trailer.parity_percent, locking, catalog)?;
    let encoder = assembler.encoder();
    for (index, table) in old.tables.iter().enumerate() {
        let mut draft = TableDraft::new(index);
        let listing = reader.listing(index)?;
        map_in_order(
            listing.infos.iter().enumerate().map(Ok),
            default_window(),
            |(chunk, info)| {
                let (stored, blocks) = reader.read_whole(index, chunk, |layout| vec![true; layout.blocks.len()])?;
                let statistics = reader.statistics_record(index, chunk)?;
                let sealed = encoder.seal(info.source, info.schema.clone(), stored.layout, blocks, statistics)?;
                Ok((sealed, listing.entries[chunk].head.fingerprint))
            },
            |(chunk, old)| assembler.add_copy(&mut draft, chunk, old),
        )?;
        assembler.close_table(draft, table)?;
        assembler.catalog.tables[index].usage.clone_from(&old.catalog.tables[index].usage);
    }
    assembler.finish().map(|_| slots)
}

impl Rekey {
    fn apply(&self, old: &Locking, keys: &Keyring) -> Result<Locking> {
        let old_key = old.sealer.0.clone().ok_or(ArchiveError::NotEncrypted)?;
        self.remove.iter().try_for_each(|slot| nth(&old.slots, *slot, "key slot").map(drop))?;
        let kept = old.slots.iter().enumerate().filter(|(index, _)| !self.remove.contains(index)).map(|(_, slot)| slot);
        // With two slots for one key, removing either would seem to shut that key out.
        for slot in kept.clone() {
            if slot.is_for(&self.add)? {
                return Err(ArchiveError::RepeatedSlot { slot: slot.to_string() }.into());
            }
        }
        let (mut slots, key): (Vec<_>, _) = if self.rotate {
            let key = ArchiveKey::generate()?;
            (kept.map(|slot| slot.rewrap(keys, &key)).collect::<Result<_>>()?, key)
        } else {
            (kept.cloned().collect(), old_key)
        };
        slots.extend(self.add.make_slots(&key)?);
        if slots.is_empty() {
            return Err(ArchiveError::LastSlot.into());
        }
        Ok(Locking { sealer: Sealer(Some(key)), slots })
    }
}

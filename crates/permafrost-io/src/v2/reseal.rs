//! Copies an archive under other keys or labels, without decoding it.

use std::sync::Arc;

use permafrost_crypto::{ArchiveKey, Keyring, Slot};
use permafrost_format::v2::{Catalog, ChunkLayout};
use permafrost_model::{ArchiveReader, Labels, Result, default_window, map_in_order};
use permafrost_store::{Object, Sink};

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

/// Writes `archive` to `sink` with other key slots, commits it, and describes the slots that it now has.
pub fn rekey(archive: Arc<dyn Object>, keys: &Keyring, change: &Rekey, sink: Box<dyn Sink>) -> Result<Vec<String>> {
    let reader = Reader::open(archive, keys)?;
    let reseal = Reseal::of(&reader)?.with_keys(change, keys)?;
    reseal.write(sink).map(|()| reseal.slots())
}

/// A copy of an archive whose blocks are sealed anew.
///
/// Earlier catalogs and all old parity are left behind, so no trace of a removed slot or an old label remains.
pub struct Reseal<'a> {
    old: &'a Reader,
    locking: Locking,
    labels: Labels,
}

impl<'a> Reseal<'a> {
    /// With the keys and labels that it has.
    pub fn of(old: &'a Reader) -> Result<Self> {
        let unlocked = old.unlocked_for_change()?;
        Ok(Self { old, locking: unlocked.locking.clone(), labels: unlocked.catalog.labels.clone() })
    }

    /// With other key slots. `keys` are those that open it now.
    pub fn with_keys(self, change: &Rekey, keys: &Keyring) -> Result<Self> {
        Ok(Self { locking: change.apply(&self.locking, keys)?, ..self })
    }

    /// With other labels.
    #[must_use]
    pub fn with_labels(self, labels: Labels) -> Self {
        Self { labels, ..self }
    }

    /// Describes the copy's key slots.
    pub fn slots(&self) -> Vec<String> {
        self.locking.slots.iter().map(Slot::to_string).collect()
    }

    /// Writes the copy and commits it.
    pub fn write(&self, sink: Box<dyn Sink>) -> Result<()> {
        let reader = self.old;
        let old = reader.unlocked()?;
        let catalog = Catalog { tables: Vec::new(), labels: self.labels.clone(), ..old.catalog.clone() };
        let mut assembler =
            Assembler::create(sink, reader.version.trailer.parity_percent, self.locking.clone(), catalog)?;
        let encoder = assembler.encoder();
        for (index, table) in old.tables.iter().enumerate() {
            let mut draft = TableDraft::new(index);
            let listing = reader.listing(index)?;
            map_in_order(
                listing.infos.iter().enumerate().map(Ok),
                default_window(),
                |(chunk, info)| {
                    let (stored, blocks) = reader.read_whole(index, chunk, all_blocks)?;
                    let statistics = reader.statistics_record(index, chunk)?;
                    let sealed = encoder.seal(info.source, info.schema.clone(), stored.layout, blocks, statistics)?;
                    Ok((sealed, listing.entries[chunk].head.fingerprint))
                },
                |(chunk, old)| assembler.add_copy(&mut draft, chunk, old),
            )?;
            assembler.close_table(draft, table)?;
            assembler.catalog.tables[index].usage.clone_from(&old.catalog.tables[index].usage);
        }
        assembler.finish().map(drop)
    }

    /// Reads the `copy` back, and fails unless it has every block. That takes none of the keys of its slots.
    pub fn prove(&self, copy: Arc<dyn Object>) -> Result<()> {
        let differs = || Err(ArchiveError::ReadBack { part: "copy" }.into());
        let new = Reader::open_with(copy, |_| Ok(Some(self.locking.clone())))?;
        if new.tables()? != self.old.tables()? || new.summary().key_slots != self.slots() {
            return differs();
        }
        for table in 0..new.tables()?.len() {
            let compare = |chunk| {
                let blocks = |reader: &Reader| reader.read_whole(table, chunk, all_blocks).map(|(_, blocks)| blocks);
                if blocks(&new)? == blocks(self.old)? { Ok(()) } else { differs() }
            };
            map_in_order((0..self.old.chunks(table)?.len()).map(Ok), default_window(), compare, Ok)?;
        }
        if new.healed().is_empty() { Ok(()) } else { differs() }
    }
}

fn all_blocks(layout: &ChunkLayout) -> Vec<bool> {
    vec![true; layout.blocks.len()]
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

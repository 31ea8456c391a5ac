//! The end of a version: the catalog, the header, the signature and the trailer.

use std::collections::BTreeSet;

use permafrost_crypto::Key;
use permafrost_model::Result;

use super::Writer;
use super::table::TableDraft;
use crate::Reader;
use crate::index::postings::PostingsBuilder;
use crate::layout::catalog::{
    Delta, OwnerCatalog, Partition, PartitionTable, Reference, Sharing, TableDelta, TableIndexes,
};
use crate::layout::frame::Trailer;
use crate::layout::notes::{NOTES, attach, stamp};
use crate::layout::section::SectionId;
use crate::layout::{INDEX_DELTAS, NESTED_COLUMNS, json};

use crate::locks::signature::{Signer, Statement};
use crate::locks::vault::Secrets;

/// More partitions go into a section of their own, which keeps the header small.
const MAX_HEADER_PARTITIONS: usize = 64;

impl Writer {
    pub(super) fn commit(mut self) -> Result<u64> {
        self.list_tables()?;
        self.directory.file_groups = self.files.groups();
        if let Secrets::Master(_, salts) = &mut self.output.vault.secrets
            && salts.files.is_empty()
        {
            salts.files = Key::generate()?.as_bytes().into();
        }
        self.header.files = std::mem::take(&mut self.files).write(&mut self.output, self.header.appends)?;
        if let Secrets::Master(_, salts) = &self.output.vault.secrets {
            let salts = self.header.salts.insert(salts.clone());
            salts.files.retain(|_| self.header.files.is_some());
        }
        let mut trailer = Trailer::default();
        if self.output.vault.is_shared() {
            trailer.key_slots = self.write_owner_sections()?;
        }
        self.announce_features();
        let is_typed = self.tables.iter().any(|table| table.is_typed);
        self.notes.typed =
            if is_typed { stamp(&self.output.vault.preamble.file_id, self.header.appends) } else { String::new() };
        self.metadata.remove(NOTES);
        attach(&mut self.metadata, &self.notes);
        self.header.metadata = json::print(&self.metadata);
        self.header.tables = self.tables.into_iter().map(|table| table.entry).collect();
        trailer.header = self.output.message(&SectionId::header(), &self.header)?;
        if let Ok(owner) = self.output.vault.owner() {
            let signature = Signer::new(&owner.key).sign(&Statement {
                file_id: &self.output.vault.preamble.file_id,
                key_slots_digest: &trailer.key_slots.digest,
                header_digest: &trailer.header.digest,
            })?;
            trailer.signature = self.output.uncompressed(&SectionId::open("signature"), &signature)?;
        }
        self.output.commit(&trailer)
    }

    /// Puts each table's deleted rows, new directories and indexes into the catalog.
    fn list_tables(&mut self) -> Result<()> {
        let mut delta = Delta::default();
        for TableDraft { number, entry, indexes, added, deleted, .. } in &mut self.tables {
            if let Some(deleted) = deleted.take().filter(|deleted| deleted.len() as u64 > entry.deleted_rows) {
                let mut rows = PostingsBuilder::default();
                deleted.iter().for_each(|row| rows.push(*row));
                entry.deleted_rows = deleted.len() as u64;
                entry.deletes =
                    Some(self.output.section(&SectionId::deletes(*number, entry.deleted_rows), &rows.to_section())?);
            }
            if !self.output.vault.is_shared() {
                entry.indexes = std::mem::take(indexes);
            }
            let Some(mut added) = added.take().filter(|added| !added.is_empty()) else { continue };
            added.sort_unstable_by(|a, b| a.id.cmp(&b.id));
            let ids: BTreeSet<&Vec<u8>> =
                entry.partitions.iter().chain(&added).map(|partition| &partition.id).collect();
            if ids.len() <= MAX_HEADER_PARTITIONS && entry.partition_table.is_none() && self.header.deltas.is_empty() {
                added.into_iter().for_each(|partition| merge(&mut entry.partitions, partition));
            } else if self.header.appends == 0 {
                entry.partition_table =
                    Some(self.output.message(&SectionId::partitions(*number), &PartitionTable { partitions: added })?);
            } else {
                delta.tables.push(TableDelta { table: *number as u32, partitions: added });
            }
        }
        if !delta.tables.is_empty() {
            self.header.deltas.push(self.output.message(&SectionId::delta(self.header.deltas.len()), &delta)?);
        }
        Ok(())
    }

    /// Returns the list of key slots, which an append keeps while nothing that they depend on has changed.
    fn write_owner_sections(&mut self) -> Result<Reference> {
        let tables = self
            .tables
            .iter()
            .map(|table| TableIndexes { table: table.number as u32, indexes: table.indexes.clone() })
            .collect();
        let catalog = Some(self.output.message(&SectionId::owner_catalog(), &OwnerCatalog { tables })?);
        self.directory.drop_expired();
        let text = self.directory.to_text();
        if let Some((base, sharing)) = self.base.as_ref().zip(self.header.sharing.as_mut())
            && base.contents()?.owner_directory()?.to_text() == text
        {
            sharing.catalog = catalog;
            return key_slots_of(base);
        }
        let directory = Some(self.output.uncompressed(&SectionId::owner_directory(), text.as_bytes())?);
        self.header.sharing = Some(Sharing { directory, catalog });
        let groups = self.tables.iter().flat_map(|table| &table.entry.groups).map(|group| group.name.clone()).collect();
        self.directory.write_slots(&groups, &mut self.output)
    }

    fn announce_features(&mut self) {
        let uses = [
            (INDEX_DELTAS, self.output.has_delta_pages),
            (NESTED_COLUMNS, self.tables.iter().any(|table| table.is_nested)),
        ];
        for (feature, is_used) in uses {
            if is_used && !self.header.reader_features.iter().any(|other| other == feature) {
                self.header.reader_features.push(feature.into());
            }
        }
    }
}

fn merge(partitions: &mut Vec<Partition>, added: Partition) {
    match partitions.iter_mut().find(|partition| partition.id == added.id) {
        Some(partition) => partition.segments.extend(added.segments),
        None => partitions.push(added),
    }
}

fn key_slots_of(base: &Reader) -> Result<Reference> {
    let digest = base.contents()?.key_slots_digest.into();
    Ok(Reference { digest, ..base.version.trailer.key_slots.clone() })
}

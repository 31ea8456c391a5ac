//! Every section that a version's catalog names, decrypted, decompressed, and without what cannot repeat.
//!
//! Offsets, stored lengths and digests depend on the compressor and on random nonces, so they are left out. So are the
//! time of an append and the random keys of embedded files. Lists whose order has no meaning are sorted.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::Reader;
use crate::layout::catalog::*;
use crate::layout::section::SectionId;
use crate::locks::now_ms;
use crate::locks::slots::{Slot, parse_list, slot_id};
use crate::read::{Contents, StoredTable};

pub fn sections(reader: &Reader) -> BTreeMap<String, String> {
    let mut all = Collector { contents: reader.contents().unwrap(), found: BTreeMap::new() };
    let mut header = Header { modified_ms: 0, ..Header::clone(&all.contents.header) };
    all.contents.stored.iter().for_each(|table| all.table(table));
    for table in &mut header.tables {
        table.groups.iter_mut().for_each(|group| blank(&mut group.definitions));
        table.indexes.iter_mut().for_each(|index| blank(&mut index.section));
        blank_partitions(&mut table.partitions);
        blank(&mut table.partition_table);
        blank(&mut table.deletes);
    }
    for (number, section) in header.deltas.iter_mut().enumerate() {
        all.message(SectionId::delta(number), &std::mem::take(section), |delta: &mut Delta| {
            delta.tables.iter_mut().for_each(|table| blank_partitions(&mut table.partitions));
        });
    }
    if let Some(files) = &mut header.files {
        all.files(files);
    }
    if let Some(sharing) = header.sharing.take() {
        all.owner_sections(reader, sharing);
    }
    all.found.insert("header".into(), format!("{header:?}"));
    all.found
}

fn blank(reference: &mut Option<Reference>) {
    reference.iter_mut().for_each(|reference| *reference = Reference::default());
}

fn blank_partitions(partitions: &mut [Partition]) {
    partitions.sort_by(|a, b| a.id.cmp(&b.id));
    partitions.iter_mut().for_each(|partition| partition.segments.fill(Reference::default()));
}

struct Collector<'a> {
    contents: &'a Contents,
    found: BTreeMap<String, String>,
}

impl Collector<'_> {
    fn raw(&mut self, id: SectionId, section: &Reference) {
        self.found.insert(id.name.clone(), hex::encode(self.contents.sections.read(&id, section).unwrap()));
    }

    fn message<M: prost::Message + Default + std::fmt::Debug>(
        &mut self,
        id: SectionId,
        section: &Reference,
        clean: impl FnOnce(&mut M),
    ) {
        let mut message = self.contents.sections.message(&id, section).unwrap();
        clean(&mut message);
        self.found.insert(id.name, format!("{message:?}"));
    }

    fn json(&mut self, id: SectionId, section: &Reference, clean: impl FnOnce(&mut Value)) {
        let mut value: Value = serde_json::from_slice(&self.contents.sections.read(&id, section).unwrap()).unwrap();
        clean(&mut value);
        value.sort_all_objects();
        self.found.insert(id.name, value.to_string());
    }

    fn table(&mut self, table: &StoredTable) {
        let (entry, listing) = (table.entry(), table.listing(&self.contents.sections).unwrap());
        for chunk in &listing.chunks {
            for (group, part) in entry.groups.iter().zip(&chunk.parts) {
                self.raw(listing.segments[chunk.segment].id.chunk_part(chunk.ordinal, &group.name), part);
            }
        }
        for (segment, section) in listing.segments.iter().zip(listing.partitions.values().flatten()) {
            for (number, block) in segment.blocks.iter().enumerate() {
                let group = &entry.groups[table.places[block.columns[0] as usize].0].name;
                self.raw(segment.id.statistics(number, group), block.section.as_ref().unwrap());
            }
            self.message(segment.id.directory(), section, |directory: &mut Directory| {
                (directory.offset_steps, directory.lengths, directory.digests) = Default::default();
                directory.blocks.iter_mut().for_each(|block| blank(&mut block.section));
            });
        }
        for group in &entry.groups {
            group
                .definitions
                .iter()
                .for_each(|section| self.raw(SectionId::columns(table.number, &group.name), section));
        }
        entry
            .deletes
            .iter()
            .for_each(|section| self.raw(SectionId::deletes(table.number, entry.deleted_rows), section));
        if let Some(section) = &entry.partition_table {
            self.message(SectionId::partitions(table.number), section, |all: &mut PartitionTable| {
                blank_partitions(&mut all.partitions)
            });
        }
        for index in table.indexes(&self.contents.sections).unwrap() {
            self.index(SectionId::index(table.number, index), index);
        }
    }

    fn index(&mut self, id: SectionId, index: &IndexEntry) {
        let section = index.section.as_ref().unwrap();
        if index.kind == "trigram" {
            return self.raw(id, section);
        }
        let Pages { offset_steps, lengths, digests, nulls, .. } = self.contents.sections.message(&id, section).unwrap();
        for (page, section) in Reference::from_lists(&offset_steps, &lengths, &digests).unwrap().iter().enumerate() {
            self.raw(id.index_page(page), section);
        }
        nulls.iter().for_each(|section| self.raw(id.index_nulls(), section));
        self.message(id, section, |pages: &mut Pages| {
            (pages.offset_steps, pages.lengths, pages.digests) = Default::default();
            blank(&mut pages.nulls);
        });
    }

    fn files(&mut self, files: &mut Files) {
        for content in self.contents.files().unwrap().into_iter().map(|file| file.content) {
            for (number, block) in content.blocks.iter().enumerate() {
                self.raw(
                    SectionId::file_block(content.id, number, content.key.clone().map(|key| key.0)),
                    &block.reference(),
                );
            }
        }
        files.directories.sort_by(|a, b| a.group.cmp(&b.group));
        for group in &mut files.directories {
            self.json(
                SectionId::file_directory(&group.group, files.append),
                &group.section.take().unwrap(),
                |directory| {
                    for content in directory["contents"].as_array_mut().unwrap() {
                        content["key"] = content["key"].is_string().into();
                        content["blocks"] = content["blocks"].as_array().unwrap().len().into();
                    }
                    directory["contents"].as_array_mut().unwrap().sort_by_key(|content| content["id"].as_u64());
                },
            );
        }
    }

    /// A grant that has expired since the library wrote it is left out, because no writer may store it now.
    fn owner_sections(&mut self, reader: &Reader, Sharing { directory, catalog }: Sharing) {
        let grants = reader.grants().unwrap();
        let is_live: Vec<bool> =
            grants.iter().map(|grant| grant.expires_ms.is_none_or(|time| time > now_ms())).collect();
        self.json(SectionId::owner_directory(), &directory.unwrap(), |directory| {
            let mut is_live = is_live.iter();
            directory["grants"].as_array_mut().unwrap().retain(|_| *is_live.next().unwrap());
            for names in ["partitions", "fileGroups"] {
                directory[names].as_array_mut().into_iter().for_each(|names| names.sort_by_key(Value::to_string));
            }
        });
        self.message(SectionId::owner_catalog(), &catalog.unwrap(), |catalog: &mut OwnerCatalog| {
            catalog.tables.iter_mut().flat_map(|table| &mut table.indexes).for_each(|index| blank(&mut index.section));
        });
        let payload = |section: &Reference| self.contents.sections.object.read(section.range()).unwrap().slice(16..);
        let pages: Vec<_> = parse_list(&payload(&reader.version.trailer.key_slots))
            .unwrap()
            .iter()
            .map(|(_, page)| payload(page))
            .collect();
        let live = grants.iter().zip(is_live).filter(|(_, is_live)| *is_live);
        let holders = live.map(|(grant, _)| (&grant.key.secret, grant.token.as_ref().map(|token| &token.0)));
        for (secret, share) in holders.chain([(reader.owner_key().unwrap(), None)]) {
            let slot = pages.iter().find_map(|page| Slot::find(page, slot_id(secret)).unwrap()).unwrap();
            let mut bundle: Value =
                serde_json::from_slice(&slot.open(&reader.version.preamble, secret, share).unwrap()).unwrap();
            // Submission keys are younger than the library's files.
            bundle.as_object_mut().unwrap().remove("submission");
            bundle.sort_all_objects();
            self.found.insert(format!("slot {}", hex::encode(slot.id)), json!([slot.is_online, bundle]).to_string());
        }
    }
}

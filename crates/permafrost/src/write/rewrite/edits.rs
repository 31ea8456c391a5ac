//! The list of files as it is without what a rewrite leaves out. Its extents and rows are still the old archive's.

use std::collections::HashMap;

use permafrost_model::Result;

use super::Removal;
use super::remains::Remains;
use crate::Archive;
use crate::fingerprint::{Fingerprint, Watched, drain};
use crate::tree::{Contents, Entry, Extent, Kind};

pub(super) fn entries_left<'a>(
    old: &Archive,
    removal: &Removal<'_>,
    tables: impl Iterator<Item = &'a Remains>,
) -> Result<Vec<Entry>> {
    let tree = old.tree()?;
    let erased = match removal {
        Removal::Files(dropped) => {
            return Ok(tree.entries.iter().filter(|entry| !dropped.listed.contains(&*entry.path)).cloned().collect());
        }
        Removal::Rows(erased) => erased,
    };
    let tables = HashMap::<_, _>::from_iter(tables.map(|table| (table.old.index(), table)));
    let uncut = |&extent: &Extent| match extent.source.and_then(|id| tables.get(&(id.table as usize))) {
        Some(table) => table.uncut(extent),
        None => vec![extent],
    };
    let mut entries = tree.entries.clone();
    let mut edited = Vec::new();
    for entry in &mut entries {
        let Some(file) = erased.files.get(&entry.path) else { continue };
        *entry = Entry { content: file.content.iter().flat_map(uncut).collect(), is_edited: true, ..file.clone() };
        edited.push(entry);
    }
    edited.sort_by_key(|file| file.main_place());
    let mut contents = Contents::new(old, edited.iter().flat_map(|file| &file.content))?;
    for file in edited {
        let digest = digest_of(&mut contents, &file.content)?;
        (file.bytes, file.sha256) = if file.kind == Kind::File { digest } else { Default::default() };
        if let Kind::Packed(packing) = &mut file.kind {
            packing.content_sha256 = digest.1;
        }
    }
    Ok(entries)
}

/// The length and digest of some of the old bytes, against which the new archive is then checked.
pub(super) fn digest_of(contents: &mut Contents, extents: &[Extent]) -> Result<(u64, [u8; 32])> {
    let fingerprint = Fingerprint::default();
    drain(Watched::new(contents.reader(extents), |bytes: &[u8]| fingerprint.add(bytes)))?;
    Ok(fingerprint.get())
}

//! The manifest of all that some archives hold.

use std::collections::BTreeMap;

use permafrost_model::{Quant, Result};

use super::text::{escape, is_listable};
use super::{Fidelity, ListedFile, Manifest};
use crate::{Archive, Collection, FileKind, Notice, OperationError, StoredFile};

/// A manifest of some archives, and what it leaves out.
#[derive(Clone, Debug)]
pub struct Checksums {
    /// Their files in the order of their paths, each once.
    pub manifest: Manifest,
    /// The archives and the sources for which there is no digest to list.
    pub uncovered: Vec<String>,
}

impl Collection {
    /// Lists each file with the digest that was taken when it was stored. It reads no rows.
    pub fn checksums(&self) -> Result<Checksums> {
        let (mut files, mut uncovered) = (BTreeMap::new(), Vec::new());
        self.each(
            |member| list(&self.borrow(member)?),
            |(listed, left_out)| {
                for ListedFile { path, sha256, fidelity } in listed {
                    let best = files.entry((path, sha256)).or_insert(fidelity);
                    *best = fidelity.max(*best);
                }
                uncovered.extend(left_out);
                Ok(())
            },
        )?;
        let files = files.into_iter().map(|((path, sha256), fidelity)| ListedFile { path, sha256, fidelity });
        let manifest = Manifest::new(files.collect()).map_err(|_| OperationError::NoChecksums)?;
        Ok(Checksums { manifest, uncovered })
    }
}

/// An archive's lines, and what has none.
fn list(archive: &Archive) -> Result<(Vec<ListedFile>, Vec<String>)> {
    let files = archive.files()?.filter(|file| file.kind == FileKind::File);
    // Nothing tells which of a salvage's files would still come back.
    if archive.summary().partial || archive.tables()?.iter().any(|table| table.table().sources.is_empty()) {
        return Ok((Vec::new(), vec![archive.name().to_owned()]));
    }
    let (mut listed, mut uncovered) = (Vec::new(), Vec::new());
    for file in files {
        let fidelity = Fidelity::of(&file, archive);
        // To `sha256sum`, this name alone means its standard input.
        let path = if file.path == b"-" { b"./-".to_vec() } else { file.path.clone() };
        match file.sha256.filter(|_| is_listable(&path)) {
            Some(sha256) => listed.push(ListedFile { path, sha256, fidelity }),
            None => uncovered.push(format!("{} in {}", file.name(), archive.name())),
        }
    }
    Ok((listed, uncovered))
}

impl Fidelity {
    /// That of a file in this archive.
    pub(super) fn of(file: &StoredFile, archive: &Archive) -> Self {
        let is_rounded = || {
            let mut tables = archive.reader().tables().unwrap_or_default().iter();
            archive.summary().labels.as_ref().is_some_and(|labels| labels.quant != Quant::None)
                || tables.any(|table| !table.losses.is_empty() && file.tables.contains(&table.name))
        };
        match file.exact {
            true => Self::Exact,
            false if is_rounded() => Self::Rounded,
            false => Self::Repacked,
        }
    }
}

impl Checksums {
    /// The [manifest's text](Manifest::to_text), after a comment for each thing that it leaves out.
    pub fn to_text(&self) -> Vec<u8> {
        let comment = |what: &String| [b"# not covered: ", &escape(what.as_bytes())[..], b"\n"].concat();
        self.uncovered.iter().flat_map(comment).chain(self.manifest.to_text()).collect()
    }

    /// What `sha256sum` will not check.
    pub fn notices(&self) -> Vec<Notice> {
        let mut inexact = self.manifest.files.iter().filter(|file| file.fidelity != Fidelity::Exact);
        let count = inexact.clone().count();
        let inexact = inexact.next().map(|file| String::from_utf8_lossy(&file.path).into_owned());
        let uncovered = self.uncovered.first().cloned();
        let uncovered = uncovered.map(|first| Notice::NotInManifest { count: self.uncovered.len(), first });
        inexact.map(|first| Notice::ListedAsComments { count, first }).into_iter().chain(uncovered).collect()
    }
}

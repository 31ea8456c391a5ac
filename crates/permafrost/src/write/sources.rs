//! The list of a table's sources: their names, their dates, and which of them it has already.

use std::collections::HashMap;

use permafrost_model::{Result, Source};
use permafrost_tables::Format;

use super::lineage::Lineage;
use crate::names::Names;
use crate::repeats::KnownSources;
use crate::{Notice, OperationError, TableReader};

pub(crate) struct SourceList {
    pub(super) all: Vec<Source>,
    /// How many of them were there before an append.
    pub(super) committed: usize,
    pub(super) lineage: Lineage,
    names: Names,
    /// The name that each renamed source came with, by its position.
    renamed: HashMap<usize, String>,
    /// The sources of the archives so far.
    known: KnownSources,
    /// The positions of the sources that were read from files.
    from_files: Vec<usize>,
}

impl SourceList {
    pub(super) fn new(lineage: Lineage) -> Self {
        Self {
            all: Vec::new(),
            committed: 0,
            lineage,
            names: Names::default(),
            renamed: HashMap::new(),
            known: KnownSources::default(),
            from_files: Vec::new(),
        }
    }

    /// Starts from the sources of a table that is appended to.
    pub(super) fn continue_from(&mut self, stored: &TableReader, allows_repeats: bool) -> Result<()> {
        if !allows_repeats {
            self.find_earlier(stored)?;
        }
        self.all.clone_from(&stored.table().sources);
        self.all.iter().for_each(|source| drop(self.names.distinct(&source.name)));
        self.committed = self.all.len();
        Ok(())
    }

    fn find_earlier(&mut self, table: &TableReader) -> Result<Vec<Option<usize>>> {
        let kept = table.clone();
        self.known.add(table, self.all.len(), Box::new(move || Ok(kept.clone())))
    }

    /// Adds a source that is about to be read, and returns its position.
    pub(super) fn add_new(&mut self, name: String, format: String, exact: bool, stored: i64) -> usize {
        self.add(Source { name, format, exact, ..Source::default() }, stored)
    }

    /// Records the length and the digest of a source that has been read.
    pub(super) fn set_fingerprint(&mut self, position: usize, (bytes, sha256): (u64, [u8; 32])) {
        self.all[position].bytes = bytes;
        self.all[position].sha256 = sha256;
        self.from_files.push(position);
    }

    /// Adds those of another archive's sources that are not here yet. Returns the position of each, and whether it is
    /// new.
    pub(super) fn add_stored(&mut self, table: &TableReader) -> Result<Vec<(usize, bool)>> {
        let created = table.archive.summary().labels.as_ref().map_or(self.lineage.now, |labels| labels.created);
        let earlier = self.find_earlier(table)?;
        let add = |(source, earlier): (&Source, Option<usize>)| {
            let stored = source.stored.unwrap_or(created);
            let Some(position) = earlier else { return (self.add(source.clone(), stored), true) };
            // It must be kept for as long as either archive says.
            let known = self.all[position].stored.unwrap_or(self.lineage.created);
            self.all[position].stored = self.date(stored.max(known));
            (position, false)
        };
        Ok(table.table().sources.iter().zip(earlier).map(add).collect())
    }

    /// Lets a later archive's copy of a file that has been read be left out.
    pub(super) fn remember(&mut self, position: usize) {
        let name = self.given_name(position);
        self.known.add_file(&self.all[position], name, position);
    }

    fn add(&mut self, source: Source, stored: i64) -> usize {
        let name = self.names.distinct(&source.name);
        if name != source.name {
            self.renamed.insert(self.all.len(), source.name.clone());
        }
        let stored = self.date(stored);
        self.all.push(Source { name, stored, ..source });
        self.all.len() - 1
    }

    fn date(&mut self, stored: i64) -> Option<i64> {
        self.lineage.note_stored(stored);
        (stored != self.lineage.created).then_some(stored)
    }

    pub(super) fn given_name(&self, position: usize) -> String {
        self.renamed.get(&position).unwrap_or(&self.all[position].name).clone()
    }

    /// Fails for a file that an archive among the inputs has already. It cannot be left out, as its digest comes last.
    /// Nor can an archive's source whose bytes the earlier one lacks.
    pub(super) fn check_not_in_archives(&self) -> Result<()> {
        let is_copied = |position: &usize| self.from_files.binary_search(position).is_err();
        for &position in &self.from_files {
            let file = (self.given_name(position), self.all[position].sha256);
            let is_earlier = |other: &usize| (self.committed..position).contains(other);
            if self.known.positions_of(&file).filter(is_earlier).any(|earlier| is_copied(&earlier)) {
                return Err(OperationError::GivenTwice(file.0).into());
            }
        }
        self.known.first_with_more().map_or(Ok(()), |name| Err(OperationError::GivenTwice(name.clone()).into()))
    }

    /// Fails if a source of an append has the bytes of an earlier source, or if its archives brought nothing new.
    pub(super) fn check_all_are_new(&self) -> Result<()> {
        let repeat = self.known.first_repeat().filter(|_| self.all.len() == self.committed);
        if let Some(name) = repeat.or(self.known.first_twin()) {
            return Err(OperationError::AlreadyStored { name: name.to_owned(), stored: name.to_owned() }.into());
        }
        let mut seen = HashMap::new();
        // Batches have no bytes to tell them by, and a workbook's sheets all have the workbook's.
        for (position, source) in self.all.iter().enumerate().filter(|(_, source)| source.bytes > 0) {
            let first = *seen.entry(source.sha256).or_insert(position);
            let is_other_sheet = first >= self.committed && matches!(source.format.parse(), Ok(Format::Xlsx));
            if first < position && !is_other_sheet && self.from_files.binary_search(&position).is_ok() {
                let stored = self.all[first].name.clone();
                return Err(OperationError::AlreadyStored { name: self.given_name(position), stored }.into());
            }
        }
        Ok(())
    }

    /// What became of the new sources' names, and which were left out.
    pub(super) fn notices(&self, keeps_sources: bool) -> impl Iterator<Item = Notice> {
        let renamed = (self.committed..self.all.len()).filter(move |at| keeps_sources && self.renamed.contains_key(at));
        let notice = |at| Notice::Renamed { source: self.given_name(at), stored: self.all[at].name.clone() };
        renamed.map(notice).chain(self.known.notices())
    }

    /// The names of the files whose bytes cannot be restored, each once.
    pub(super) fn values_only<'a>(&'a self, stored: &'a [Source]) -> impl Iterator<Item = Notice> {
        let positions =
            self.from_files.iter().filter(|&&position| !stored[position].exact && !stored[position].is_listed());
        positions.map(|&position| Notice::ValuesOnly { source: self.given_name(position) })
    }
}

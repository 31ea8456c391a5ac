//! Tells whether a request is for the bytes of one file in an archive's list, and gives those.

use std::collections::HashSet;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use permafrost_model::{Result, Source};
use permafrost_store::Sink;
use permafrost_tables::{Format, is_mixed};

use super::{ThawOptions, ThawReport, write_source};
use crate::names::extension;
use crate::tree::{Entry, Inner, Kind, Selector, Tree, restore_each, shown};
use crate::{Archive, Collection, CollectionTable, OperationError, StoredFile};

/// The archives that have a list of files, and the names of all sources that are files by themselves.
pub(super) struct Listings {
    trees: Vec<(usize, Arc<Tree>, Vec<String>)>,
    /// Each with the name of its table.
    sources: Vec<(String, String)>,
}

/// One file whose bytes are wanted.
pub(super) struct WantedFile<'a> {
    pub(super) archive: Archive,
    what: Wanted<'a>,
}

enum Wanted<'a> {
    Whole(&'a Entry),
    Inside(Inner<'a>),
}

impl Listings {
    /// Reads nothing for a request that cannot be for one file.
    pub(super) fn read(archives: &Collection, options: &ThawOptions) -> Result<Self> {
        let mut listings = Self { trees: Vec::new(), sources: Vec::new() };
        let may_be_only_file = options.table.is_none() && options.query.is_whole() && archives.len() == 1;
        if options.query.source.is_none() && !may_be_only_file {
            return Ok(listings);
        }
        let read = |member| {
            let archive = archives.borrow(member)?;
            archive.check_readable()?;
            let mut sources = Vec::new();
            for table in archive.tables()? {
                let own = table.table().sources.iter().filter(|source| !source.is_listed());
                sources.extend(own.map(|source| (source.name.clone(), table.table().name.clone())));
            }
            let names = archive.reader().tables()?.iter().map(|table| table.name.clone()).collect();
            let rows = archive.own_table(permafrost_io::v2::files::Role::List)?.map(|list| list.table().rows);
            let is_needed = rows.is_some_and(|rows| options.query.source.is_some() || rows == 1);
            Ok((is_needed.then(|| archive.tree()).transpose()?.map(|tree| (member, tree, names)), sources))
        };
        archives.each(read, |(tree, sources)| {
            listings.trees.extend(tree);
            listings.sources.extend(sources);
            Ok(())
        })?;
        Ok(listings)
    }

    /// Each entry, with the position of its archive and the names of that one's tables.
    fn entries(&self) -> impl Iterator<Item = (usize, &Entry, &[String])> + Clone {
        self.trees
            .iter()
            .flat_map(|(member, tree, names)| tree.entries.iter().map(move |entry| (*member, entry, &names[..])))
    }

    fn selector<'a>(&self, given: &'a str) -> Result<Option<Selector<'a>>> {
        Selector::choose(given, |selector| {
            let is_listed = self.entries().any(|(_, entry, _)| selector.matches(&shown(&entry.path)));
            Ok(is_listed || self.sources.iter().any(|(name, _)| selector.matches(name)))
        })
    }

    /// The table that was named, or else the only one that the chosen files have rows in.
    pub(super) fn table(&self, archives: &Collection, options: &ThawOptions) -> Result<CollectionTable> {
        let (None, Some(given)) = (&options.table, &options.query.source) else {
            return archives.table(options.table.as_deref());
        };
        let Some(selector) = self.selector(given)? else {
            let Some((_, inner)) = self.inner_file(archives, given)? else { return archives.table(None) };
            let outer = shown(&inner.outer.path).into();
            return Err(OperationError::InsideCompressed { path: given.clone(), outer }.into());
        };
        let mut tables = HashSet::<&String>::from_iter(
            self.sources.iter().filter(|(name, _)| selector.matches(name)).map(|(_, table)| table),
        );
        let mut count = 0;
        let mut has_other_files = false;
        for (_, entry, names) in
            self.entries().filter(|(_, entry, _)| entry.is_file() && selector.matches(&shown(&entry.path)))
        {
            tables.extend(entry.rows.iter().filter_map(|span| names.get(span.source.table as usize)));
            has_other_files |= entry.rows.is_empty();
            count += 1;
        }
        match Vec::from_iter(tables)[..] {
            [] if count == 0 => Err(OperationError::NoBytes(given.clone()).into()),
            [] if count == 1 => Err(OperationError::NoRows(given.clone()).into()),
            _ if has_other_files => Err(OperationError::ManyFiles { given: given.clone(), count }.into()),
            [only] => archives.table(Some(only)),
            _ => archives.table(None),
        }
    }

    /// The file, if its own bytes are wanted. `ending` is the extension of the output's name.
    pub(super) fn wanted_file(
        &self,
        archives: &Collection,
        options: &ThawOptions,
        ending: &str,
    ) -> Result<Option<WantedFile<'_>>> {
        if !options.query.is_whole() {
            return Ok(None);
        }
        let given = options.query.source.as_deref();
        let selector = given.map(|given| self.selector(given)).transpose()?;
        let is_chosen =
            |path: &str| selector.as_ref().is_none_or(|own| own.as_ref().is_some_and(|own| own.matches(path)));
        let asked = options.format.or(Format::of_file_name(ending));
        if let (Some(given), Some(None)) = (given, &selector) {
            let is_as_it_is = asked.is_none() || asked == Format::of_file_name(given);
            let found = self.inner_file(archives, given)?.filter(|_| is_as_it_is);
            return Ok(found.map(|(archive, inner)| WantedFile { archive, what: Wanted::Inside(inner) }));
        }
        let mut files = self.entries().filter(|(_, entry, _)| entry.is_file() && is_chosen(&shown(&entry.path)));
        let Some((member, file, _)) = files.next() else { return Ok(None) };
        let is_same = |(_, other, _): (_, &Entry, _)| (&other.path, other.sha256) == (&file.path, file.sha256);
        if !files.all(is_same) || self.sources.iter().any(|(name, _)| is_chosen(name)) {
            return Ok(None);
        }
        let archive = archives.borrow(member)?;
        let path = shown(&file.path);
        let source_format = match file.rows.first() {
            Some(span) => {
                archive.table_of(span.source)?.table().sources[span.source.source as usize].format.parse().ok()
            }
            None => None,
        };
        let is_own_format = asked.is_some()
            && (asked == Format::of_file_name(&path) || (file.kind == Kind::File && asked == source_format));
        let is_own_name = !ending.is_empty() && ending.eq_ignore_ascii_case(extension(&path));
        // Where only a table is named, or nothing, a document gives its table as a named file always has.
        let is_one_text = source_format.is_some_and(|format: Format| format.keeps_bytes() && format != Format::Sql)
            && file.kind == Kind::File;
        let is_zip = file.packing().is_some() && source_format != Some(Format::Sql);
        let wants_bytes = match (given, &options.table) {
            (_, Some(_)) => is_one_text,
            (Some(_), None) => true,
            (None, None) => source_format.is_none_or(|format| format.keeps_bytes() && !is_zip),
        };
        let is_wanted = ((is_own_format || is_own_name) && (options.table.is_none() || file.rows.len() == 1))
            || (wants_bytes && asked.is_none());
        Ok(is_wanted.then_some(WantedFile { archive, what: Wanted::Whole(file) }))
    }

    fn inner_file(&self, archives: &Collection, path: &str) -> Result<Option<(Archive, Inner<'_>)>> {
        for (member, tree, _) in &self.trees {
            let archive = archives.borrow(*member)?;
            if let Some(inner) = Inner::find(&archive, tree, path)? {
                return Ok(Some((archive, inner)));
            }
        }
        match self.trees.is_empty() {
            true => Ok(None),
            false => Err(OperationError::NoSuchFile(path.to_owned()).into()),
        }
    }
}

impl Archive {
    /// Writes one of its [`files`](Self::files) to `sink`, and commits that. A file that is not
    /// [exact](StoredFile::exact) comes back with the same content in its own format, if that can be written.
    pub fn restore(&self, file: &StoredFile, sink: Box<dyn Sink>) -> Result<ThawReport> {
        self.check_readable()?;
        let tree = self.tree()?;
        if let Some(entry) = tree.find(&file.path).filter(|entry| entry.is_file() && file.sha256 == Some(entry.sha256))
        {
            return WantedFile { archive: self.clone(), what: Wanted::Whole(entry) }.write(sink);
        }
        let missing = || OperationError::NoSuchFile(file.name().into());
        let table = self.table(Some(file.tables.first().ok_or_else(missing)?))?;
        let is_it = |source: &Source| {
            source.name.as_bytes() == file.path && file.sha256.is_none_or(|sha256| sha256 == source.sha256)
        };
        let position = table.table().sources.iter().position(is_it).ok_or_else(missing)?;
        let source = &table.table().sources[position];
        let format = source.format.parse().ok().filter(|format: &Format| !format.is_input_only() && !is_mixed(source));
        if !source.exact && format.is_none() {
            return Err(OperationError::OnlyValues(source.name.clone()).into());
        }
        write_source(&table, position, format.filter(|_| !source.exact), sink)
    }
}

impl WantedFile<'_> {
    pub(super) fn write(&self, mut sink: Box<dyn Sink>) -> Result<ThawReport> {
        let report = match &self.what {
            Wanted::Whole(file) => {
                sink.expect(if file.is_exact() { file.bytes } else { 0 });
                let out = Mutex::new(&mut sink);
                restore_each(&self.archive, vec![file], |_, fill| {
                    fill(*out.lock().unwrap_or_else(PoisonError::into_inner) as &mut dyn Write)
                })?;
                ThawReport::of_file(file)
            }
            Wanted::Inside(inner) => {
                inner.restore(&self.archive, &mut sink)?;
                ThawReport { exact_outputs: 1, ..ThawReport::of_one(0) }
            }
        };
        sink.commit().map(|()| report)
    }
}

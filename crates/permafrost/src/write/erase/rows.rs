//! Finds the rows that match a condition, and every file whose bytes hold them.

use std::collections::HashMap;

use permafrost_filter::Predicate;
use permafrost_model::{Error, Remedy, Result, Source};
use permafrost_tables::{Format, deflated, is_mixed};

use super::coverage::{Coverage, count_in};
use super::files::named_files;
use super::{EraseReport, Fate};
use crate::notice::first_of;
use crate::read::RowSet;
use crate::tree::{Contents, Entry, Kind, Method, Packing, RowSpan, SourceId, recipe_of};
use crate::write::rewrite::ErasedRows;
use crate::{Archive, OperationError, Query};

/// The rows that match in each table to which the condition applies, by the table's position.
struct Matches<'a> {
    archive: &'a Archive,
    tables: HashMap<usize, RowSet>,
    contents: Contents,
}

pub(super) fn find(
    archive: &Archive,
    filter: &Predicate,
    table: Option<&str>,
    report: &mut EraseReport,
) -> Result<ErasedRows> {
    let mut matches = Matches::find(archive, filter, table, report)?;
    let tree = archive.tree()?;
    let named = Vec::from_iter(named_files(archive)?.into_iter().map(|(_, file)| file));
    let searched = named.iter().chain(&tree.entries).filter(|file| file.bytes > 0 && matches.covers(file));
    // Of several files with one content, that which loses rows counts.
    let mut searched = Vec::from_iter(searched.map(|file| (file, matches.rows_in(file))));
    searched.sort_by_key(|(_, rows)| *rows);
    let originals = searched.iter().flat_map(|own| [own.0.sha256, own.0.content_sha256()].map(|digest| (digest, own)));
    let originals = HashMap::<_, _>::from_iter(originals);

    let mut coverage = Coverage::new(archive, filter, matches.tables.keys().copied())?;
    for file in &named {
        report.unsearched.extend(coverage.gaps(file, file)?);
    }
    matches.report_named(report)?;
    let mut files = HashMap::new();
    for file in tree.entries.iter().filter(|file| file.is_file()) {
        let rows = matches.rows_in(file);
        let original = originals.get(&file.sha256).or(originals.get(&file.content_sha256()));
        let original = original.filter(|_| file.rows.is_empty());
        report.unsearched.extend(coverage.gaps(file, original.map_or(file, |(original, _)| original))?);
        let edit = match original {
            _ if rows > 0 => matches.edit(file)?,
            Some((original, 1..)) => matches.edit_copy(file, original)?,
            _ => continue,
        };
        let fate = match &edit {
            None => Fate::Uneditable,
            Some(edit) if edit.is_exact() == file.is_exact() => Fate::Edited,
            Some(_) => Fate::Repacked,
        };
        report.add(file, fate, rows);
        files.extend(edit.map(|edit| (file.path.clone(), edit)));
    }
    matches.tables.retain(|_, rows| rows.count() > 0);
    Ok(ErasedRows { tables: matches.tables, files })
}

impl<'a> Matches<'a> {
    /// A table with only some of the condition's columns is an error, since it may well have the rows that are meant.
    fn find(archive: &'a Archive, filter: &Predicate, table: Option<&str>, report: &mut EraseReport) -> Result<Self> {
        let mut candidates = archive.tables()?;
        if candidates.is_empty() {
            return Err(archive.locate(OperationError::NoTable));
        }
        if table.is_some() {
            candidates = vec![archive.table(table)?];
        }
        let query = Query { filter: Some(filter.clone()), columns: Some(Vec::new()), ..Query::default() };
        let mut tables = HashMap::new();
        let mut first_error = None;
        for table in &candidates {
            let name = &table.table().name;
            let locate = |error: Error| error.at(format_args!("table {name:?}"));
            match table.scan(&query) {
                Ok(scan) => {
                    let rows = scan.matching_rows()?;
                    report.tables.extend((rows.count() > 0).then(|| (name.clone(), rows.count())));
                    tables.insert(table.index(), rows);
                }
                Err(error) if candidates.len() == 1 => return Err(error),
                Err(error) if filter.concerns(&table.table().schema) => {
                    return Err(locate(error).with_remedy(Remedy::ChooseTable));
                }
                Err(error) => drop(first_error.get_or_insert(locate(error))),
            }
        }
        match first_error.filter(|_| tables.is_empty()) {
            Some(error) => Err(error),
            None => Ok(Self { archive, tables, contents: Contents::new(archive, std::iter::empty())? }),
        }
    }

    /// Whether the condition was applied to some of a file.
    fn covers(&self, file: &Entry) -> bool {
        file.rows.iter().any(|span| self.tables.contains_key(&(span.source.table as usize)))
    }

    fn rows_in_span(&self, span: &RowSpan) -> u64 {
        self.tables.get(&(span.source.table as usize)).map_or(0, |rows| count_in(rows, span))
    }

    fn rows_in(&self, file: &Entry) -> u64 {
        file.rows.iter().map(|span| self.rows_in_span(span)).sum()
    }

    fn source(&self, id: SourceId) -> Result<Source> {
        Ok(self.archive.table_of(id)?.table().sources[id.source as usize].clone())
    }

    /// Sources that are files by themselves can always be edited.
    fn report_named(&self, report: &mut EraseReport) -> Result<()> {
        for table in self.archive.tables()? {
            let Some(matching) = self.tables.get(&table.index()) else { continue };
            for group in table.source_groups() {
                let rows = matching.count_in(group.start, 0..u64::MAX);
                let sources = &table.table().sources[group];
                if rows == 0 || sources.iter().any(|source| source.is_listed() && !is_mixed(source)) {
                    continue;
                }
                // Regrouped rows may be those of any source in their group.
                let name = first_of(sources.len(), sources.first().map_or(&table.table().name, |first| &first.name));
                let created = report.labels.created;
                let stored = sources.iter().map(|source| source.stored.unwrap_or(created)).max().unwrap_or(created);
                report.add(&Entry { path: name.into_bytes().into(), stored, ..Entry::default() }, Fate::Edited, rows);
            }
        }
        Ok(())
    }

    /// What a file with matching rows becomes, before its content is cut. `None` if it cannot be edited.
    fn edit(&mut self, file: &Entry) -> Result<Option<Entry>> {
        let is_spelled = |span: &RowSpan| file.content.iter().any(|extent| extent.source == Some(span.source));
        if file.rows.iter().filter(|span| self.rows_in_span(span) > 0).all(is_spelled) {
            return self.without_recipe(file);
        }
        let [only] = file.rows[..] else { return Ok(None) };
        let is_typed = self.source(only.source)?.format.parse().is_ok_and(Format::is_typed);
        Ok(is_typed.then(|| Entry { kind: Kind::Values, content: Box::default(), ..file.clone() }))
    }

    /// The same for a file with no rows, which has the bytes or the content of one that loses some.
    fn edit_copy(&mut self, copy: &Entry, original: &Entry) -> Result<Option<Entry>> {
        let Some(edit) = self.edit(original)?.filter(|edit| edit.kind != Kind::Values) else { return Ok(None) };
        match copy.sha256 == original.sha256 {
            true => Ok(Some(Entry { kind: edit.kind, content: edit.content, ..copy.clone() })),
            false => self.without_recipe(&Entry { content: edit.content, ..copy.clone() }),
        }
    }

    /// A recipe fits only the content that it was made for. A gzip file can do without, and a zip file cannot.
    fn without_recipe(&mut self, file: &Entry) -> Result<Option<Entry>> {
        let Some(packing) = file.packing().filter(|packing| packing.method == Method::Rebuild) else {
            return Ok(Some(file.clone()));
        };
        let kind = Kind::Packed(Packing { method: Method::Gzip, recipe: Box::default(), ..*packing }.into());
        Ok(deflated::is_gzip(&recipe_of(file, &mut self.contents)?).then(|| Entry { kind, ..file.clone() }))
    }
}

//! Restores every source to a file of its own.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use permafrost_model::{Result, Source, Table};
use permafrost_store::{Overwrite, StoreError, Url};
use permafrost_tables::{Format, is_mixed};

use super::thaw::Request;
use super::{Query, ThawOptions, ThawReport};
use crate::collection::{Lease, Task, decoded_bytes};
use crate::names::{Names, file_name, stem};
use crate::{Archive, Collection, Notice, OperationError, Place, Resources};

/// An output that takes many files.
pub(super) enum Folder<'a> {
    Local(&'a Path),
    Prefix(&'a Url),
}

impl<'a> Folder<'a> {
    pub(super) fn named(output: &'a Place) -> Option<Self> {
        match output {
            Place::File(path) if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) => {
                Some(Self::Local(path))
            }
            Place::Url(url) if url.is_folder() => Some(Self::Prefix(url)),
            _ => None,
        }
    }

    /// The place of each name in it, and whether something is there already.
    fn places(&self) -> Result<impl Fn(&str) -> (Place, bool)> {
        let listed: HashSet<Url> = match self {
            Self::Local(_) => HashSet::new(),
            Self::Prefix(url) => url.list()?.into_iter().collect(),
        };
        Ok(move |name: &str| match self {
            Self::Local(path) => (Place::File(path.join(name)), path.join(name).symlink_metadata().is_ok()),
            Self::Prefix(url) => (Place::Url(url.join(name)), listed.contains(&url.join(name))),
        })
    }

    fn create(&self) -> Result<(), StoreError> {
        let Self::Local(path) = *self else { return Ok(()) };
        std::fs::create_dir_all(path).map_err(|cause| StoreError::File { action: "create", path: path.into(), cause })
    }
}

/// One file of the folder.
struct Restored {
    /// The table's position in its archive, and its name.
    table: (usize, String),
    source: Option<String>,
    /// Those of sources that were regrouped together, and so share a file.
    rows: Option<Range<u64>>,
    /// `None` for the source's own bytes.
    format: Option<Format>,
    name: String,
}

/// The files of each archive, and where they go.
struct Restoring {
    files: Vec<Vec<(Restored, Place)>>,
    overwrite: Overwrite,
}

/// Writes nothing unless every name is free.
pub(super) fn thaw_sources(archives: &Collection, folder: &Folder, options: &ThawOptions) -> Result<ThawReport> {
    if !options.query.is_whole() || options.format.is_some() {
        return Err(OperationError::FolderTakesSources.into());
    }
    let listed = archives.ahead(0..archives.len(), |all, member| Restored::all_in(&*all.lease(member)?));
    let mut files = listed.collect::<Result<Vec<_>>>()?;
    let mut report = ThawReport::default();
    if let Some(table) = &options.table {
        keep_named(&mut files, "table", table, |file| Some(&file.table.1))?;
        let count = files.iter().filter(|files| files.is_empty()).count();
        report.notices.extend((count > 0).then(|| Notice::TableLacking { table: table.clone(), count }));
    }
    if let Some(source) = &options.query.source {
        keep_named(&mut files, "source", source, |file| file.source.as_ref())?;
    }

    let (mut names, inputs) = (Names::default(), archives.places().map(Place::identity).collect::<HashSet<_>>());
    let place_of = folder.places()?;
    let mut place = |file: Restored| -> Result<(Restored, Place)> {
        match place_of(&names.distinct(&file.name)) {
            (place, true) if inputs.contains(&place.identity()) => {
                Err(OperationError::OutputIsInput(place.to_string()).into())
            }
            (place, true) if options.overwrite == Overwrite::No => {
                Err(StoreError::Exists { path: place.to_string().into() }.into())
            }
            (place, _) => Ok((file, place)),
        }
    };
    let files = files.into_iter().map(|files| files.into_iter().map(&mut place).collect()).collect::<Result<_>>()?;
    folder.create()?;

    archives.run(Restoring { files, overwrite: options.overwrite }, |_, part| part.map(|part| report.add(part)))?;
    Ok(report)
}

/// Keeps the files whose table or source has this name, of which there must be some.
fn keep_named(
    files: &mut [Vec<Restored>],
    what: &'static str,
    name: &str,
    name_of: fn(&Restored) -> Option<&String>,
) -> Result<()> {
    let is_named = |file: &Restored| name_of(file).is_some_and(|own| own == name);
    if !files.iter().flatten().any(is_named) {
        return Err(OperationError::unknown(what, name, files.iter().flatten().filter_map(name_of)).into());
    }
    files.iter_mut().for_each(|files| files.retain(is_named));
    Ok(())
}

impl Restored {
    fn all_in(archive: &Archive) -> Result<Vec<Self>> {
        archive.check_readable()?;
        let name = archive.place().map(Place::base_name).unwrap_or_default();
        Ok(archive.tables()?.iter().flat_map(|table| Self::all_of(table.index(), table.table(), stem(&name))).collect())
    }

    /// The table of a 1.x archive has no name, and goes by that of the `archive`.
    fn all_of(index: usize, table: &Table, archive: &str) -> Vec<Self> {
        let file = |source: Option<&Source>, format: Option<Format>| {
            let name = match source {
                Some(source) if format.is_none_or(|format| format.to_string() == source.format) => {
                    file_name(&source.name)
                }
                Some(source) if table.sources.len() > 1 => file_name(&format!("{}.csv", stem(&source.name))),
                _ => format!("{}.csv", file_name(if table.name.is_empty() { archive } else { &table.name })),
            };
            let source = source.map(|source| source.name.clone());
            Self { table: (index, table.name.clone()), source, rows: None, format, name }
        };
        if table.sources.is_empty() {
            return vec![file(None, Some(Format::Csv))];
        }
        let format = |source: &Source| {
            source.format.parse().ok().filter(|format| *format != Format::Xlsx).unwrap_or(Format::Csv)
        };
        let mut end = 0;
        let file_of = |group: &[Source]| {
            let (source, start) = (&group[0], end);
            end = group.iter().fold(start, |end: u64, source| end.saturating_add(source.rows));
            match is_mixed(source) {
                true => Self { rows: Some(start..end), ..file(None, Some(Format::Csv)) },
                false => file(Some(source), (!source.exact).then(|| format(source))),
            }
        };
        table.sources.chunk_by(|a, b| is_mixed(a) && is_mixed(b)).map(file_of).collect()
    }
}

impl Task for Restoring {
    /// `None` for an archive that has no file to give.
    type Opened = Option<(usize, Result<Lease>)>;
    type Outcome = Result<ThawReport>;

    fn open(&self, archives: &Collection, member: usize) -> (Self::Opened, u64) {
        let opened = (!self.files[member].is_empty()).then(|| (member, archives.lease(member)));
        let bytes = opened.iter().flat_map(|(_, lease)| lease).map(|lease| decoded_bytes(lease)).sum();
        (opened, bytes)
    }

    fn finish(&self, opened: Self::Opened, resources: &Resources) -> Self::Outcome {
        let mut report = ThawReport::default();
        let Some((member, lease)) = opened else { return Ok(report) };
        let lease = lease?;
        let tables = lease.clone().with_resources(resources.clone()).tables()?;
        for files in self.files[member].chunk_by(|(a, _), (b, _)| a.table == b.table) {
            let (index, name) = &files[0].0.table;
            let table = tables.get(*index).filter(|table| table.table().name == *name);
            let table = table.ok_or_else(|| lease.locate(OperationError::SourceChanged.into()))?;
            if files.len() > 1 {
                table.read_ahead(0..table.chunks()?.len())?;
            }
            let table = table.alone()?;
            for (file, place) in files {
                let query = Query { source: file.source.clone(), rows: file.rows.clone(), ..Query::default() };
                report.notices.extend(file.format.map(|_| Notice::ThawedAsValues { source: place.to_string() }));
                let create = || place.create(self.overwrite, lease.place());
                report.add(Request::new(&table, &query)?.write(file.format, create)?);
            }
        }
        Ok(report)
    }
}

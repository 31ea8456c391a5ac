//! The tables of many archives as one table.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use arrow_schema::SchemaRef;
use permafrost_model::{Error, Result, Source};
use permafrost_tables::SchemaUnion;

use super::{Collection, Lease, Outline, REMOTE_LANES};
use crate::{Notice, OperationError, TableReader};

/// The bounds of this many columns are kept over all archives, in some 50 MB. Later archives are opened to be skipped.
const MAX_KEPT_BOUNDS: usize = 300_000;
/// Each chunk in flight may hold a file open.
const MAX_WINDOW: usize = 64;

/// A table of each archive in a collection, read one after another in one schema. Clones share it.
#[derive(Clone)]
pub struct CollectionTable {
    pub(crate) collection: Collection,
    pub(crate) outlines: Arc<[Outline]>,
    pub(crate) schema: SchemaRef,
}

/// One archive's table, while it is open.
pub(crate) struct Opened {
    pub(crate) reader: TableReader,
    _lease: Lease,
}

impl Collection {
    /// The table of this name in each archive that has one, or each archive's only table. It reads no rows.
    pub fn table(&self, name: Option<&str>) -> Result<CollectionTable> {
        if self.len() == 1 {
            let archive = self.lease(0)?;
            archive.check_readable()?;
            return CollectionTable::of_one(self.clone(), &archive.table(name)?);
        }
        let (wanted, progress) = (name.map(str::to_owned), &self.resources.progress);
        let (mut outlines, mut union) = (Vec::new(), SchemaUnion::default());
        let (mut schemas, mut other_names, mut kept_bounds) = (HashSet::new(), BTreeSet::new(), 0);
        progress.begin("opening", Some(self.len() as u64));
        for found in self.ahead(0..self.len(), move |all, member| all.outline(member, wanted.as_deref())) {
            progress.advance(1);
            let mut outline = match found? {
                Found::Table(outline) => outline,
                Found::Others(names) => {
                    other_names.extend(names);
                    continue;
                }
            };
            union.add(&outline.table, &outline.bounds).map_err(|error| self.locate(outline.member, error.into()))?;
            kept_bounds += outline.bounds.len();
            if kept_bounds > MAX_KEPT_BOUNDS {
                outline.bounds = Vec::new();
            }
            // Most archives have the same schema, which is worth keeping only once.
            match schemas.get(&outline.table.schema) {
                Some(known) => Arc::make_mut(&mut outline.table).schema = Arc::clone(known),
                None => drop(schemas.insert(outline.table.schema.clone())),
            }
            outlines.push(outline);
        }
        let (table, count) = (name.unwrap_or_default().to_owned(), self.len() - outlines.len());
        if outlines.is_empty() {
            return Err(OperationError::unknown("table", &table, other_names.iter()).into());
        }
        self.note((count > 0).then_some(Notice::TableLacking { table, count }));
        self.note(self.repeated_sources(&outlines));
        self.note(union.widened_to_text().map(|column| Notice::ReadAsText { column: column.to_owned() }));
        Ok(CollectionTable { collection: self.clone(), outlines: outlines.into(), schema: union.schema().into() })
    }

    /// A repaired, rekeyed or converted copy may lie beside its original.
    fn repeated_sources(&self, outlines: &[Outline]) -> Option<Notice> {
        let mut holders = HashMap::new();
        let sources =
            outlines.iter().flat_map(|outline| outline.table.sources.iter().map(|source| (outline.member, source)));
        // Rows that came from no file have no digest.
        let mut repeats = sources.filter(|(member, source)| {
            source.bytes > 0 && source.rows > 0 && holders.entry(source.sha256).or_insert(*member) != member
        });
        let (member, source) = repeats.next()?;
        let first = format!("{} in {}", source.name, self.place(member)?);
        Some(Notice::SourceRepeated { count: 1 + repeats.count(), first })
    }

    fn outline(&self, member: usize, name: Option<&str>) -> Result<Found> {
        let archive = self.lease(member)?;
        archive.check_readable()?;
        let reader = match archive.table(name) {
            Err(error) => match error.downcast_ref() {
                Some(OperationError::UnknownName { known, .. }) => return Ok(Found::Others(known.clone())),
                Some(OperationError::WhichTable(_)) => return Err(archive.locate(error)),
                _ => return Err(error),
            },
            Ok(reader) => reader,
        };
        let bounds = reader.bounds().map_err(|error| archive.locate(error))?;
        Ok(Found::Table(Outline { bounds, ..Outline::of(member, &reader)? }))
    }

    pub(crate) fn locate(&self, member: usize, error: Error) -> Error {
        self.place(member).into_iter().fold(error, Error::at)
    }
}

enum Found {
    Table(Outline),
    /// The names of the tables that an archive has instead.
    Others(Vec<String>),
}

impl CollectionTable {
    pub(crate) fn of_one(collection: Collection, reader: &TableReader) -> Result<Self> {
        Ok(Self { collection, outlines: [Outline::of(0, reader)?].into(), schema: reader.table().schema.clone() })
    }

    /// The archives that it comes from.
    pub fn collection(&self) -> &Collection {
        &self.collection
    }

    /// The archives' own schemas with their metadata, each once, in order.
    pub fn own_schemas(&self) -> Vec<SchemaRef> {
        let mut seen = HashSet::new();
        // Equal schemas were made one when the archives were opened.
        let schemas = self.outlines.iter().map(|outline| &outline.table.schema);
        schemas.filter(|schema| seen.insert(Arc::as_ptr(schema))).cloned().collect()
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.outlines.iter().fold(0, |sum, outline| sum.saturating_add(outline.rows()))
    }

    /// The inputs, in the order of their rows.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.outlines.iter().flat_map(|outline| &outline.table.sources)
    }

    /// For each source of this name, the position of its outline and its own position there.
    pub(crate) fn find_source(&self, name: &str) -> Result<Vec<(usize, usize)>> {
        let own = |outline: &Outline| outline.table.sources.iter().position(|source| source.name == name);
        let found: Vec<_> =
            self.outlines.iter().enumerate().filter_map(|(at, outline)| Some((at, own(outline)?))).collect();
        if found.is_empty() {
            return Err(OperationError::unknown("source", name, self.sources().map(|source| &source.name)).into());
        }
        Ok(found)
    }

    /// Opens the table of the outline at this position, in its own schema.
    pub(crate) fn open(&self, at: usize) -> Result<Opened> {
        let outline = &self.outlines[at];
        let lease = self.collection.lease(outline.member)?;
        let is_kept = self.collection.members[outline.member].kept.get().is_some();
        let is_same = |table: &TableReader| Outline::of(outline.member, table).map(|now| now.is_same(outline));
        if !is_kept && !lease.tables()?.get(outline.index).map_or(Ok(false), is_same)? {
            return Err(lease.locate(OperationError::SourceChanged.into()));
        }
        Ok(Opened { reader: TableReader::new(lease.clone(), outline.index, outline.table.clone()), _lease: lease })
    }

    /// How many chunks can be decoded at once.
    pub(crate) fn window(&self) -> usize {
        let window = self.collection.resources.window(self.largest_chunk());
        if self.outlines.len() > 1 { window.min(MAX_WINDOW) } else { window }
    }

    /// How many remote chunks can be on their way at once, where this many of their columns are read.
    pub(crate) fn remote_window(&self, columns: usize) -> usize {
        // A column may bring along one that it is coded by.
        let all = self.schema.fields().len().max(1);
        let bytes = self.largest_chunk() / all as u64 * (2 * columns).min(all) as u64;
        self.collection.resources.fitting(bytes).min(REMOTE_LANES).max(self.window())
    }

    fn largest_chunk(&self) -> u64 {
        self.outlines.iter().map(|outline| outline.chunk_bytes).max().unwrap_or(0)
    }
}

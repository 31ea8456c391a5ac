//! The tables of many archives as one table.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use permafrost_model::{Result, Source};
use permafrost_store::Access;
use permafrost_tables::{SchemaUnion, export_schema, with_range_index};

use super::Collection;
use crate::names::stem;
use crate::read::{Outline, settle_doubts};
use crate::repeats::{KnownFiles, KnownSources};
use crate::{Archive, Notice, OperationError, Query, Scan, TableReader};

/// The statistics of this many columns are kept over all archives, in some 50 MB. Later archives are opened to be
/// skipped.
const MAX_KEPT_STATISTICS: usize = 300_000;

/// A table of each archive in a collection, read one after another in one schema. Clones share it.
#[derive(Clone)]
pub struct CollectionTable {
    pub(super) collection: Collection,
    pub(crate) outlines: Arc<[Outline]>,
    /// For each outline, the position of its archive in the collection.
    pub(super) members: Arc<[usize]>,
    pub(super) schema: SchemaRef,
    source_schemas: Arc<[(SchemaRef, u64)]>,
    pub(crate) access: Access,
}

/// The tables that have been found so far.
#[derive(Default)]
struct Gathered {
    outlines: Vec<Outline>,
    members: Vec<usize>,
    /// For each outline, those of its sources among all.
    positions: Vec<Range<usize>>,
    source_schemas: Vec<(SchemaRef, u64)>,
    access: Access,
    union: SchemaUnion,
    /// Most archives have the same schemas, which are worth keeping only once.
    schemas: HashSet<SchemaRef>,
    kept_statistics: usize,
    known: KnownSources,
    known_files: KnownFiles,
}

impl Collection {
    /// The table of this name in each archive that has one, or each archive's only table.
    ///
    /// It reads no rows, except those of a column whose type depends on them.
    pub fn table(&self, name: Option<&str>) -> Result<CollectionTable> {
        let mut gathered = Gathered::default();
        let mut other_names = BTreeSet::new();
        let progress = &self.resources.progress;
        if self.len() > 1 {
            progress.begin("opening", Some(self.len() as u64));
        }
        self.each(
            |member| self.find_table(member, name),
            |found| {
                progress.advance((self.len() > 1).into());
                match found {
                    Ok((member, reader, outline)) => gathered.add(self, member, &reader, outline)?,
                    Err(names) => other_names.extend(names),
                }
                Ok(())
            },
        )?;
        let table = name.unwrap_or_default().to_owned();
        if gathered.outlines.is_empty() {
            return Err(OperationError::unknown("table", &table, other_names.iter()).into());
        }
        let count = self.len() - gathered.outlines.len();
        self.note((count > 0).then_some(Notice::TableLacking { table, count }));
        gathered.finish(self)
    }

    /// The names of the archives' tables, each once and in order.
    pub fn table_names(&self) -> Result<Vec<String>> {
        let mut all = BTreeSet::new();
        let add = |names: Vec<String>| {
            all.extend(names);
            Ok(())
        };
        self.each(|member| table_names(&self.borrow(member)?), add)?;
        Ok(all.into_iter().collect())
    }

    /// The wanted table of one archive, or else the names of those that it has.
    #[allow(clippy::type_complexity, reason = "it has one caller")]
    fn find_table(
        &self,
        member: usize,
        name: Option<&str>,
    ) -> Result<Result<(usize, TableReader, Outline), Vec<String>>> {
        let archive = self.borrow(member)?;
        let names = table_names(&archive)?;
        let mut tables = archive.tables()?;
        let is_named = |position: usize, name: &str| names[position] == name || tables[position].table().name == name;
        let reader = match name.map(|name| (0..names.len()).find(|&position| is_named(position, name))) {
            Some(Some(position)) => tables.swap_remove(position),
            Some(None) => return Ok(Err(names)),
            None => archive.table(None).map_err(|error| if self.len() > 1 { archive.locate(error) } else { error })?,
        };
        Ok(Ok((member, reader.clone(), self.outline(member, &reader)?)))
    }

    pub(super) fn outline(&self, member: usize, reader: &TableReader) -> Result<Outline> {
        let all = self.clone();
        Ok(Outline {
            statistics: if self.len() > 1 { reader.statistics()? } else { Vec::new() },
            has_tight_bounds: reader.has_tight_bounds()?,
            reopen: Box::new(move || all.borrow(member)),
            ..Outline::of(reader, 0..reader.chunks()?.len())?
        })
    }
}

/// Format 1.3 gives its one table no name, so that goes by its archive's.
fn table_names(archive: &Archive) -> Result<Vec<String>> {
    archive.check_readable()?;
    let name_of = |table: &TableReader| match (&table.table().name, archive.place()) {
        (own, Some(place)) if own.is_empty() => stem(&place.base_name()).to_owned(),
        (own, _) => own.clone(),
    };
    Ok(archive.tables()?.iter().map(name_of).collect())
}

impl Gathered {
    fn add(&mut self, all: &Collection, member: usize, reader: &TableReader, mut outline: Outline) -> Result<()> {
        let first_source = self.source_schemas.len();
        let archives = all.clone();
        let index = reader.index();
        let reopen = move || Ok(archives.borrow(member)?.table_at(index)?.ok_or(OperationError::SourceChanged)?);
        let earlier = self.known.add(reader, first_source, Box::new(reopen))?;
        outline.chunks.retain(|chunk| earlier.get(chunk.source).is_none_or(Option::is_none));
        if all.len() > 1 {
            outline.left_out = self.known_files.add(reader, |source| earlier[source].is_some())?;
        }
        for source in (0..earlier.len().max(1)).filter(|&source| earlier.get(source).is_none_or(Option::is_none)) {
            let rows = reader.table().sources.get(source).map_or(reader.table().rows, |source| source.rows);
            let rows = outline.left_out.outside(source, 0..rows).map(|kept| kept.end - kept.start).sum();
            let schema = self.shared(reader.source_schema(source)?);
            self.source_schemas.push((schema, rows));
        }
        if all.len() > 1 {
            let positions = first_source..first_source + earlier.len().max(1);
            self.positions.push(positions.clone());
            let added = self.union.add(reader.table(), &outline.statistics, &Vec::from_iter(positions));
            added.map_err(|error| reader.archive.locate(error))?;
            Arc::make_mut(&mut outline.table).schema = self.shared(outline.table.schema.clone());
        }
        self.kept_statistics += outline.statistics.len();
        if self.kept_statistics > MAX_KEPT_STATISTICS {
            outline.statistics = Vec::new();
        }
        self.access = self.access.and(reader.archive.access());
        self.outlines.push(outline);
        self.members.push(member);
        Ok(())
    }

    fn shared(&mut self, schema: SchemaRef) -> SchemaRef {
        self.schemas.get(&schema).cloned().unwrap_or_else(|| {
            self.schemas.insert(schema.clone());
            schema
        })
    }

    /// Joins the schemas again, where a type depends on numbers whose bounds must be read. That is seldom so.
    fn join_with_bounds(&mut self) -> Result<()> {
        let unbounded = self.union.unbounded();
        if unbounded.is_empty() {
            return Ok(());
        }
        self.union = SchemaUnion::default();
        for (outline, positions) in self.outlines.iter().zip(&self.positions) {
            let bounds = outline.open()?.bounds(|field| unbounded.contains(field.name()))?;
            self.union.add(&outline.table, &bounds, &Vec::from_iter(positions.clone()))?;
        }
        Ok(())
    }

    fn finish(mut self, all: &Collection) -> Result<CollectionTable> {
        self.join_with_bounds()?;
        let tables = Vec::from_iter(self.outlines.iter().map(|outline| &*outline.table));
        settle_doubts(&mut self.union, &tables, |at| self.outlines[at].open())?;
        let (joined, notices) = self.union.finish();
        all.note(notices.into_iter().map(Notice::Text).chain(self.known.notices()).chain(self.known_files.notice()));
        Ok(CollectionTable {
            collection: all.clone(),
            schema: if let [only] = tables[..] { only.schema.clone() } else { joined.into() },
            outlines: self.outlines.into(),
            members: self.members.into(),
            source_schemas: self.source_schemas.into(),
            access: self.access,
        })
    }
}

impl CollectionTable {
    /// One open table, in the types of a `schema` that its own is part of.
    pub(super) fn of_one(reader: &TableReader, schema: SchemaRef) -> Result<Self> {
        let all = Collection::from(&reader.archive);
        let mut gathered = Gathered::default();
        gathered.add(&all, 0, reader, all.outline(0, reader)?)?;
        Ok(Self { schema, ..gathered.finish(&all)? })
    }

    /// The same rows, in the types of a `schema` that its own is part of.
    pub(super) fn in_schema(self, schema: SchemaRef) -> Self {
        Self { schema, ..self }
    }

    /// The archives that it comes from.
    pub fn collection(&self) -> &Collection {
        &self.collection
    }

    /// The schema of a scan of all its columns.
    pub fn schema(&self) -> SchemaRef {
        export_schema(&self.schema).into()
    }

    /// Each source's own schema with its metadata, and its number of rows, in order. A table that records no sources
    /// counts as one.
    pub fn source_schemas(&self) -> &[(SchemaRef, u64)] {
        &self.source_schemas
    }

    /// The [sources' schemas](Self::source_schemas), each once.
    pub fn own_schemas(&self) -> Vec<SchemaRef> {
        let mut seen = HashSet::new();
        // Equal schemas were made one when the archives were opened.
        let schemas = self.source_schemas.iter().map(|(schema, _)| schema);
        schemas.filter(|schema| seen.insert(Arc::as_ptr(schema))).cloned().collect()
    }

    /// The table with a column for a range index of pandas that only its sources' metadata hold. That cannot describe
    /// some of the rows, nor those of several sources. With `needs_name`, an index without one is left as it is.
    pub(crate) fn with_range_index(&self, needs_name: bool) -> Self {
        let is_in_order = self.outlines.iter().all(|outline| outline.table.partitioned_by.is_empty());
        let schema = with_range_index(&self.schema, &self.source_schemas, needs_name).filter(|_| is_in_order);
        Self { schema: schema.map_or_else(|| self.schema.clone(), Arc::new), ..self.clone() }
    }

    /// The widest permissions for a file that is made from it.
    pub fn access(&self) -> Access {
        self.access
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.outlines.iter().fold(0, |sum, outline| sum.saturating_add(outline.rows()))
    }

    /// The inputs of all the archives, in order.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.outlines.iter().flat_map(|outline| &outline.table.sources)
    }

    /// Plans a query, without opening any archive.
    pub fn scan(&self, query: &Query) -> Result<Scan> {
        Scan::plan(self.outlines.clone(), &self.schema, query, &self.collection.resources)
    }
}

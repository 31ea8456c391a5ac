//! The rows of one table, from one input after another.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use permafrost_model::{ChunkTask, Error, Feed, Loss, Result, Source, Statistics, Table};
use permafrost_tables::typed::{TypedRows, rechunk};
use permafrost_tables::{Format, RowCounter, SchemaUnion, TextTable, forget_spelling, unlist};

use super::input::{Content, Inputs, Origin, Part};
use super::lineage::Lineage;
use super::sources::SourceList;
use super::tasks::task_of;
use super::{Budget, ReadPlan};
use crate::container::Reader;
use crate::read::settle_doubts;
use crate::tree::{PathKeys, is_from_path};
use crate::{Notice, OperationError, Query, TableReader, jzm};

/// What the rows become part of.
pub(crate) enum Joining {
    /// A new table of this name.
    New(String),
    /// A stored table, whose columns widen to hold them.
    Stored(TableReader),
    /// A stored table that keeps its columns. The rows are read by its conventions, and stay a table of their own.
    Fixed(TableReader),
}

pub(crate) struct Chain {
    pub(super) plan: ReadPlan,
    inputs: Inputs,
    /// What is being read, and then the rest of the same input.
    readings: VecDeque<Reading>,
    origin: Option<Arc<Origin>>,
    text: TextTable,
    union: SchemaUnion,
    /// The stored tables that are part of this one.
    stored: Vec<TableReader>,
    pub(super) sources: SourceList,
    /// Without its schema, rows and sources.
    table: Table,
    /// The greatest number of columns so far.
    width: usize,
    has_text: bool,
    pub(super) rules: AppendRules,
    notices: Vec<Notice>,
    path_keys: PathKeys,
    /// Whether its sources are handed to it one by one, and go into the list of files.
    is_listing: bool,
    /// Whether other named inputs go into tables beside this one.
    pub(super) has_siblings: bool,
    /// The sources whose files keep their bytes beside the table, each with its position.
    pub(super) documents: Vec<(Arc<Origin>, usize)>,
    /// The tables that were copied from archives with a list of files, each with the positions of its sources.
    pub(super) copies: Vec<(TableReader, Vec<usize>)>,
}

/// What an append refuses, and a freeze does not.
#[derive(Default)]
pub(super) struct AppendRules {
    /// The table that the rows follow, where each source must share a column with it.
    pub(super) related_to: Option<Arc<Schema>>,
    pub(super) refuses_repeats: bool,
    pub(super) refuses_encrypted_inputs: bool,
    /// Whether the archive's permissions were narrowed to those of its new sources.
    pub(super) is_narrowed: bool,
}

/// The chunks of one source, or of one stored table.
enum Reading {
    Text {
        source: usize,
    },
    Typed(Box<TypedReading>),
    /// Chunks as they are stored, each with the position that its source has here.
    Copied(Box<TableReader>, std::vec::IntoIter<(usize, usize)>),
}

struct TypedReading {
    source: usize,
    rows: TypedRows,
    /// For a source that is new, and not a stored one in new chunks: what is known of each column so far.
    statistics: Option<Vec<Statistics>>,
    has_chunk: bool,
}

impl Chain {
    pub(super) fn new(plan: &ReadPlan, inputs: Inputs, lineage: Lineage, joining: Joining) -> Result<Self> {
        let table = Table {
            name: String::new(),
            schema: Schema::empty().into(),
            rows: 0,
            sources: Vec::new(),
            losses: Vec::new(),
            partitioned_by: Vec::new(),
        };
        let mut chain = Self {
            plan: plan.clone(),
            inputs,
            readings: VecDeque::new(),
            origin: None,
            text: TextTable::new(plan.options.text.clone(), plan.budget.limits),
            union: SchemaUnion::default(),
            stored: Vec::new(),
            sources: SourceList::new(lineage),
            table,
            width: 0,
            has_text: false,
            rules: AppendRules::default(),
            notices: Vec::new(),
            path_keys: PathKeys::default(),
            is_listing: false,
            has_siblings: false,
            documents: Vec::new(),
            copies: Vec::new(),
        };
        match joining {
            Joining::New(name) => chain.table.name = name,
            Joining::Fixed(stored) => {
                chain.text.continue_from(&stored.table().schema);
                chain.union.read_like(stored.table(), &stored.statistics()?)?;
            }
            Joining::Stored(stored) => {
                chain.path_keys.add_stored(&stored.table().schema);
                let stored = stored.without_path_keys();
                chain.text.continue_from(&stored.table().schema);
                chain.table = Table { sources: Vec::new(), rows: 0, ..stored.table().clone() };
                chain.join_stored(&stored, &Vec::from_iter(0..stored.table().sources.len()))?;
            }
        }
        Ok(chain)
    }

    /// For rows that follow those of a stored table.
    pub(super) fn after(
        plan: &ReadPlan,
        inputs: Inputs,
        lineage: Lineage,
        stored: &TableReader,
        allows_repeats: bool,
    ) -> Result<Self> {
        let mut chain = Self::new(plan, inputs, lineage, Joining::Stored(stored.clone()))?;
        chain.sources.continue_from(stored, allows_repeats)?;
        Ok(chain)
    }

    /// Says that each source will be [begun](Self::begin_listed) when the last has no more tasks, and names the table.
    pub(super) fn expect_listed(&mut self, name: &str) {
        self.is_listing = true;
        name.clone_into(&mut self.table.name);
    }

    pub(super) fn begin_listed(&mut self, part: Part, counter: Option<RowCounter>) -> Result<()> {
        self.begin(part)?;
        counter.into_iter().for_each(|counter| self.text.count_rows(counter));
        Ok(())
    }

    /// The position that the next source will have.
    pub(super) fn source_count(&self) -> usize {
        self.sources.all.len()
    }

    /// Makes columns of the keys in the path of a file that has rows here.
    pub(super) fn add_path(&mut self, path: &str) {
        self.path_keys.add_path(path);
    }

    /// For a table that is only to be looked at.
    pub(crate) fn of_part(plan: &ReadPlan, part: Part) -> Result<Self> {
        Self::new(plan, Inputs::of_parts(vec![part]), Lineage::new(Some(0), None)?, Joining::New(String::new()))
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.plan.budget
    }

    /// Records the columns by which the rows are grouped already.
    pub(super) fn declare_partitions(&mut self, columns: &[String]) {
        self.table.partitioned_by = columns.to_vec();
    }

    /// What a user should hear about reading the inputs of `table`, which is this one as it was stored.
    pub(crate) fn notices(&self, table: &Table) -> Vec<Notice> {
        let mut notices = Vec::from_iter(self.sources.notices(self.plan.keeps_sources));
        // Rounding and grouping have notices of their own.
        if self.plan.keeps_sources && !self.plan.regroups && table.losses.iter().all(|loss| loss.max_error == 0.0) {
            notices.extend(self.sources.values_only(&table.sources));
        }
        notices.extend(self.notices.iter().cloned());
        notices.extend(self.stored.iter().flat_map(|table| table.archive.healed()).map(Notice::Healed));
        if !self.has_text && !self.plan.options.text.types.is_empty() {
            notices.push(Notice::TypesNotApplied { table: table.name.clone() });
        }
        notices
    }

    fn begin(&mut self, Part { content, origin, .. }: Part) -> Result<()> {
        let name = origin.name.clone();
        let now = self.sources.lineage.now;
        match content {
            Content::Text(format, stream) => {
                let source = self.sources.add_new(name, format.to_string(), format.keeps_bytes(), now);
                let name = &self.sources.all[source].name;
                self.text.open(source, name, format, stream).map_err(|error| error.at(name))?;
                self.has_text = true;
                self.readings.push_back(Reading::Text { source });
                self.documents.extend(origin.kept.is_some().then(|| (origin.clone(), source)));
            }
            Content::Dump(table, stream) => {
                let source = self.sources.add_new(name, Format::Sql.to_string(), true, now);
                let name = &self.sources.all[source].name;
                self.text.open_dump(source, name, &table, stream).map_err(|error| error.at(name))?;
                self.has_text = true;
                self.readings.push_back(Reading::Text { source });
            }
            Content::Typed(format, rows) => {
                let source = self.sources.add_new(name, format.to_string(), false, now);
                self.begin_typed(source, rows, true)?;
            }
            Content::Stored(table) => self.begin_stored(&table, name)?,
        }
        self.notices.extend(origin.notices.iter().cloned());
        self.origin = Some(origin);
        Ok(())
    }

    fn begin_typed(&mut self, source: usize, rows: TypedRows, is_new: bool) -> Result<()> {
        self.check_related(&rows.schema, source)?;
        self.width = self.width.max(rows.schema.fields().len());
        let unknown = Statistics { nulls: Some(0), ..Statistics::default() };
        let statistics = is_new.then(|| vec![unknown; rows.schema.fields().len()]);
        self.readings.push_back(Reading::Typed(TypedReading { source, rows, statistics, has_chunk: false }.into()));
        Ok(())
    }

    fn begin_stored(&mut self, stored: &TableReader, name: String) -> Result<()> {
        let archive = &stored.archive;
        let table = stored.table();
        if self.rules.refuses_encrypted_inputs && archive.is_encrypted() {
            return Err(archive.locate(OperationError::WouldDecrypt));
        }
        if self.plan.recuts && self.plan.keeps_files() && table.sources.iter().any(|source| source.exact) {
            return Err(archive.locate(OperationError::CannotRechunk));
        }
        if let Reader::Jazmin(reader) = archive.container() {
            self.notices.extend(jzm::what_is_not_kept(reader, stored.index(), &name, self.plan.drop_files)?);
        }
        if self.sources.all.is_empty() && self.table.partitioned_by.is_empty() {
            self.table.partitioned_by.clone_from(&table.partitioned_by);
        }
        add_losses(&mut self.table.losses, &table.losses);
        let labels = archive.summary().labels.clone().unwrap_or_default();
        self.sources.lineage.inherit(&labels);

        let limits = self.plan.budget.limits;
        let recut = |scan: crate::Scan| {
            rechunk(TypedRows { schema: scan.schema().clone(), batches: Box::new(scan.batches()) }, limits)
        };
        // Without the list of files, the keys in their paths must become columns like any other.
        let keeps_list = self.plan.keeps_files() && archive.has_tree()?;
        let has_path_keys = table.schema.fields().iter().any(|field| is_from_path(field));
        if !archive.container().holds_every_type() || table.sources.is_empty() || (has_path_keys && !keeps_list) {
            let source = self.sources.add_new(name, "permafrost".to_owned(), false, labels.created);
            return self.begin_typed(source, recut(stored.scan(&Query::default())?), true);
        }
        self.path_keys.add_stored(&table.schema);
        let stored = &stored.without_path_keys();
        let positions = self.sources.add_stored(stored)?;
        match keeps_list {
            true => self.copies.push((stored.clone(), positions.iter().map(|(position, _)| *position).collect())),
            false => {
                positions.iter().filter(|(_, is_new)| *is_new).for_each(|&(at, _)| unlist(&mut self.sources.all[at]))
            }
        }
        let new_groups = stored.source_groups().into_iter().filter(|group| positions[group.start].1);
        let mut chunks = Vec::new();
        for group in new_groups {
            let (source, _) = positions[group.start];
            self.check_related(&table.schema, source)?;
            if self.plan.recuts {
                positions[group.clone()].iter().for_each(|&(at, _)| forget_spelling(&mut self.sources.all[at]));
                self.begin_typed(source, recut(stored.scan_sources(group)?), false)?;
            } else {
                chunks.extend(stored.chunks_of(group)?.map(|chunk| (chunk, source)));
            }
        }
        self.readings.push_back(Reading::Copied(stored.clone().into(), chunks.into_iter()));
        self.join_stored(stored, &Vec::from_iter(positions.iter().map(|(position, _)| *position)))
    }

    /// Makes a stored table's columns part of this one's.
    fn join_stored(&mut self, stored: &TableReader, positions: &[usize]) -> Result<()> {
        let mut table = stored.table().clone();
        if self.plan.recuts {
            table.sources.iter_mut().for_each(forget_spelling);
        }
        self.union.add(&table, &stored.bounds(|_| true)?, positions).map_err(|error| stored.archive.locate(error))?;
        self.width = self.width.max(table.schema.fields().len());
        self.stored.push(stored.clone());
        Ok(())
    }

    fn check_related(&self, schema: &Schema, source: usize) -> Result<()> {
        let Some(stored) = self.rules.related_to.as_ref().filter(|_| !schema.fields().is_empty()) else {
            return Ok(());
        };
        let shares_a_column = permafrost_model::locate_columns(schema, stored).iter().any(Option::is_some);
        if shares_a_column { Ok(()) } else { Err(self.unrelated(source)) }
    }

    fn unrelated(&self, source: usize) -> Error {
        let can_start_table = self.plan.keeps_sources;
        OperationError::Unrelated { name: self.sources.given_name(source), can_start_table }.into()
    }

    fn has_several_sources(&self) -> bool {
        self.sources.all.len() > 1 || !self.stored.is_empty() || !self.inputs.is_empty()
    }

    fn continue_reading(&mut self) -> Result<Option<ChunkTask>> {
        // Only a table with other sources needs to know more of a typed one than its schema.
        let is_joined = self.is_listing || self.has_several_sources();
        match self.readings.front_mut() {
            None => Ok(None),
            Some(Reading::Text { .. }) => self.text.next_task(),
            Some(Reading::Typed(typed)) => typed.next_task(&mut self.sources, is_joined),
            Some(Reading::Copied(table, chunks)) => Ok(chunks.next().map(|(chunk, source)| {
                let table = table.clone();
                task_of(source, move || table.read_whole(chunk))
            })),
        }
    }

    fn end_reading(&mut self, reading: Reading, origin: &Origin) -> Result<()> {
        origin.check_unchanged()?;
        let source = match reading {
            Reading::Text { source } => source,
            Reading::Typed(typed) => {
                let TypedReading { source, rows, statistics: Some(statistics), .. } = *typed else { return Ok(()) };
                let own = self.sources.all[source].clone();
                let table = Table { schema: rows.schema, rows: own.rows, sources: vec![own], ..self.table.clone() };
                self.union.add(&table, &statistics, &[source]).map_err(|error| Error::from(error).at(&origin.name))?;
                source
            }
            Reading::Copied(..) => return Ok(()),
        };
        self.sources.set_fingerprint(source, origin.fingerprint.get());
        self.sources.remember(source);
        Ok(())
    }
}

impl TypedReading {
    fn next_task(&mut self, sources: &mut SourceList, is_joined: bool) -> Result<Option<ChunkTask>> {
        // A source with no rows gets a chunk all the same, which keeps its schema.
        let empty = || (!self.has_chunk).then(|| RecordBatch::new_empty(self.rows.schema.clone()));
        let Some(batch) = self.rows.batches.next().transpose()?.or_else(empty) else { return Ok(None) };
        self.has_chunk = true;
        if let Some(statistics) = &mut self.statistics {
            let rows = &mut sources.all[self.source].rows;
            for (earlier, column) in statistics.iter_mut().zip(batch.columns()).filter(|_| is_joined) {
                // The bounds of text take long to find, and say nothing about its type.
                let nulls = || Statistics { nulls: Some(column.logical_null_count() as u64), ..Statistics::default() };
                let own = if column.data_type().is_string() { nulls() } else { Statistics::of(column) };
                *earlier = Statistics::of_runs([(std::mem::take(earlier), *rows), (own, column.len() as u64)]);
            }
            *rows += batch.num_rows() as u64;
        }
        Ok(Some(task_of(self.source, || Ok(batch.into()))))
    }
}

/// A column that several tables have rounded is off by the most that any of them is.
fn add_losses(known: &mut Vec<Loss>, others: &[Loss]) {
    for loss in others {
        match known.iter_mut().find(|known| known.column == loss.column) {
            Some(known) => known.max_error = known.max_error.max(loss.max_error),
            None => known.push(loss.clone()),
        }
    }
}

impl Feed for Chain {
    fn next_task(&mut self) -> Result<Option<ChunkTask>> {
        self.plan.budget.resources.cancel.check()?;
        loop {
            if let Some(origin) = self.origin.clone() {
                if let Some(task) = self.continue_reading().map_err(|error| error.at(&origin.name))? {
                    self.width = self.width.max(self.text.width());
                    return Ok(Some(task));
                }
                if let Some(reading) = self.readings.pop_front() {
                    self.end_reading(reading, &origin)?;
                    continue;
                }
            }
            match self.inputs.next_part(&self.plan)? {
                Some(part) => self.begin(part)?,
                None => return Ok(None),
            }
        }
    }

    fn window(&self) -> usize {
        self.plan.budget.window(self.width)
    }

    fn may_repeat(&self) -> bool {
        self.has_siblings || self.has_several_sources()
    }

    fn finish(&mut self) -> Result<Table> {
        if self.rules.refuses_repeats {
            self.sources.check_all_are_new()?;
        }
        self.sources.check_not_in_archives()?;
        self.text.add_to(&mut self.union)?;
        if self.plan.regroups {
            self.union.reorder();
        }
        let spelled = Vec::from_iter(self.stored.iter().filter(|_| !self.plan.recuts).map(TableReader::table));
        settle_doubts(&mut self.union, &spelled, |at| Ok(self.stored[at].clone()))?;
        let survey = self.text.finish_in(&self.union)?;
        for (position, found) in survey.sources {
            let source = &mut self.sources.all[position];
            source.rows = found.rows;
            source.other_lines = found.other_lines;
            source.notes = found.notes;
        }
        let listed = if self.is_listing { self.sources.committed..self.sources.all.len() } else { 0..0 };
        for position in listed.chain(self.documents.iter().map(|(_, source)| *source)) {
            self.sources.all[position].notes.push(Source::LISTED);
        }
        if let Some(&source) = survey.strangers.first().filter(|_| self.rules.related_to.is_some()) {
            return Err(self.unrelated(source));
        }
        self.notices.extend(survey.notices.into_iter().map(Notice::Text));
        for column in &self.table.partitioned_by {
            permafrost_model::find_column(&survey.schema, column)?;
        }
        let sources = self.sources.all.clone();
        let rows = sources.iter().map(|source| source.rows).sum();
        Ok(Table { schema: self.path_keys.after(survey.schema).into(), rows, sources, ..self.table.clone() })
    }
}

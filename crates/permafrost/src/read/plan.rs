//! Checks a query against a table, and finds the chunks that it may need.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use permafrost_filter::{Filter, Predicate};
use permafrost_model::{Result, find_column};
use permafrost_tables::{export_schema, project_schema};

use super::outline::select_rows;
use super::task::Savings;
use super::{Outline, RowSet, Scan, TableReader};
use crate::Resources;
use crate::tree::{SOURCE_COLUMN, source_field};

/// Which rows and columns to read. The default is all.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Only the rows of the files with this path or name, below this folder, or that this glob matches.
    pub source: Option<String>,
    /// Only the rows at these positions, counted from 0 in the table or source, before any filter.
    pub rows: Option<Range<u64>>,
    /// Only the rows that match.
    pub filter: Option<Predicate>,
    /// At most this many rows.
    pub limit: Option<u64>,
    /// These columns, in this order.
    pub columns: Option<Vec<String>>,
}

impl Query {
    /// Whether it asks for all of the table or source.
    pub fn is_whole(&self) -> bool {
        self.rows.is_none() && self.filter.is_none() && self.limit.is_none() && self.columns.is_none()
    }
}

/// A query that has been checked against the tables whose rows it reads one after another.
#[derive(Clone)]
pub(super) struct ScanPlan {
    pub(super) outlines: Arc<[Outline]>,
    /// The schema in which all the tables are read, and to which the filter is bound.
    pub(super) table_schema: SchemaRef,
    /// The wanted columns, with the notes on how text was read, which printing uses.
    pub(super) fields: SchemaRef,
    /// The wanted columns as other programs see them.
    pub(super) schema: SchemaRef,
    pub(super) columns: Vec<usize>,
    pub(super) filter: Option<Filter>,
    pub(super) limit: u64,
    pub(super) shares: Arc<[Share]>,
    pub(super) resources: Resources,
    /// How many scans share the resources, since they were divided from one.
    pub(super) parts: usize,
    pub(super) savings: Arc<Savings>,
}

/// What a query needs of one table.
pub(super) struct Share {
    /// The table's position among the outlines.
    pub(super) outline: usize,
    /// Chunks, with the rows of each that are in range.
    pub(super) chunks: Vec<(usize, Vec<Range<usize>>)>,
}

impl TableReader {
    /// Plans a query, without reading any rows.
    pub fn scan(&self, query: &Query) -> Result<Scan> {
        self.scan_chunks(0..self.chunks()?.len(), query)
    }

    /// Plans to read one of the [groups](Self::source_groups) of sources, in its own schema.
    pub(crate) fn scan_sources(&self, sources: Range<usize>) -> Result<Scan> {
        self.with_schema(self.source_schema(sources.start)?).scan_chunks(self.chunks_of(sources)?, &Query::default())
    }

    /// Plans to read all but some rows.
    pub(crate) fn scan_without(&self, left_out: RowSet) -> Result<Scan> {
        let outline = Outline { left_out, ..Outline::of(self, 0..self.chunks()?.len())? };
        Scan::plan([outline].into(), &self.schema, &Query::default(), &self.archive.resources)
    }

    pub(crate) fn scan_chunks(&self, chunks: Range<usize>, query: &Query) -> Result<Scan> {
        self.archive.check_readable()?;
        Scan::plan([Outline::of(self, chunks)?].into(), &self.schema, query, &self.archive.resources)
    }
}

impl Scan {
    /// Plans a query on tables that are read one after another in one `schema`. It opens none of them.
    pub(crate) fn plan(
        outlines: Arc<[Outline]>,
        schema: &SchemaRef,
        query: &Query,
        resources: &Resources,
    ) -> Result<Self> {
        let visible = schema;
        let schema = &with_hidden_column(visible, query);
        let (columns, fields) = match &query.columns {
            Some(names) => {
                let columns = names.iter().map(|name| find_column(schema, name)).collect::<Result<Vec<_>, _>>()?;
                let fields = project_schema(schema, &columns);
                (columns, fields)
            }
            None => (Vec::from_iter(0..visible.fields().len()), Schema::clone(visible)),
        };
        let filter = query.filter.as_ref().map(|predicate| predicate.bind(schema)).transpose()?;
        let mut shares = Vec::new();
        for share in shares_in_range(&outlines, query)? {
            if filter.as_ref().map_or(Ok(true), |filter| outlines[share.outline].may_match(filter, schema))? {
                shares.push(share);
            }
        }
        tracing::debug!(archives = outlines.len(), needed = shares.len(), "planned");
        Ok(Self(Arc::new(ScanPlan {
            outlines,
            table_schema: schema.clone(),
            schema: Arc::new(export_schema(&fields)),
            fields: fields.into(),
            columns,
            filter,
            limit: query.limit.unwrap_or(u64::MAX),
            shares: shares.into(),
            resources: resources.clone(),
            parts: 1,
            savings: Arc::default(),
        })))
    }
}

impl ScanPlan {
    /// The plan for every `count`th chunk, from that at position `first` on.
    pub(super) fn part(&self, first: usize, count: usize) -> Self {
        let mut turns = (0..count).cycle();
        let shares = self.shares.iter().map(|share| {
            let own = share.chunks.iter().filter(|_| turns.next() == Some(first));
            Share { outline: share.outline, chunks: own.cloned().collect() }
        });
        let shares = shares.filter(|share| !share.chunks.is_empty()).collect();
        Self { shares, parts: self.parts * count, ..self.clone() }
    }
}

impl Share {
    pub(super) fn rows(&self) -> u64 {
        let ranges = self.chunks.iter().flat_map(|(_, ranges)| ranges);
        ranges.fold(0, |sum, rows| sum.saturating_add(rows.len() as u64))
    }
}

/// Adds the column of each row's file, if the query asks for it.
fn with_hidden_column(schema: &SchemaRef, query: &Query) -> SchemaRef {
    if schema.fields().find(SOURCE_COLUMN).is_some() {
        return schema.clone();
    }
    let fields = Vec::from_iter(schema.fields().iter().cloned().chain([source_field().into()]));
    let extended = Schema::new_with_metadata(fields, schema.metadata().clone());
    let is_listed = query.columns.iter().flatten().any(|name| name == SOURCE_COLUMN);
    let needs_it = |filter: &Predicate| filter.bind(schema).is_err() && filter.bind(&extended).is_ok();
    if is_listed || query.filter.as_ref().is_some_and(needs_it) { extended.into() } else { schema.clone() }
}

fn shares_in_range(outlines: &[Outline], query: &Query) -> Result<Vec<Share>> {
    let selected = query.source.as_deref().map(|given| select_rows(outlines, given)).transpose()?;
    let mut wanted = query.rows.clone().unwrap_or(0..u64::MAX);
    if let (None, Some(limit)) = (&query.filter, query.limit) {
        wanted.end = wanted.end.min(wanted.start.saturating_add(limit));
    }
    let mut shares = Vec::new();
    // The rows that count, before those in hand.
    let mut counted = 0_u64;
    for (table, outline) in outlines.iter().enumerate() {
        let mut chunks = Vec::new();
        for chunk in &outline.chunks {
            let all = chunk.first_source_row..chunk.first_source_row.saturating_add(chunk.rows);
            let chosen = match &selected {
                Some(sets) => sets[table].within(chunk.source, all).collect(),
                None => vec![all],
            };
            let mut ranges = Vec::new();
            for run in chosen.into_iter().flat_map(|rows| outline.left_out.outside(chunk.source, rows)) {
                let length = run.end - run.start;
                let in_chunk =
                    |row: u64| (run.start - chunk.first_source_row + row.saturating_sub(counted).min(length)) as usize;
                ranges.extend(Some(in_chunk(wanted.start)..in_chunk(wanted.end)).filter(|rows| !rows.is_empty()));
                counted = counted.saturating_add(length);
            }
            chunks.extend((!ranges.is_empty()).then_some((chunk.index, ranges)));
        }
        shares.extend((!chunks.is_empty()).then_some(Share { outline: table, chunks }));
    }
    Ok(shares)
}

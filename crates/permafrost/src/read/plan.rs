//! Checks a query against a table, and finds the chunks that it may need.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::Schema;
use permafrost_filter::Predicate;
use permafrost_model::{Result, find_column};
use permafrost_tables::export_schema;

use super::{Scan, TableReader};
use crate::error::arrow;
use crate::{Collection, CollectionTable, OperationError};

/// Which rows and columns to read. The default is all.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Only the rows of the sources with this name.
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

/// What a query needs of one archive.
#[derive(Clone)]
pub(super) struct Share {
    /// The archive's position in the table.
    pub(super) outline: usize,
    /// Chunks, with the rows of each that are in range.
    pub(super) parts: Vec<(usize, Range<usize>)>,
}

impl TableReader {
    /// Plans a query, without reading any rows.
    pub fn scan(&self, query: &Query) -> Result<Scan> {
        self.archive.check_readable()?;
        self.alone()?.scan(query)
    }

    /// It, as the table of a collection of one.
    pub(super) fn alone(&self) -> Result<CollectionTable> {
        CollectionTable::of_one(Collection::from(&self.archive), self)
    }
}

impl CollectionTable {
    /// Plans a query, without opening any archive.
    pub fn scan(&self, query: &Query) -> Result<Scan> {
        let columns = match &query.columns {
            Some(names) => names.iter().map(|name| find_column(&self.schema, name)).collect::<Result<_, _>>()?,
            None => (0..self.schema.fields().len()).collect::<Vec<_>>(),
        };
        let filter = query.filter.as_ref().map(|predicate| predicate.bind(&self.schema)).transpose()?;
        let mut shares = Vec::new();
        for share in self.shares_in_range(query)? {
            let outline = &self.outlines[share.outline];
            if filter.as_ref().map_or(Ok(true), |filter| outline.may_match(filter, &self.schema))? {
                shares.push(share);
            }
        }
        tracing::debug!(archives = self.outlines.len(), needed = shares.len(), "planned");
        let fields = self.schema.project(&columns).map_err(arrow)?;
        // Metadata such as pandas's describes all the columns, and would mislead about a few.
        let fields = if query.columns.is_some() { Schema::new(fields.fields) } else { fields };
        Ok(Scan {
            table: self.clone(),
            schema: Arc::new(export_schema(&fields)),
            fields: fields.into(),
            columns: columns.into(),
            filter: filter.map(Arc::new),
            limit: query.limit.unwrap_or(u64::MAX),
            shares: shares.into(),
        })
    }

    fn shares_in_range(&self, query: &Query) -> Result<Vec<Share>> {
        let named = query.source.as_deref().map(|name| self.find_source(name)).transpose()?;
        let named: Option<HashMap<usize, usize>> = named.map(|found| found.into_iter().collect());
        let mut wanted = query.rows.clone().unwrap_or(0..u64::MAX);
        if let (None, Some(limit)) = (&query.filter, query.limit) {
            wanted.end = wanted.end.min(wanted.start.saturating_add(limit));
        }
        let (mut shares, mut first) = (Vec::new(), 0_u64);
        for (at, outline) in self.outlines.iter().enumerate() {
            let source = match named.as_ref().map(|named| named.get(&at)) {
                Some(None) => continue,
                source => source.flatten().filter(|_| outline.table.sources.len() > 1),
            };
            if source.is_some_and(|&source| permafrost_tables::is_mixed(&outline.table.sources[source])) {
                return Err(OperationError::SourcesAreMixed.into());
            }
            let mut parts = Vec::new();
            for (chunk, &(own_source, rows)) in outline.chunks.iter().enumerate() {
                if source.is_none_or(|&source| source == own_source) {
                    let within = |row: u64| row.saturating_sub(first).min(rows) as usize;
                    parts.push((chunk, within(wanted.start)..within(wanted.end)));
                    first = first.saturating_add(rows);
                }
            }
            parts.retain(|(_, rows)| !rows.is_empty());
            shares.extend((!parts.is_empty()).then_some(Share { outline: at, parts }));
        }
        Ok(shares)
    }
}

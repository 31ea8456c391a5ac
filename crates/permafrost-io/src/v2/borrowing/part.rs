//! What one chunk stores itself, decoded.

use arrow_array::ArrayRef;
use arrow_schema::{Schema, SchemaRef};
use bytes::Bytes;
use permafrost_format::v2::{ChunkLayout, Cursor, Lineage};
use permafrost_model::{Projection, Result};
use permafrost_predictors::v2::{Budget, StoredColumn, decode_columns};
use rayon::prelude::*;

use super::cells::{bytes_in, plain};
use super::spelling::{Stream, decode_spelling};
use super::{ColumnPatch, Origins, StreamPatch};
use crate::v2::ArchiveError;
use crate::v2::chunk::allowance;

/// Some columns of a chunk, without what it borrows.
pub struct Part {
    pub rows: usize,
    pub schema: SchemaRef,
    /// Blank for a chunk that borrows nothing.
    pub lineage: Lineage,
    pub origins: Option<Origins>,
    /// One for each field, which is there if it was asked for.
    pub(super) columns: Vec<Option<Column>>,
    /// `None` where the chunk has no spelling, or that was not asked for.
    pub(super) records: Option<Vec<Stream>>,
    pub(super) stored_len: u64,
}

pub(super) struct Column {
    /// Those of all rows, or with a patch those of the new ones.
    pub values: ArrayRef,
    pub patch: Option<ColumnPatch>,
    pub spelling: Vec<Stream>,
}

/// A column's block, decoded but for its values.
struct Block<'a> {
    spelling: &'a [u8],
    patch: Option<ColumnPatch>,
    values: StoredColumn<'a>,
}

impl Part {
    /// Decodes `projection` from the opened `blocks`, which include all that it needs.
    pub fn decode(
        layout: &ChunkLayout,
        schema: &SchemaRef,
        blocks: &[Option<Bytes>],
        projection: &Projection,
        budget: &Budget,
    ) -> Result<Self> {
        let rows = usize::try_from(layout.rows).map_err(|_| ArchiveError::TooLarge { part: "chunk" })?;
        let bytes_of = |block: usize| blocks[block].as_deref().unwrap_or_default();
        let origins = |_| Origins::decode(bytes_of(layout.columns.len()), rows, layout.lenders(), budget);
        let origins = layout.lineage.as_ref().map(origins).transpose()?;
        let open = |column: usize| {
            let data_type = schema.field(column).data_type();
            let mut input = Cursor::new(bytes_of(column), "column block");
            let spelling = if layout.spelling.is_some() { input.bytes()? } else { &[] };
            let patch = match &origins {
                Some(origins) if input.flag()? => Some(ColumnPatch::decode(&mut input, origins, data_type, budget)?),
                _ => None,
            };
            let values = StoredColumn { bytes: input.rest(), parents: &layout.columns[column].parents, data_type };
            Ok(Block { spelling, patch, values })
        };
        let all = (0..layout.columns.len().min(schema.fields().len())).into_par_iter();
        let opened = all.map(|column| blocks[column].as_ref().map(|_| open(column)).transpose());
        let mut opened = opened.collect::<Result<Vec<_>>>()?;

        let decode = |is_patched: bool, rows: usize| {
            let of_kind = |block: &Block<'_>| block.patch.is_some() == is_patched;
            let values = opened.iter().map(|block| Some(block.as_ref().filter(|block| of_kind(block))?.values));
            decode_columns(&Vec::from_iter(values), rows, budget)
        };
        let mut values = decode(false, rows)?;
        if let Some(origins) = &origins {
            let of_new_rows = decode(true, rows - origins.borrowed_rows())?;
            values = values.into_iter().zip(of_new_rows).map(|(whole, new)| whole.or(new)).collect();
        }

        let spelling_of = |bytes| decode_spelling(bytes, origins.as_ref(), budget);
        let records = layout.spelling.filter(|_| projection.spelling).map(|block| spelling_of(bytes_of(block)));
        let records = records.transpose()?;
        let mut columns = Vec::from_iter(schema.fields().iter().map(|_| None));
        for &column in &projection.columns {
            let block = opened.get_mut(column).and_then(Option::take);
            if let Some((block, values)) = block.zip(values.get_mut(column).and_then(Option::take)) {
                let spelling = if records.is_some() { spelling_of(block.spelling)? } else { Vec::new() };
                columns[column] = Some(Column { values, patch: block.patch, spelling });
            }
        }
        Ok(Self {
            rows,
            schema: schema.clone(),
            lineage: layout.lineage.clone().unwrap_or_default(),
            origins,
            columns,
            records,
            stored_len: layout.stored_len(),
        })
    }

    /// The same with [`plain`] columns, as they are lent.
    pub(super) fn into_plain(mut self) -> Result<Self> {
        let budget = Budget::new(allowance(self.stored_len));
        let mut fields = self.schema.fields().to_vec();
        for (column, field) in self.columns.iter_mut().zip(&mut fields) {
            let Some(Column { values, .. }) = column else { continue };
            *values = plain(values, &budget)?;
            *field = field.as_ref().clone().with_data_type(values.data_type().clone()).into();
        }
        Ok(Self { schema: Schema::new(fields).into(), ..self })
    }

    /// A chunk with no columns.
    pub fn outline(origins: Origins, lineage: Lineage) -> Self {
        let schema = Schema::empty().into();
        Self {
            rows: origins.rows,
            schema,
            lineage,
            origins: Some(origins),
            columns: Vec::new(),
            records: None,
            stored_len: 0,
        }
    }

    pub(super) fn columns_in(&self, projection: &Projection) -> impl Iterator<Item = &Column> {
        projection.columns.iter().filter_map(|&column| self.columns.get(column)?.as_ref())
    }

    /// The columns of `projection` that take anything from other rows.
    pub(super) fn borrowed_columns(&self, projection: &Projection) -> impl Iterator<Item = usize> {
        let borrows = |column: &Column| column.patch.is_some() || column.spelling.iter().any(|own| own.1.is_some());
        projection.columns.iter().copied().filter(move |&column| self.columns[column].as_ref().is_some_and(borrows))
    }

    /// About the memory that `projection` takes. It depends on the stored bytes alone, since a limit rests on it.
    pub(super) fn bytes(&self, projection: &Projection) -> usize {
        const BYTES_PER_EDIT: usize = 32;
        let of_array = |array: &ArrayRef| bytes_in(array, 0..array.len());
        let columns = || self.columns_in(projection);
        let patches = || columns().flat_map(|column| &column.patch);
        let all_streams = || columns().flat_map(|column| &column.spelling).chain(self.records.iter().flatten());
        let streams = || all_streams().filter(|_| projection.spelling);
        let values = columns().map(|column| &column.values).chain(patches().map(|patch| &patch.replacements));
        let arrays = values.chain(streams().map(|(stream, _)| stream)).map(of_array);
        let of_stream = |patch: &StreamPatch| patch.rows.len() + patch.renumberings.iter().map(Vec::len).sum::<usize>();
        let edits = (patches().map(|patch| patch.rows.len()))
            .chain(streams().flat_map(|(_, patch)| patch).map(of_stream))
            .chain(self.origins.iter().map(|origins| origins.runs.len() + origins.edited.len()));
        arrays.chain(edits.map(|count| count.saturating_mul(BYTES_PER_EDIT))).fold(0, usize::saturating_add)
    }
}

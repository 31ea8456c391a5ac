//! A table of archives as DataFusion sees it.

mod filters;
mod source;
mod statistics;
mod types;

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::FilterExecBuilder;
use permafrost::{CollectionTable, Predicate, Query, SOURCE_COLUMN};

use self::source::{ScanSource, blocking};
pub(crate) use self::statistics::bytes_per_row;
pub(crate) use self::types::with_one_nan;
use crate::error::external;

/// A table provider that reads only the chunks and columns that a query needs.
///
/// Its text columns are views, its zoned timestamps are in UTC, and its categories are plain values.
#[derive(Clone)]
pub struct ArchiveTable {
    table: CollectionTable,
    /// The columns in their stored types.
    own_schema: SchemaRef,
    schema: SchemaRef,
}

impl ArchiveTable {
    /// One that has the columns of `table`.
    pub fn new(table: CollectionTable) -> Self {
        let own_schema = table.schema();
        let fields = Vec::from_iter(own_schema.fields().iter().map(|field| types::sql_field(field)));
        Self { table, own_schema, schema: Schema::new(fields).into() }
    }

    /// Adds the column `_source`, which has each row's file, unless the table has a column of that name.
    #[must_use]
    pub fn with_source_column(self) -> Self {
        if self.schema.fields().find(SOURCE_COLUMN).is_some() {
            return self;
        }
        let source = types::sql_field(&Field::new(SOURCE_COLUMN, DataType::Utf8, true));
        let fields = Vec::from_iter(self.schema.fields().iter().cloned().chain([source.into()]));
        Self { schema: Schema::new(fields).into(), ..self }
    }

    fn predicate(&self, condition: &Expr) -> Option<Predicate> {
        filters::predicate(condition, &self.schema, &self.own_schema)
    }

    /// Plans a scan with `filters` that all have a [predicate](Self::predicate).
    async fn read(
        &self,
        columns: &[usize],
        filters: Vec<Expr>,
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let schema = Arc::new(self.schema.project(columns)?);
        let query = Query {
            columns: Some(schema.fields().iter().map(|field| field.name().clone()).collect()),
            filter: filters.iter().filter_map(|filter| self.predicate(filter)).reduce(Predicate::and),
            limit: limit.map(|limit| limit as u64),
            ..Query::default()
        };
        let table = self.table.clone();
        let source = blocking(move || ScanSource::plan(&table, &query, schema, filters).map_err(external)).await??;
        Ok(DataSourceExec::from_data_source(source))
    }
}

impl fmt::Debug for ArchiveTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ArchiveTable").field("schema", &self.schema).finish_non_exhaustive()
    }
}

#[async_trait]
impl TableProvider for ArchiveTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match self.predicate(filter) {
            Some(_) => TableProviderFilterPushDown::Exact,
            None => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let mut columns = projection.map_or_else(|| Vec::from_iter(0..self.schema.fields().len()), Vec::from);
        // DataFusion may have rewritten a condition since it was told that a scan can test it.
        let (known, unknown): (Vec<_>, Vec<_>) =
            filters.iter().cloned().partition(|filter| self.predicate(filter).is_some());
        let Some(rest) = conjunction(unknown) else { return self.read(&columns, known, limit).await };

        let wanted = Vec::from_iter(0..columns.len());
        for column in rest.column_refs() {
            let position = self.schema.index_of(column.name())?;
            columns.extend((!columns.contains(&position)).then_some(position));
        }
        let scan = self.read(&columns, known, None).await?;
        let test = session.create_physical_expr(rest, &scan.schema().try_into()?)?;
        Ok(Arc::new(FilterExecBuilder::new(test, scan).apply_projection(Some(wanted))?.build()?))
    }
}

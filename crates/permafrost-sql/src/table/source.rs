//! Runs a scan as a leaf of DataFusion's plan.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, UInt64Array};
use datafusion::arrow::compute::take_arrays;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::error::ArrowError;
use datafusion::common::Statistics;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source::DataSource;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::Expr;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, LexOrdering, Partitioning, PhysicalExpr};
use datafusion::physical_plan::DisplayFormatType;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures_util::{StreamExt, TryStreamExt, stream};
use permafrost::{CollectionTable, OperationError, Query, Scan};
use permafrost_model::record_batch;

use super::{statistics, types};
use crate::error::external;

#[derive(Clone)]
pub(super) struct ScanSource {
    whole: Scan,
    /// A scan for each of DataFusion's partitions. While there is only one, the rows come in their stored order.
    parts: Vec<Scan>,
    schema: SchemaRef,
    statistics: Arc<Statistics>,
    /// Only to be shown. The scans test them.
    filters: Vec<Expr>,
    limit: Option<usize>,
}

impl ScanSource {
    pub(super) fn plan(
        table: &CollectionTable,
        query: &Query,
        schema: SchemaRef,
        filters: Vec<Expr>,
    ) -> permafrost::Result<Self> {
        let whole = table.scan(query)?;
        let statistics = statistics::of_scan(&whole.overview()?, query, &schema).into();
        let limit = query.limit.map(|limit| limit as usize);
        Ok(Self { parts: vec![whole.clone()], whole, schema, statistics, filters, limit })
    }
}

/// Does work that waits for storage or for other threads, which must not hold up the runtime's own.
pub(super) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| DataFusionError::ExecutionJoin(error.into()))
}

/// A chunk in batches that share no memory. A step that kept a slice would keep the whole chunk, and be charged for it.
fn copies(chunk: &RecordBatch, batch_rows: usize) -> Result<Vec<RecordBatch>, ArrowError> {
    let copy = |first: usize| {
        let rows = UInt64Array::from_iter_values(first as u64..chunk.num_rows().min(first + batch_rows) as u64);
        let columns = take_arrays(chunk.columns(), &rows, None)?.into_iter();
        let own_text =
            |column: ArrayRef| column.as_string_view_opt().map_or(column.clone(), |text| Arc::new(text.gc()));
        record_batch(chunk.schema(), columns.map(own_text).collect(), rows.len())
    };
    (0..chunk.num_rows()).step_by(batch_rows).map(copy).collect()
}

impl DataSource for ScanSource {
    fn open(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let schema = self.schema.clone();
        let is_limited = matches!(context.memory_pool().memory_limit(), MemoryLimit::Finite(_));
        let batch_rows = context.session_config().batch_size();
        let convert = move |batch: RecordBatch| {
            let chunk = types::sql_batch(&batch, &schema);
            let batches = chunk.and_then(|chunk| if is_limited { copies(&chunk, batch_rows) } else { Ok(vec![chunk]) });
            Ok(batches.map_err(OperationError::from)?)
        };
        let chunks = self.parts[partition].clone().converted_batches(convert);
        let chunks = stream::try_unfold(chunks, |mut chunks| async move {
            let (chunk, chunks) = blocking(move || (chunks.next(), chunks)).await?;
            chunk.transpose().map_err(external).map(|chunk| chunk.map(|batches| (batches, chunks)))
        });
        let batches = chunks.map_ok(|batches| stream::iter(batches).map(Ok)).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches)))
    }

    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let names = Vec::from_iter(self.schema.fields().iter().map(|field| field.name().as_str()));
        write!(f, "archive scan, parts={}, columns=[{}]", self.parts.len(), names.join(", "))?;
        self.filters.iter().try_for_each(|filter| write!(f, ", filter={filter}"))?;
        self.limit.iter().try_for_each(|limit| write!(f, ", limit={limit}"))
    }

    fn repartitioned(&self, count: usize, _: usize, _: Option<LexOrdering>) -> Result<Option<Arc<dyn DataSource>>> {
        let parts = self.whole.divide(count);
        Ok((parts.len() > 1).then(|| Arc::new(Self { parts, ..self.clone() }) as _))
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.parts.len())
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.schema.clone())
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        Ok(match partition {
            Some(_) if self.parts.len() > 1 => Statistics::new_unknown(&self.schema).into(),
            _ => self.statistics.clone(),
        })
    }

    /// A limit has come with the query already, wherever it can be obeyed.
    fn with_fetch(&self, _: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        self.limit
    }

    fn try_swapping_with_projection(&self, _: &ProjectionExprs) -> Result<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}

impl fmt::Debug for ScanSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

//! Sets DataFusion up, and plans a statement for the memory that it has.

use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::disk_manager::DiskManagerBuilder;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::Analyzer;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::{ExecutionPlan, StatisticsArgs, StatisticsContext};
use datafusion::prelude::SessionConfig;

use super::meaning::OneMeaning;
use super::memory::SplitPool;
use super::spill::SealedFiles;
use crate::table::bytes_per_row;

/// A hash join holds one side's rows twice while it gathers them, and then their table too, in half of the memory.
const HASH_JOIN_FOOTPRINT: usize = 8;
/// With less, a partition's sorts would spill at nearly every batch.
const MIN_PARTITION_BYTES: usize = 32 << 20;
/// A merge of sorted runs gets one part in this many of its partition's memory, since a plan may have several.
const MERGES_PER_PARTITION: usize = 16;
/// Unless it is told a number, one merge opens as many files as all the memory allows, and starves the others.
const MERGED_FILES: usize = 12;
/// A row of a wide table, which a merge holds twice.
const BYTES_PER_MERGED_ROW: usize = 512;
/// Below this, the fixed cost of a batch outweighs its rows.
const MIN_BATCH_ROWS: usize = 128;

/// A session without tables, whose steps may hold this much `memory` in all.
pub(super) fn new(threads: usize, memory: Option<usize>) -> Result<SessionState> {
    let partitions = memory.map_or(threads, |memory| (memory / MIN_PARTITION_BYTES).clamp(1, threads));
    let mut config = SessionConfig::new().with_information_schema(true).with_target_partitions(partitions);
    let options = config.options_mut();
    options.sql_parser.enable_ident_normalization = false;
    options.sql_parser.parse_float_as_decimal = true;
    options.sql_parser.default_null_ordering = "nulls_last".to_owned();
    options.execution.time_zone = Some("UTC".parse()?);

    let files = DiskManagerBuilder::default().with_temp_file_factory(Arc::new(SealedFiles));
    let mut runtime = RuntimeEnvBuilder::new().with_disk_manager_builder(files);
    if let Some(memory) = memory {
        runtime = runtime.with_memory_pool(Arc::new(SplitPool::new(memory))).with_max_spill_merge_fan_in(MERGED_FILES);
        let execution = &mut options.execution;
        let per_merge = memory / partitions / MERGES_PER_PARTITION;
        execution.sort_spill_reservation_bytes = per_merge.min(execution.sort_spill_reservation_bytes);
        let rows = (per_merge / MERGED_FILES / BYTES_PER_MERGED_ROW).clamp(MIN_BATCH_ROWS, execution.batch_size.get());
        // Text in a joined batch is charged again for each batch that it is sorted into, which fails the sort.
        execution.sort_in_place_threshold_bytes = 0;
        config = config.with_batch_size(rows);
    }

    let mut rules = Analyzer::new().rules;
    rules.insert(0, Arc::new(OneMeaning));
    let builder = SessionStateBuilder::new().with_config(config).with_runtime_env(runtime.build_arc()?);
    // Without formats and factories, nothing in it can open a file.
    let builder = builder.with_default_features().with_file_formats(Vec::new()).with_table_factories([].into());
    let mut session = builder.with_analyzer_rules(rules).build();
    // This sets the time of `now()`.
    session.mark_start_execution();
    Ok(session)
}

pub(super) async fn plan(
    session: &mut SessionState,
    statement: &LogicalPlan,
    memory: Option<usize>,
) -> Result<Arc<dyn ExecutionPlan>> {
    if keeps_stored_order(statement)? {
        session.config_mut().options_mut().execution.target_partitions = 1;
    }
    let plan = session.create_physical_plan(statement).await?;
    if memory.is_none_or(|memory| hashed_bytes(&plan).is_some_and(|bytes| bytes <= memory / HASH_JOIN_FOOTPRINT)) {
        return Ok(plan);
    }
    // A hash join cannot spill. DataFusion sorts and merges in its place only if there are several partitions.
    let options = session.config_mut().options_mut();
    options.optimizer.prefer_hash_join = false;
    options.execution.target_partitions = options.execution.target_partitions.max(2);
    session.create_physical_plan(statement).await
}

/// Whether it only picks rows and works out columns. Its scan still decodes on every thread.
fn keeps_stored_order(statement: &LogicalPlan) -> Result<bool> {
    use LogicalPlan::*;
    let mixes = |step: &_| !matches!(step, TableScan(_) | Filter(_) | Projection(_) | Limit(_) | SubqueryAlias(_));
    let walk = statement.apply_with_subqueries(|step| {
        Ok(if mixes(step) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    })?;
    Ok(walk == TreeNodeRecursion::Continue)
}

/// About the bytes of the rows that a plan's hash joins keep, if that can be told.
fn hashed_bytes(plan: &Arc<dyn ExecutionPlan>) -> Option<usize> {
    let mut bytes =
        plan.children().into_iter().try_fold(0_usize, |sum, child| sum.checked_add(hashed_bytes(child)?))?;
    if let Some(join) = plan.downcast_ref::<HashJoinExec>() {
        let kept = StatisticsContext::new().compute(join.left().as_ref(), &StatisticsArgs::new()).ok()?;
        bytes = bytes.checked_add(kept.num_rows.get_value()?.checked_mul(bytes_per_row(&join.left().schema()))?)?;
    }
    Some(bytes)
}

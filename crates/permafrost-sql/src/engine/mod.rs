//! Answers statements about the tables of some archives.

mod arithmetic;
mod hidden;
mod meaning;
mod memory;
mod names;
mod session;
mod spill;
mod syntax;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::TableProvider;
use datafusion::common::TableReference;
use datafusion::execution::SessionState;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::SQLOptions;
use datafusion::sql::parser::Statement as AnyStatement;
use datafusion::sql::sqlparser::ast::Statement;
use futures_util::StreamExt;
use permafrost::{Access, Collection, CollectionTable, OperationError, Resources, Result, Rows};
use permafrost_model::{map_children, record_batch};
use tokio::runtime::{Builder, Runtime};

pub use self::syntax::split_statements;
use crate::error::{external, reported};
use crate::{ArchiveTable, SqlError};

/// Stands for each archive's only table, whatever that is called.
const ONLY_TABLE: &str = "archive";
const INFORMATION_SCHEMA: &str = "information_schema";
/// Of a limited memory, chunks in flight get one of these shares. Sorts, groups and joins get two.
const MEMORY_SHARES: u64 = 3;
/// As much as a main thread has, since expressions are evaluated by recursion.
const STACK_BYTES: usize = 8 << 20;

/// Answers SQL about archives, and can neither read nor write any other file.
///
/// Its calls block, and must not be made from an asynchronous task. There, use an [`ArchiveTable`].
pub struct Engine {
    archives: Collection,
    table_names: Vec<String>,
    /// The tables that statements have needed so far. `None` is the name of each archive's only one.
    opened: Mutex<HashMap<Option<String>, CollectionTable>>,
    runtime: Arc<Runtime>,
    /// For sorts, groups and joins.
    memory: Option<usize>,
}

impl Engine {
    /// Finds the tables of `archives`. If their [resources](Resources) limit the memory, large steps spill to disk.
    pub fn open(archives: &Collection) -> Result<Self> {
        let share = archives.resources().memory.map(|memory| memory / MEMORY_SHARES);
        let archives = archives.clone().with_resources(Resources { memory: share, ..archives.resources().clone() });
        let mut runtime = Builder::new_multi_thread();
        runtime.worker_threads(rayon::current_num_threads()).thread_stack_size(STACK_BYTES);
        Ok(Self {
            table_names: archives.table_names()?,
            archives,
            opened: Mutex::default(),
            runtime: runtime.build()?.into(),
            memory: share.map(|share| usize::try_from(2 * share).unwrap_or(usize::MAX)),
        })
    }

    /// The rows that answer one statement. They are worked out as they are asked for.
    pub fn answer(&self, text: &str) -> Result<Rows> {
        let mut statement = syntax::parse(text)?;
        let mut session = session::new(rayon::current_num_threads(), self.memory).map_err(reported)?;
        let headings = names::headings(&statement);
        syntax::complete(&mut statement);
        let access = self.bind(&mut statement, &session)?;

        let run = async {
            let logical = session.statement_to_plan(AnyStatement::Statement(statement.into())).await?;
            // `SELECT INTO` is a query to the parser.
            let only_reading = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false);
            only_reading.verify_plan(&logical).map_err(|_| external(SqlError::NotAQuery))?;
            let plan = session::plan(&mut session, &logical, self.memory).await?;
            execute_stream(plan, session.task_ctx())
        };
        let mut stream = self.runtime.block_on(run).map_err(reported)?;

        let schema = result_schema(&stream.schema(), &headings);
        let runtime = self.runtime.clone();
        let batches = std::iter::from_fn(move || runtime.block_on(stream.next()));
        let wanted = schema.clone();
        let batches = batches.map(move |batch| result_batch(&batch.map_err(reported)?, &wanted));
        Ok(Rows { schema, batches: Box::new(batches), access })
    }

    /// Gives the session the tables that a statement names, and fits its names to theirs. Returns the widest
    /// permissions for its result.
    fn bind(&self, statement: &mut Statement, session: &SessionState) -> Result<Access> {
        let names_source = hidden::is_named(statement);
        let mut tables = HashMap::new();
        let mut hiding = HashSet::new();
        let mut access = Access::default();
        // Only with one spelling for each name can a table be told from what `WITH` defines.
        let mut draft = statement.clone();
        names::respell(&mut draft, &self.table_names, &[]);
        for name in self.tables_in(&draft, session)? {
            let own = self.table(&name)?;
            access = access.and(own.access());
            let mut table = ArchiveTable::new(own);
            if names_source && table.schema().fields().find(permafrost::SOURCE_COLUMN).is_none() {
                table = table.with_source_column();
                hiding.insert(name.to_lowercase());
            }
            tables.insert(name, table);
        }
        names::respell(statement, &self.table_names, &Vec::from_iter(tables.values().map(ArchiveTable::schema)));
        hidden::hide(statement, &hiding)?;

        // A table's name may have been respelled too, as that of a column.
        for name in self.tables_in(statement, session)? {
            let same = tables.iter().find(|(own, _)| own.to_lowercase() == name.to_lowercase());
            let Some(table) = tables.get(&name).or(same.map(|(_, table)| table)) else { continue };
            let public = session.schema_for_ref(TableReference::bare(name.as_str())).map_err(reported)?;
            public.register_table(name, Arc::new(table.clone())).map_err(reported)?;
        }
        Ok(access)
    }

    /// The names of the tables that a statement reads, as it spells them.
    fn tables_in(&self, statement: &Statement, session: &SessionState) -> Result<HashSet<String>> {
        let statement = AnyStatement::Statement(statement.clone().into());
        let mut names = HashSet::new();
        for reference in session.resolve_table_references(&statement).map_err(reported)? {
            match reference.schema() {
                Some(INFORMATION_SCHEMA) => names.extend(self.table_names.iter().cloned()),
                _ if session.table_functions().contains_key(reference.table())
                    && names::find_table(&self.table_names, reference.table()).is_none() => {}
                _ => names.extend([reference.table().to_owned()]),
            }
        }
        Ok(names)
    }

    fn table(&self, name: &str) -> Result<CollectionTable> {
        let name = match names::find_table(&self.table_names, name) {
            None if name.eq_ignore_ascii_case(ONLY_TABLE) => None,
            // The archives say best which tables they have instead.
            found => Some(found.map_or(name, String::as_str).to_owned()),
        };
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if !opened.contains_key(&name) {
            opened.insert(name.clone(), self.archives.table(name.as_deref())?);
        }
        Ok(opened[&name].clone())
    }
}

/// With plain text, which more programs read than views, and with the [`headings`](names::headings) that there are.
fn result_schema(schema: &Schema, headings: &[Option<String>]) -> SchemaRef {
    fn plain(field: &Field) -> Field {
        let data_type = match field.data_type() {
            DataType::Utf8View => DataType::Utf8,
            other => map_children(other, plain),
        };
        field.clone().with_data_type(data_type)
    }
    let fields = schema.fields().iter().enumerate().map(|(at, field)| {
        let name = headings.get(at).and_then(Option::as_ref).unwrap_or(field.name());
        plain(field).with_name(name).with_nullable(true)
    });
    Schema::new(Vec::from_iter(fields)).into()
}

fn result_batch(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = batch.columns().iter().zip(schema.fields()).map(|(column, field)| cast(column, field.data_type()));
    let batch = columns.collect::<Result<_, _>>().and_then(|all| record_batch(schema.clone(), all, batch.num_rows()));
    Ok(batch.map_err(OperationError::from)?)
}

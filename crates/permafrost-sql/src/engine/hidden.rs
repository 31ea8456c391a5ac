//! Keeps `_source` out of `*`. DataFusion has no hidden columns, so tables have it only for a statement that names it.

use std::collections::HashSet;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    ExcludeSelectItem, Ident, JoinConstraint, JoinOperator, ObjectName, Query, Select, SelectItem,
    SelectItemQualifiedWildcardKind, Statement, TableFactor, VisitMut, VisitorMut, WildcardAdditionalOptions,
};
use permafrost::SOURCE_COLUMN;

use super::names::each_name;
use crate::SqlError;

pub(super) fn is_named(statement: &mut Statement) -> bool {
    let mut is_named = false;
    each_name(statement, |name| is_named |= name.value.eq_ignore_ascii_case(SOURCE_COLUMN));
    is_named
}

/// Excludes the column from each `*` over the `tables` to which it was added, whose names are in lower case.
pub(super) fn hide(statement: &mut Statement, tables: &HashSet<String>) -> Result<(), SqlError> {
    statement.visit(&mut Hider { tables }).break_value().map_or(Ok(()), Err)
}

struct Hider<'a> {
    tables: &'a HashSet<String>,
}

/// Something after `FROM` or `JOIN`.
struct Relation {
    /// What a select list calls it.
    name: Option<Ident>,
    has_hidden_column: bool,
}

impl VisitorMut for Hider<'_> {
    type Break = SqlError;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<SqlError> {
        let mut defined = query.with.iter().flat_map(|with| &with.cte_tables);
        match defined.any(|own| self.tables.contains(&own.alias.name.value.to_lowercase())) {
            true => ControlFlow::Break(SqlError::BesideSource("WITH cannot take a table's name; choose another")),
            false => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<SqlError> {
        self.rewrite(select).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }
}

impl Hider<'_> {
    fn rewrite(&self, select: &mut Select) -> Result<(), SqlError> {
        let mut relations = Vec::new();
        let mut constraints = Vec::new();
        let mut pending = Vec::from_iter(&select.from);
        while let Some(joined) = pending.pop() {
            constraints.extend(joined.joins.iter().filter_map(|join| constraint_of(&join.join_operator)));
            for factor in std::iter::once(&joined.relation).chain(joined.joins.iter().map(|join| &join.relation)) {
                match factor {
                    TableFactor::NestedJoin { table_with_joins, .. } => pending.push(table_with_joins),
                    factor => relations.push(self.relation(factor)),
                }
            }
        }
        if !relations.iter().any(|relation| relation.has_hidden_column) {
            return Ok(());
        }
        if constraints.contains(&&JoinConstraint::Natural) {
            return Err(SqlError::BesideSource("a natural join would compare that too; join with USING or ON"));
        }
        let is_hiding = |name: &ObjectName| {
            let is_named = |own: &Ident| last_part(name).is_some_and(|name| name.value == own.value);
            relations.iter().any(|relation| relation.has_hidden_column && relation.name.as_ref().is_some_and(is_named))
        };
        for item in &mut select.projection {
            match item {
                SelectItem::Wildcard(options) if relations.len() == 1 => exclude_from(options),
                SelectItem::Wildcard(_) => {
                    return Err(SqlError::BesideSource("the * of a join needs a table's name; write a.*, b.*"));
                }
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), options)
                    if is_hiding(name) =>
                {
                    exclude_from(options);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn relation(&self, factor: &TableFactor) -> Relation {
        let TableFactor::Table { name, alias, args: None, .. } = factor else {
            return Relation { name: None, has_hidden_column: false };
        };
        let table = last_part(name);
        Relation {
            name: alias.as_ref().map(|alias| &alias.name).or(table).cloned(),
            has_hidden_column: table.is_some_and(|table| self.tables.contains(&table.value.to_lowercase())),
        }
    }
}

fn last_part(name: &ObjectName) -> Option<&Ident> {
    name.0.last()?.as_ident()
}

fn constraint_of(operator: &JoinOperator) -> Option<&JoinConstraint> {
    use JoinOperator::*;
    match operator {
        Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on) => Some(on),
        LeftSemi(on) | RightSemi(on) | LeftAnti(on) | RightAnti(on) | Semi(on) | Anti(on) => Some(on),
        _ => None,
    }
}

fn exclude_from(options: &mut WildcardAdditionalOptions) {
    let mut names = match options.opt_exclude.take() {
        Some(ExcludeSelectItem::Single(name)) => vec![name],
        Some(ExcludeSelectItem::Multiple(names)) => names,
        None => Vec::new(),
    };
    let hidden = ObjectName::from(Ident::new(SOURCE_COLUMN));
    names.retain(|name| *name != hidden);
    names.push(hidden);
    options.opt_exclude = Some(ExcludeSelectItem::Multiple(names));
}

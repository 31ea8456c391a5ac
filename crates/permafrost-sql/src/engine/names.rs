//! Lets a name without quotes match in any case, as it does in a filter. DataFusion knows only exact names.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::sql::sqlparser::ast::{Expr, Ident, SelectItem, SetExpr, Statement, VisitMut, VisitorMut};

/// Calls `visit` for each name in a statement.
pub(super) fn each_name(statement: &mut Statement, visit: impl FnMut(&mut Ident)) {
    struct Names<F>(F);
    impl<F: FnMut(&mut Ident)> VisitorMut for Names<F> {
        type Break = Infallible;

        fn pre_visit_ident(&mut self, name: &mut Ident) -> ControlFlow<Infallible> {
            (self.0)(name);
            ControlFlow::Continue(())
        }
    }
    let ControlFlow::Continue(()) = statement.visit(&mut Names(visit));
}

/// Gives each bare name the spelling of the only table or column that it fits, or else the spelling that it first has.
pub(super) fn respell(statement: &mut Statement, tables: &[String], schemas: &[SchemaRef]) {
    let mut spellings = HashMap::<String, HashSet<String>>::new();
    let mut learn = |name: &String| spellings.entry(name.to_lowercase()).or_default().extend([name.clone()]);
    tables.iter().for_each(&mut learn);
    schemas.iter().flat_map(|schema| schema.flattened_fields()).for_each(|field| learn(field.name()));
    each_name(statement, |name| name.quote_style.iter().for_each(|_| learn(&name.value)));
    each_name(statement, |name| {
        let known = spellings.entry(name.value.to_lowercase()).or_insert_with(|| [name.value.clone()].into());
        if let [only] = Vec::from_iter(known.iter())[..] {
            name.value.clone_from(only);
        }
    });
}

/// For the first columns of a statement's result, the alias or else the expression as it is written. `None` for a column
/// of a table, which keeps its name. They end before any item that may stand for several columns.
pub(super) fn headings(statement: &Statement) -> Vec<Option<String>> {
    let Statement::Query(query) = statement else { return Vec::new() };
    let bodies = std::iter::successors(Some(&*query.body), |body| match body {
        SetExpr::SetOperation { left, .. } => Some(left),
        SetExpr::Query(inner) => Some(&inner.body),
        _ => None,
    });
    let items = bodies.filter_map(SetExpr::as_select).flat_map(|select| &select.projection);
    let heading = |item: &SelectItem| match item {
        SelectItem::UnnamedExpr(Expr::Identifier(_) | Expr::CompoundIdentifier(_)) => Some(None),
        SelectItem::UnnamedExpr(expr) if !is_unnest(expr) => Some(Some(expr.to_string())),
        SelectItem::ExprWithAlias { expr, alias } if !is_unnest(expr) => Some(Some(alias.value.clone())),
        _ => None,
    };
    items.map_while(heading).collect()
}

fn is_unnest(expr: &Expr) -> bool {
    match expr {
        Expr::Nested(inner) => is_unnest(inner),
        _ => matches!(expr, Expr::Function(call) if call.name.to_string().eq_ignore_ascii_case("unnest")),
    }
}

/// The table of this name, or else the only one that has it in another case.
pub(super) fn find_table<'a>(tables: &'a [String], name: &str) -> Option<&'a String> {
    let lowered = name.to_lowercase();
    match Vec::from_iter(tables.iter().filter(|table| table.to_lowercase() == lowered))[..] {
        [only] => Some(only),
        _ => tables.iter().find(|table| *table == name),
    }
}

//! Rewrites the expressions for which DataFusion would silently give another answer than DuckDB, or than a filter.

use std::str::FromStr;
use std::sync::Arc;

use datafusion::arrow::array::timezone::Tz;
use datafusion::arrow::compute::kernels::cast_utils::string_to_datetime;
use datafusion::arrow::datatypes::DECIMAL128_MAX_PRECISION;
use datafusion::arrow::datatypes::DataType::{self, Decimal128, Float32, Float64, Int64, Timestamp, UInt64};
use datafusion::arrow::datatypes::TimeUnit::{Microsecond, Nanosecond};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::functions::string::expr_fn::replace;
use datafusion::logical_expr::expr::{AggregateFunction, InList, InSubquery, ScalarFunction};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    Between, BinaryExpr, Case, Expr, ExprSchemable, Like, LogicalPlan, Operator, Projection, Union, cast, lit,
};
use datafusion::optimizer::AnalyzerRule;

use super::arithmetic::Arithmetic;

/// Must come before DataFusion gives operands a common type.
#[derive(Debug)]
pub(super) struct OneMeaning;

impl AnalyzerRule for OneMeaning {
    fn name(&self) -> &str {
        "one_meaning"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        Ok(plan.transform_up_with_subqueries(|step| rewrite_step(step).map(Transformed::yes))?.data)
    }
}

fn rewrite_step(mut step: LogicalPlan) -> Result<LogicalPlan> {
    let rewriter = Rewriter { schema: merge_schema(&step.inputs()) };
    match &mut step {
        LogicalPlan::Union(union) => return unite(&union.inputs),
        LogicalPlan::Join(join) => {
            join.on.iter_mut().for_each(|(left, right)| rewriter.unify(vec![left, right]));
        }
        LogicalPlan::Sort(sort) => rewriter.equate_zeros(sort.expr.iter_mut().map(|key| &mut key.expr)),
        _ => {}
    }
    let names = NamePreserver::new(&step);
    let rewrite = |expr: Expr| {
        let name = names.save(&expr);
        let rewritten = expr.transform_up(|part| Ok(Transformed::yes(rewriter.rewrite(part))))?;
        Ok(rewritten.update_data(|expr| name.restore(expr)))
    };
    step.map_expressions(rewrite)?.data.recompute_schema()
}

/// A union of `inputs`, whose columns have their [`better_type`].
fn unite(inputs: &[Arc<LogicalPlan>]) -> Result<LogicalPlan> {
    let types_at = |at: usize| inputs.iter().map(move |input| input.schema().field(at).data_type().clone());
    let convert = |input: &Arc<LogicalPlan>| {
        let columns = input.schema().iter().enumerate().map(|(at, (table, field))| {
            let column = Expr::from((table, field));
            match better_type(field.data_type(), &Vec::from_iter(types_at(at))) {
                Some(better) => cast(column, better).alias_qualified(table.cloned(), field.name()),
                None => column,
            }
        });
        Ok(Arc::new(LogicalPlan::Projection(Projection::try_new(columns.collect(), input.clone())?)))
    };
    Ok(LogicalPlan::Union(Union::try_new_with_loose_types(inputs.iter().map(convert).collect::<Result<_>>()?)?))
}

/// What a value of its `own` type should become where it meets `others`.
fn better_type(own: &DataType, others: &[DataType]) -> Option<DataType> {
    match own {
        // DataFusion would cut the floats to 15 places, and fail on NaN.
        _ if own.is_decimal() => widest_float(others),
        // It would count in nanoseconds, which end in 2262, and 9999-12-31 is a common date.
        DataType::Date32 => others.iter().find(|other| matches!(other, Timestamp(..))).cloned(),
        _ => None,
    }
}

/// What a text that spells a time should become where it meets a timestamp, so that it is not read as nanoseconds.
fn time_type(text: &Expr, others: &[DataType]) -> Option<DataType> {
    let text = text.as_literal()?.try_as_str()??;
    let fraction = text.split_once('.').map_or("", |(_, fraction)| fraction);
    let is_time = string_to_datetime(&Tz::from_str("+00:00").ok()?, text).is_ok();
    others.iter().find_map(|other| match other {
        Timestamp(unit, zone) if is_time && *unit != Nanosecond && fraction.len() <= 6 => {
            Some(Timestamp(Microsecond, zone.clone()))
        }
        _ => None,
    })
}

fn widest_float(types: &[DataType]) -> Option<DataType> {
    types.iter().filter(|own| own.is_floating()).max_by_key(|own| own.primitive_width()).cloned()
}

struct Rewriter {
    schema: DFSchema,
}

impl Rewriter {
    /// An expression that has no type is left to DataFusion, which will say why.
    fn type_of(&self, expr: &Expr) -> DataType {
        expr.get_type(&self.schema).unwrap_or(DataType::Null)
    }

    fn rewrite(&self, mut expr: Expr) -> Expr {
        match &mut expr {
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => match self.arithmetic_type(left, *op, right) {
                Some(common) => {
                    let [left, right] = [left, right].map(|side| self.converted(std::mem::take(side), &common));
                    return Arithmetic::call(left, *op, right);
                }
                None if op.supports_propagation() => self.compare(vec![left, right]),
                None => self.unify(vec![left, right]),
            },
            Expr::Between(Between { expr, low, high, .. }) => self.compare(vec![expr, low, high]),
            Expr::InList(InList { expr, list, .. }) => self.unify(list.iter_mut().chain([&mut **expr]).collect()),
            Expr::InSubquery(InSubquery { expr, subquery, .. }) => {
                self.unify_with_subquery(expr, &mut subquery.subquery)
            }
            Expr::ScalarFunction(ScalarFunction { func, .. }) if func.name() == "now" => {
                return cast(expr, Timestamp(Microsecond, Some("UTC".into())));
            }
            Expr::ScalarFunction(ScalarFunction { func, args }) => {
                self.unify(args.iter_mut().collect());
                if func.name() == "nullif" {
                    self.equate_zeros(args.iter_mut());
                }
            }
            // DataFusion's negation wraps around, and makes a NaN that is below every number.
            Expr::Negative(number) if !self.type_of(number).is_decimal() => {
                if let Some(common) = self.arithmetic_type(number, Operator::Multiply, &lit(-1)) {
                    let number = self.converted(std::mem::take(number), &common);
                    return Arithmetic::call(number, Operator::Multiply, cast(lit(-1), common));
                }
            }
            Expr::Case(Case { expr, when_then_expr, else_expr }) => {
                let (whens, thens): (Vec<_>, Vec<_>) =
                    when_then_expr.iter_mut().map(|(when, then)| (when, then)).unzip();
                let mut compared = Vec::from_iter(whens.into_iter().chain(expr).map(Box::as_mut));
                self.unify(compared.iter_mut().map(|operand| &mut **operand).collect());
                self.equate_zeros(compared.into_iter());
                self.unify(thens.into_iter().chain(else_expr).map(Box::as_mut).collect());
            }
            Expr::AggregateFunction(AggregateFunction { func, params }) => {
                self.widen(func.name(), &mut params.args);
                if params.distinct {
                    self.equate_zeros(params.args.iter_mut());
                }
            }
            Expr::WindowFunction(window) => {
                let name = window.fun.name().to_owned();
                self.widen(&name, &mut window.params.args);
                self.unify(window.params.args.iter_mut().collect());
                self.equate_zeros(window.params.order_by.iter_mut().map(|key| &mut key.expr));
                self.equate_zeros(window.params.partition_by.iter_mut());
            }
            // A backslash is an escape only where the statement says so.
            Expr::Like(Like { pattern, escape_char: None, .. }) => {
                **pattern = match pattern.as_literal().and_then(ScalarValue::try_as_str) {
                    Some(Some(text)) => lit(text.replace('\\', r"\\")),
                    _ => replace(std::mem::take(pattern), lit(r"\"), lit(r"\\")),
                };
            }
            _ => {}
        }
        expr
    }

    /// The type in which to do arithmetic, unless that is no arithmetic or is on decimals, which DataFusion checks.
    fn arithmetic_type(&self, left: &Expr, operator: Operator, right: &Expr) -> Option<DataType> {
        use Operator::{Divide, Minus, Modulo, Multiply, Plus};
        let types = [left, right].map(|side| self.type_of(side));
        if !matches!(operator, Plus | Minus | Multiply | Divide | Modulo) || !types.iter().all(DataType::is_numeric) {
            return None;
        }
        match widest_float(&types) {
            Some(Float32) => Some(Float32),
            Some(_) => Some(Float64),
            None if operator == Divide => Some(Float64),
            None if types == [UInt64, UInt64] => Some(UInt64),
            None => types.iter().all(|own| own.is_integer() && *own != UInt64).then_some(Int64),
        }
    }

    /// Converts operands that must share a type, where DataFusion would choose a type that cannot hold them.
    fn unify(&self, operands: Vec<&mut Expr>) {
        let types = Vec::from_iter(operands.iter().map(|operand| self.type_of(operand)));
        for (operand, own) in operands.into_iter().zip(&types) {
            if let Some(better) = better_type(own, &types) {
                *operand = self.converted(std::mem::take(operand), &better);
            }
        }
    }

    /// The same for operands that are compared, of which some may be times in quotes.
    fn compare(&self, mut operands: Vec<&mut Expr>) {
        let types = Vec::from_iter(operands.iter().map(|operand| self.type_of(operand)));
        for operand in &mut operands {
            if let Some(time) = time_type(operand, &types) {
                **operand = cast(std::mem::take(*operand), time);
            }
        }
        self.unify(operands);
    }

    /// The same for `value IN (subquery)`.
    fn unify_with_subquery(&self, value: &mut Expr, subquery: &mut Arc<LogicalPlan>) {
        let Some((table, field)) = subquery.schema().iter().next() else { return };
        let types = [self.type_of(value), field.data_type().clone()];
        if let Some(better) = better_type(&types[0], &types) {
            *value = self.converted(std::mem::take(value), &better);
        } else if let Some(better) = better_type(&types[1], &types)
            && subquery.schema().fields().len() == 1
            && let Ok(converted) = Projection::try_new(vec![cast((table, field).into(), better)], subquery.clone())
        {
            *subquery = LogicalPlan::Projection(converted).into();
        }
    }

    /// DataFusion would sort -0 before 0, and count them as two. Adding 0 makes them one.
    fn equate_zeros<'a>(&self, keys: impl Iterator<Item = &'a mut Expr>) {
        for key in keys.filter(|key| self.type_of(key).is_floating()) {
            let zero = cast(lit(0), self.type_of(key));
            *key = Arithmetic::call(std::mem::take(key), Operator::Plus, zero);
        }
    }

    /// DataFusion's sum of integers wraps around, and its mean of decimals is cut after four more places.
    fn widen(&self, function: &str, arguments: &mut [Expr]) {
        let [argument] = arguments else { return };
        let wider = match function {
            "sum" if self.type_of(argument).is_integer() => Decimal128(DECIMAL128_MAX_PRECISION, 0),
            "avg" | "median" if self.type_of(argument).is_decimal() => Float64,
            _ => return,
        };
        *argument = cast(std::mem::take(argument), wider);
    }

    fn converted(&self, number: Expr, data_type: &DataType) -> Expr {
        match number.as_literal() {
            _ if self.type_of(&number) == *data_type => number,
            // Only by its digits does a long decimal become the nearest float.
            Some(decimal) if decimal.data_type().is_decimal() => cast(cast(number, DataType::Utf8), data_type.clone()),
            _ => cast(number, data_type.clone()),
        }
    }
}

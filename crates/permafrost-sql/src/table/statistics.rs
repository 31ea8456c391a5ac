//! Tells DataFusion what the catalogs know, from which it answers counts, minima and maxima, and orders joins.

use datafusion::arrow::datatypes::{DECIMAL256_MAX_PRECISION, DataType, Field, Schema, TimeUnit};
use datafusion::common::stats::Precision;
use datafusion::common::{ColumnStatistics, ScalarValue, Statistics};
use permafrost::{Overview, Query, Scalar};

/// About what a value takes whose type has no fixed width: a view, and a few words.
const BYTES_PER_TEXT: usize = 32;

pub(super) fn of_scan(overview: &Overview, query: &Query, schema: &Schema) -> Statistics {
    let rows = usize::try_from(overview.rows).unwrap_or(usize::MAX);
    let columns = overview.columns.iter().zip(schema.fields());
    let columns = columns.map(|(known, field)| of_column(known, field, overview.is_exact));
    Statistics {
        num_rows: if query.filter.is_none() { Precision::Exact(rows) } else { Precision::Inexact(rows) },
        total_byte_size: Precision::Inexact(rows.saturating_mul(bytes_per_row(schema))),
        column_statistics: columns.collect(),
    }
}

pub(crate) fn bytes_per_row(schema: &Schema) -> usize {
    schema.fields().iter().map(|field| field.data_type().primitive_width().unwrap_or(BYTES_PER_TEXT)).sum()
}

fn of_column(known: &permafrost::Statistics, field: &Field, is_exact: bool) -> ColumnStatistics {
    // Bounds leave NaN aside, which SQL puts above every number.
    let bound =
        |bound: &Option<Scalar>| bound.as_ref().filter(|_| !known.has_nan).and_then(|bound| typed(bound, field));
    let exact = ColumnStatistics {
        null_count: precision(known.nulls.and_then(|nulls| nulls.try_into().ok())),
        min_value: precision(bound(&known.min)),
        max_value: precision(bound(&known.max)),
        ..ColumnStatistics::new_unknown()
    };
    if is_exact { exact } else { exact.to_inexact() }
}

fn precision<T: std::fmt::Debug + Clone + Eq + PartialOrd>(value: Option<T>) -> Precision<T> {
    value.map_or(Precision::Absent, Precision::Exact)
}

/// A bound in its column's type. Those of text are cut short, and so are left out.
fn typed(bound: &Scalar, field: &Field) -> Option<ScalarValue> {
    let data_type = field.data_type();
    let value = match *bound {
        _ if data_type.is_floating() => ScalarValue::Float64(Some(bound.to_f64()?)),
        Scalar::Boolean(value) => value.into(),
        Scalar::Number { digits, scale } => ScalarValue::Decimal256(Some(digits), DECIMAL256_MAX_PRECISION, scale),
        Scalar::Instant(nanos) | Scalar::TimeOfDay(nanos) => {
            let ticks = i64::try_from(nanos / nanos_per_tick(data_type)?).ok()?;
            if data_type.primitive_width() == Some(4) { i32::try_from(ticks).ok()?.into() } else { ticks.into() }
        }
        Scalar::Float(_) | Scalar::Text(_) => return None,
    };
    value.cast_to(data_type).ok()
}

fn nanos_per_tick(data_type: &DataType) -> Option<i128> {
    let unit = match data_type {
        DataType::Date32 => return Some(86_400_000_000_000),
        DataType::Date64 => &TimeUnit::Millisecond,
        DataType::Timestamp(unit, _) | DataType::Time32(unit) | DataType::Time64(unit) => unit,
        _ => return None,
    };
    Some(match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    })
}

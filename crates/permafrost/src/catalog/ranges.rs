//! The range of each column, in types that compare across all columns of a kind.

use arrow_schema::{DataType, FieldRef};
use permafrost_model::{Result, Scalar, Statistics};

use crate::{Query, TableReader};

pub(super) struct ColumnRange {
    pub(super) table: String,
    pub(super) field: FieldRef,
    pub(super) rows: u64,
    pub(super) nulls: Option<u64>,
    pub(super) min: Bound,
    pub(super) max: Bound,
}

/// One end of a range, of which at most one kind is set.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Bound {
    /// Since 1970.
    pub(super) microseconds: Option<i128>,
    pub(super) number: Option<f64>,
    pub(super) text: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Lower,
    Upper,
}

pub(super) fn ranges_of(reader: &TableReader) -> Result<Vec<ColumnRange>> {
    let table = reader.table();
    let mut statistics = reader.statistics()?;
    measure_unknown(reader, &mut statistics)?;
    let range = |(field, own): (&FieldRef, Statistics)| ColumnRange {
        table: table.name.clone(),
        field: field.clone(),
        rows: table.rows,
        nulls: own.nulls,
        min: own.min.map(|min| Bound::of(min, End::Lower)).unwrap_or_default(),
        max: own.max.map(|max| Bound::of(max, End::Upper)).unwrap_or_default(),
    };
    Ok(table.schema.fields().iter().zip(statistics).map(range).collect())
}

/// Reads the columns of times and numbers whose bounds the archive does not record, as format 1.x does not. A search
/// by range would otherwise pass over it in silence.
fn measure_unknown(reader: &TableReader, statistics: &mut [Statistics]) -> Result<()> {
    let (fields, rows) = (reader.table().schema.fields(), reader.table().rows);
    let is_unknown = |&column: &usize| {
        let own = &statistics[column];
        has_range(fields[column].data_type()) && own.nulls != Some(rows) && (own.min.is_none() || own.max.is_none())
    };
    let unknown = Vec::from_iter((0..fields.len()).filter(is_unknown));
    if unknown.is_empty() {
        return Ok(());
    }
    let columns = Some(unknown.iter().map(|&column| fields[column].name().clone()).collect());
    let mut runs = vec![Vec::new(); unknown.len()];
    for batch in reader.scan(&Query { columns, ..Query::default() })?.batches() {
        for (runs, column) in runs.iter_mut().zip(batch?.columns()) {
            runs.push((Statistics::of(column), column.len() as u64));
        }
    }
    for (column, runs) in unknown.into_iter().zip(runs) {
        // A run of nothing but NaN has no bounds, and must not make those of the others unknown.
        let bounded = runs.iter().filter(|(run, _)| run.min.is_some()).cloned();
        statistics[column] =
            Statistics { nulls: Statistics::of_runs(runs.clone()).nulls, ..Statistics::of_runs(bounded) };
    }
    Ok(())
}

fn has_range(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => has_range(values),
        other => other.is_numeric() || matches!(other, DataType::Date32 | DataType::Date64 | DataType::Timestamp(..)),
    }
}

impl Bound {
    fn of(value: Scalar, end: End) -> Self {
        let text = |text| Self { text: Some(text), ..Self::default() };
        match value {
            Scalar::Instant(nanoseconds) => {
                let up = end == End::Upper && nanoseconds.rem_euclid(1000) > 0;
                Self { microseconds: Some(nanoseconds.div_euclid(1000) + i128::from(up)), ..Self::default() }
            }
            // Rounding to the nearest float keeps the order, and a filter rounds its own number the same way.
            Scalar::Number { .. } | Scalar::Float(_) => Self { number: value.to_f64(), ..Self::default() },
            Scalar::Boolean(value) => text(value.to_string()),
            Scalar::Text(value) => text(value),
            Scalar::TimeOfDay(nanoseconds) => {
                let time = chrono::NaiveTime::MIN + chrono::TimeDelta::nanoseconds(nanoseconds as i64);
                text(time.to_string())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_rounded_outwards() {
        let ends = |time| [End::Lower, End::Upper].map(|end| Bound::of(Scalar::Instant(time), end).microseconds);
        assert_eq!([1_001, -1, 2_000].map(ends), [[1, 2], [-1, 0], [2, 2]].map(|ends| ends.map(Some)));
    }
}

//! Filters in SQL and JSON: parsed, bound to a column of every type, and tested on rows and on statistics.

use std::sync::LazyLock;

use arrow_array::RecordBatch;
use permafrost_filter::{ChunkFacts, Predicate};
use permafrost_model::{Result, Scalar, Statistics};

use crate::samples::full_table;

static TABLE: LazyLock<RecordBatch> = LazyLock::new(|| full_table(12));

const SEEDS: [&str; 18] = [
    "int64 > 3 AND NOT (utf8 = 'Ice é004' OR float64 IS NULL)",
    "int8 IN (1, -4, NULL) OR uint64 NOT BETWEEN 2.5 AND 1e20",
    "decimal128 <= 16.0005 AND decimal256 <> -0.1 AND decimal32 >= '9'",
    "float32 = 'NaN' OR float16 < 7.1 OR float64 >= 'Infinity'",
    "utf8view LIKE 'Ice _0%' ESCAPE '!' AND dictionary NOT ILIKE '%É01%'",
    "date32 = DATE '1970-01-05' OR date64 < '1970-01-01'",
    "\"timestamp\" >= TIMESTAMP '1970-01-01 01:00:04.5+01:00'",
    "time32 < TIME '00:00:10' AND time64 > '00:00:00.000004'",
    "duration > INTERVAL '1' SECOND",
    "boolean AND boolean IS NOT FALSE AND TRUE",
    "int16 < int32 OR largeutf8 IS DISTINCT FROM utf8 OR 5 > uint8",
    "\"binary\" = X'496365' OR \"struct\".n = 4 OR list IS NOT NULL",
    r#"{"int64": 4, "utf8": {"startsWith": "Ice"}}"#,
    r#"{"or": [{"float64": {"gt": 1.5, "lte": 1e9}}, {"not": {"boolean": true}}]}"#,
    r#"{"and": [{"decimal64": {"in": [1, "4", null]}}, {"struct.w": {"ne": null}}]}"#,
    r#"{"timestamp": {"gte": "1970-01-01T00:00:09Z"}, "date32": {"lt": "1970-02-01"}}"#,
    r#"{"dictionary": {"icontains": "\u00c9"}, "utf8": {"contains": "0"}}"#,
    r#"{"int8": {"isNull": false}, "uint32": {"eq": 9}}"#,
];

/// Statistics must never rule out rows that match, and a row's verdict must not depend on its neighbours.
pub fn run(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let predicate = Predicate::from_sql(&text).or_else(|_| Predicate::from_json(&text));
    let Ok(filter) = predicate.and_then(|predicate| predicate.bind(&TABLE.schema())) else { return false };
    let matches = |rows: &RecordBatch| {
        filter.matches(rows.project(filter.columns()).unwrap().columns(), rows.num_rows()).unwrap()
    };
    let all = matches(&TABLE);
    for (start, rows) in [(0, 1), (3, 1), (4, 1), (1, 5), (6, 6)] {
        let chunk = Chunk(TABLE.slice(start, rows));
        assert_eq!(matches(&chunk.0), all.slice(start, rows));
        assert!(filter.may_match(&chunk).unwrap() || all.slice(start, rows).count_set_bits() == 0);
    }
    true
}

struct Chunk(RecordBatch);

impl ChunkFacts for Chunk {
    fn rows(&self) -> u64 {
        self.0.num_rows() as u64
    }

    fn statistics(&self, column: usize) -> Result<Statistics> {
        Ok(Statistics::of(self.0.column(column)))
    }

    fn may_contain(&self, _column: usize, _value: &Scalar) -> Result<bool> {
        Ok(true)
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    SEEDS.map(Vec::from).into()
}

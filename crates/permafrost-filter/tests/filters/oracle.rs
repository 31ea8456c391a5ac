//! Random filters on random tables, against a plain evaluation of one row at a time.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::*;
use permafrost_filter::{Operator as Sign, Predicate};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{Measured, bound, passing, table};

/// The columns `n0`, `n1` and `n2` (integer, decimal and float), and `t0` and `t1` (text and dictionary).
#[derive(Clone, Debug)]
struct Row {
    numbers: [Option<f64>; 3],
    texts: [Option<String>; 2],
}

/// Every number is a multiple of a quarter, so floats hold the oracle's values exactly.
fn quarters() -> impl Strategy<Value = f64> {
    (-9..9).prop_map(|count| f64::from(count) / 4.0)
}

const TEXT: &str = "[aé\u{FF5E}\u{1F33F}]{0,3}";

fn row() -> impl Strategy<Value = Row> {
    use prop::option::weighted;
    let float = prop_oneof![4 => quarters(), 1 => select(vec![f64::NAN, -0.0, f64::INFINITY])];
    let numbers = (weighted(0.8, quarters().prop_map(f64::trunc)), weighted(0.8, quarters()), weighted(0.8, float));
    (numbers, [weighted(0.8, TEXT), weighted(0.8, TEXT)])
        .prop_map(|(numbers, texts)| Row { numbers: numbers.into(), texts })
}

fn table_of(rows: &[Row]) -> RecordBatch {
    let numbers = |at: usize| rows.iter().map(move |row| row.numbers[at]);
    let texts = |at: usize| rows.iter().map(move |row| row.texts[at].as_deref());
    let cents: Decimal128Array = numbers(1).map(|cell| cell.map(|value| (value * 100.0) as i128)).collect();
    table(vec![
        ("n0", Arc::new(numbers(0).map(|cell| cell.map(|value| value as i16)).collect::<Int16Array>()) as ArrayRef),
        ("n1", Arc::new(cents.with_precision_and_scale(9, 2).unwrap())),
        ("n2", Arc::new(numbers(2).collect::<Float64Array>())),
        ("t0", Arc::new(texts(0).collect::<StringArray>())),
        ("t1", Arc::new(texts(1).collect::<DictionaryArray<Int8Type>>())),
    ])
}

/// The SQL sign, the JSON name and the test.
type Operator = (&'static str, &'static str, fn(Ordering) -> bool);

const OPERATORS: [Operator; 6] = [
    ("=", "eq", Ordering::is_eq),
    ("<>", "ne", Ordering::is_ne),
    ("<", "lt", Ordering::is_lt),
    ("<=", "lte", Ordering::is_le),
    (">", "gt", Ordering::is_gt),
    (">=", "gte", Ordering::is_ge),
];

#[derive(Clone, Debug)]
enum Query {
    Number(usize, Operator, f64),
    Text(usize, Operator, String),
    In(usize, Vec<f64>),
    IsNull(usize),
    Like(usize, String),
    NumberColumns(usize, Operator, usize),
    TextColumns(Operator),
    Not(Box<Query>),
    And(Box<[Query; 2]>),
    Or(Box<[Query; 2]>),
}

fn query() -> impl Strategy<Value = Query> {
    let operator = || select(OPERATORS.to_vec());
    let leaf = prop_oneof![
        3 => (0..3usize, operator(), quarters()).prop_map(|(at, operator, value)| Query::Number(at, operator, value)),
        2 => (0..2usize, operator(), TEXT).prop_map(|(at, operator, value)| Query::Text(at, operator, value)),
        1 => (0..3usize, prop::collection::vec(quarters(), 1..5)).prop_map(|(at, values)| Query::In(at, values)),
        1 => (0..3usize).prop_map(Query::IsNull),
        2 => (0..2usize, "[aé%_]{0,5}").prop_map(|(at, pattern)| Query::Like(at, pattern)),
        1 => (0..3usize, operator(), 0..3usize).prop_map(|(a, operator, b)| Query::NumberColumns(a, operator, b)),
        1 => operator().prop_map(Query::TextColumns),
    ];
    leaf.prop_recursive(3, 6, 2, |inner| {
        let pair = || [inner.clone(), inner.clone()].prop_map(Box::new);
        prop_oneof![
            inner.clone().prop_map(Box::new).prop_map(Query::Not),
            pair().prop_map(Query::And),
            pair().prop_map(Query::Or)
        ]
    })
}

impl Query {
    fn sql(&self) -> String {
        match self {
            Self::Number(at, (sign, ..), value) => format!("n{at} {sign} {value}"),
            Self::Text(at, (sign, ..), value) => format!("t{at} {sign} '{value}'"),
            Self::In(at, values) => format!("n{at} IN {values:?}").replace('[', "(").replace(']', ")"),
            Self::IsNull(at) => format!("n{at} IS NULL"),
            Self::Like(at, pattern) => format!("t{at} LIKE '{pattern}'"),
            Self::NumberColumns(a, (sign, ..), b) => format!("n{a} {sign} n{b}"),
            Self::TextColumns((sign, ..)) => format!("t0 {sign} t1"),
            Self::Not(inner) => format!("NOT {}", inner.sql()),
            Self::And(pair) => format!("({} AND {})", pair[0].sql(), pair[1].sql()),
            Self::Or(pair) => format!("({} OR {})", pair[0].sql(), pair[1].sql()),
        }
    }

    fn json(&self) -> Option<String> {
        Some(match self {
            Self::Number(at, (_, name, _), value) => format!(r#"{{"n{at}": {{"{name}": {value}}}}}"#),
            Self::Text(at, (_, name, _), value) => format!(r#"{{"t{at}": {{"{name}": "{value}"}}}}"#),
            Self::In(at, values) => format!(r#"{{"n{at}": {{"in": {values:?}}}}}"#),
            Self::IsNull(at) => format!(r#"{{"n{at}": null}}"#),
            Self::Like(..) | Self::NumberColumns(..) | Self::TextColumns(_) => return None,
            Self::Not(inner) => format!(r#"{{"not": {}}}"#, inner.json()?),
            Self::And(pair) => format!(r#"{{"and": [{}, {}]}}"#, pair[0].json()?, pair[1].json()?),
            Self::Or(pair) => format!(r#"{{"or": [{}, {}]}}"#, pair[0].json()?, pair[1].json()?),
        })
    }

    /// `None` for a pattern that has no constructor.
    fn built(&self) -> Option<Predicate> {
        let sign = |(sql, ..): &Operator| {
            let signs = [Sign::Equal, Sign::NotEqual, Sign::Less, Sign::AtMost, Sign::Greater, Sign::AtLeast];
            OPERATORS.iter().position(|(other, ..)| other == sql).map(|at| signs[at])
        };
        Some(match self {
            Self::Number(at, operator, value) => Predicate::compare(format!("n{at}"), sign(operator)?, *value),
            Self::Text(at, operator, value) => Predicate::compare(format!("t{at}"), sign(operator)?, value.as_str()),
            Self::In(at, values) => Predicate::is_in(format!("n{at}"), values.clone()),
            Self::IsNull(at) => Predicate::is_null(format!("n{at}")),
            Self::Like(at, pattern) => match pattern.split('%').collect::<Vec<_>>()[..] {
                _ if pattern.contains('_') => return None,
                [text, ""] => Predicate::starts_with(format!("t{at}"), text),
                ["", text] => Predicate::ends_with(format!("t{at}"), text),
                ["", text, ""] => Predicate::contains(format!("t{at}"), text),
                _ => return None,
            },
            Self::NumberColumns(a, operator, b) => {
                Predicate::compare_columns(format!("n{a}"), sign(operator)?, format!("n{b}"))
            }
            Self::TextColumns(operator) => Predicate::compare_columns("t0", sign(operator)?, "t1"),
            Self::Not(inner) => !inner.built()?,
            Self::And(pair) => pair[0].built()?.and(pair[1].built()?),
            Self::Or(pair) => pair[0].built()?.or(pair[1].built()?),
        })
    }

    fn sql_truth(&self, row: &Row) -> Option<bool> {
        let order = |a: f64, b: f64| a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()));
        let either = |pair: &[Self; 2], deciding| match pair.each_ref().map(|side| side.sql_truth(row)) {
            sides if sides.contains(&Some(deciding)) => Some(deciding),
            [a, b] => a.and(b),
        };
        Some(match self {
            Self::Number(at, (.., test), value) => test(order(row.numbers[*at]?, *value)),
            Self::Text(at, (.., test), value) => test(row.texts[*at].as_ref()?.cmp(value)),
            Self::In(at, values) => values.contains(&row.numbers[*at]?),
            Self::IsNull(at) => row.numbers[*at].is_none(),
            Self::Like(at, pattern) => {
                like(&Vec::from_iter(row.texts[*at].as_ref()?.chars()), &Vec::from_iter(pattern.chars()))
            }
            Self::NumberColumns(a, (.., test), b) => test(order(row.numbers[*a]?, row.numbers[*b]?)),
            Self::TextColumns((.., test)) => test(row.texts[0].as_ref()?.cmp(row.texts[1].as_ref()?)),
            Self::Not(inner) => !inner.sql_truth(row)?,
            Self::And(pair) => either(pair, false)?,
            Self::Or(pair) => either(pair, true)?,
        })
    }

    fn json_truth(&self, row: &Row) -> bool {
        match self {
            Self::Number(at, (_, name, test), value) => {
                row.numbers[*at].is_some_and(|cell| cell.partial_cmp(value).map_or(*name == "ne", test))
            }
            Self::Text(at, (.., test), value) => {
                row.texts[*at].as_ref().is_some_and(|cell| test(cell.encode_utf16().cmp(value.encode_utf16())))
            }
            Self::Not(inner) => !inner.json_truth(row),
            Self::And(pair) => pair.iter().all(|side| side.json_truth(row)),
            Self::Or(pair) => pair.iter().any(|side| side.json_truth(row)),
            _ => self.sql_truth(row) == Some(true),
        }
    }
}

fn like(text: &[char], pattern: &[char]) -> bool {
    match pattern {
        [] => text.is_empty(),
        ['%', rest @ ..] => (0..=text.len()).any(|skipped| like(&text[skipped..], rest)),
        [wanted, rest @ ..] => {
            text.first().is_some_and(|first| *wanted == '_' || first == wanted) && like(&text[1..], rest)
        }
    }
}

fn check(text: &str, rows: &[Row], truth: impl Fn(&Row) -> bool) {
    // The first row is sliced away, so that arrays start at an offset.
    let table = table_of(rows).slice(1, rows.len() - 1);
    let filter = bound(text, &table).unwrap();
    let expected: Vec<usize> = (0..table.num_rows()).filter(|at| truth(&rows[at + 1])).collect();
    assert_eq!(passing(&filter, &table), expected, "{text}");
    assert!(
        expected.is_empty() || filter.may_match(&Measured(&table)).unwrap(),
        "{text} skips a chunk that it matches"
    );
    assert!(
        expected.len() == table.num_rows() || !filter.must_match(&Measured(&table)).unwrap(),
        "{text} takes a whole chunk that it does not match"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn rows_and_skipping_agree_with_the_oracle(query in query(), rows in prop::collection::vec(row(), 1..6)) {
        check(&query.sql(), &rows, |row| query.sql_truth(row) == Some(true));
        if let Some(built) = query.built() {
            let table = table_of(&rows);
            let expected = passing(&bound(&query.sql(), &table).unwrap(), &table);
            prop_assert_eq!(passing(&built.bind(&table.schema()).unwrap(), &table), expected);
        }
        if let Some(json) = query.json() {
            check(&json, &rows, |row| query.json_truth(row));
        }
    }
}

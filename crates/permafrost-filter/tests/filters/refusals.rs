//! Filters that are wrong, or very large.

use std::sync::Arc;

use arrow_array::*;
use permafrost_filter::MAX_DEPTH;
use permafrost_model::ErrorKind;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Measured, bound, passing, table};

fn sample() -> RecordBatch {
    table(vec![
        ("n", Arc::new(Int64Array::from(vec![1, 2])) as ArrayRef),
        ("code", Arc::new(StringArray::from(vec!["7", "8"]))),
        ("CODE", Arc::new(BinaryArray::from_vec(vec![b"7", b"8"]))),
        ("day", Arc::new(Date32Array::from(vec![1, 2]))),
        ("span", Arc::new(DurationSecondArray::from(vec![1, 2]))),
    ])
}

#[test]
fn a_mistake_is_named() {
    let cases = [
        ("cde = '7'", r#"did you mean "code"?"#),
        ("\"N\" = 1", r#"did you mean "n"?"#),
        ("Code = '7'", r#"could be column "code" or "CODE""#),
        ("code = \"Ann\"", "text takes single quotes: 'Ann'"),
        ("code = 7", "write '7'"),
        (r#"{"code": 7}"#, r#"write "7""#),
        ("code = n", r#"cannot be compared with column "n""#),
        ("n = 'one'", "give a number"),
        ("day = '2023-02-29'", "such as 2024-01-31"),
        ("day > 2024", "such as 2024-01-31"),
        ("day = DATE '2024-01-01 10:00'", "is not a date"),
        ("n LIKE '1%'", "only text"),
        ("n", "not a boolean"),
        ("n = 1; DROP TABLE t", r#"found ";" at character 6"#),
        ("n = 1 ORDER BY n", "expected AND, OR or the end"),
        ("lower(code) = 'a'", "no functions"),
        ("", "but it ends"),
        (r#"{"n": {"like": 1}}"#, "there is no operator"),
        (r#"{"n": {"gt": null}}"#, "but found null"),
        (r#"{"CODE": "7"}"#, "no order"),
        (r#"{"m": {}}"#, "there is no column"),
    ];
    for (text, message) in cases {
        let error = bound(text, &sample()).unwrap_err();
        assert!(error.kind() == ErrorKind::Usage && error.to_string().contains(message), "{text}: {error}");
    }
}

#[test]
fn long_chains_and_lists_work() {
    let numbers: Vec<String> = (2..20_000).map(|number| number.to_string()).collect();
    for text in [format!("n = {}", numbers.join(" OR n = ")), format!("n IN ({})", numbers.join(", "))] {
        assert_eq!(passing(&bound(&text, &sample()).unwrap(), &sample()), [1]);
    }
}

#[test]
fn nesting_works_up_to_the_limit_and_is_refused_past_it() {
    let shapes =
        [("n = 9 OR n > 0 AND (", "n = 2", ") IS TRUE"), ("NOT ", "n = 2", ""), (r#"{"not": "#, r#"{"n": 2}"#, "}")];
    for (open, core, close) in shapes {
        let nested = |depth| bound(&format!("{}{core}{}", open.repeat(depth), close.repeat(depth)), &sample());
        let deepest = nested(MAX_DEPTH).unwrap();
        assert_eq!(passing(&deepest, &sample()), [1]);
        assert!(deepest.may_match(&Measured(&sample())).unwrap());
        assert!(nested(5_000).unwrap_err().to_string().contains("levels deep"));
    }
}

const SQL_SOUP: &str =
    r"( (n|code|day|span|\(|\)|NOT|AND|IN|IS|NULL|LIKE|ESCAPE|DATE|[<=>,.-]|[0-9e]{1,4}|'\PC{0,3}')){0,9}";
const ODD_VALUES: &str = r"(n|day|span|CODE) [<=] '([0-9]{1,22}|[-+:.eTZ é\\x]|2024-01-01|12:00| weeks){0,7}'";
const JSON_SOUP: &str = r#"\{"(n|day|not|or)": ([\[\]{},]|"(n|in|gt|ne)":|null|-?[0-9e]{1,4}|"\PC{0,2}"){0,7}\}"#;

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_is_refused_or_runs(text in prop_oneof![any::<String>(), SQL_SOUP, ODD_VALUES, JSON_SOUP]) {
        let table = sample();
        match bound(&text, &table) {
            Ok(filter) => prop_assert!(filter.may_match(&Measured(&table)).unwrap() || passing(&filter, &table).is_empty()),
            Err(error) => prop_assert_eq!(error.kind(), ErrorKind::Usage),
        }
    }
}

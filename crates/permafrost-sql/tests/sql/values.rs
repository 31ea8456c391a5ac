//! Answers that DataFusion by itself gets wrong, and statements that it must not run.

use permafrost::ErrorKind;

use crate::{SALES, Shelf, answer};

#[test]
fn numbers_neither_wrap_around_nor_lose_their_fractions() {
    let shelf = Shelf::of(&[("t.csv", "v,d\n9000000000000000000,0.01\n9000000000000000001,0.01\n1,0.02\n")]);
    assert_eq!(shelf.ask("SELECT sum(v), 7 / 2, 0.1 + 0.2 FROM t"), "18000000000000000002,3.5,0.3");
    assert_eq!(shelf.ask("SELECT avg(d) > 0.0133333 FROM t"), "true");
    assert!(shelf.refusal("SELECT v * 2 FROM t").contains("verflow"));
}

#[test]
fn floats_stay_floats_beside_decimals() {
    let shelf = Shelf::of(&[("t.csv", "v\n1e-20\nNaN\n-0.0\n0.0\n")]);
    assert_eq!(shelf.ask("SELECT count(*) FROM t WHERE coalesce(v, 0.5) > 0.0"), "2");
    assert_eq!(shelf.ask("SELECT count(*) FROM t WHERE v / v > 1e300"), "3");
    assert_eq!(shelf.ask("SELECT min(v), max(v) FROM t WHERE v <> 0"), "1e-20,NaN");
}

#[test]
fn the_last_day_of_9999_is_a_date_like_any_other() {
    let shelf = Shelf::of(&[("t.csv", "until\n9999-12-31\n2001-02-03\n")]);
    let statement = "SELECT until FROM t WHERE until > now() AND until = TIMESTAMP '9999-12-31'";
    assert_eq!(shelf.ask(statement), "9999-12-31");
}

#[test]
fn rewritten_arithmetic_can_be_grouped_by() {
    let shelf = Shelf::of(&[("t.csv", "v\n1\n3\n")]);
    assert_eq!(shelf.ask("SELECT v / 2, sum(v) FROM t GROUP BY ROLLUP (v / 2) ORDER BY 2"), "0.5,1 1.5,3 ,4");
}

#[test]
fn a_backslash_in_a_pattern_is_itself() {
    let shelf = Shelf::of(&[("t.csv", "id,path\n1,C:\\data\n2,C:%\n")]);
    assert_eq!(shelf.ask(r"SELECT id FROM t WHERE path LIKE 'C:\%'"), "1");
}

#[test]
fn no_statement_reaches_another_file() {
    let shelf = Shelf::of(&[("sales.csv", SALES)]);
    let other = shelf.0.path().join("other.csv");
    let written = shelf.0.path().join("written.csv");
    std::fs::write(&other, SALES).unwrap();
    let statements = [
        format!("SELECT * FROM '{}'", other.display()),
        format!("SELECT * FROM read_csv('{}')", other.display()),
        format!("CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '{}'", other.display()),
        format!("COPY sales TO '{}'", written.display()),
        format!("EXPLAIN ANALYZE COPY sales TO '{}'", written.display()),
        "SELECT * INTO t FROM sales".to_owned(),
        "DELETE FROM sales".to_owned(),
        "SET datafusion.runtime.temp_directory = '.'".to_owned(),
    ];
    for statement in statements {
        assert_eq!(answer(&shelf.open(), &statement).unwrap_err().kind(), ErrorKind::Usage, "{statement}");
    }
    assert!(!written.exists());
}

#[test]
fn deep_statements_are_refused() {
    let shelf = Shelf::of(&[("sales.csv", SALES)]);
    let nested = format!("SELECT {}1{}", "(".repeat(10_000), ")".repeat(10_000));
    let chains = [9_000, 100_000].map(|links| "SELECT 1".to_owned() + &" + 1".repeat(links));
    let unions = [4_000, 100_000].map(|links| "SELECT 1".to_owned() + &" UNION SELECT 1".repeat(links));
    for statement in [&[nested][..], &chains, &unions].concat() {
        assert_eq!(answer(&shelf.open(), &statement).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn what_would_be_misread_is_refused() {
    let shelf = Shelf::of(&[("sales.csv", SALES)]);
    assert!(shelf.refusal("SELECT 2 UNION ALL (SELECT 1 EXCEPT ALL SELECT 1)").contains("count(*)"));
    assert!(shelf.refusal("SELECT 1 INTERSECT ALL SELECT 1").contains("count(*)"));
    assert!(shelf.refusal("SELECT 2 ^ 3").contains("power"));
    assert!(shelf.refusal("SELECT count(*) FROM sales TABLESAMPLE (0)").contains("random"));
}

#[test]
fn the_two_zeros_are_one_value_and_so_are_the_nans() {
    let shelf = Shelf::of(&[("t.csv", "v\n1e-20\nNaN\n-0.0\n0.0\n")]);
    assert_eq!(shelf.ask("SELECT count(nullif(v, 0)), count(CASE v WHEN 0 THEN 1 END) FROM t"), "2,2");
    assert_eq!(shelf.ask("SELECT max(n) FROM (SELECT count(*) OVER (PARTITION BY v) AS n FROM t)"), "2");
    assert_eq!(shelf.ask("SELECT count(*) FROM t WHERE -v = v"), "3");
    assert_eq!(shelf.ask("SELECT -v, count(*) FROM t WHERE v > 0 GROUP BY -v ORDER BY 1"), "-1e-20,1 NaN,1");
}

#[test]
fn a_time_in_quotes_may_lie_far_ahead() {
    let shelf = Shelf::of(&[("t.csv", "at\n2001-02-03 04:05:06\n")]);
    assert_eq!(shelf.ask("SELECT count(*) FROM t WHERE at BETWEEN '0001-01-01' AND '9999-12-31'"), "1");
    assert_eq!(shelf.ask("SELECT count(*) FROM t WHERE at < '2001-02-03 04:05:06.5' AND at < '9999-12-31'"), "1");
}

#[test]
fn a_pattern_in_a_column_has_no_escapes_either() {
    let shelf = Shelf::of(&[("t.csv", "id,path\n1,C:\\data\n")]);
    assert_eq!(shelf.ask("SELECT id FROM t WHERE path LIKE path"), "1");
}

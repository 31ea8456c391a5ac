//! What the names in a statement stand for.

use permafrost_sql::{Engine, split_statements};

use crate::{SALES, Shelf};

fn shops() -> Shelf {
    Shelf::of(&[("Sales.csv", SALES), ("shops.csv", "shopname,Count\nEsker,30\n")])
}

#[test]
fn a_bare_name_matches_in_any_case() {
    let shelf = shops();
    assert_eq!(shelf.ask("SELECT shopName, SHOPNAME || '!' FROM sales S WHERE s.Count = 7"), "Esker,Esker!");
    assert_eq!(shelf.ask("WITH Few AS (SELECT count AS N FROM SHOPS) SELECT COUNT(n) FROM few"), "1");
    assert_eq!(shelf.ask("SELECT sum(price) FROM sales JOIN shops ON shopName = shopname"), "14.70");
    assert_eq!(
        shelf.refusal("SELECT shop_name FROM sales"),
        r#"there is no column "shop_name"; did you mean "shopName"?"#
    );
    assert_eq!(shelf.refusal("SELECT * FROM sale"), r#"there is no table "sale"; the archive has: Sales, shops"#);
}

#[test]
fn a_heading_is_spelled_as_it_was_written() {
    let shelf = shops();
    let statement = "SELECT -price AS Price, SHOPNAME, Count / 2 FROM sales ORDER BY price";
    let schema = Engine::open(&shelf.open()).unwrap().answer(statement).unwrap().schema;
    assert!(schema.fields().iter().map(|field| field.name()).eq(["Price", "shopName", "Count / 2"]), "{schema}");
    assert_eq!(shelf.ask(statement), "-12.50,Esker,1.0 -4.75,Pingo, -2.20,Esker,3.5");
}

#[test]
fn tables_are_listed_and_described() {
    let shelf = shops();
    assert_eq!(shelf.ask("SHOW TABLES"), "Sales shops");
    assert_eq!(shelf.ask("DESCRIBE shops"), "shopname,Utf8View,YES Count,Int64,YES");
}

#[test]
fn tables_of_different_names_are_one_as_archive() {
    let shelf = Shelf::of(&[("2026.csv", "v\n1\n"), ("2027.csv", "v\n2.5\n")]);
    assert_eq!(shelf.ask("SELECT v, _source FROM archive"), "1.0,2026.csv 2.5,2027.csv");
    assert_eq!(shelf.ask(r#"SELECT count(_source) FROM "2027""#), "1");
}

#[test]
fn the_source_is_no_part_of_a_star() {
    let shelf = shops();
    assert_eq!(shelf.ask("SELECT * FROM shops WHERE _source LIKE 's%'"), "Esker,30");
    assert_eq!(shelf.ask("SELECT * FROM (SELECT _SOURCE, * FROM shops)"), "shops.csv,Esker,30");
    assert_eq!(shelf.ask("SELECT a.*, b._source FROM shops a, shops b"), "Esker,30,shops.csv");
    assert!(shelf.refusal("SELECT *, a._source FROM shops a, shops b").contains("a.*, b.*"));
    assert!(shelf.refusal("SELECT a._source FROM shops a NATURAL JOIN sales").contains("USING"));
    let own = Shelf::of(&[("t.csv", "_source,v\nweb,1\n")]);
    assert_eq!(own.ask("SELECT * FROM t WHERE _source = 'web'"), "web,1");
}

#[test]
fn only_a_semicolon_outside_quotes_and_comments_ends_a_statement() {
    let text = "select 'é;';\r\n; -- ;\nselect \";\"; /* ; */";
    assert_eq!(split_statements(text), (vec!["select 'é;'", " -- ;\nselect \";\""], None));
    assert_eq!(split_statements("select 1; select ';"), (vec!["select 1"], Some(" select ';")));
}

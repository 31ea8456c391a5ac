//! A dump's rows come back byte for byte, and are the tables that its server had.

use permafrost_tables::{Dump, DumpTable};
use proptest::prelude::*;

use super::*;

fn rows_of(sql: &[u8], table: &DumpTable) -> Vec<u8> {
    table.ranges.iter().flat_map(|range| &sql[range.start as usize..range.end as usize]).copied().collect()
}

fn read_rows(text: &[u8], table: &DumpTable, limits: ChunkLimits) -> Reading {
    let mut reader = TextTable::new(TextOptions::default(), limits);
    reader.open_dump(0, "shop.sql", table, Box::new(Cursor::new(text.to_vec()))).unwrap();
    read_opened(reader, text, Format::Sql).unwrap()
}

/// Each table, which must be the same at several chunk sizes.
fn tables(sql: impl AsRef<[u8]>) -> Vec<(String, Reading)> {
    let read = |table: &DumpTable| {
        let text = rows_of(sql.as_ref(), table);
        let whole = read_rows(&text, table, ChunkLimits::new(1 << 20, 1 << 25));
        for (rows, bytes) in [(1, 1 << 25), (2, 1 << 25), (1 << 20, 24)] {
            assert_eq!(read_rows(&text, table, ChunkLimits::new(rows, bytes)).table, whole.table);
        }
        assert_eq!(whole.table.num_rows() as u64, table.rows);
        (table.name.clone(), whole)
    };
    Dump::scan(sql.as_ref()).unwrap().tables.iter().map(read).collect()
}

/// `expected` has a line for each table, with its types, and then one for each row.
#[track_caller]
fn check(sql: impl AsRef<[u8]>, expected: &str) {
    let shown =
        |(name, table): &(String, Reading)| format!("{name}({})\n{}", table.types(), table.printed(Format::JsonLines));
    let expected = String::from_iter(expected.lines().map(|line| format!("{}\n", line.trim())));
    assert_eq!(String::from_iter(tables(sql).iter().map(shown)), expected);
}

fn names(sql: &str) -> Vec<String> {
    Dump::scan(sql.as_bytes()).unwrap().tables.into_iter().map(|table| table.name).collect()
}

const POSTGRES: &str = "--\n-- PostgreSQL database dump\n--\n\\restrict it's\nSET standard_conforming_strings = on;\n";
const MYSQL: &str = "-- MySQL dump 10.13\n/*!40101 SET NAMES utf8mb4 */;\n";
const SQLITE: &str = "PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n";

#[test]
fn a_long_table_is_cut_into_checked_parts() {
    let inserts = checksums::repeated("INSERT INTO t VALUES (1,'LONG'),\n (2, 'LONG');\n");
    let copy = format!("COPY t (a, b) FROM stdin;\n{}\\.\n", checksums::repeated("1\tLONG\r\n"));
    for sql in [format!("{MYSQL}{inserts}"), format!("{POSTGRES}{copy}")] {
        let table = &Dump::scan(sql.as_bytes()).unwrap().tables[0];
        assert_eq!(checksums::parts(&read_rows(&rows_of(sql.as_bytes(), table), table, checksums::LIMITS)), 3);
    }
}

#[test]
fn strings_show_their_escapes_where_nothing_else_does() {
    for (values, rows) in [(r"('a\nb'),('it\'s')", "\"a\nb\"\nit's\n"), (r"('C:\'),('it''s')", "C:\\\nit's\n")] {
        assert_eq!(tables(format!("INSERT INTO t (s) VALUES {values};\n"))[0].1.printed(Format::Csv), rows);
    }
}

#[test]
fn bits_read_the_same_however_they_are_written() {
    let sql = format!("{MYSQL}CREATE TABLE t (b bit(8));\nINSERT INTO t VALUES (b'1000001'),(0x41),(_binary 'A');\n");
    assert_eq!(tables(sql)[0].1.printed(Format::Csv), "\\x41\n".repeat(3));
}

#[test]
fn every_way_of_writing_rows_gives_the_same_table() {
    let table =
        "CREATE TABLE shop (id integer, zip varchar(5), note text, day date, CONSTRAINT k PRIMARY KEY (id, zip));\n";
    for (banner, rows) in [
        (
            POSTGRES,
            "COPY shop (id, zip, note, day) FROM stdin;\n1\t10115\tit's\\n\\\\\t2027-01-31\n2\t\\N\t\t\\N\n\\.\n",
        ),
        (POSTGRES, "COPY shop FROM stdin;\r\n1\t10115\tit's\\n\\\\\t2027-01-31\r\n2\t\\N\t\t\\N\r\n\\.\r\n"),
        (
            POSTGRES,
            "INSERT INTO shop VALUES (1, '10115', 'it''s\n\\', '2027-01-31');\nINSERT INTO shop VALUES (2, NULL, '', NULL);\n",
        ),
        (
            POSTGRES,
            "INSERT INTO shop (id, zip, note, day) VALUES\n\t(1, '10115', E'it''s\n\\\\', '2027-01-31'),\n\t(2, NULL, '', NULL) ON CONFLICT DO NOTHING;\n",
        ),
        (
            POSTGRES,
            "SET standard_conforming_strings = off;\nINSERT INTO Shop OVERRIDING SYSTEM VALUE VALUES (1, '10115', 'it''s\n\\\\', '2027-01-31'), (2, null, '', NULL)",
        ),
        (MYSQL, "INSERT INTO `shop` VALUES (1,'10115','it\\'s\\n\\\\','2027-01-31'),(2,NULL,'',NULL);\n"),
        (
            MYSQL,
            "INSERT  IGNORE INTO `shop` VALUES\n(1,/*!50705 '10115',*/\"it's\\n\\\\\",'2027-01-31'), # one\n(2,NULL,'',NULL);\n",
        ),
        (
            SQLITE,
            "INSERT INTO shop VALUES(1,'10115',replace('it''s\\n\\','\\n',char(10)),'2027-01-31');\nINSERT INTO \"SHOP\" VALUES(2,NULL,'',NULL);\n",
        ),
    ] {
        check(
            format!("{banner}{table}{rows}"),
            r#"shop(id: Int64, zip: Utf8, note: Utf8, day: Date32)
               {"id":1,"zip":"10115","note":"it's\n\\","day":"2027-01-31"}
               {"id":2,"zip":null,"note":"","day":null}"#,
        );
    }
}

#[test]
fn a_column_has_its_declared_type_whatever_few_values_it_has() {
    let table = r#"CREATE DOMAIN public.cents AS numeric(9, 2); CREATE TYPE public.size AS ENUM ('1', '2');
        CREATE TABLE t (a boolean, b public.cents, c double precision, d timestamp(3) with time zone, e integer[],
            f public.size, "key" time without time zone, period bigint DEFAULT f(1, 2));"#;
    let types = r#"t(a: Boolean, b: Decimal128(18, 2), c: Float64, d: Timestamp(s, "UTC"), e: Utf8, f: Utf8, key: Time32(s), period: Int64)"#;
    check(format!("{POSTGRES}{table}"), types);
    check(
        format!("{POSTGRES}{table}COPY t FROM stdin;\nt\t7\t2\t\\N\t{{1}}\t1\t\\N\t\\N\n\\.\n"),
        &format!("{types}\n{}", r#"{"a":true,"b":7.00,"c":2,"d":null,"e":"{1}","f":"1","key":null,"period":null}"#),
    );
}

#[test]
fn a_declared_type_gives_way_to_a_value_that_it_cannot_hold() {
    let sql = format!(
        "{MYSQL}CREATE TABLE t (a date, b int, c int(5) zerofill, d decimal(4,1), KEY a (a));
         INSERT INTO t VALUES ('2027-01-31',1,00042,'1.5'),('0000-00-00','NA',00007,'2.25');"
    );
    check(
        &sql,
        r#"t(a: Utf8, b: Utf8, c: Utf8, d: Decimal128(18, 2))
           {"a":"2027-01-31","b":"1","c":"00042","d":1.50}
           {"a":"0000-00-00","b":"NA","c":"00007","d":2.25}"#,
    );
    assert_eq!(tables(sql)[0].1.notices[0].fact(), r#"column "a" is text because of row 2 of table "t" in shop.sql"#);
}

#[test]
fn with_no_declaration_the_cells_decide() {
    check(
        "COPY t (a, b, c, d, e) FROM stdin;\n1\tt\t1,234\t1\tNULL\n\\N\tf\t1,234,567\t\t2\n\\.\nINSERT INTO u VALUES ('7', 1e3, true);",
        r#"t(a: Int64, b: Boolean, c: Utf8, d: Utf8, e: Utf8)
           {"a":1,"b":true,"c":"1,234","d":"1","e":"NULL"}
           {"a":null,"b":false,"c":"1,234,567","d":"","e":"2"}
           u(column_1: Utf8, column_2: Float64, column_3: Boolean)
           {"column_1":"7","column_2":1000,"column_3":true}"#,
    );
}

#[test]
fn the_reals_of_sqlite_are_floats_and_its_integers_are_exact() {
    check(
        format!(
            "{SQLITE}CREATE TABLE t(a REAL, b DECIMAL(4,2), c, g AS (a + 1));
             INSERT INTO t VALUES(1e999,0.98999999999999999111,9007199254740993);
             INSERT INTO t VALUES(2.9900000000000002131,3,0.5);
             INSERT INTO sqlite_sequence VALUES('t',2);"
        ),
        r#"t(a: Float64, b: Float64, c: Decimal128(18, 1))
           {"a":"Infinity","b":0.99,"c":9007199254740993.0}
           {"a":2.99,"b":3,"c":0.5}"#,
    );
}

#[test]
fn bytes_are_shown_in_hexadecimal_and_leave_text_alone() {
    let rows = b"CREATE TABLE t (a blob, b text);\nINSERT INTO t VALUES ('\xFF\\0','\xC3\xA9'),('a','\xE9'),(0x0A,_binary '\xFF');";
    let sql = [MYSQL.as_bytes(), rows].concat();
    check(
        &sql,
        r#"t(a: Utf8, b: Utf8)
           {"a":"\\xff00","b":"é"}
           {"a":"\\x61","b":"é"}
           {"a":"\\x0a","b":"\\xff"}"#,
    );
    assert!(matches!(tables(sql)[0].1.notices[..], [TextNotice::StrayBytes { lines: 1, .. }]));
    check(b"SET client_encoding = 'WIN1251';\nCOPY t (\xE0) FROM stdin;\n\xE1\n\\.\n", "t(а: Utf8)\n{\"а\":\"б\"}");
}

#[test]
fn what_only_looks_like_rows_is_none() {
    let insert = "INSERT INTO x VALUES (1);";
    for (banner, statement) in [
        (POSTGRES, format!("CREATE FUNCTION f() RETURNS void AS $_$ BEGIN;\n{insert} $$ END $_$;")),
        (POSTGRES, format!("CREATE FUNCTION f() RETURNS void BEGIN ATOMIC {insert}{insert} END;")),
        (POSTGRES, format!("CREATE RULE r AS ON INSERT TO t DO ( {insert}{insert} );")),
        (POSTGRES, format!("COMMENT ON TABLE t IS '\\''; {insert}'; /* ; {insert} */ -- ;{insert}")),
        (
            MYSQL,
            format!("DELIMITER ;;\n/*!50003 CREATE*/ /*!50003 TRIGGER a BEGIN it's;\n{insert}\nEND */;;\nDELIMITER ;"),
        ),
        (SQLITE, format!("CREATE TRIGGER a AFTER INSERT ON t BEGIN SELECT CASE 1 WHEN 1 THEN 2 END; {insert} END;")),
    ] {
        assert_eq!(names(&format!("{banner}{statement}\nINSERT INTO t VALUES (1);")), ["t"], "{statement}");
    }
}

#[test]
fn names_are_qualified_only_where_they_clash() {
    let create = |names: &[&str]| String::from_iter(names.iter().map(|name| format!("CREATE TABLE {name} (a int);\n")));
    assert_eq!(names(&format!("{POSTGRES}{}", create(&["a.t", "b.t", r#"a."U ""1""""#]))), ["a.t", "b.t", "U \"1\""]);
    let (t, both) = (create(&["public.t"]), create(&["public.t", "public.u"]));
    assert_eq!(names(&format!("{POSTGRES}\\connect a\n{t}\\connect b\n{both}")), ["a.public.t", "b.public.t", "u"]);
    assert_eq!(names(&format!("{MYSQL}USE `a`;{0}USE `b`;{0}", create(&["`t`"]))), ["a.t", "b.t"]);
}

#[test]
fn columns_are_inherited_and_each_list_of_them_is_a_part() {
    check(
        format!(
            "{POSTGRES}CREATE TABLE p (a text); CREATE TABLE c (b int, CHECK (b > 0)) INHERITS (p);
             INSERT INTO c VALUES ('1', 2); INSERT INTO c (b) VALUES (3);"
        ),
        r#"p(a: Utf8)
           c(a: Utf8, b: Int64)
           {"a":"1","b":2}
           c(b: Int64)
           {"b":3}"#,
    );
}

#[test]
fn rows_that_fit_no_table_are_counted() {
    for (sql, rows, left_out) in [
        ("COPY t (a, b) FROM stdin;\n1\t2\n3\n4\t5\n6\t7", 2, 2),
        ("COPY t (a) FROM stdin WITH (FORMAT csv);\nit's\n\\.\nINSERT INTO t VALUES (1);", 1, 1),
        ("INSERT INTO t VALUES (1),(2,3),(4),(5", 2, 2),
        ("INSERT INTO t SELECT 1;\nINSERT INTO t VALUES (1)\nINSERT INTO t VALUES (2)\n", 2, 1),
        ("INSERT INTO t VALUES (1), ROW(2);\nGO\nINSERT INTO t VALUES (3);", 1, 2),
        ("SELECT 'open;\nINSERT INTO t VALUES (1);", 0, 1),
    ] {
        let found: usize = tables(sql).iter().map(|(_, table)| table.table.num_rows()).sum();
        assert_eq!((found, Dump::scan(sql.as_bytes()).unwrap().left_out), (rows, left_out), "{sql}");
    }
}

#[test]
fn one_statement_may_fill_many_chunks() {
    let rows = Vec::from_iter((0..60_000).map(|row| format!("({row},'a),(b')")));
    let sql = format!("{MYSQL}INSERT INTO t VALUES {};\n", rows.join(","));
    let table = &Dump::scan(sql.as_bytes()).unwrap().tables[0];
    assert_eq!((table.rows, table.ranges.len()), (60_000, 1));
    assert_eq!(read_rows(&rows_of(sql.as_bytes(), table), table, ChunkLimits::new(10_000, 1 << 25)).chunks.len(), 6);
}

fn scraps() -> impl Strategy<Value = Vec<u8>> {
    let cells = "NULL|\\N|''|'a'|'a''b'|'\\''|'\\n'|E'\\x'|1|-0|007|1.50|1e3|t|true|'2027-01-31'|2027-01-31 10:00:00+01|X'0A'|0x|f(1,2)";
    let cell = prop::sample::select(Vec::from_iter(cells.split('|')));
    let marks =
        ["(", ")", ",", ";", "'", "\\", "\r", "\n", "\t", " ", "--", "/*", "*/", "\\.\n", "COPY t FROM stdin;\n"];
    let scrap = prop_oneof![
        3 => (cell.clone(), cell.clone()).prop_map(|(a, b)| format!("INSERT INTO t VALUES ({a}, {b}),({b},{a});\n").into_bytes()),
        3 => (cell.clone(), cell).prop_map(|(a, b)| format!("COPY t FROM stdin;\n{a}\t{b}\n\\.\n").into_bytes()),
        2 => prop::sample::select(marks.to_vec()).prop_map(Vec::from),
        1 => prop::collection::vec(any::<u8>(), 1..3),
    ];
    prop::collection::vec(scrap, 0..8).prop_map(|scraps| scraps.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_dump_comes_back_and_has_the_same_tables_in_any_chunks(
        banner in prop::sample::select(vec!["", POSTGRES, MYSQL, SQLITE]),
        types in prop::collection::vec(prop::sample::select(vec!["", "int", "text", "real", "numeric(4,2)", "bool", "date", "timestamptz", "blob"]), 2),
        rows in scraps(),
    ) {
        let sql = [format!("{banner}CREATE TABLE t (a {}, b {});", types[0], types[1]).into_bytes(), rows].concat();
        tables(&sql);
        // Text that is not the table's own is kept too.
        for table in Dump::scan(&sql[..]).unwrap().tables {
            read_rows(&sql, &table, ChunkLimits::new(2, 1 << 25));
        }
    }
}

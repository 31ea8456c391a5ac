//! Sorts and joins that are larger than their memory.

use permafrost::{FreezeOptions, Level, Resources};

use crate::{Shelf, answer};

const ROWS: u64 = 200_000;

#[test]
fn large_sorts_and_joins_spill_and_give_the_same_answers() {
    let rows = (0..ROWS).map(|id| format!("{id},a name that is too long for a view {}\n", id * 7919 % ROWS));
    let options = FreezeOptions { level: Level::Fast, chunk_rows: Some(4000), ..FreezeOptions::default() };
    let shelf = Shelf::with(&[("t.csv", &format!("id,name\n{}", String::from_iter(rows)))], &options);
    let limited = shelf.open().with_resources(Resources { memory: Some(12 << 20), ..Resources::default() });
    let threads = permafrost::thread_pool(2, None).unwrap();
    let ask = |statement: &str| threads.install(|| answer(&limited, statement)).unwrap();
    for statement in ["SELECT id FROM t ORDER BY name", "SELECT sum(a.id * b.id) FROM t a JOIN t b ON a.name = b.name"]
    {
        assert!(ask(statement) == shelf.ask(statement), "{statement}");
        let report = ask(&format!("EXPLAIN ANALYZE {statement}"));
        assert!(report.split("spill_count=").skip(1).any(|rest| !rest.starts_with('0')), "{report}");
    }
}

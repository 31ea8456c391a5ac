//! Every target passes on its seeds, and on each input that once showed a fault.

use std::fs;
use std::path::Path;

use permafrost_fuzz::TARGETS;

/// Most must get past all checks, or a fuzzer would test little.
#[test]
fn the_seeds_get_through() {
    std::thread::scope(|threads| {
        for target in &TARGETS {
            threads.spawn(|| {
                let seeds = (target.seeds)();
                let accepted = seeds.iter().filter(|seed| (target.run)(seed)).count();
                assert!(accepted * 3 > seeds.len() * 2, "{}: {accepted} of {}", target.name, seeds.len());
            });
        }
    });
}

#[test]
fn no_finding_comes_back() {
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("findings")).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        println!("{name}");
        let target = TARGETS.iter().find(|target| name.starts_with(target.name)).unwrap();
        (target.run)(&fs::read(entry.path()).unwrap());
    }
}

//! Every target passes on its seeds, and most of those get past all checks: otherwise a fuzzer would test little.

use permafrost_fuzz::TARGETS;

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

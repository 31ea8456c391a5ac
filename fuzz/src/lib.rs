//! The fuzz targets, as plain functions. `cargo xtask fuzz` runs them under libFuzzer, and the tests on their seeds.
//!
//! ```
//! let target = permafrost_fuzz::TARGETS.iter().find(|target| target.name == "filters").unwrap();
//! assert!((target.run)(b"int64 > 3"));
//! assert!(!(target.run)(b"int64 >"));
//! ```

mod claims;
mod columns;
mod deflated;
mod dumps;
mod files;
mod filters;
mod format_1;
mod format_2;
mod jazmin;
mod logs;
mod manifests;
mod operations;
mod parts;
mod recipes;
mod samples;
mod text;
mod workbooks;

pub use claims::huge_claims;

/// One parser under test.
pub struct Target {
    /// What `cargo xtask fuzz` calls it.
    pub name: &'static str,
    /// Panics on a fault. Otherwise it tells whether the input was accepted, so that tests see the seeds get through.
    pub run: fn(&[u8]) -> bool,
    /// Inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every target.
pub const TARGETS: [Target; 13] = [
    Target { name: "format-2", run: format_2::run, seeds: format_2::seeds },
    Target { name: "format-1", run: format_1::run, seeds: format_1::seeds },
    Target { name: "jazmin", run: jazmin::run, seeds: jazmin::seeds },
    Target { name: "columns", run: columns::run, seeds: columns::seeds },
    Target { name: "text", run: text::run, seeds: text::seeds },
    Target { name: "logs", run: logs::run, seeds: logs::seeds },
    Target { name: "dumps", run: dumps::run, seeds: dumps::seeds },
    Target { name: "filters", run: filters::run, seeds: filters::seeds },
    Target { name: "files", run: files::run, seeds: files::seeds },
    Target { name: "recipes", run: recipes::run, seeds: recipes::seeds },
    Target { name: "deflated", run: deflated::run, seeds: deflated::seeds },
    Target { name: "manifests", run: manifests::run, seeds: manifests::seeds },
    Target { name: "workbooks", run: workbooks::run, seeds: workbooks::seeds },
];

//! Maintenance tasks, run as `cargo xtask TASK`.

mod bench;
mod fixtures;
mod fuzz;
#[cfg(test)]
mod house_rules;
mod install;
mod interop;
mod python;
mod tools;
mod viewer;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// A task's failure is only ever printed.
type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Regenerate the conformance vectors in fixtures/
    Fixtures(fixtures::Fixtures),
    /// Test against other implementations, which are installed under target/
    Interop(interop::Interop),
    /// Build each library alone, and run binaries that were built outside the checkout
    Install(install::Install),
    /// Search for inputs that make a parser panic, hang or give a wrong result
    Fuzz(fuzz::Fuzz),
    /// Measure size and speed beside the peers, and rewrite the figures in docs/
    Bench(bench::Bench),
    /// Measure folders of many small files beside tar and zstd, and rewrite the figures in docs/
    BenchFolders(bench::BenchFolders),
    /// Measure grep beside zstd and ripgrep, and diff beside DuckDB, and rewrite the figures in docs/
    BenchAsking(bench::BenchAsking),
    /// Measure how far estimate is from real freezes, and rewrite the figures in docs/
    BenchEstimate(bench::BenchEstimate),
    /// Measure SQL beside DuckDB on Parquet, and rewrite the figures in docs/
    BenchSql(bench::BenchSql),
    /// Measure reads through an object store with latency, and rewrite the figures in docs/
    BenchRemote(bench::BenchRemote),
    /// Time every command, container and format, and how their costs grow, and rewrite the figures in docs/
    BenchSurvey(bench::BenchSurvey),
    /// Build the Python wheel, install it outside the checkout, and test it
    Python(python::Python),
    /// Measure the Python package beside the Rust library and pyarrow, and rewrite the figures in docs/
    BenchPython(python::BenchPython),
    /// Build the page that reads archives in a browser, as target/viewer/permafrost.html
    Viewer(viewer::Viewer),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Fixtures(task) => task.run(),
        Task::Interop(task) => task.run(),
        Task::Install(task) => task.run(),
        Task::Fuzz(task) => task.run(),
        Task::Bench(task) => task.run(),
        Task::BenchFolders(task) => task.run(),
        Task::BenchAsking(task) => task.run(),
        Task::BenchEstimate(task) => task.run(),
        Task::BenchSql(task) => task.run(),
        Task::BenchRemote(task) => task.run(),
        Task::BenchSurvey(task) => task.run(),
        Task::Python(task) => task.run(),
        Task::BenchPython(task) => task.run(),
        Task::Viewer(task) => task.run(),
    };
    if let Err(error) = &outcome {
        eprintln!("error: {error}");
    }
    ExitCode::from(u8::from(outcome.is_err()))
}

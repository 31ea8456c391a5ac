//! The real binary, run in a scratch folder. Each topic has a file.

mod appending;
#[cfg(unix)]
mod asking;
mod catalogs;
#[cfg(target_os = "linux")]
mod claims;
mod converting;
#[cfg(unix)]
mod docs;
mod dumps;
#[cfg(unix)]
mod erasing;
mod estimates;
mod expiry;
#[cfg(unix)]
mod folders;
#[cfg(unix)]
mod full_disk;
mod harness;
mod healing;
mod inputs;
mod jazmin;
mod jazmin_rules;
mod keys;
mod killing;
mod logs;
mod losses;
#[cfg(unix)]
mod manifests;
mod many;
#[cfg(unix)]
mod nightly;
mod pipes;
mod queries;
mod screens;
mod secrets;
mod transcripts;
mod traps;
mod usage;

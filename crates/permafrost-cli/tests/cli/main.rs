//! The real binary, run in a scratch folder. Each topic has a file.

mod appending;
#[cfg(target_os = "linux")]
mod claims;
mod converting;
#[cfg(unix)]
mod docs;
mod harness;
mod healing;
mod inputs;
mod jazmin;
mod keys;
mod killing;
mod many;
mod pipes;
mod queries;
mod secrets;
mod transcripts;
mod traps;
mod usage;

//! `cargo xtask interop`: a module for each outside implementation.

mod cloud;
mod dumps;
mod queries;
mod reference;
mod specification;

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::Result;
use crate::tools::{self, Profile};

#[derive(Args)]
pub struct Interop {
    /// What to test against [default: all]
    peers: Vec<Peer>,
    /// The permafrost binary [default: a fresh debug build]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Peer {
    /// The Python library that defines format 1.3
    Reference,
    /// A second reader of format 2, written from the specification
    Specification,
    /// Object stores and key services, on the loopback address
    Cloud,
    /// Dumps of PostgreSQL, MariaDB and SQLite, which must be installed
    Dumps,
    /// Random SQL against DuckDB, which needs permafrost-sql beside the binary
    Queries,
}

impl Interop {
    pub fn run(self) -> Result {
        let binary = tools::binary(self.binary, Profile::Debug)?;
        let peers = if self.peers.is_empty() { Peer::value_variants() } else { &self.peers };
        peers.iter().try_for_each(|peer| match peer {
            Peer::Reference => reference::test(&binary),
            Peer::Specification => specification::test(&binary),
            Peer::Cloud => cloud::test(&binary),
            Peer::Dumps => dumps::test(&binary),
            Peer::Queries => queries::test(&binary),
        })
    }
}

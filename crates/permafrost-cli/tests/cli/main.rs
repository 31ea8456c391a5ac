//! The real binary, run in a scratch folder. Each topic has a file.

mod harness;
mod jazmin;
mod pipes;

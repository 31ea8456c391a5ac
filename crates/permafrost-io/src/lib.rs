//! Reads and writes Permafrost archives.

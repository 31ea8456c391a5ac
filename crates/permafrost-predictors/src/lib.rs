//! Arrow columns to compressed bytes and back.

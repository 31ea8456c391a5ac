//! Byte ranges in, atomic writes out.

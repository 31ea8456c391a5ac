//! Byte layouts of Permafrost archives.

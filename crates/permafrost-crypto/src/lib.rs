//! Keys, sealing and key slots for Permafrost archives.

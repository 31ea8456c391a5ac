//! Whole files: the library's own, ours beside them, and damaged or hostile ones.

mod changing;
mod damage;
mod library_files;
mod lookups;
mod rewriting;
mod sections;
mod sharing;
mod support;
mod values;

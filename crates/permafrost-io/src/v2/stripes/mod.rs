//! The layer that guards stored bytes. It needs no key, and never knows what the content means.

mod content;
mod locate;
mod mend;
mod parity;
mod scrape;
mod writer;

pub use content::Content;
pub use locate::{Version, ends_with_mark, find_marks};
pub use mend::{Flaw, mend};
pub use scrape::scrape;
pub use writer::StripeWriter;

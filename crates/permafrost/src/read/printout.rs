//! Prints a chunk's text in parallel, without holding all the text of a large one.

use permafrost_model::{Result, default_window, map_in_order};
use permafrost_tables::Text;
use rayon::prelude::*;

/// A chunk with no more parts than this is printed as soon as it is decoded, while its values are in the cache.
const FEW_PARTS: usize = 16;

pub(super) enum Printout {
    Done(Vec<Vec<u8>>),
    Pending(Box<Text>),
}

impl Printout {
    pub(super) fn begin(text: Text) -> Result<Self> {
        let parts: Vec<_> = text.parts().collect();
        if parts.len() > FEW_PARTS {
            return Ok(Self::Pending(text.into()));
        }
        parts.into_par_iter().map(|rows| text.print(rows)).collect::<Result<_>>().map(Self::Done)
    }

    /// Hands the parts to `consume` in order.
    pub(super) fn finish(self, mut consume: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        match self {
            Self::Done(parts) => parts.into_iter().try_for_each(|part| consume(&part)),
            Self::Pending(text) => {
                map_in_order(text.parts().map(Ok), 2 * default_window(), |rows| text.print(rows), |part| consume(&part))
            }
        }
    }
}

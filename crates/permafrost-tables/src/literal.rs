//! Text that is printed again and again, such as a key or a tag.

/// A short one is padded, so that it is copied in one fixed move.
pub(crate) enum Literal {
    Short { padded: [u8; Self::MOVE], length: u8 },
    Long(Box<[u8]>),
}

impl Literal {
    const MOVE: usize = 24;

    pub(crate) fn new(text: &[u8]) -> Self {
        let mut padded = [0; Self::MOVE];
        let Some(start) = padded.get_mut(..text.len()) else { return Self::Long(text.into()) };
        start.copy_from_slice(text);
        Self::Short { padded, length: text.len() as u8 }
    }

    #[inline(always)]
    pub(crate) fn print(&self, out: &mut Vec<u8>) {
        match self {
            Self::Short { padded, length } => {
                let end = out.len() + usize::from(*length);
                out.extend_from_slice(padded);
                out.truncate(end);
            }
            Self::Long(text) => out.extend_from_slice(text),
        }
    }
}

//! The ids of the encodings. An id never changes its meaning.

macro_rules! encodings {
    ($($(#[$doc:meta])* $name:ident = $id:literal,)*) => {
        /// One step in the description of a stream. `docs/encodings.md` defines each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        #[repr(u8)]
        pub enum Encoding {
            $($(#[$doc])* $name = $id,)*
        }

        impl Encoding {
            /// Every encoding that this release reads.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub(crate) fn from_id(id: u8) -> Option<Self> {
                match id {
                    $($id => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

encodings! {
    /// Numbers: all the same.
    Constant = 0,
    /// Numbers: a fixed number of bits each.
    Packed = 1,
    /// Numbers: the pco library's format.
    Pco = 3,
    /// Text: each cell's length, then all their bytes.
    Lengths = 32,
    /// Bytes: as they are.
    Stored = 48,
    /// Bytes: a Zstandard frame.
    Zstd = 49,
}

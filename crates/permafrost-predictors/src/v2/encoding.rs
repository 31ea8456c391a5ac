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
    /// Numbers: range asymmetric numeral systems, with a stored table for each context.
    Rans = 2,
    /// Numbers: the pco library's format.
    Pco = 3,
    /// Numbers: context mixing.
    NumberMixing = 4,
    /// Numbers: a stream of bytes for each byte of their width.
    Planes = 5,
    /// Numbers: runs of one value.
    Runs = 6,
    /// Numbers: differences between neighbours.
    Delta = 7,
    /// Numbers: multiples of one unit.
    Scaled = 8,
    /// Numbers: positions in a list of the distinct ones.
    Ranked = 9,
    /// Numbers: what is left after a formula over parents.
    Formula = 11,
    /// Numbers: quotients and remainders by a parent.
    Ratio = 12,
    /// Numbers: differences within groups of rows.
    Steps = 13,
    /// Numbers: positions among the latest values of a group of rows.
    MoveToFront = 14,
    /// Numbers: codes that count up as they first appear, and those that recur.
    Fresh = 15,
    /// Numbers: what is left after a weighted sum of earlier items.
    Linear = 16,
    /// Numbers: the rows of a matrix, each in the order into which the rows above sort its columns.
    Positional = 17,
    /// Floats: their bits.
    FloatBits = 24,
    /// Floats: short decimals, with corrections.
    FloatDecimals = 25,
    /// Floats: a few digits and a power of ten, with corrections.
    FloatPowers = 26,
    /// Floats: their exponents, their signs and the rest of their bits.
    FloatParts = 27,
    /// Text: each cell's length, then all their bytes.
    Lengths = 32,
    /// Text: cells that end with a byte that none holds.
    Terminated = 33,
    /// Text: positions in a list of the distinct cells.
    Dictionary = 34,
    /// Text: numbers printed between fixed pieces.
    Template = 35,
    /// Text: what each cell adds to the start of the one before.
    Prefixed = 36,
    /// Text: cells in which a marker stands for a parent's cell.
    Echo = 37,
    /// Text: positions in a list of templates, and the numbers that fill them.
    Messages = 38,
    /// Text: cells in which a marker stands for a part of a parent's cell or number.
    Excerpt = 39,
    /// Bytes: as they are.
    Stored = 48,
    /// Bytes: a Zstandard frame.
    Zstd = 49,
    /// Bytes: the Burrows-Wheeler transform.
    Bwt = 50,
    /// Bytes: context mixing.
    TextMixing = 51,
    /// Bytes: context mixing with more models, in two layers.
    DeepMixing = 52,
    /// Arrays: clock times such as 1330, as minutes or seconds.
    Clock = 56,
    /// Arrays: the floats that a program printed to get these numbers or this text.
    Printed = 57,
    /// Arrays: a struct whose fields lean on each other.
    Fields = 58,
    /// Arrays: many like columns as one array.
    Matrix = 59,
    /// Arrays: a column of a parent's matrix.
    Member = 60,
    /// Before a dictionary's entries: each belongs to the row that first uses it.
    Entries = 61,
}

impl Encoding {
    /// Whether release 0.1.0 reads it.
    pub fn is_original(self) -> bool {
        matches!(self as u8, 0..=14 | 24 | 25 | 32..=37 | 48..=51)
    }
}

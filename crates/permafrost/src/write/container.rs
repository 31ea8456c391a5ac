//! The formats that an archive can be written in.

use permafrost_crypto::Keyring;
use permafrost_io::v1::{self, Codec, Predictor};
use permafrost_io::v2;
use permafrost_model::{ArchiveWriter, Labels, Level, Result};
use permafrost_store::Sink;
use permafrost_tables::typed::ChunkLimits;

/// An archive format, with the options that only it has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Container {
    /// Permafrost 2: exact, small and self-healing.
    V2 {
        /// The parity, from 0 to 100 percent of the data.
        parity_percent: u8,
        /// The columns to give Bloom filters.
        indexes: Vec<String>,
    },
    /// Permafrost 1.3, which the Python library reads.
    V1 {
        /// The compressor.
        codec: Codec,
        /// Predictors by column name. The two quantized ones round their column.
        predictors: Vec<(String, Predictor)>,
    },
    /// JAZMIN 1.0.
    Jazmin(crate::jzm::Settings),
}

impl Default for Container {
    fn default() -> Self {
        Self::V2 { parity_percent: Self::DEFAULT_PARITY_PERCENT, indexes: Vec::new() }
    }
}

impl Container {
    /// The parity of format 2, unless another is chosen.
    pub const DEFAULT_PARITY_PERCENT: u8 = v2::Options::DEFAULT_PARITY_PERCENT;

    /// As `--format` spells it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::V2 { .. } => "2",
            Self::V1 { .. } => "1.3",
            Self::Jazmin(_) => "jzm",
        }
    }

    pub(super) fn keeps_bytes(&self) -> bool {
        matches!(self, Self::V2 { .. })
    }

    pub(super) fn holds_several_tables(&self) -> bool {
        !matches!(self, Self::V1 { .. })
    }

    pub(super) fn predictors(&self) -> &[(String, Predictor)] {
        if let Self::V1 { predictors, .. } = self { predictors } else { &[] }
    }

    /// Larger chunks compress better; smaller ones stay in the processor's cache, and let a query skip more.
    pub(super) fn chunk_limits(&self, level: Level) -> ChunkLimits {
        match (self, level) {
            (Self::V2 { .. }, Level::Fast) => ChunkLimits { rows: 1 << 20, bytes: 16 << 20, narrow_bytes: 2 << 20 },
            (Self::V2 { .. }, Level::Default) => ChunkLimits::new(1 << 20, 24 << 20),
            (Self::V2 { .. }, Level::Max) => ChunkLimits::new(1 << 20, 32 << 20),
            (Self::V1 { .. } | Self::Jazmin(_), _) => ChunkLimits::new(1 << 16, 16 << 20),
        }
    }

    pub(super) fn writer(
        &self,
        sink: Box<dyn Sink>,
        labels: Labels,
        level: Level,
        keys: Keyring,
    ) -> Result<Box<dyn ArchiveWriter>> {
        Ok(match self.clone() {
            Self::Jazmin(settings) => Box::new(settings.writer(sink, labels, level, keys)?),
            Self::V2 { parity_percent, indexes } => {
                Box::new(v2::Writer::new(sink, v2::Options { labels, level, indexes, parity_percent, keys })?)
            }
            Self::V1 { codec, predictors } => {
                Box::new(v1::Writer::new(sink, v1::Options { labels, codec, level, predictors, keys })?)
            }
        })
    }
}

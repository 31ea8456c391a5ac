//! Arrays that are stored as the plainer values that they were made from.

use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use permafrost_model::Level;

use super::clock::Clock;
use super::printed::Printed;
use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::limits::Budget;
use crate::v2::wire::Reader;

/// Fewer values have too little to gain, and may fit a rule by chance.
const MIN_VALUES: usize = 32;

#[derive(Clone, Copy)]
pub(super) enum Recast {
    Clock(Clock),
    Printed(Printed),
}

impl Recast {
    /// A recast that gives back every value of `array`, and the array that it does so from.
    pub fn find(array: &dyn Array, level: Level) -> Option<(Self, ArrayRef)> {
        (level != Level::Fast && array.len() - array.null_count() >= MIN_VALUES).then_some(())?;
        let clock = Clock::find(array).map(|(clock, inner)| (Self::Clock(clock), inner));
        clock.or_else(|| Printed::find(array).map(|(printed, inner)| (Self::Printed(printed), inner)))
    }

    pub fn header(self) -> Vec<u8> {
        match self {
            Self::Clock(clock) => clock.header(),
            Self::Printed(printed) => printed.header(),
        }
    }

    /// Reads a header, if one comes next.
    pub fn read(reader: &mut Reader) -> Result<Option<Self>> {
        Ok(if reader.accept(Encoding::Clock) {
            Some(Self::Clock(Clock::read(reader)?))
        } else if reader.accept(Encoding::Printed) {
            Some(Self::Printed(Printed::read(reader)?))
        } else {
            None
        })
    }

    /// The type of the array that is stored.
    pub fn inner_type(self) -> DataType {
        match self {
            Self::Clock(_) => DataType::Int64,
            Self::Printed(printed) => printed.float_type(),
        }
    }

    pub fn undo(self, inner: &dyn Array, data_type: &DataType, budget: &Budget) -> Result<ArrayRef> {
        budget.spend_items(inner.len())?;
        match self {
            Self::Clock(clock) => clock.undo(inner, data_type),
            Self::Printed(printed) => printed.undo(inner, data_type, budget),
        }
    }
}

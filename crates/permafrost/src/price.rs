//! What storage costs, at a price that the user gives.

use std::str::FromStr;

use serde_json::{Value, json};

use crate::OperationError;

/// S3, Google Cloud Storage and Azure all bill by this gigabyte.
const BYTES_PER_GB: f64 = (1 << 30) as f64;
const MONTHS: f64 = 12.0;

/// The price of keeping 2^30 bytes for a month, in any currency.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price(f64);

/// What an archive costs in a year.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct YearlyCost {
    /// That of the archive.
    pub cost: f64,
    /// How much more its sources would cost, where their length is known. It is negative if they are shorter.
    pub saving: Option<f64>,
}

impl Price {
    /// It must be a number, and not negative.
    pub fn new(per_gb_month: f64) -> Result<Self, OperationError> {
        let is_valid = per_gb_month.is_finite() && per_gb_month >= 0.0;
        is_valid.then_some(Self(per_gb_month.abs())).ok_or_else(|| OperationError::BadPrice(per_gb_month.to_string()))
    }

    /// What so many bytes cost in a year.
    pub fn yearly(self, bytes: u64) -> f64 {
        bytes as f64 / BYTES_PER_GB * self.0 * MONTHS
    }

    /// That of an archive with this length, beside that of its sources.
    pub fn of_archive(self, bytes: u64, source_bytes: Option<u64>) -> YearlyCost {
        let cost = self.yearly(bytes);
        YearlyCost { cost, saving: source_bytes.map(|bytes| self.yearly(bytes) - cost) }
    }
}

impl FromStr for Price {
    type Err = OperationError;

    fn from_str(text: &str) -> Result<Self, OperationError> {
        Self::new(text.trim().parse().map_err(|_| OperationError::BadPrice(text.to_owned()))?)
    }
}

impl YearlyCost {
    /// Adds `yearly_cost` and `yearly_saving` to a JSON object.
    pub fn add_to(self, object: &mut Value) {
        (object["yearly_cost"], object["yearly_saving"]) = (json!(self.cost), json!(self.saving));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_is_for_a_binary_gigabyte_and_a_month() {
        let price: Price = "0.25".parse().unwrap();
        assert_eq!(price.of_archive(2 << 30, Some(10 << 30)), YearlyCost { cost: 6.0, saving: Some(24.0) });
        assert!(["-1", "NaN", "inf", "0,023", "$1", ""].iter().all(|text| text.parse::<Price>().is_err()));
    }
}

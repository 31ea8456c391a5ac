//! Finding the encodings that are exact for a whole column: survey each chunk alone, and merge the results.

use std::collections::BTreeSet;

use arrow_array::{Array, StringArray, new_empty_array};
use arrow_schema::DataType;
use hashbrown::HashSet;

use super::numbers::{self, DIGITS_LIMIT, MAX_PLACES, power_of_ten};
use super::{Encoding, Predictor, json, text};

/// A code is one byte.
const MAX_CATEGORIES: usize = 256;
/// Past this many, keys are data and not a schema.
const MAX_JSON_KEYS: usize = 4096;
/// The manifest is not compressed, so a category must recur to pay for its place there.
const ROWS_PER_CATEGORY: usize = 8;

/// Which numeric predictors hold every value seen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NumberSurvey {
    exact: Vec<Encoding>,
    extent: Option<Extent>,
}

impl NumberSurvey {
    /// The survey of no rows.
    pub fn new(data_type: &DataType) -> Self {
        match data_type.is_primitive() {
            true => Self::of(&new_empty_array(data_type)),
            false => Self { exact: Vec::new(), extent: None },
        }
    }

    /// Surveys one chunk.
    pub fn of(array: &dyn Array) -> Self {
        let mut exact = vec![Encoding::Delta, Encoding::Seconds, Encoding::Float16, Encoding::Float32];
        exact.retain(|encoding| encoding.encode(array).is_ok());
        Self { exact, extent: numbers::to_floats(array).and_then(|values| Extent::of(&values)) }
    }

    /// Adds another chunk's survey.
    pub fn merge(&mut self, other: &Self) {
        self.exact.retain(|encoding| other.exact.contains(encoding));
        self.extent = self.extent.zip(other.extent).and_then(|(ours, theirs)| ours.merge(theirs));
    }

    /// The predictor's encoding, if it is exact.
    pub fn encoding(&self, predictor: Predictor) -> Option<Encoding> {
        match predictor {
            Predictor::Lag1 => self.extent.map(|extent| Encoding::Lag1(10u64.pow(extent.places))),
            _ => self.exact.iter().find(|encoding| encoding.predictor() == predictor).cloned(),
        }
    }

    /// The first exact encoding that the Python library reads as the same kind of number.
    pub fn best(&self, data_type: &DataType) -> Option<Encoding> {
        let choices: &[_] = match data_type.is_integer() {
            true => &[Predictor::Delta],
            false => &[Predictor::Seconds, Predictor::Lag1, Predictor::Float16, Predictor::Float32],
        };
        choices.iter().find_map(|predictor| self.encoding(*predictor))
    }
}

/// The fewest decimal places that make every value whole, and how large values and steps are then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Extent {
    places: u32,
    peak: i64,
    fall: i32,
    rise: i32,
}

impl Extent {
    fn of(values: &[f64]) -> Option<Self> {
        let places = values.iter().try_fold(0, |least, &value| {
            (least..=MAX_PLACES).find(|&places| numbers::scaled(value, power_of_ten(places)).is_some())
        })?;
        let (mut extent, mut previous, scale) = (Self { places, peak: 0, fall: 0, rise: 0 }, 0, power_of_ten(places));
        for &value in values {
            let digits = numbers::scaled(value, scale)?;
            let step = i32::try_from(digits - previous).ok()?;
            extent = extent.cover(Self { places, peak: digits.abs(), fall: step, rise: step });
            previous = digits;
        }
        Some(extent)
    }

    fn merge(self, other: Self) -> Option<Self> {
        let places = self.places.max(other.places);
        Some(self.with_places(places)?.cover(other.with_places(places)?))
    }

    fn cover(self, other: Self) -> Self {
        Self {
            peak: self.peak.max(other.peak),
            fall: self.fall.min(other.fall),
            rise: self.rise.max(other.rise),
            ..self
        }
    }

    fn with_places(self, places: u32) -> Option<Self> {
        let factor = 10i64.pow(places - self.places);
        let step = |step: i32| i32::try_from(factor.checked_mul(step.into())?).ok();
        let peak = self.peak.checked_mul(factor).filter(|peak| *peak < DIGITS_LIMIT)?;
        Some(Self { places, peak, fall: step(self.fall)?, rise: step(self.rise)? })
    }
}

/// Which text predictors hold every cell seen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextSurvey {
    /// How many bytes of categories or keys the manifest has room for.
    room: usize,
    rows: usize,
    objects: usize,
    has_nul: bool,
    categories: Option<BTreeSet<String>>,
    keys: Option<BTreeSet<String>>,
}

impl TextSurvey {
    /// The survey of no rows, for a column that may put `room` bytes into the manifest.
    pub fn new(room: usize) -> Self {
        let none_yet = Some(BTreeSet::new());
        Self { room, rows: 0, objects: 0, has_nul: false, categories: none_yet.clone(), keys: none_yet }
    }

    /// Surveys one chunk.
    pub fn of(text: &StringArray, room: usize) -> Self {
        let mut survey = Self { rows: text.len(), has_nul: text::has_nul(text), ..Self::new(room) };
        let mut distinct = HashSet::with_capacity(text.len().min(MAX_CATEGORIES + 1));
        let few = text::cells(text)
            .all(|cell| cell.len() <= room && (!distinct.insert(cell) || distinct.len() <= MAX_CATEGORIES));
        survey.categories = few.then(|| distinct.into_iter().map(String::from).collect());
        if text::content(text).contains(&b'{') {
            survey.keys = survey.json_keys(text);
        }
        survey.trim();
        survey
    }

    /// Surveys a chunk of numbers or times without spelling them, if they are too many to be categories.
    pub fn of_many_values(array: &dyn Array, room: usize) -> Option<Self> {
        let (width, data) = (array.data_type().primitive_width()?, array.to_data());
        let values = data.buffers()[0].chunks(width).skip(data.offset()).take(data.len());
        let mut distinct = HashSet::with_capacity(array.len().min(MAX_CATEGORIES + 1));
        let mut present = values.enumerate().filter(|(row, _)| data.is_valid(*row));
        let are_many = present.any(|(_, value)| distinct.insert(value) && distinct.len() > MAX_CATEGORIES);
        are_many.then(|| Self { rows: array.len(), categories: None, ..Self::new(room) })
    }

    /// Adds another chunk's survey.
    pub fn merge(&mut self, other: Self) {
        let union = |(mut ours, theirs): (BTreeSet<_>, BTreeSet<_>)| {
            ours.extend(theirs);
            ours
        };
        self.rows += other.rows;
        self.objects += other.objects;
        self.has_nul |= other.has_nul;
        self.categories = self.categories.take().zip(other.categories).map(union);
        self.keys = self.keys.take().zip(other.keys).map(union);
        self.trim();
    }

    /// The predictor's encoding, if it is exact.
    pub fn encoding(&self, predictor: Predictor) -> Option<Encoding> {
        let listed = |words: &Option<BTreeSet<String>>| words.clone().map(Vec::from_iter);
        match predictor {
            Predictor::Category => listed(&self.categories).map(Encoding::Category),
            Predictor::RawText if !self.has_nul => Some(Encoding::RawText),
            Predictor::Json if !self.has_nul => listed(&self.keys).map(Encoding::Json),
            _ => None,
        }
    }

    /// The exact encoding that is likely to be smallest. Only categories can hold NUL.
    pub fn best(&self) -> Option<Encoding> {
        let recur = |categories: &BTreeSet<_>| categories.len() * ROWS_PER_CATEGORY < self.rows;
        self.encoding(if self.has_nul || self.categories.as_ref().is_some_and(recur) {
            Predictor::Category
        } else if self.keys.is_some() && self.objects > self.rows / 2 {
            Predictor::Json
        } else {
            Predictor::RawText
        })
    }

    fn json_keys(&mut self, text: &StringArray) -> Option<BTreeSet<String>> {
        let mut keys = BTreeSet::new();
        for cell in text::cells(text) {
            if let json::Cell::Object(object) = json::Cell::parse(cell)? {
                self.objects += 1;
                keys.extend(object.into_iter().map(|(key, _)| key));
            }
            if keys.len() > MAX_JSON_KEYS {
                return None;
            }
        }
        Some(keys)
    }

    fn trim(&mut self) {
        for (words, most) in [(&mut self.categories, MAX_CATEGORIES), (&mut self.keys, MAX_JSON_KEYS)] {
            words.take_if(|words| words.len() > most || words.iter().map(String::len).sum::<usize>() > self.room);
        }
    }
}

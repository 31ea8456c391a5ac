//! The steps that rebuild a compressed file from its content, and their bytes.

use std::ops::Range;

use permafrost_model::varint;

use crate::error::TableError;
use crate::wrapper::GZIP_MAGIC;

const LITERAL: u8 = 0;
const MEMBER: u8 = 1;
const STORED: u8 = 2;
const DEFLATED: u8 = 3;
const PRIMER: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step<'a> {
    /// Bytes of the file that are no content, such as a header.
    Literal(&'a [u8]),
    /// A member with this name begins, and with it any deflate stream.
    Member(&'a [u8]),
    /// So much content goes into the file as it is.
    Stored(u64),
    /// So much content goes on with the member's deflate stream.
    Deflated { length: u64, corrections: &'a [u8] },
    /// The member's stream was followed as if it came after the primer.
    Primer,
}

impl<'a> Step<'a> {
    #[cfg_attr(not(feature = "preflate"), allow(dead_code, reason = "such a build makes no recipes"))]
    pub(super) fn put(self, recipe: &mut Vec<u8>) {
        let (tag, length, bytes) = match self {
            Self::Literal(bytes) => (LITERAL, None, Some(bytes)),
            Self::Member(name) => (MEMBER, None, Some(name)),
            Self::Stored(length) => (STORED, Some(length), None),
            Self::Deflated { length, corrections } => (DEFLATED, Some(length), Some(corrections)),
            Self::Primer => (PRIMER, None, None),
        };
        recipe.push(tag);
        length.into_iter().for_each(|length| varint::write(length, recipe));
        if let Some(bytes) = bytes {
            varint::write(bytes.len() as u64, recipe);
            recipe.extend_from_slice(bytes);
        }
    }

    fn take(recipe: &mut &'a [u8]) -> Option<Self> {
        let counted = |recipe: &mut &'a [u8]| {
            let length = usize::try_from(varint::read(recipe)?).ok()?;
            recipe.split_off(..length)
        };
        Some(match *recipe.split_off_first()? {
            LITERAL => Self::Literal(counted(recipe)?),
            MEMBER => Self::Member(counted(recipe)?),
            STORED => Self::Stored(varint::read(recipe)?),
            DEFLATED => Self::Deflated { length: varint::read(recipe)?, corrections: counted(recipe)? },
            PRIMER => Self::Primer,
            _ => return None,
        })
    }

    pub(super) fn all_in(mut recipe: &'a [u8]) -> Result<Vec<Self>, TableError> {
        let steps = std::iter::from_fn(|| (!recipe.is_empty()).then(|| Self::take(&mut recipe)));
        steps.collect::<Option<_>>().ok_or(TableError::BadRecipe)
    }
}

/// Whether it makes a gzip file, and no zip file.
pub fn is_gzip(recipe: &[u8]) -> bool {
    let mut rest = recipe;
    let mut steps = std::iter::from_fn(|| Step::take(&mut rest)).skip_while(|step| matches!(step, Step::Member(_)));
    matches!(steps.next(), Some(Step::Literal(header)) if header.starts_with(GZIP_MAGIC))
}

/// A member's name, and its place in the content.
type NamedMember<'a> = (&'a [u8], Range<u64>);

/// Each member that has a name.
pub fn named_members(recipe: &[u8]) -> Result<Vec<NamedMember<'_>>, TableError> {
    let mut members: Vec<NamedMember<'_>> = Vec::new();
    let mut offset = 0_u64;
    for step in Step::all_in(recipe)? {
        match step {
            Step::Literal(_) | Step::Primer => {}
            Step::Member(name) => members.push((name, offset..offset)),
            Step::Stored(length) | Step::Deflated { length, .. } => {
                offset = offset.checked_add(length).ok_or(TableError::BadRecipe)?;
                members.last_mut().ok_or(TableError::BadRecipe)?.1.end = offset;
            }
        }
    }
    members.retain(|(name, _)| !name.is_empty());
    Ok(members)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn whatever_parses_is_written_so_that_it_parses_alike(bytes in prop::collection::vec(0..6_u8, 0..12)) {
            if let Ok(steps) = Step::all_in(&bytes) {
                let mut again = Vec::new();
                steps.iter().for_each(|step| step.put(&mut again));
                prop_assert_eq!(again, bytes);
            }
        }
    }
}

//! The JSON texts that a reader uses itself, in which no name may repeat.

use std::collections::HashSet;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use permafrost_crypto::Key;
use permafrost_model::Result;
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use zeroize::Zeroizing;

use crate::JazminError;
use crate::error::{Malformed, Parsed};

pub fn parse<T: DeserializeOwned>(text: &[u8]) -> Parsed<T> {
    let parsed = serde_json::from_slice::<UniqueNames>(text).and_then(|_| serde_json::from_slice(text));
    parsed.map_err(|_| Malformed("a JSON text in the catalog is malformed or repeats a name"))
}

pub fn print(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every map has text keys")
}

/// An object whose members keep their order and their very text, so that no number is rounded.
#[derive(Clone, Debug, Default)]
pub struct Members(Vec<(String, Box<RawValue>)>);

impl Members {
    /// An empty text is an empty object.
    pub fn parse(text: &str) -> Parsed<Self> {
        if text.is_empty() { Ok(Self::default()) } else { parse(text.as_bytes()) }
    }

    /// Reads what a user gave as `what`.
    pub fn given(text: &str, what: &'static str) -> Result<Self> {
        Ok(Self::parse(text).map_err(|_| JazminError::NotAnObject { what })?)
    }

    /// `None` where the member is absent or has another shape.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.0.iter().find(|member| member.0 == name)?.1.get()).ok()
    }

    pub fn set(&mut self, name: &str, value: &impl Serialize) {
        let value = serde_json::value::to_raw_value(value).expect("every map has text keys");
        self.merge(Self(vec![(name.into(), value)]));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|member| member.0 != name);
    }

    pub fn merge(&mut self, other: Self) {
        for (name, value) in other.0 {
            match self.0.iter_mut().find(|member| member.0 == name) {
                Some(member) => member.1 = value,
                None => self.0.push((name, value)),
            }
        }
    }

    /// The text, which is empty for an empty object.
    pub fn to_optional_text(&self) -> String {
        if self.0.is_empty() { String::new() } else { print(self) }
    }
}

impl Serialize for Members {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// A key or digest of 32 bytes, as padded base64.
#[derive(Clone, Debug)]
pub struct Base64(pub Key);

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&Zeroizing::new(BASE64_STANDARD.encode(self.0.as_bytes())))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Zeroizing::new(String::deserialize(deserializer)?);
        let bytes = Zeroizing::new(BASE64_STANDARD.decode(&*text).map_err(de::Error::custom)?);
        Ok(Self(Key::from_bytes(bytes[..].try_into().map_err(de::Error::custom)?)))
    }
}

/// Any value, which fails to parse where an object in it repeats a name.
struct UniqueNames;

impl<'de> Deserialize<'de> for UniqueNames {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident: $value:ty),*) => {$(
        fn $method<E>(self, _: $value) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for UniqueNames {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    accept!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let mut names = HashSet::new();
        while let Some((name, Self)) = map.next_entry::<String, Self>()? {
            if !names.insert(name) {
                return Err(de::Error::custom("a name repeats"));
            }
        }
        Ok(self)
    }
}

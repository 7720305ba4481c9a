use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

use crate::names::BUILT_IN;

/// A property's name, such as `BTS.MessageType`. Cheap to clone; a built-in one is stored as one byte.
#[derive(Clone, PartialEq, Eq)]
pub struct Name(Repr);

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
enum Repr {
    BuiltIn(u8),
    Custom(SmolStr),
}

impl Name {
    /// Searches the built-in names, so make a name once and clone it.
    pub fn new(text: &str) -> Self {
        match BUILT_IN.iter().position(|(name, ..)| *name == text) {
            Some(index) => Name(Repr::BuiltIn(index as u8)),
            None => Name(Repr::Custom(text.into())),
        }
    }

    pub(crate) const fn built_in(text: &str) -> Self {
        let mut index = 0;
        while !BUILT_IN[index].0.eq_ignore_ascii_case(text) {
            index += 1;
        }
        Name(Repr::BuiltIn(index as u8))
    }

    pub fn as_str(&self) -> &str {
        match &self.0 {
            Repr::BuiltIn(index) => BUILT_IN[usize::from(*index)].0,
            Repr::Custom(text) => text,
        }
    }

    /// Only Waybill sets these, so that no message or script can pass for an error or an event.
    pub fn is_reserved(&self) -> bool {
        let addresses = self.starts_with("BTS.OutboundTransport");
        !addresses
            && ["BTS.", "ErrorReport.", "Event."].iter().any(|prefix| self.starts_with(prefix))
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Name::new(text)
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self.as_str()
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return SmolStr::deserialize(deserializer).map(|text| Name::new(&text));
        }
        match Repr::deserialize(deserializer)? {
            Repr::BuiltIn(index) if usize::from(index) >= BUILT_IN.len() => {
                Err(D::Error::custom("unknown property"))
            }
            repr => Ok(Name(repr)),
        }
    }
}

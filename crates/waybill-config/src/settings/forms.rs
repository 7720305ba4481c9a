//! Settings that have a short form. Untagged enums would do, but they lose the place and the cause of an error.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// The name by which the deserializer knows a switch, so that `true` can stand in for it.
pub(crate) const SWITCH: &str = "Switch";

/// A single value, or a map of settings.
pub(super) enum Form<T> {
    Blank,
    Short(String),
    Long(T),
}

pub(super) struct Forms<T>(&'static str, PhantomData<T>);

impl<T> Forms<T> {
    pub fn new(expected: &'static str) -> Self {
        Self(expected, PhantomData)
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Forms<T> {
    type Value = Form<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(Form::Blank)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Form::Short(text.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Form::Long)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        from.deserialize_any(self)
    }
}

/// Reads a feature that `true`, or its key alone, turns on with its defaults.
pub(super) fn switch<'de, D, T>(from: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    match from.deserialize_newtype_struct(SWITCH, Forms::new("`true` or a map of settings"))? {
        Form::Blank => Ok(Some(T::default())),
        Form::Long(settings) => Ok(Some(settings)),
        Form::Short(text) => match text.to_lowercase().parse::<bool>() {
            Ok(on) => Ok(on.then(T::default)),
            Err(_) => Err(D::Error::custom(
                "this is not a boolean\nwrite `true`, `false` or a map of settings",
            )),
        },
    }
}

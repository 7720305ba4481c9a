//! The tree as a serde deserializer: each scalar is read as the type that its setting wants, and errors keep their place.
//!
//! `check` goes on past an unset variable, so a scalar that holds one yields a stand-in of the wanted type.

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::forward_to_deserialize_any;

use crate::fault::{Fault, quoted_list};
use crate::settings::SWITCH;
use crate::tree::{Node, Value};

/// Reads `node`, and places there any error that has no place yet.
pub(crate) fn read<'de, S: DeserializeSeed<'de>>(seed: S, node: &Node) -> Result<S::Value, Fault> {
    seed.deserialize(node).map_err(|fault| fault.at(node.highlight()))
}

impl Node {
    fn text(&self, expected: &str, help: &str) -> Result<&str, Fault> {
        match &self.value {
            Value::Scalar(scalar) => Ok(&scalar.text),
            _ => Err(self.mismatch(expected, help)),
        }
    }

    fn whole_number(&self, max: u64) -> Result<u64, Fault> {
        if self.is_unset() {
            return Ok(1);
        }
        let help = format!("write a whole number, at most {max}");
        let number = self.text("a number", &help)?.parse().ok().filter(|number| *number <= max);
        number.ok_or_else(|| Fault::new("this is not a whole number in the allowed range", help))
    }

    fn mismatch(&self, expected: &str, help: &str) -> Fault {
        let found = match self.value {
            Value::Null => "nothing",
            Value::Scalar(_) => "a single value",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        };
        Fault::new(format!("expected {expected}, but found {found}"), help)
    }

    /// A key with nothing after it is an empty map.
    fn visit_entries<'de, V: Visitor<'de>>(
        &self,
        visitor: V,
        help: impl Fn() -> String,
    ) -> Result<V::Value, Fault> {
        match &self.value {
            Value::Map(entries) => {
                visitor.visit_map(Entries::new(entries.iter().map(|(key, node)| (&**key, node))))
            }
            Value::Null => visitor.visit_map(Entries::new(std::iter::empty())),
            _ => Err(self.mismatch("a map", &help())),
        }
    }
}

impl<'de> Deserializer<'de> for &Node {
    type Error = Fault;

    forward_to_deserialize_any! {
        i8 i16 i32 i64 u16 f32 f64 char bytes byte_buf unit_struct tuple tuple_struct identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.value {
            Value::Null => visitor.visit_unit(),
            Value::Scalar(scalar) => visitor.visit_str(&scalar.text),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        const HELP: &str = "write `true` or `false`";
        let text = if self.is_unset() { "true" } else { self.text("a boolean", HELP)? };
        visitor.visit_bool(
            text.to_lowercase().parse().map_err(|_| Fault::new("this is not a boolean", HELP))?,
        )
    }

    fn deserialize_u8<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_u64(self.whole_number(u8::MAX.into())?)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_u64(self.whole_number(u32::MAX.into())?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_u32(visitor)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_str(self.text(
            "text",
            "write one value, in quotes if it starts with `{` or `[` or holds `: `",
        )?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if matches!(self.value, Value::Null) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.value {
            Value::Null => visitor.visit_unit(),
            Value::Map(entries) => match entries.first() {
                Some((key, node)) => Err(Fault::unknown_field(key, &[]).at(node.key_place())),
                None => visitor.visit_unit(),
            },
            _ => Err(self.mismatch("no settings", "write `{}`")),
        }
    }

    /// A newtype is text with a syntax of its own, so each has its own stand-in.
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if self.is_unset() {
            visitor.visit_newtype_struct(StrDeserializer::new(match name {
                SWITCH => "true",
                "TimeText" => "00:00",
                "ZoneText" => "UTC",
                "DateText" => "2000-01-01",
                "PartText" => "1",
                _ => "0",
            }))
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.value {
            Value::List(items) => visitor.visit_seq(Items(items.iter())),
            Value::Null => visitor.visit_seq(Items([].iter())),
            _ => Err(self.mismatch(
                "a list",
                "write `[FIRST, SECOND]`, or start each item's line with `- `",
            )),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.visit_entries(visitor, || {
            "write each entry as `NAME: …`, with no `- ` in front".into()
        })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.visit_entries(visitor, || {
            format!("write `KEY: VALUE` pairs; the keys here are {}", quoted_list(keys))
        })
    }

    /// A choice is a name alone, or a map from one name to its settings.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let no_settings = Node { place: self.place, ..Node::default() };
        let choice = match &self.value {
            Value::Scalar(_) if self.is_unset() => (names[0], &no_settings),
            Value::Scalar(scalar) => (&*scalar.text, &no_settings),
            Value::Map(entries) if !entries.is_empty() => {
                if let Some((key, node)) =
                    entries.iter().find(|(key, _)| !names.contains(&key.as_str()))
                {
                    let mut fault = Fault::unknown_field(key, names).at(node.key_place());
                    if let Some(chosen) = entries.keys().find(|key| names.contains(&key.as_str())) {
                        fault.problem.help =
                            Some(format!("if it is a setting of `{chosen}`, indent it under that"));
                    }
                    return Err(fault);
                }
                if let Some((second, node)) = entries.get_index(1) {
                    let message = format!("`{second}` cannot stand beside `{}`", entries.keys()[0]);
                    return Err(Fault::new(message, "keep one of them").at(node.key_place()));
                }
                (&*entries.keys()[0], &entries[0])
            }
            _ => {
                return Err(Fault::new(
                    "nothing is chosen here",
                    format!("choose one of {}", quoted_list(names)),
                ));
            }
        };
        visitor.visit_enum(MapAccessDeserializer::new(Entries::new(std::iter::once(choice))))
    }
}

struct Items<'a>(std::slice::Iter<'a, Node>);

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        self.0.next().map(|node| read(seed, node)).transpose()
    }
}

struct Entries<'a, I> {
    rest: I,
    value: Option<&'a Node>,
}

impl<I> Entries<'_, I> {
    fn new(rest: I) -> Self {
        Self { rest, value: None }
    }
}

impl<'de, 'a, I: Iterator<Item = (&'a str, &'a Node)>> MapAccess<'de> for Entries<'a, I> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let Some((key, node)) = self.rest.next() else { return Ok(None) };
        self.value = Some(node);
        seed.deserialize(StrDeserializer::<Fault>::new(key))
            .map(Some)
            .map_err(|fault| fault.at(node.key_place()))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        read(seed, self.value.take().expect("serde asks for a key before its value"))
    }
}

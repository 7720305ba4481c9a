//! One pass over a document that checks its syntax and keeps only the values that pointers lead to.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, de};
use serde_json::value::RawValue;
use smol_str::SmolStr;
use waybill_core::Body;

use super::pointer::{Pointer, Token};

/// The most that is held in memory of one key or value. What no pointer leads into is not held at all.
pub(super) const MAX_TOKEN: u64 = 16 << 20;

#[derive(Clone)]
pub(super) enum Found {
    Nothing,
    Value(Box<RawValue>),
    Conflict,
}

/// What each pointer leads to. An inner I/O error means that [`MAX_TOKEN`] was passed.
pub(super) fn search(
    body: &Body,
    pointers: &[Pointer],
) -> io::Result<Result<Vec<Found>, serde_json::Error>> {
    let allowance = Cell::new(MAX_TOKEN);
    let mut found = vec![Found::Nothing; pointers.len()];
    let wanted = (0..pointers.len()).collect();
    let top = Search { pointers, wanted, depth: 0, found: &mut found, allowance: &allowance };
    let result = match body {
        Body::Inline(bytes) => top.whole(serde_json::Deserializer::from_slice(bytes)),
        Body::Blob(blob) => {
            let reader = BufReader::new(Metered { reader: blob.open()?, allowance: &allowance });
            top.whole(serde_json::Deserializer::from_reader(reader))
        }
    };
    match result {
        Err(error) if error.is_io() && allowance.get() > 0 => Err(error.into()),
        result => Ok(result.map(|()| found)),
    }
}

struct Metered<'a, R> {
    reader: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.allowance.get() == 0 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let length = self.reader.read(buffer)?;
        self.allowance.set(self.allowance.get().saturating_sub(length as u64));
        Ok(length)
    }
}

/// The search within one value.
struct Search<'a> {
    pointers: &'a [Pointer],
    /// The pointers that lead to this value or into it.
    wanted: Vec<usize>,
    depth: usize,
    found: &'a mut [Found],
    allowance: &'a Cell<u64>,
}

impl Search<'_> {
    fn whole<'de, R: serde_json::de::Read<'de>>(
        self,
        mut document: serde_json::Deserializer<R>,
    ) -> serde_json::Result<()> {
        self.deserialize(&mut document)?;
        document.end()
    }

    fn child(&mut self, leads_there: impl Fn(&Token) -> bool) -> Search<'_> {
        let Search { pointers, depth, allowance, .. } = *self;
        let wanted = self.wanted.iter().copied();
        let wanted = wanted.filter(|&each| leads_there(&pointers[each].tokens[depth])).collect();
        Search { pointers, wanted, depth: depth + 1, found: self.found, allowance }
    }
}

impl<'de> DeserializeSeed<'de> for Search<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        let Search { pointers, depth, allowance, .. } = self;
        let ends_here = |each: &&usize| pointers[**each].tokens.len() == depth;
        allowance.set(if self.wanted.is_empty() { u64::MAX } else { MAX_TOKEN });
        if self.wanted.is_empty() {
            IgnoredAny::deserialize(value)?;
        } else if self.wanted.iter().any(|each| ends_here(&each)) {
            let raw = Box::<RawValue>::deserialize(value)?;
            for &each in self.wanted.iter().filter(ends_here) {
                self.found[each] = match &self.found[each] {
                    Found::Nothing => Found::Value(raw.clone()),
                    Found::Value(first) if first.get() == raw.get() => continue,
                    _ => Found::Conflict,
                };
            }
        } else {
            value.deserialize_any(self)?;
        }
        allowance.set(MAX_TOKEN);
        Ok(())
    }
}

/// Accepts every kind of value, so that no error quotes one.
impl<'de> Visitor<'de> for Search<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key::<SmolStr>()? {
            object.next_value_seed(self.child(|token| token.key == key))?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<(), A::Error> {
        let mut index = 0;
        while array.next_element_seed(self.child(|token| token.index == Some(index)))?.is_some() {
            index += 1;
        }
        Ok(())
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E: de::Error>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }
}

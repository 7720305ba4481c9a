//! Durations and sizes as people write them.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

type Units = [(&'static str, u64)];

const MILLISECONDS: &Units =
    &[("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];
const BYTES: &Units = &[
    ("TiB", 1 << 40),
    ("TB", 1_000_000_000_000),
    ("GiB", 1 << 30),
    ("GB", 1_000_000_000),
    ("MiB", 1 << 20),
    ("MB", 1_000_000),
    ("KiB", 1 << 10),
    ("KB", 1000),
    ("kB", 1000),
    ("B", 1),
];

/// A century: long enough to mean "for ever", short enough to add to any clock.
const LONGEST_MILLISECONDS: u64 = 36_500 * 86_400_000;

const DURATION_CURE: &str =
    "write a whole number and a unit, such as 250ms, 30s, 5m, 2h or 7d, up to 36500d";
const SIZE_CURE: &str =
    "write a whole number of bytes, or one with a unit, such as 512KiB, 10MB or 1GiB";

/// Reads `250ms`, `30s`, `5m`, `2h`, `7d` or `0`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let milliseconds = if text == "0" { 0 } else { parse(text, MILLISECONDS)? };
    (milliseconds <= LONGEST_MILLISECONDS).then(|| Duration::from_millis(milliseconds))
}

/// Reads `1GiB`, `10MB` or a plain number of bytes.
pub fn parse_size(text: &str) -> Option<u64> {
    text.parse().ok().or_else(|| parse(text, BYTES))
}

/// Writes whole milliseconds in the largest unit that is exact.
pub fn format_duration(duration: Duration) -> String {
    format(u64::try_from(duration.as_millis()).unwrap_or(u64::MAX), MILLISECONDS)
}

/// Writes a size in the largest unit that is exact.
pub fn format_size(bytes: u64) -> String {
    format(bytes, BYTES)
}

fn parse(text: &str, units: &Units) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let (_, scale) = units.iter().find(|(name, _)| *name == unit.trim_start())?;
    number.parse::<u64>().ok()?.checked_mul(*scale)
}

fn format(amount: u64, units: &Units) -> String {
    match units.iter().find(|(_, scale)| amount != 0 && amount.is_multiple_of(*scale)) {
        Some((unit, scale)) => format!("{}{unit}", amount / scale),
        None => amount.to_string(),
    }
}

/// A duration or size before parsing. Being a newtype tells the deserializer that `0` can stand in for it.
#[derive(Deserialize)]
struct Quantity(String);

/// How a duration is read, and how the schema shows it and its default.
pub(crate) struct DurationText(Duration);

impl DurationText {
    pub fn read<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        Ok(Self::deserialize(from)?.0)
    }

    pub fn read_list<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<Vec<Duration>>, D::Error> {
        Ok(Option::<Vec<Self>>::deserialize(from)?
            .map(|list| list.into_iter().map(|text| text.0).collect()))
    }

    pub fn write<S: Serializer>(duration: &Duration, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&format_duration(*duration))
    }
}

impl<'de> Deserialize<'de> for DurationText {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let duration = parse_duration(&Quantity::deserialize(from)?.0);
        duration.map(Self).ok_or_else(|| {
            D::Error::custom(format_args!("this is not a duration\n{DURATION_CURE}"))
        })
    }
}

impl JsonSchema for DurationText {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "title": "duration", "type": ["string", "integer"], "maximum": 0, "minimum": 0,
            "pattern": r"^(0|\d+ *(ms|s|m|h|d))$|\$\{" })
    }
}

/// How a size is read, and how the schema shows it and its default.
pub(crate) struct SizeText;

impl SizeText {
    pub fn read<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
        parse_size(&Quantity::deserialize(from)?.0)
            .ok_or_else(|| D::Error::custom(format_args!("this is not a size\n{SIZE_CURE}")))
    }

    pub fn write<S: Serializer>(bytes: &u64, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&format_size(*bytes))
    }
}

impl JsonSchema for SizeText {
    fn schema_name() -> Cow<'static, str> {
        "Size".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "title": "size", "type": ["string", "integer"], "minimum": 0,
            "pattern": r"^\d+( *(B|kB|[KMGT]i?B))?$|\$\{" })
    }
}

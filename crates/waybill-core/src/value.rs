use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use jiff::Timestamp;
use jiff::civil::{self, Date};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use rust_decimal::Decimal;
use serde::ser::Error as _;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use smol_str::{SmolStr, ToSmolStr};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PropertyType {
    #[default]
    String,
    Integer,
    Decimal,
    Double,
    Boolean,
    DateTime,
}

/// A property's value. Its own serde form is the stored one; [`Value::plain`] is what users see.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    String(SmolStr),
    Integer(i64),
    Decimal(#[serde(with = "stored_decimal")] Decimal),
    Double(f64),
    Boolean(bool),
    DateTime(Timestamp),
}

impl PropertyType {
    /// Reads XML Schema's spelling of this type. A time with no zone is UTC.
    pub fn parse(self, text: &str) -> Option<Value> {
        let trimmed = text.trim();
        match self {
            Self::String => Some(Value::String(text.into())),
            Self::Integer => parse_decimal(trimmed)
                .filter(Decimal::is_integer)?
                .try_into()
                .ok()
                .map(Value::Integer),
            Self::Decimal => parse_decimal(trimmed).map(Value::Decimal),
            Self::Double => trimmed.parse().ok().map(Value::Double),
            Self::Boolean => match trimmed {
                "true" | "1" => Some(Value::Boolean(true)),
                "false" | "0" => Some(Value::Boolean(false)),
                _ => None,
            },
            Self::DateTime => parse_time(trimmed).map(Value::DateTime),
        }
    }
}

fn parse_decimal(text: &str) -> Option<Decimal> {
    // The library also reads Rust's `1_000`.
    if text.contains('_') {
        return None;
    }
    if text.contains(['e', 'E']) {
        Decimal::from_scientific(text).ok()
    } else {
        Decimal::from_str_exact(text).ok()
    }
}

/// A date is its midnight, and a time of day falls on 1970-01-01.
fn parse_time(text: &str) -> Option<Timestamp> {
    let whole = if text.get(2..3) == Some(":") {
        format!("{}T{text}", Date::constant(1970, 1, 1))
    } else if text.contains(['T', ' ']) {
        text.to_owned()
    } else {
        let (date, zone) = text.split_at_checked(10)?;
        format!("{date}T00:00:00{zone}")
    };
    let pieces = Pieces::parse(&whole).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or(civil::Time::midnight()));
    pieces.to_numeric_offset().unwrap_or(Offset::UTC).to_timestamp(local).ok()
}

impl fmt::Display for PropertyType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::String => "a string",
            Self::Integer => "an integer",
            Self::Decimal => "a decimal",
            Self::Double => "a floating-point number",
            Self::Boolean => "a boolean",
            Self::DateTime => "a date or time",
        })
    }
}

impl Value {
    pub fn kind(&self) -> PropertyType {
        match self {
            Value::String(_) => PropertyType::String,
            Value::Integer(_) => PropertyType::Integer,
            Value::Decimal(_) => PropertyType::Decimal,
            Value::Double(_) => PropertyType::Double,
            Value::Boolean(_) => PropertyType::Boolean,
            Value::DateTime(_) => PropertyType::DateTime,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    /// Text that equal values share.
    pub fn canonical(&self) -> SmolStr {
        match self {
            Value::String(text) => text.clone(),
            Value::Decimal(number) => number.normalize().to_smolstr(),
            other => other.to_smolstr(),
        }
    }

    /// Serializes as a bare JSON string, number or boolean.
    pub fn plain(&self) -> impl Serialize + '_ {
        Plain(self)
    }
}

struct Plain<'a>(&'a Value);

impl Serialize for Plain<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::String(text) => serializer.serialize_str(text),
            Value::Integer(number) => serializer.serialize_i64(*number),
            // Written digit for digit: a float would round money.
            Value::Decimal(number) => RawValue::from_string(number.to_string())
                .map_err(S::Error::custom)?
                .serialize(serializer),
            Value::Double(number) if number.is_finite() => serializer.serialize_f64(*number),
            Value::Boolean(flag) => serializer.serialize_bool(*flag),
            Value::Double(_) | Value::DateTime(_) => serializer.collect_str(self.0),
        }
    }
}

/// Values of different types have no order.
impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        match (self, other) {
            (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
            (Value::Integer(a), Value::Integer(b)) => Some(a.cmp(b)),
            (Value::Decimal(a), Value::Decimal(b)) => Some(a.cmp(b)),
            (Value::Double(a), Value::Double(b)) if a.is_nan() && b.is_nan() => {
                Some(Ordering::Equal)
            }
            (Value::Double(a), Value::Double(b)) => a.partial_cmp(b),
            (Value::Boolean(a), Value::Boolean(b)) => Some(a.cmp(b)),
            (Value::DateTime(a), Value::DateTime(b)) => Some(a.cmp(b)),
            _ => None,
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Value::String(text) => text.hash(state),
            Value::Integer(number) => number.hash(state),
            Value::Decimal(number) => number.hash(state),
            // The two zeros are equal, and so are all NaNs.
            Value::Double(number) => (number.abs() > 0.0).then(|| number.to_bits()).hash(state),
            Value::Boolean(flag) => flag.hash(state),
            Value::DateTime(time) => time.hash(state),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::String(text) => text.fmt(f),
            Value::Integer(number) => number.fmt(f),
            Value::Decimal(number) => number.fmt(f),
            Value::Double(number) => number.fmt(f),
            Value::Boolean(flag) => flag.fmt(f),
            Value::DateTime(time) => time.fmt(f),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Value::String(text.into())
    }
}

impl From<SmolStr> for Value {
    fn from(text: SmolStr) -> Self {
        Value::String(text)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Value::Integer(number)
    }
}

impl From<Timestamp> for Value {
    fn from(time: Timestamp) -> Self {
        Value::DateTime(time)
    }
}

mod stored_decimal {
    use rust_decimal::Decimal;
    use serde::de::Error as _;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(number: &Decimal, serializer: S) -> Result<S::Ok, S::Error> {
        (number.mantissa(), number.scale()).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Decimal, D::Error> {
        let (mantissa, scale) = Deserialize::deserialize(deserializer)?;
        Decimal::try_from_i128_with_scale(mantissa, scale).map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(kind: PropertyType, text: &str) -> Option<String> {
        kind.parse(text).map(|value| serde_json::to_string(&value.plain()).unwrap())
    }

    #[test]
    fn times_become_utc_and_one_with_no_zone_is_utc() {
        for (text, utc) in [
            ("2027-01-02T10:00:00+02:00", "2027-01-02T08:00:00Z"),
            ("2027-01-02T10:00:00", "2027-01-02T10:00:00Z"),
            ("2027-01-02", "2027-01-02T00:00:00Z"),
            ("2027-01-02-05:00", "2027-01-02T05:00:00Z"),
            ("10:30:00.5Z", "1970-01-01T10:30:00.5Z"),
        ] {
            assert_eq!(read(PropertyType::DateTime, text), Some(format!("\"{utc}\"")));
        }
        assert_eq!(read(PropertyType::DateTime, "01/02/2027"), None);
    }

    #[test]
    fn numbers_are_never_rounded() {
        assert_eq!(
            read(PropertyType::Decimal, " 12345678901234567.80 ").unwrap(),
            "12345678901234567.80"
        );
        assert_eq!(read(PropertyType::Decimal, "1.5e2").unwrap(), "150");
        assert_eq!(read(PropertyType::Integer, "7.0").unwrap(), "7");
        for bad in ["7.5", "1,000", "1_000", "", "99999999999999999999"] {
            assert_eq!(read(PropertyType::Integer, bad), None, "{bad}");
        }
    }
}

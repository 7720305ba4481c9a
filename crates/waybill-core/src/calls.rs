use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

pub const MAX_CALLS: usize = 10_000;

/// The body of a queued message. Arguments stay as the caller wrote them, digit for digit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `calls`")]
pub struct Calls {
    pub calls: Vec<Call>,
    /// Whom a trusted sender speaks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app_specific: Option<i64>,
    /// A duration, as the configuration writes them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_time_to_receive: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, try_from = "Written")]
pub enum Call {
    Method { method: String, args: Vec<Box<RawValue>> },
    Set { set: String, value: Box<RawValue> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a call such as {\"method\": \"NAME\", \"args\": []}")]
struct Written {
    method: Option<String>,
    args: Option<Vec<Box<RawValue>>>,
    set: Option<String>,
    #[serde(default, deserialize_with = "even_null")]
    value: Option<Box<RawValue>>,
}

fn even_null<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

impl TryFrom<Written> for Call {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        if written.method.as_deref() == Some("") || written.set.as_deref() == Some("") {
            return Err("a call's `method` or `set` must not be empty");
        }
        match written {
            Written { method: Some(method), args, set: None, value: None } => {
                Ok(Call::Method { method, args: args.unwrap_or_default() })
            }
            Written { set: Some(set), value: Some(value), method: None, args: None } => {
                Ok(Call::Set { set, value })
            }
            _ => Err("a call has either `method` and `args`, or `set` and `value`"),
        }
    }
}

impl Calls {
    pub const DEFAULT_PRIORITY: u8 = 3;
    pub const TOP_PRIORITY: u8 = 7;

    /// The error names the fault and its place.
    pub fn parse(json: &[u8]) -> Result<Calls, String> {
        let parsed: Calls = serde_json::from_slice(json)
            .map_err(|error| format!("the call list is malformed: {error}"))?;
        if parsed.priority > Some(Self::TOP_PRIORITY) {
            return Err(format!("`priority` runs from 0 to {}", Self::TOP_PRIORITY));
        }
        match parsed.calls.len() {
            0 => Err("`calls` is empty: record at least one call".into()),
            1..=MAX_CALLS => Ok(parsed),
            count => Err(format!("`calls` has {count} entries, and the limit is {MAX_CALLS}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_come_back_digit_for_digit() {
        let text = r#"{"calls":[{"method":"pay","args":[12345678901234567890.10]},{"set":"memo","value":null}]}"#;
        assert_eq!(serde_json::to_string(&Calls::parse(text.as_bytes()).unwrap()).unwrap(), text);
    }

    #[test]
    fn a_malformed_list_names_its_fault() {
        for (text, fault) in [
            ("{}", "missing field `calls`"),
            (r#"{"calls":[]}"#, "empty"),
            (r#"{"calls":[{"set":"memo"}]}"#, "`set` and `value`"),
            (r#"{"calls":[{"methd":"pay"}]}"#, "unknown field `methd`"),
            (r#"{"calls":[{"method":"pay","args":7}]}"#, "expected a sequence"),
        ] {
            let error = Calls::parse(text.as_bytes()).unwrap_err();
            assert!(error.contains(fault), "{error}");
        }
    }
}

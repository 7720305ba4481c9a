//! A pull request as consumers write it.

use std::fmt;
use std::time::Duration;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use waybill_config::{format_duration, parse_duration};
use waybill_engine::{Ack, Nack, PullRequest, Receipt};

use crate::reply::Rejection;

const DEFAULT_MAX: usize = 256;
const MAX_MESSAGES: usize = 10_000;
const MAX_WAIT: Duration = Duration::from_mins(5);
const DEFAULT_LEASE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"max\": 10, \"wait\": \"10s\"}")]
pub(super) struct Written {
    max: Option<usize>,
    wait: Option<Value>,
    lease: Option<Value>,
    ack: Option<Vec<WrittenAck>>,
    fail: Option<Vec<WrittenNack>>,
}

struct WrittenAck(Ack);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LongAck {
    #[serde(deserialize_with = "receipt")]
    receipt: Receipt,
    handled: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `receipt`")]
struct WrittenNack {
    #[serde(deserialize_with = "receipt")]
    receipt: Receipt,
    description: Option<String>,
    permanent: Option<bool>,
    code: Option<String>,
}

impl TryFrom<Written> for PullRequest {
    type Error = Rejection;

    fn try_from(written: Written) -> Result<Self, Rejection> {
        let nack = |nack: WrittenNack| Nack {
            receipt: nack.receipt,
            description: nack.description.unwrap_or_default(),
            permanent: nack.permanent.unwrap_or_default(),
            code: nack.code.filter(|code| !code.is_empty()),
        };
        let request = PullRequest {
            max: written.max.unwrap_or(DEFAULT_MAX),
            wait: duration("wait", written.wait)?.unwrap_or_default(),
            lease: duration("lease", written.lease)?.unwrap_or(DEFAULT_LEASE),
            ack: written.ack.unwrap_or_default().into_iter().map(|ack| ack.0).collect(),
            fail: written.fail.unwrap_or_default().into_iter().map(nack).collect(),
        };
        let fault = if request.max > MAX_MESSAGES {
            format!("`max` runs from 0 to {MAX_MESSAGES}")
        } else if request.wait > MAX_WAIT {
            format!("`wait` is at most {}", format_duration(MAX_WAIT))
        } else if request.lease.is_zero() {
            "`lease` must be above zero".into()
        } else {
            return Ok(request);
        };
        Err(Rejection::bad_request(fault))
    }
}

/// As in the configuration, zero alone needs no unit.
fn duration(key: &str, written: Option<Value>) -> Result<Option<Duration>, Rejection> {
    let duration = match written {
        None => return Ok(None),
        Some(Value::String(text)) => parse_duration(&text),
        Some(other) => (other == 0).then_some(Duration::ZERO),
    };
    duration.map(Some).ok_or_else(|| {
        Rejection::bad_request(format!(
            "`{key}` is a duration such as \"250ms\", \"10s\" or \"2m\""
        ))
    })
}

fn parse_receipt<E: Error>(text: &str) -> Result<Receipt, E> {
    text.parse().map_err(|_| E::custom("this is no receipt: send a message's `receipt` unchanged"))
}

fn receipt<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Receipt, D::Error> {
    parse_receipt(&smol_str::SmolStr::deserialize(deserializer)?)
}

/// By hand, because an untagged enum would buffer every receipt and lose the reason for an error.
impl<'de> Deserialize<'de> for WrittenAck {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AckVisitor).map(WrittenAck)
    }
}

struct AckVisitor;

impl<'de> Visitor<'de> for AckVisitor {
    type Value = Ack;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a receipt, or an object with `receipt` and `handled`")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Ack, E> {
        Ok(Ack { receipt: parse_receipt(text)?, handled: false })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Ack, A::Error> {
        let LongAck { receipt, handled } = LongAck::deserialize(MapAccessDeserializer::new(map))?;
        Ok(Ack { receipt, handled: handled.unwrap_or_default() })
    }
}

//! The options that choose items, for `list` and for the verbs.

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;
use waybill_core::{Kind, State, Time};
use waybill_engine::Selection;

#[derive(Args)]
#[command(next_help_heading = "Selection")]
pub struct Selectors {
    /// Items in this state, in place of all open ones
    #[arg(long, value_parser = one_of::<State>(State::ALL.map(State::as_str)))]
    state: Option<State>,
    /// Items on this port or queue
    #[arg(long, value_name = "NAME")]
    queue: Option<String>,
    /// Only this kind; routing failure reports are otherwise left out
    #[arg(long, value_parser = one_of::<Kind>(["message", "orchestration", "report"]))]
    kind: Option<Kind>,
    /// Items whose failure has this code
    #[arg(long)]
    code: Option<String>,
    /// The items of this incident
    #[arg(long, value_name = "ID")]
    incident: Option<String>,
    /// Items that came or last failed within a duration (2h), or since a time (2030-01-31T09:00)
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Time>,
    /// Items whose promoted properties match this filter
    #[arg(long = "where", value_name = "FILTER")]
    filter: Option<String>,
    /// At most this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

impl From<Selectors> for Selection {
    fn from(
        Selectors { state, queue, kind, code, incident, since, filter, limit }: Selectors,
    ) -> Self {
        Selection { state, queue, kind, code, incident, since, before: None, filter, limit }
    }
}

fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    words: impl Into<PossibleValuesParser>,
) -> impl TypedValueParser<Value = T> {
    words.into().try_map(|word| serde_json::from_value(word.into()))
}

/// A time with no offset is local.
fn since(text: &str) -> Result<Time, &'static str> {
    let local = || text.parse::<DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok();
    waybill_config::parse_duration(text)
        .map(|ago| Timestamp::now().checked_sub(ago).unwrap_or(Timestamp::UNIX_EPOCH))
        .or_else(|| text.parse().ok())
        .or_else(|| Some(local()?.timestamp()))
        .map(Time::from)
        .ok_or("write a duration such as 30m, 2h or 7d, or a time such as 2030-01-31T09:00")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn since_takes_a_duration_a_time_or_a_day() {
        assert_eq!(since("1970-01-01T01:00:01+01:00"), Ok(Time(1000)));
        assert!(since("2h").unwrap() < since("1h").unwrap());
        assert!(since("2030-01-31").unwrap() < since("2030-01-31 09:00").unwrap());
        assert!(since("yesterday").is_err());
    }
}

//! The date functoids, in the machine's time zone.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};
use smol_str::SmolStr;
use waybill_xslt::Value;

use super::{number, or_empty};

/// The invariant culture's common forms. A two-digit year is tried first, since `%Y` would take it too.
const DATES: [&str; 14] = [
    "%m/%d/%y",
    "%m/%d/%Y",
    "%m-%d-%Y",
    "%m.%d.%Y",
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%a, %d %b %Y",
];
const TIMES: [&str; 5] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S GMT"];

pub(super) fn now(format: &str) -> Value {
    ZonedDateTime::now().strftime(format).to_string().into()
}

pub(super) fn parse(text: &str) -> Option<Date> {
    let text = text.trim();
    let is_time = |text| TIMES.iter().any(|form| Time::strptime(form, text).is_ok());
    let date = |text: &str| {
        let mut dates = DATES.iter().filter_map(|form| Date::strptime(form, text).ok());
        dates.find(|date| date.year() > 99 || text.starts_with("00") && date.year() > 0)
    };
    // No date is this long, and each space is tried as the start of a time.
    if text.len() > 64 {
        return None;
    }
    if let Ok(instant) = text.parse::<Timestamp>() {
        return Some(instant.to_zoned_datetime(TimeZone::system()).date());
    }
    let mut splits = text.match_indices([' ', 'T']).map(|(at, _)| at);
    date(text)
        .or_else(|| date(&text[..splits.find(|at| is_time(&text[at + 1..]))?]))
        .or_else(|| is_time(text).then(|| ZonedDateTime::now().date()))
}

pub(super) fn add_days(inputs: &[SmolStr]) -> Value {
    let days = number::whole(&inputs[1]).and_then(|days| Span::new().try_days(days).ok());
    let sum = parse(&inputs[0]).zip(days).and_then(|(date, days)| date.checked_add(days).ok());
    or_empty(sum.map(|date| date.to_string()))
}

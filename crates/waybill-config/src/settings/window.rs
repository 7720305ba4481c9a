//! Service windows, and how their times, days, dates and zones are read.

use jiff::civil::{Date, Time, Weekday};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// The hours in which a location receives or a destination is used.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Window {
    /// When the window opens, such as `22:00` or `22:00:30`. The default is midnight.
    #[serde(default, deserialize_with = "time")]
    #[schemars(with = "String", skip_serializing)]
    pub from: Time,
    /// When it closes: on the next day if earlier than `from`. Equal to `from`, it means all day. The default is
    /// midnight.
    #[serde(default, deserialize_with = "time")]
    #[schemars(with = "String", skip_serializing)]
    pub to: Time,
    /// The time zone, by its IANA name, such as `Europe/Oslo`. The default is `UTC`.
    #[serde(default = "utc", deserialize_with = "zone")]
    #[schemars(with = "String", skip_serializing)]
    pub zone: TimeZone,
    /// The days on which it opens. The default is every day.
    #[serde(default = "every_day", deserialize_with = "days")]
    #[schemars(with = "Vec<Day>", skip_serializing)]
    pub days: Vec<Weekday>,
    /// The first day on which it opens, such as `2030-01-31`.
    #[serde(default, deserialize_with = "date")]
    #[schemars(with = "Option<String>", skip_serializing)]
    pub start_date: Option<Date>,
    /// The last day on which it opens.
    #[serde(default, deserialize_with = "date")]
    #[schemars(with = "Option<String>", skip_serializing)]
    pub stop_date: Option<Date>,
}

/// Always open.
impl Default for Window {
    fn default() -> Self {
        Self {
            from: Time::midnight(),
            to: Time::midnight(),
            zone: utc(),
            days: every_day(),
            start_date: None,
            stop_date: None,
        }
    }
}

fn utc() -> TimeZone {
    TimeZone::UTC
}

fn every_day() -> Vec<Weekday> {
    Weekday::Monday.cycle_forward().take(7).collect()
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

// The deserializer knows these newtypes by name, and has a stand-in for each.
#[derive(Deserialize)]
struct TimeText(String);
#[derive(Deserialize)]
struct ZoneText(String);
#[derive(Deserialize)]
struct DateText(String);

fn time<'de, D: Deserializer<'de>>(from: D) -> Result<Time, D::Error> {
    let text = TimeText::deserialize(from)?.0;
    Time::strptime("%H:%M", &text).or_else(|_| Time::strptime("%H:%M:%S", &text)).map_err(|_| {
        D::Error::custom("this is not a time of day\nwrite one from 00:00 to 23:59:59")
    })
}

fn zone<'de, D: Deserializer<'de>>(from: D) -> Result<TimeZone, D::Error> {
    let zone = TimeZone::get(&ZoneText::deserialize(from)?.0).ok();
    zone.filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        D::Error::custom("unknown time zone\nwrite an IANA name, such as Europe/Oslo or UTC")
    })
}

fn days<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Weekday>, D::Error> {
    let days = Vec::<Day>::deserialize(from)?;
    Ok(days.into_iter().map(|day| Weekday::Monday.wrapping_add(day as i8)).collect())
}

fn date<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Date>, D::Error> {
    let date = Option::<DateText>::deserialize(from)?.map(|text| Date::strptime("%F", text.0));
    date.transpose().map_err(|_| {
        D::Error::custom("this is not a date\nwrite year, month and day, such as 2030-01-31")
    })
}

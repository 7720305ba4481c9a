use jiff::civil::{self, Date, Weekday};
use jiff::tz::TimeZone;

use crate::Time;

/// A daily service window, by the clocks of its zone. One that ends at or before its start spans midnight.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub from: civil::Time,
    pub to: civil::Time,
    pub zone: TimeZone,
    /// The days on which it opens. None means all.
    pub days: Vec<Weekday>,
    pub first_date: Option<Date>,
    pub last_date: Option<Date>,
}

impl Window {
    pub fn is_open(&self, now: Time) -> bool {
        let local = self.zone.to_datetime(now.timestamp());
        let opened_on =
            match (local.time() >= self.from, local.time() < self.to, self.from < self.to) {
                (true, true, _) | (true, false, false) => Some(local.date()),
                (false, true, false) => local.date().yesterday().ok(),
                _ => None,
            };
        opened_on.is_some_and(|date| {
            (self.days.is_empty() || self.days.contains(&date.weekday()))
                && self.first_date.is_none_or(|first| date >= first)
                && self.last_date.is_none_or(|last| date <= last)
        })
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    #[test]
    fn a_night_belongs_to_the_day_that_it_begins_on_and_follows_summer_time() {
        let friday_night = Window {
            from: civil::time(22, 0, 0, 0),
            to: civil::time(6, 0, 0, 0),
            zone: TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap(),
            days: vec![Weekday::Friday],
            first_date: None,
            last_date: None,
        };
        for (utc, open) in [
            ("2027-01-01T20:59:59Z", false),
            ("2027-01-01T21:00:00Z", true),
            ("2027-01-02T04:59:59Z", true),
            ("2027-01-02T05:00:00Z", false),
            ("2027-01-02T21:00:00Z", false),
            ("2027-07-02T20:00:00Z", true),
        ] {
            assert_eq!(
                friday_night.is_open(utc.parse::<Timestamp>().unwrap().into()),
                open,
                "{utc}"
            );
        }
    }
}

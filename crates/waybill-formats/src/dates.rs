//! Dates and times spelled by a .NET pattern, such as `dd.MM.yyyy HH:mm`.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    Date,
    Time,
    DateTime,
}

#[derive(Clone, Debug)]
pub(crate) struct DateFormat {
    pub pattern: String,
    pub moment: Moment,
    strftime: String,
}

impl DateFormat {
    /// The error is the part of the pattern that is not supported.
    pub fn new(pattern: &str, moment: Moment) -> Result<Self, String> {
        let (mut strftime, mut rest) = (String::new(), pattern);
        while let Some(first) = rest.chars().next() {
            let (run, after) = rest.split_at(rest.len() - rest.trim_start_matches(first).len());
            if matches!(first, '\'' | '"') {
                let (literal, after) = rest[1..].split_once(first).ok_or(rest)?;
                strftime += &literal.replace('%', "%%");
                rest = after;
                continue;
            }
            strftime += &match run {
                "yyyy" => "%Y".into(),
                "yy" => "%y".into(),
                "MMMM" => "%B".into(),
                "MMM" => "%b".into(),
                "MM" => "%m".into(),
                "M" => "%-m".into(),
                "dddd" => "%A".into(),
                "ddd" => "%a".into(),
                "dd" => "%d".into(),
                "d" => "%-d".into(),
                "HH" => "%H".into(),
                "H" => "%-H".into(),
                "hh" => "%I".into(),
                "h" => "%-I".into(),
                "mm" => "%M".into(),
                "m" => "%-M".into(),
                "ss" => "%S".into(),
                "s" => "%-S".into(),
                "tt" => "%p".into(),
                "zzz" => "%:z".into(),
                _ if first == 'f' => format!("%{}f", run.len()),
                _ if "yMdHhmstzFgK%\\".contains(first) => return Err(run.into()),
                _ => run.to_owned(),
            };
            rest = after;
        }
        Ok(DateFormat { pattern: pattern.into(), moment, strftime })
    }

    /// The ISO 8601 form of `text`, and whether it has a zone.
    pub fn read(&self, text: &str) -> Option<(String, bool)> {
        let parsed = BrokenDownTime::parse(&self.strftime, text).ok()?;
        // Otherwise `24` under `yyyy` would be the year 24.
        if parsed.year().is_some_and(|year| year < 1000) && !text.contains("000") {
            return None;
        }
        let iso = match self.moment {
            Moment::Date => return Some((parsed.to_date().ok()?.to_string(), false)),
            Moment::Time => parsed.to_time().ok()?.to_string(),
            Moment::DateTime => parsed.to_datetime().ok()?.to_string(),
        };
        let zone = parsed.offset().and_then(|_| parsed.to_string("%:z").ok());
        Some((iso + zone.as_deref().unwrap_or(""), zone.is_some()))
    }

    /// Spells an ISO 8601 value as it stands, in its own zone.
    pub fn write(&self, iso: &str) -> Option<String> {
        let whole = match self.moment {
            Moment::Date => format!("{}T00:00{}", iso.get(..10)?, iso.get(10..)?),
            Moment::Time => format!("{}T{iso}", Date::ZERO),
            Moment::DateTime => iso.to_owned(),
        };
        let pieces = Pieces::parse(&whole).ok()?;
        let mut time =
            BrokenDownTime::from(pieces.date().to_datetime(pieces.time().unwrap_or(Time::MIN)));
        time.set_offset(Some(pieces.to_numeric_offset().unwrap_or(Offset::UTC)));
        time.to_string(&self.strftime).ok()
    }
}

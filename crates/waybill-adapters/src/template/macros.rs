//! BizTalk's file name macros.

use std::borrow::Cow;

use jiff::ZonedDateTime;
use jiff::tz::{Offset, TimeZone};
use waybill_config::Problem;
use waybill_core::{Message, names};

use super::{Field, property};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Macro {
    MessageId,
    SourceFileName,
    SourceParty,
    Utc(&'static str),
    /// Followed by the offset from UTC.
    Local(&'static str),
}

const DATE_AND_TIME: &str = "%Y-%m-%dT%H%M%S";
const TIME: &str = "%H%M%S";

const MACROS: [(&str, Macro); 8] = [
    ("MessageID", Macro::MessageId),
    ("SourceFileName", Macro::SourceFileName),
    ("datetime", Macro::Utc(DATE_AND_TIME)),
    ("datetime_bts2000", Macro::Utc("%Y%m%d%H%M%S%1f")),
    ("datetime.tz", Macro::Local(DATE_AND_TIME)),
    ("time", Macro::Utc(TIME)),
    ("time.tz", Macro::Local(TIME)),
    ("SourceParty", Macro::SourceParty),
];

pub(super) fn named(name: &str) -> Result<Field, Problem> {
    let found = MACROS.iter().find(|(known, _)| *known == name);
    found.map(|&(name, meaning)| Field::Macro(name, meaning)).ok_or_else(|| {
        let known = MACROS.map(|(known, _)| format!("%{known}%")).join(", ");
        Problem::error(format!("there is no macro `%{name}%`"))
            .help(format!("use one of {known}; for a literal `%`, write `%%`"))
    })
}

impl Macro {
    /// Times are the message's own, so that a retry names the same file.
    pub(super) fn value(self, message: &Message) -> Result<Cow<'_, str>, String> {
        let received = message.received.timestamp();
        Ok(match self {
            Macro::MessageId => message.id.to_string().into(),
            Macro::SourceFileName => {
                let path = property(message, &names::FILE_RECEIVED_FILE_NAME)?;
                path.rsplit('/').next().unwrap_or_default().to_owned().into()
            }
            Macro::SourceParty => property(message, &names::SOURCE_PARTY_ID)?,
            Macro::Utc(format) => received.strftime(format).to_string().into(),
            Macro::Local(format) => {
                with_offset(&received.to_zoned_datetime(TimeZone::system()), format).into()
            }
        })
    }
}

/// BizTalk does not pad the offset's hour: `+530`.
pub(super) fn with_offset(time: &ZonedDateTime, format: &str) -> String {
    let minutes = time.offset().duration_since(Offset::UTC).as_mins();
    let sign = if minutes < 0 { '-' } else { '+' };
    format!("{}{sign}{}{:02}", time.strftime(format), minutes.abs() / 60, minutes.abs() % 60)
}

//! Giving a cell the type that the schema gives its column. Nothing is guessed.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::DateTime;
use serde_json::Value;
use waybill_config::{CsvStep, Problem};

use crate::dates::{DateFormat, Moment};

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Text,
    Number,
    Boolean,
    Date,
    DateTime,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ColumnType {
    kind: Kind,
    nullable: bool,
}

pub(super) enum Typed<'a> {
    Text(Cow<'a, str>),
    /// A number or a boolean, as JSON writes it.
    Literal(String),
    Null,
    Absent,
}

pub(super) struct Spelling {
    decimal: char,
    thousands: Option<String>,
    date: Option<DateFormat>,
    datetime: Option<DateFormat>,
}

impl ColumnType {
    /// `parts` are the subschemas that speak of the column.
    pub fn of(parts: &[&Value]) -> ColumnType {
        let says = |key: &str, word: &str| {
            parts.iter().any(|part| match &part[key] {
                Value::Array(words) => words.iter().any(|each| each == word),
                one => one == word,
            })
        };
        let lists = |is: fn(&Value) -> bool| {
            parts.iter().any(|part| {
                part["enum"].as_array().into_iter().flatten().chain(part.get("const")).any(is)
            })
        };
        let kind = match () {
            _ if says("format", "date") => Kind::Date,
            _ if says("format", "date-time") => Kind::DateTime,
            _ if says("type", "string") => Kind::Text,
            _ if says("type", "number") || says("type", "integer") => Kind::Number,
            _ if says("type", "boolean") => Kind::Boolean,
            _ if lists(Value::is_string) => Kind::Text,
            _ if lists(Value::is_number) => Kind::Number,
            _ if lists(Value::is_boolean) => Kind::Boolean,
            _ => Kind::Text,
        };
        ColumnType { kind, nullable: says("type", "null") || lists(Value::is_null) }
    }
}

impl Spelling {
    pub fn new(settings: &CsvStep, has_schema: bool) -> Result<Self, Problem> {
        let CsvStep { decimal, thousands, date_format, datetime_format, .. } = settings;
        let given = [
            ("decimal", decimal),
            ("thousands", thousands),
            ("date_format", date_format),
            ("datetime_format", datetime_format),
        ];
        if let Some((key, _)) = given.iter().find(|(_, value)| value.is_some() && !has_schema) {
            return Err(Problem::error("with no schema, every value stays text")
                .help("type the columns in a JSON Schema, and name it in `schema`")
                .at([*key]));
        }
        let decimal = super::decimal(decimal.as_deref())?;
        if thousands
            .as_ref()
            .is_some_and(|mark| mark.chars().count() != 1 || mark.starts_with(decimal))
        {
            return Err(Problem::error("this is one character, and not the decimal separator")
                .help("write one such as `\" \"`, or set `decimal` too")
                .at(["thousands"]));
        }
        let format = |key: &str, pattern: &Option<String>, moment| {
            pattern.as_ref().map(|pattern| DateFormat::new(pattern, moment)).transpose().map_err(
                |part| {
                    Problem::error(format!("`{part}` is not supported in a date format"))
                        .help("write one such as `dd.MM.yyyy HH:mm:ss`")
                        .at([key])
                },
            )
        };
        Ok(Spelling {
            decimal,
            thousands: thousands.clone(),
            date: format("date_format", date_format, Moment::Date)?,
            datetime: format("datetime_format", datetime_format, Moment::DateTime)?,
        })
    }

    /// The error is the rule that the cell breaks.
    pub fn read<'a>(&self, cell: Cow<'a, str>, column: ColumnType) -> Result<Typed<'a>, String> {
        let text = cell.trim();
        let unlike = |format: &Option<DateFormat>, iso, key| {
            let pattern = format.as_ref().map_or(iso, |format| format.pattern.as_str());
            format!(
                "the value is not a date spelled `{pattern}`; the step's `{key}` sets the spelling"
            )
        };
        match column.kind {
            Kind::Text if !(cell.is_empty() && column.nullable) => Ok(Typed::Text(cell)),
            _ if text.is_empty() && column.nullable => Ok(Typed::Null),
            Kind::Text => Ok(Typed::Text(cell)),
            _ if text.is_empty() => Ok(Typed::Absent),
            Kind::Number => self.number(text).map(Typed::Literal).ok_or_else(|| {
                format!("the value is not a number with `{}` before its decimals; the step's `decimal` and `thousands` set the spelling", self.decimal)
            }),
            Kind::Boolean => match text.to_ascii_lowercase().as_str() {
                "true" | "yes" | "1" => Ok(Typed::Literal("true".into())),
                "false" | "no" | "0" => Ok(Typed::Literal("false".into())),
                _ => Err("the value is not true, false, yes, no, 1 or 0".into()),
            },
            Kind::Date => match &self.date {
                Some(format) => format.read(text).map(|(iso, _)| iso),
                None => text.parse::<jiff::civil::Date>().ok().map(|date| date.to_string()).filter(|iso| iso == text),
            }
            .map(|iso| Typed::Text(iso.into()))
            .ok_or_else(|| unlike(&self.date, "yyyy-MM-dd", "date_format")),
            Kind::DateTime => match &self.datetime {
                Some(format) => format.read(text).map(|(iso, zoned)| if zoned { iso } else { iso + "Z" }),
                None => (text.parse::<Timestamp>().map(|time| time.to_string()))
                    .or_else(|_| text.parse::<DateTime>().map(|time| format!("{time}Z")))
                    .ok(),
            }
            .map(|iso| Typed::Text(iso.into()))
            .ok_or_else(|| unlike(&self.datetime, "yyyy-MM-ddTHH:mm:ss", "datetime_format")),
        }
    }

    fn number(&self, text: &str) -> Option<String> {
        let (whole, rest) = text.split_at(text.find(self.decimal).unwrap_or(text.len()));
        if self.decimal != '.' && self.thousands.as_deref() != Some(".") && text.contains('.') {
            return None;
        }
        let whole = match self.thousands.as_deref().filter(|mark| whole.contains(mark)) {
            None => Cow::Borrowed(whole),
            Some(mark) => {
                let digits = whole.trim_start_matches(['-', '+']);
                let mut lengths = digits.split(mark).map(str::len);
                let grouped =
                    matches!(lengths.next(), Some(1..=3)) && lengths.all(|length| length == 3);
                (grouped && !digits.starts_with('0')).then(|| whole.replace(mark, ""))?.into()
            }
        };
        crate::json::number(&(whole.into_owned() + &rest.replacen(self.decimal, ".", 1)))
    }
}

//! A problem whose place is known, and the wording of those that serde finds.

use std::fmt::{self, Display};

use serde::de::{self, Expected, Unexpected};

use crate::Problem;
use crate::tree::Place;

#[derive(Debug)]
pub(crate) struct Fault {
    pub problem: Box<Problem>,
    pub place: Option<Place>,
}

impl Fault {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { problem: Box::new(Problem::error(message).help(help)), place: None }
    }

    /// The first place given stays, so the innermost node wins as an error travels outwards.
    pub fn at(mut self, place: Place) -> Self {
        self.place.get_or_insert(place);
        self
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem.fmt(f)
    }
}

impl std::error::Error for Fault {}

/// No message quotes a value, which may be a substituted secret.
impl de::Error for Fault {
    /// A second line is the cure.
    fn custom<T: Display>(message: T) -> Self {
        let text = message.to_string();
        match text.split_once('\n') {
            Some((message, help)) => Self::new(message, help),
            // The one foreign type among the settings is `SocketAddr`.
            None => Self::new(
                text,
                "write an IP address and a port, such as 127.0.0.1:8740 or \"[::1]:8740\"",
            ),
        }
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Unit => "nothing",
            Unexpected::Seq => "a list",
            Unexpected::Map => "a map",
            _ => "a single value",
        };
        Self::new(
            format!("expected {expected}, but found {found}"),
            format!("write {expected} here"),
        )
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::new("this value is out of range", format!("write {expected} here"))
    }

    fn unknown_variant(found: &str, allowed: &'static [&'static str]) -> Self {
        Self::new("unknown choice", suggest(found, allowed, "choose one of"))
    }

    fn unknown_field(found: &str, allowed: &'static [&'static str]) -> Self {
        Self::new(
            format!("unknown key `{}`", found.escape_debug()),
            suggest(found, allowed, "the keys here are"),
        )
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format!("the key `{key}` is missing"), format!("add `{key}: …` here"))
    }
}

pub(crate) fn suggest(found: &str, allowed: &[&str], introduction: &str) -> String {
    let found = found.to_lowercase();
    let likeness =
        allowed.iter().map(|name| (strsim::normalized_damerau_levenshtein(&found, name), name));
    match likeness.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, name)) if likeness >= 0.6 => format!("did you mean `{name}`?"),
        Some(_) => format!("{introduction} {}", quoted_list(allowed)),
        None => "remove it: this takes no settings".into(),
    }
}

pub(crate) fn quoted_list(names: &[&str]) -> String {
    format!("`{}`", names.join("`, `"))
}

//! The settings that the disassemblers share.

use waybill_config::{IndexMap, Problem};
use waybill_core::{MAX_PROMOTED_CHARS, Name, Value};

use crate::encoding::Encoding;

pub(crate) fn encoding(label: Option<&str>) -> Result<Option<Encoding>, Problem> {
    let known = |label: &str| {
        Encoding::for_label(label).ok_or_else(|| {
            Problem::error(format!("`{label}` is not a known encoding"))
                .help("write one such as `utf-8`, `utf-16le`, `windows-1252` or `shift_jis`")
                .at(["encoding"])
        })
    };
    label.map(known).transpose()
}

pub(crate) fn message_type(name: Option<&str>) -> Result<Option<Value>, Problem> {
    if name.is_some_and(|name| !(1..=MAX_PROMOTED_CHARS).contains(&name.chars().count())) {
        let message = format!("a message type has 1 to {MAX_PROMOTED_CHARS} characters");
        return Err(Problem::error(message).help("write a name, such as `Order`").at(["type"]));
    }
    Ok(name.map(Value::from))
}

/// Reads each entry of `promote` with `parse`, which takes the property and the text of its path.
pub(crate) fn promotions<T>(
    promote: &IndexMap<String, String>,
    parse: impl Fn(Name, &str) -> Result<T, Problem>,
) -> Result<Vec<T>, Problem> {
    let entry = |key: &str, path| {
        let name = Name::new(key);
        if name.is_reserved() {
            return Err(Problem::error(format!("only Waybill sets `{name}`"))
                .help("promote to a prefix of your own; `type` sets the message type"));
        }
        parse(name, path)
    };
    promote
        .iter()
        .map(|(key, path)| entry(key, path).map_err(|problem| problem.at(["promote", key])))
        .collect()
}

//! All that commands print goes through here, so that no control character reaches a terminal
//! and a reader that has gone is no error.

mod table;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::{Display, Write as _};
use std::io::{self, BufRead, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use waybill_core::Time;
use waybill_engine::FailureView;

pub use table::Table;

/// Prints a line on standard output.
pub fn say(text: impl Display) -> Result<()> {
    write(format!("{}\n", printable(&text.to_string())).as_bytes()).map(drop)
}

/// Prints a line on standard error.
pub fn note(text: impl Display) {
    writeln!(io::stderr(), "{}", printable(text.to_string().trim_end())).ok();
}

/// One line for a program, indented for a terminal.
pub fn json(value: &impl Serialize) -> Result<()> {
    let on_terminal = io::stdout().is_terminal();
    say(if on_terminal {
        serde_json::to_string_pretty(value)
    } else {
        serde_json::to_string(value)
    }?)
}

/// Copies to standard output until either side ends. Anything but a terminal gets the exact bytes.
pub fn stream(mut source: impl BufRead) -> Result<()> {
    const BROKEN: &str = "the broker's answer broke off";
    if io::stdout().is_terminal() {
        for line in source.split(b'\n') {
            say(String::from_utf8_lossy(&line.context(BROKEN)?).trim_end_matches('\r'))?;
        }
        return Ok(());
    }
    loop {
        let chunk = source.fill_buf().context(BROKEN)?;
        let length = chunk.len();
        if length == 0 || !write(chunk)? {
            return Ok(());
        }
        source.consume(length);
    }
}

/// Says whether anyone is still reading.
fn write(bytes: &[u8]) -> Result<bool> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write to standard output"),
    }
}

/// Escapes what a terminal would obey. The escapes are JSON's, so JSON keeps its meaning.
fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || character.is_control() && !matches!(character, '\n' | '\t') {
            write!(safe, "\\u{:04x}", u32::from(character)).ok();
        } else {
            safe.push(character);
        }
    }
    safe
}

/// `1 item`, `2 items`.
pub fn count(number: impl Display, noun: &str) -> String {
    match number.to_string().as_str() {
        "1" => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

pub fn local_time(time: Time) -> String {
    time.timestamp().to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// The name that a value has in JSON.
pub fn word(value: impl Serialize) -> String {
    match serde_json::to_value(value).unwrap_or_default() {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    }
}

pub fn failure(failure: &FailureView) -> String {
    format!("{} at {}: {}", failure.code, failure.stage.as_str(), failure.description)
}

/// A path or name as it must be typed in a shell.
pub fn quoted(word: impl AsRef<OsStr>) -> String {
    shlex::try_quote(&word.as_ref().to_string_lossy()).unwrap_or_default().into_owned()
}

/// A context, from its JSON text, which keeps every digit of a decimal.
pub fn context(json: &str) -> Result<Table> {
    #[derive(Deserialize)]
    struct Property {
        value: Box<RawValue>,
        promoted: bool,
    }
    let mut table = Table::plain().indented();
    for (name, Property { value, promoted }) in serde_json::from_str::<BTreeMap<String, _>>(json)? {
        let text = serde_json::from_str(value.get()).unwrap_or_else(|_| value.to_string());
        table.row([name.as_str(), if promoted { "promoted" } else { "" }, &text]);
    }
    Ok(table)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_shown_and_not_obeyed() {
        assert_eq!(printable("a\x1b[2J\r\u{9b}\u{202e}é\n"), "a\\u001b[2J\\u000d\\u009b\\u202eé\n");
    }

    #[test]
    fn json_means_the_same_once_it_is_printable() {
        let text = "\\\u{7f}\u{9b}\x1b\u{202e}";
        let printed = printable(&serde_json::to_string(text).unwrap());
        assert_eq!(serde_json::from_str::<String>(&printed).unwrap(), text);
    }
}

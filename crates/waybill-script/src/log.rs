//! A script's lines in the broker's log.

use waybill_core::MessageId;

const MAX_LINE: usize = 2048;
const MAX_LINES: u32 = 100;

/// The log of one message.
pub(crate) struct Log {
    pub message: MessageId,
    pub lines: u32,
}

impl Log {
    pub fn write(&mut self, script: &str, level: &str, text: &str) {
        self.lines = self.lines.saturating_add(1);
        let id = self.message;
        if self.lines == MAX_LINES + 1 {
            tracing::warn!(script, %id, "the script logged over {MAX_LINES} lines; the rest are dropped");
        } else if self.lines <= MAX_LINES {
            let text = one_line(text, MAX_LINE);
            match level {
                "error" => tracing::error!(script, %id, "{text}"),
                "warn" => tracing::warn!(script, %id, "{text}"),
                _ => tracing::info!(script, %id, "{text}"),
            }
        }
    }
}

/// Cuts text to about `limit` bytes, and escapes what could forge a log line or drive a terminal.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    let mut line = String::new();
    for character in text.chars() {
        if line.len() >= limit {
            line.push('…');
            break;
        } else if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

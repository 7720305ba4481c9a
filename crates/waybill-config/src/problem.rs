//! A fault in a configuration, addressed by the path of its setting.

use std::fmt;

use serde::Serialize;

/// Whether a problem stops the configuration from being used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

/// A fault in a configuration. `Sources::locate` finds its file and line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub severity: Severity,
    /// Keys from the top of the file, with list indexes as digits: `["send_ports", "billing", "filter"]`.
    pub path: Vec<String>,
    /// A byte offset within the setting's text.
    pub offset: Option<usize>,
    pub message: String,
    /// The cure.
    pub help: Option<String>,
}

impl Problem {
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            path: Vec::new(),
            offset: None,
            message: message.into(),
            help: None,
        }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Sets the path.
    #[must_use]
    pub fn at(mut self, path: impl IntoIterator<Item = impl ToString>) -> Self {
        self.path.clear();
        self.under(path)
    }

    /// Puts `prefix` in front of the path.
    #[must_use]
    pub fn under(mut self, prefix: impl IntoIterator<Item = impl ToString>) -> Self {
        self.path.splice(0..0, prefix.into_iter().map(|key| key.to_string()));
        self
    }

    /// Points at a byte within the setting's text.
    #[must_use]
    pub fn offset(mut self, offset: usize) -> Self {
        self.offset = Some(offset);
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path.join("."))?;
        }
        f.write_str(&self.message)?;
        self.help.as_ref().map_or(Ok(()), |help| write!(f, " ({help})"))
    }
}

impl std::error::Error for Problem {}

//! What can go wrong, and where.

use std::fmt;
use std::sync::Arc;

use crate::host::Call;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// A line of a stylesheet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The path within the stylesheet's folder.
    pub file: Arc<str>,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The stylesheet is unreadable, invalid, or uses something unsupported.
    Load,
    /// The stylesheet calls functions that the host lacks: see [`Error::missing_functions`].
    MissingFunctions,
    /// The source document is not acceptable XML.
    Source,
    /// An instruction failed.
    Run,
    /// A host function failed: see [`Error::detail`].
    Host,
    /// `xsl:message` ended the run: see [`Error::detail`].
    Terminated,
    /// The run passed one of its [`Limits`](crate::Limits).
    Limit,
}

/// A failure. It displays the place and the rule, and never a value from the source document.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
    detail: Option<String>,
    missing: Vec<Call>,
}

impl Error {
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The description, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// The text of a terminating `xsl:message` or of a host function's failure. It may hold document values.
    pub fn detail(&self) -> Option<&str> {
        self.0.detail.as_deref()
    }

    /// Every call that could not be linked.
    pub fn missing_functions(&self) -> &[Call] {
        &self.0.missing
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            place: None,
            detail: None,
            missing: Vec::new(),
        }))
    }

    pub(crate) fn load(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Load, message)
    }

    pub(crate) fn run(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Run, message)
    }

    pub(crate) fn missing(calls: Vec<Call>) -> Self {
        let list: Vec<_> = calls.iter().map(|call| format!("{call} at {}", call.place)).collect();
        let mut error = Self::new(
            ErrorKind::MissingFunctions,
            format!("missing functions: {}", list.join(", ")),
        );
        error.0.missing = calls;
        error
    }

    /// Sets the place, unless a more exact one is known.
    #[cold]
    pub(crate) fn at(mut self, place: &Place) -> Self {
        self.0.place.get_or_insert_with(|| place.clone());
        self
    }

    pub(crate) fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = Some(detail.into());
        self
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place() {
            Some(place) => write!(f, "{place}: {}", self.message()),
            None => f.write_str(self.message()),
        }
    }
}

// Written out so that the detail cannot reach a log through `{:?}`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

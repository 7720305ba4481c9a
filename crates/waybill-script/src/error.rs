use std::path::Path;

/// Why a script cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct LoadError {
    /// `FILE:LINE: cause`, or `FILE: cause` where no one line is at fault.
    pub message: String,
    /// The cure.
    pub help: String,
}

impl LoadError {
    pub(crate) fn new(file: &Path, line: Option<u64>, cause: &str, help: &str) -> Self {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        LoadError { message: format!("{}{line}: {cause}", file.display()), help: help.into() }
    }
}

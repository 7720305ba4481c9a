//! The settings of one run.

use std::path::Path;

use crate::error::{Error, ErrorKind, Result};
use crate::value::Value;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub limits: Limits,
    /// Values for top-level `xsl:param`s, by `name` or `{namespace}name`.
    pub parameters: &'a [(&'a str, Value)],
    /// Drops the source's whitespace-only text outside `xml:space="preserve"`, as .NET's `XPathDocument` does.
    pub strip_whitespace: bool,
    /// Lets the source have a DTD, whose external parts must lie in this folder. Without it, a `DOCTYPE` is refused.
    pub dtd_folder: Option<&'a Path>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Instructions run, expressions evaluated, nodes visited and 16-byte pieces of text made.
    pub steps: u64,
    /// Templates in progress at once.
    pub depth: usize,
    /// Bytes in the result, and in any one string or result tree fragment.
    pub output_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { steps: 1_000_000_000, depth: 20_000, output_bytes: 512 << 20 }
    }
}

impl Limits {
    #[inline]
    pub(crate) fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes <= self.output_bytes {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Limit,
            format!("the output passed the limit of {} bytes", self.output_bytes),
        ))
    }
}

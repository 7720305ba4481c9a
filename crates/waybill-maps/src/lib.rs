//! Maps in XSLT, and BizTalk's `.btm` maps.
//!
//! A [`MapSource`] is a stylesheet: read from a file, or compiled from a `.btm` by `btm`. Linking gives each function
//! that it calls to one of the built-in `functoids` or to the JavaScript file beside it (`functions`), and makes an [`XmlMap`].

mod btm;
mod functions;
mod functoids;
mod map;
mod source;
mod step;

pub use btm::{Node, NodeKind, source_tree};
pub use map::{Mapped, XmlMap};
pub use source::MapSource;
pub use step::port_map;

use std::fmt::Display;
use std::path::Path;

/// Why a map cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct LoadError {
    pub message: String,
    /// The cure, where the message does not imply it.
    pub help: Option<String>,
}

impl LoadError {
    fn new(file: &Path, cause: impl Display) -> Self {
        LoadError { message: format!("{}: {cause}", file.display()), help: None }
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(extension))
}

/// Whether the file's name is that of a map that this crate runs.
pub fn is_xml_map(path: &Path) -> bool {
    ["xsl", "xslt", "btm"].iter().any(|extension| has_extension(path, extension))
}

fn read_xml(path: &Path) -> Result<String, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("cannot be read: {error}"))?;
    Ok(waybill_xslt::decode(&bytes).map_err(|error| error.to_string())?.into_owned())
}

fn message_type(namespace: &str, root: &str) -> String {
    if namespace.is_empty() { root.into() } else { [namespace, "#", root].concat() }
}

//! The steps of a send pipeline.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{CsvAssembleStep, FlatFileAssembleStep, JsonAssembleStep, SmimeEncodeStep};

/// One step of a send pipeline. A step with no settings can be written as its name alone.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SendStep {
    /// Assembles XML.
    Xml(XmlAssembleStep),
    /// Assembles a flat file.
    FlatFile(FlatFileAssembleStep),
    /// Assembles CSV.
    Csv(CsvAssembleStep),
    /// Turns XML into JSON.
    Json(JsonAssembleStep),
    /// Passes the message through the function that this JavaScript file exports.
    Script(PathBuf),
    /// Signs and encrypts.
    Smime(SmimeEncodeStep),
}

impl SendStep {
    /// The step's key in the configuration.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Xml(_) => "xml",
            Self::FlatFile(_) => "flat_file",
            Self::Csv(_) => "csv",
            Self::Json(_) => "json",
            Self::Script(_) => "script",
            Self::Smime(_) => "smime",
        }
    }
}

/// Writes context properties into a document, and gives it its envelope, declaration and encoding.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct XmlAssembleStep {
    /// The message type (`namespace#Root`) or schema file (`*.xsd`) of an envelope to put the document in.
    pub envelope: Option<String>,
    /// Starts the document with an XML declaration.
    pub declaration: bool,
    /// Starts the document with a byte order mark, where its encoding has one.
    pub bom: bool,
    /// The character encoding to write, such as `utf-16`. The default is UTF-8.
    pub encoding: Option<String>,
    /// Processing instructions to put before the root element.
    pub processing_instructions: Vec<String>,
    /// Lets a well-formed document pass when no schema is known for its message type.
    pub allow_unrecognized: bool,
}

impl Default for XmlAssembleStep {
    fn default() -> Self {
        Self {
            envelope: None,
            declaration: true,
            bom: true,
            encoding: None,
            processing_instructions: Vec::new(),
            allow_unrecognized: false,
        }
    }
}

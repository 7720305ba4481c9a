//! The steps of a receive pipeline.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{CsvStep, FlatFileStep, JsonToXmlStep, SmimeDecodeStep};

/// One step of a receive pipeline. A step with no settings can be written as its name alone.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReceiveStep {
    /// Decrypts and verifies.
    Smime(SmimeDecodeStep),
    /// Turns JSON into XML.
    JsonToXml(JsonToXmlStep),
    /// Disassembles a flat file.
    FlatFile(FlatFileStep),
    /// Disassembles CSV.
    Csv(CsvStep),
    /// Disassembles XML.
    Xml(XmlStep),
    /// Disassembles JSON or JSON Lines.
    Json(JsonStep),
    /// Splits text at line ends.
    Lines(LinesStep),
    /// Validates each document.
    Validate(ValidateStep),
    /// Finds the party that sent the message.
    ResolveParty(ResolvePartyStep),
    /// Passes the message through the function that this JavaScript file exports.
    Script(PathBuf),
}

impl ReceiveStep {
    /// The step's key in the configuration.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Smime(_) => "smime",
            Self::JsonToXml(_) => "json_to_xml",
            Self::FlatFile(_) => "flat_file",
            Self::Csv(_) => "csv",
            Self::Xml(_) => "xml",
            Self::Json(_) => "json",
            Self::Lines(_) => "lines",
            Self::Validate(_) => "validate",
            Self::ResolveParty(_) => "resolve_party",
            Self::Script(_) => "script",
        }
    }
}

/// Finds a document's schema, splits an envelope, validates and promotes properties.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct XmlStep {
    /// The message types (`namespace#Root`) or schema files (`*.xsd`) to accept. Empty accepts every loaded schema.
    pub schemas: Vec<String>,
    /// Lets a well-formed document pass when no schema is known for its message type.
    pub allow_unrecognized: bool,
    /// A bad document fails alone. Otherwise it fails the whole interchange.
    pub recoverable: bool,
    /// With `recoverable`, more failures than this fail the whole interchange, once.
    pub max_failures: Option<u64>,
    /// Validates each document whose schema is known.
    pub validate: bool,
    /// Properties to promote, each with the XPath of its value.
    pub promote: IndexMap<String, String>,
    /// The message type to give documents, in place of `namespace#Root`.
    pub r#type: Option<String>,
    /// The character encoding of the body, such as `windows-1252`.
    pub encoding: Option<String>,
    /// Splits an envelope into its documents. With `false` the envelope stays whole and its properties are promoted.
    pub unwrap: bool,
}

impl Default for XmlStep {
    fn default() -> Self {
        Self {
            schemas: Vec::new(),
            allow_unrecognized: false,
            recoverable: false,
            max_failures: None,
            validate: true,
            promote: IndexMap::new(),
            r#type: None,
            encoding: None,
            unwrap: true,
        }
    }
}

/// Checks that the body is JSON and promotes properties.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct JsonStep {
    /// The message type to give documents.
    pub r#type: Option<String>,
    /// Properties to promote, each with the JSON Pointer of its value.
    pub promote: IndexMap<String, String>,
    /// A bad document fails alone. Otherwise it fails the whole interchange.
    pub recoverable: bool,
    /// With `recoverable`, more failures than this fail the whole interchange, once.
    pub max_failures: Option<u64>,
    /// A JSON Schema file to validate each document by. The default is the loaded one that `type` names.
    pub schema: Option<PathBuf>,
    /// With `false`, documents are not validated even though their schema is known.
    pub validate: Option<bool>,
    /// The body is an array, and each of its items is a document.
    pub split: bool,
    /// As `split`, for the array at this JSON Pointer.
    pub split_at: Option<String>,
    /// Reads JSON Lines: each line is a document.
    pub lines: bool,
    /// The character encoding of the body, such as `windows-1252`.
    pub encoding: Option<String>,
}

/// Makes a document of each line, and parses nothing.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LinesStep {
    /// The message type to give documents.
    pub r#type: Option<String>,
    /// A bad line fails alone. Otherwise it fails the whole interchange.
    pub recoverable: bool,
    /// With `recoverable`, more failures than this fail the whole interchange, once.
    pub max_failures: Option<u64>,
    /// The character encoding of the body, such as `windows-1252`.
    pub encoding: Option<String>,
}

/// Validates each document against its schema.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ValidateStep {
    /// The message types (`namespace#Root`) or schema files (`*.xsd`) to accept. Empty accepts every loaded schema.
    pub schemas: Vec<String>,
    /// An invalid document fails alone. Otherwise it fails the whole interchange.
    pub recoverable: bool,
}

/// Sets `BTS.SourcePartyID` from the message's signature, or else from the sender's client certificate or token.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ResolvePartyStep {
    /// Fails a message whose sender is no known party.
    pub require: bool,
}

impl ReceiveStep {
    /// For a disassembler, whether its documents fail one by one. None for any other step.
    pub fn disassembles_recoverably(&self) -> Option<bool> {
        match self {
            Self::Xml(step) => Some(step.recoverable),
            Self::Json(step) => Some(step.recoverable),
            Self::Lines(step) => Some(step.recoverable),
            Self::Csv(step) => Some(step.recoverable),
            Self::FlatFile(step) => Some(step.recoverable),
            _ => None,
        }
    }

    pub fn max_failures(&self) -> Option<u64> {
        match self {
            Self::Xml(step) => step.max_failures,
            Self::Json(step) => step.max_failures,
            Self::Lines(step) => step.max_failures,
            Self::Csv(step) => step.max_failures,
            Self::FlatFile(step) => step.max_failures,
            _ => None,
        }
    }
}

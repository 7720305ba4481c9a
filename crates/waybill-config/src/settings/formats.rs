//! The steps for CSV, flat files and JSON conversion.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::yes;

/// Makes a JSON object of each row.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CsvStep {
    /// The message type to give rows.
    pub r#type: Option<String>,
    /// Properties to promote, each with the name of its column.
    pub promote: IndexMap<String, String>,
    /// A bad row fails alone. Otherwise it fails the whole file.
    pub recoverable: bool,
    /// With `recoverable`, more failures than this fail the whole file, once.
    pub max_failures: Option<u64>,
    /// The character encoding of the body, such as `windows-1252`.
    pub encoding: Option<String>,
    /// The character between fields. The default is the header's: comma, semicolon, tab or `|`.
    pub delimiter: Option<String>,
    /// Lines to pass over before the header.
    pub skip: u32,
    /// The names of the columns, for a file that has no header.
    pub columns: Vec<String>,
    /// A JSON Schema file that types and validates each row. The default is the loaded one that `type` names.
    pub schema: Option<PathBuf>,
    /// With `false`, the schema types rows and does not validate them.
    pub validate: Option<bool>,
    /// The decimal separator in typed numbers. The default is a point.
    pub decimal: Option<String>,
    /// The separator between thousands in typed numbers. The default is none.
    pub thousands: Option<String>,
    /// How columns of the format `date` are spelled, such as `dd.MM.yyyy`. The default is ISO 8601.
    pub date_format: Option<String>,
    /// How columns of the format `date-time` are spelled, such as `dd.MM.yyyy HH:mm`. The default is ISO 8601.
    pub datetime_format: Option<String>,
}

/// Writes a JSON object, or each object of an array, as a row under a header.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CsvAssembleStep {
    /// The keys to write, in order. The default is those of the first object.
    pub columns: Vec<String>,
    /// The character between fields.
    pub delimiter: String,
    /// Writes the header. A file that is appended to gets it once.
    pub header: bool,
    /// Starts with a byte order mark, by which spreadsheets know UTF-8.
    pub bom: bool,
    /// The character encoding to write. The default is UTF-8.
    pub encoding: Option<String>,
    /// The decimal separator in numbers. The default is a point.
    pub decimal: Option<String>,
    /// Puts `'` before text that a spreadsheet would run as a formula.
    pub escape_formulas: bool,
    /// Writes an error message as a row of `file`, `line`, `code`, `reason` and `record`.
    pub rejects: bool,
}

impl Default for CsvAssembleStep {
    fn default() -> Self {
        Self {
            columns: Vec::new(),
            delimiter: ",".into(),
            header: true,
            bom: false,
            encoding: None,
            decimal: None,
            escape_formulas: true,
            rejects: false,
        }
    }
}

/// Parses a flat file into XML documents, by a schema with BizTalk's annotations.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FlatFileStep {
    /// The schema file (`*.xsd`) or message type of one document.
    pub schema: String,
    /// The schema of a header before the documents.
    #[serde(default)]
    pub header: Option<String>,
    /// The schema of a trailer after the documents.
    #[serde(default)]
    pub trailer: Option<String>,
    /// Keeps the header, as XML, in each document's `XMLNORM.FlatFileHeaderDocument`.
    #[serde(default)]
    pub preserve_header: bool,
    /// A bad document fails alone. Otherwise it fails the whole file.
    #[serde(default)]
    pub recoverable: bool,
    /// With `recoverable`, more failures than this fail the whole file, once.
    #[serde(default)]
    pub max_failures: Option<u64>,
    /// Validates each document against the schema.
    #[serde(default = "yes")]
    pub validate: bool,
    /// Properties to promote, each with the XPath of its value in the header or a document.
    #[serde(default)]
    pub promote: IndexMap<String, String>,
    /// The message type to give documents, in place of `namespace#Root`.
    #[serde(default)]
    pub r#type: Option<String>,
    /// The character encoding of the body, in place of the schema's code page.
    #[serde(default)]
    pub encoding: Option<String>,
}

/// Writes an XML document as a flat file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct FlatFileAssembleStep {
    /// The schema file (`*.xsd`) or message type to write by. The default is the loaded one that declares the root.
    pub schema: Option<String>,
    /// The schema of a header to write first.
    pub header: Option<String>,
    /// The schema of a trailer to write last.
    pub trailer: Option<String>,
    /// The character encoding to write, in place of the schema's code page.
    pub encoding: Option<String>,
    /// Starts with a byte order mark, where the encoding has one.
    pub bom: bool,
}

/// Turns JSON into XML, for an `xml` step to follow.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JsonToXmlStep {
    /// The name of the root element.
    pub root: String,
    /// The namespace of the root element.
    #[serde(default)]
    pub namespace: Option<String>,
}

/// Turns an XML document into JSON. A body that is JSON already is only checked.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct JsonAssembleStep {
    /// Leaves out the object that is named for the root element.
    pub remove_root: bool,
}

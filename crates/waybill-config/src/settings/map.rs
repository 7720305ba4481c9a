//! The maps that a port or an orchestration applies.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::forms::{Form, Forms};

/// A map, chosen by a message's type. A path alone is short for `{ file: PATH }`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MapFile {
    /// The file that holds the map.
    pub file: PathBuf,
    /// The message type that the map takes, in place of the one that its file declares.
    pub from: Option<String>,
    /// The message type that the map gives, in place of the one that its file declares.
    pub to: Option<String>,
}

impl MapFile {
    /// A map whose types are those that its file declares.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), from: None, to: None }
    }
}

struct EitherForm(MapFile);

impl<'de> Deserialize<'de> for EitherForm {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(match from.deserialize_any(Forms::new("a path, or `{ file: PATH }`"))? {
            Form::Blank => MapFile::new(""),
            Form::Short(path) => MapFile::new(path),
            Form::Long(map) => map,
        }))
    }
}

pub(super) fn maps<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<MapFile>, D::Error> {
    Ok(Vec::<EitherForm>::deserialize(from)?.into_iter().map(|each| each.0).collect())
}

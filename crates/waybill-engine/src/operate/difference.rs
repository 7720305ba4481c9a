//! How a repaired message differs from what it was.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::TextDiff;
use waybill_core::{Body, Name, Property, PropertyRepair};

use super::Sight;
use super::excerpt::text_of;
use crate::{Engine, Error};

const MAX_DIFF: usize = 64 << 10;
/// After this the difference is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    /// A unified diff. None where the body is the same.
    pub body: Option<String>,
    pub properties: Vec<PropertyChange>,
}

/// Each value is written as in a filter, and is None where the property is absent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PropertyChange {
    pub name: Name,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Engine {
    /// From the original to the latest revision.
    pub fn difference(&self, id: &str, sight: &Sight) -> Result<Difference, Error> {
        let (_, message) = self.opened(id, sight)?;
        let original = message.original.as_ref().filter(|_| message.revision > 0);
        let repairs = message.repairs.unwrap_or_default();
        Ok(Difference::new(original.unwrap_or(&message.body), &message.body, &repairs.properties))
    }
}

impl Difference {
    pub(super) fn new(old: &Body, new: &Body, properties: &[PropertyRepair]) -> Self {
        let quoted = |side: &Option<Property>| side.as_ref().map(|side| side.value.quoted());
        let change = |PropertyRepair { name, was, is }: &PropertyRepair| PropertyChange {
            name: name.clone(),
            from: quoted(was),
            to: quoted(is),
        };
        Difference {
            body: (old != new).then(|| unified(old, new)),
            properties: properties.iter().map(change).collect(),
        }
    }
}

fn unified(old: &Body, new: &Body) -> String {
    let Some((from, to)) = text_of(old).zip(text_of(new)).filter(|(from, to)| from != to) else {
        return format!("{} bytes are replaced by {} bytes\n", old.size(), new.size());
    };
    let lines = TextDiff::configure().timeout(PATIENCE).diff_lines(from.as_str(), to.as_str());
    let mut diff = lines.unified_diff().missing_newline_hint(false).to_string();
    if diff.len() > MAX_DIFF {
        diff.truncate(diff.floor_char_boundary(MAX_DIFF));
        diff.push_str("\n… and more\n");
    }
    diff
}

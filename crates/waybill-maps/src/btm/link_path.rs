//! The paths by which a map names the nodes of its schemas.

use super::Result;

pub(super) struct Step<'a> {
    pub name: &'a str,
    pub namespace: Option<&'a str>,
    pub is_attribute: bool,
    /// Its place among siblings of the same name, from 1.
    pub position: Option<usize>,
}

impl Step<'_> {
    /// Whether it is a node that the Mapper shows and a document lacks, such as `<Sequence>`.
    pub fn is_group(&self) -> bool {
        ["<Schema", "<Sequence", "<Choice", "<All", "<Group", "<AttrGroup"]
            .iter()
            .any(|start| self.name.starts_with(start))
    }
}

/// Reads `/*[local-name()='a' and namespace-uri()='b']/@*[local-name()='c']`.
pub(super) fn steps(path: &str) -> Result<Vec<Step<'_>>> {
    let pieces: Vec<_> = path.split("*[local-name()='").collect();
    if pieces.len() < 2 {
        return Err(format!("{path} is not the path of a schema node"));
    }
    Ok(pieces.windows(2).map(|pair| step(pair[1], pair[0].ends_with('@'))).collect())
}

fn step(text: &str, is_attribute: bool) -> Step<'_> {
    let quoted = |after| text.split_once(after).and_then(|(_, rest)| rest.split('\'').next());
    Step {
        name: text.split('\'').next().unwrap_or(""),
        namespace: quoted("namespace-uri()='"),
        is_attribute,
        position: quoted("position()='").and_then(|position| position.parse().ok()),
    }
}

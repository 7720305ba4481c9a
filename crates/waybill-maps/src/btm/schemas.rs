//! The schema files of one side of a map.

use std::path::{Path, PathBuf};

use roxmltree::Document;

use super::locate::Locator;
use super::{Result, Xml, child, descendants, parse};
use crate::read_xml;

const MAX_FILES: usize = 2_000;

pub(super) struct File {
    path: PathBuf,
    text: String,
    /// Its target namespace, or its includer's where it has none.
    pub namespace: String,
}

pub(super) struct Schemas {
    /// The first is the one that the map names.
    pub files: Vec<File>,
    pub root: Option<String>,
    /// Why imports could not be read. That matters only if the map needs what they declare.
    pub unread: Vec<String>,
}

impl Schemas {
    /// `side` is `SrcTree` or `TrgTree`.
    pub fn read(map: Xml, side: &str, path: &Path, locator: &Locator) -> Result<Self> {
        let tree = child(map, side).ok_or(format!("is not a BizTalk map: it has no {side}"))?;
        let root = tree.attribute("RootNode_Name").filter(|name| !name.is_empty());
        let mut schemas =
            Schemas { files: Vec::new(), root: root.map(String::from), unread: Vec::new() };
        let reference = child(tree, "Reference").and_then(|each| each.attribute("Location"));
        match (reference, child(tree, "schema")) {
            (Some(location), _) => schemas.add_file(locator.find(path, location)?, "")?,
            (None, Some(inline)) => schemas.add(path.into(), standing_alone(inline), "")?,
            (None, None) => return Err(format!("its {side} names no schema")),
        }
        let mut next = 0;
        while let Some(file) = schemas.files.get(next) {
            let (base, own) = (file.path.clone(), file.namespace.clone());
            for (location, is_import) in references(&file.text)? {
                let added = (locator.find(&base, &location))
                    .and_then(|found| schemas.add_file(found, if is_import { "" } else { &own }));
                schemas.unread.extend(added.err());
            }
            next += 1;
        }
        Ok(schemas)
    }

    pub fn parse(&self) -> Result<Vec<Document<'_>>> {
        self.files.iter().map(|file| parse(&file.text)).collect()
    }

    fn add_file(&mut self, path: PathBuf, includer: &str) -> Result<()> {
        let path = path.canonicalize().unwrap_or(path);
        let added = read_xml(&path).and_then(|text| self.add(path.clone(), text, includer));
        added.map_err(|cause| format!("{} {cause}", path.display()))
    }

    fn add(&mut self, path: PathBuf, text: String, includer: &str) -> Result<()> {
        let namespace = parse(&text)?
            .root_element()
            .attribute("targetNamespace")
            .unwrap_or(includer)
            .to_owned();
        if self.files.len() == MAX_FILES {
            return Err(format!("is past the limit of {MAX_FILES} schema files"));
        }
        if !self.files.iter().any(|file| file.path == path && file.namespace == namespace) {
            self.files.push(File { path, text, namespace });
        }
        Ok(())
    }
}

/// Each location that a schema names, and whether it is imported rather than included.
fn references(text: &str) -> Result<Vec<(String, bool)>> {
    let document = parse(text)?;
    let redefines = |redefine: Xml| redefine.children().any(|node| node.has_attribute("name"));
    if descendants(document.root(), "redefine").any(redefines) {
        return Err("a schema uses xs:redefine, which is not supported".into());
    }
    let reference = |node: Xml| {
        Some((node.attribute("schemaLocation")?.to_owned(), node.tag_name().name() == "import"))
    };
    Ok(document.root_element().children().filter_map(reference).collect())
}

/// The text of a schema that is written inside the map, as one for several messages is.
fn standing_alone(schema: Xml) -> String {
    let text = &schema.document().input_text()[schema.range()];
    let (name, rest) = text.split_at(text.find([' ', '\t', '\r', '\n', '/', '>']).unwrap_or(0));
    let tag = rest.split('>').next().unwrap_or("");
    let inherited = schema.namespaces().filter_map(|namespace| {
        let attribute =
            namespace.name().map_or("xmlns=".into(), |prefix| format!("xmlns:{prefix}="));
        let uri = super::writer::escape(namespace.uri());
        (!tag.contains(&attribute)).then(|| format!(" {attribute}\"{uri}\""))
    });
    format!("{name}{}{rest}", inherited.collect::<String>())
}

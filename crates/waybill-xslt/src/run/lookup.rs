//! `key()` and `document()`, with what they remember for the run.

use foldhash::HashMap;
use smol_str::SmolStr;

use super::{Focus, Lazy, Run, address, strips_space};
use crate::error::{Error, Result};
use crate::folder::Folder;
use crate::name::Name;
use crate::program::Key;
use crate::tree::{self, Axis, Node, Reading, Test};
use crate::value::{NodeSet, Value};
use crate::xpath::{Expr, Site};

pub(super) type KeyIndex = HashMap<SmolStr, NodeSet>;

impl<'p> Run<'p> {
    pub(super) fn key_function(
        &mut self,
        name: &Name,
        values: &[SmolStr],
        context: &Node,
    ) -> Result<NodeSet> {
        let keys = self
            .program
            .keys
            .get(name)
            .ok_or_else(|| Error::run("key() names a key that is not declared"))?;
        let slot = (address(keys), context.document.serial);
        if !self.keys.contains_key(&slot) {
            self.keys.insert(slot, Lazy::InProgress);
            let index = self.index(keys, &context.root())?;
            self.keys.insert(slot, Lazy::Known(index));
        }
        let Some(Lazy::Known(index)) = self.keys.get(&slot) else {
            return Err(Error::run("a key depends on itself"));
        };
        let mut nodes = NodeSet::default();
        let mut values: Vec<_> = values.iter().collect();
        values.sort_unstable();
        values.dedup();
        values
            .iter()
            .filter_map(|value| index.get(*value))
            .for_each(|found| nodes.append(found.clone()));
        if values.len() > 1 {
            self.spend(nodes.len())?;
            nodes.order();
        }
        Ok(nodes)
    }

    fn index(&mut self, keys: &'p [Key], root: &Node) -> Result<KeyIndex> {
        let mut index = KeyIndex::default();
        for content in root.walk(Axis::DescendantOrSelf, &Test::Any) {
            self.spend(1)?;
            for node in std::iter::once(content.clone()).chain(content.attributes()) {
                for key in keys {
                    if !self.matches_any(&key.patterns, &node)? {
                        continue;
                    }
                    for value in self.texts(&key.value, Focus::on(&node))? {
                        let nodes = index.entry(value).or_default();
                        if nodes.last() != Some(&node) {
                            nodes.push(node.clone());
                        }
                    }
                }
            }
        }
        Ok(index)
    }

    pub(super) fn document_function(
        &mut self,
        arguments: &'p [Expr],
        site: &Site,
        focus: Focus,
    ) -> Result<NodeSet> {
        let references = self.atom(&arguments[0], focus)?;
        let base = match arguments.get(1) {
            Some(base) => Some(
                self.nodes(base, focus)?
                    .first()
                    .cloned()
                    .ok_or_else(|| Error::run("the second argument of document() is empty"))?,
            ),
            None => None,
        };
        // The source document has no location of its own, so it counts as lying beside the stylesheet.
        let program = self.program;
        let location = |node: Option<&Node>| match node {
            Some(node) => node.document.path.as_deref().unwrap_or(&program.start.file).to_owned(),
            None => site.place.file.to_string(),
        };
        match references {
            Value::Nodes(nodes) => nodes
                .iter()
                .map(|node| self.document(&location(base.as_ref().or(Some(node))), &node.text()))
                .collect(),
            other => Ok(self.document(&location(base.as_ref()), &other.text())?.into()),
        }
    }

    fn document(&mut self, base: &str, reference: &str) -> Result<Node> {
        let unreadable =
            |rule: String| Error::run(format!("document() failed: {rule}")).with_detail(reference);
        let path = Folder::resolve(base, reference).map_err(unreadable)?;
        if let Some(root) = self.documents.get(&path) {
            return Ok(root.clone());
        }
        let program = self.program;
        let text = program
            .modules
            .get(&path)
            .cloned()
            .map_or_else(|| program.folder.read(&path), Ok)
            .map_err(unreadable)?;
        self.spend(text.len())?;
        let strip = |name: &Name| strips_space(program, name);
        let reading = Reading {
            path: Some(&path),
            folder: Some(&program.folder),
            strip: Some(&strip),
            is_stylesheet: false,
        };
        let root = tree::parse(&text, &reading).map_err(|error| unreadable(error.to_string()))?;
        self.documents.insert(path, root.clone());
        Ok(root)
    }
}

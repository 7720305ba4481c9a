//! Compiles a BizTalk map to XSLT.
//!
//! `schemas` reads the two schemas, which `locate` finds, and `tree` unfolds them as the Mapper shows them. `grid` ties
//! the links and functoids to those trees. `target` then walks the target tree: `loops` says which source nodes
//! repeat each of its nodes, and `values` computes what goes in them.

mod grid;
mod link_path;
mod locate;
mod loops;
mod prefixes;
mod schemas;
mod scripting;
mod stylesheet;
mod target;
mod tree;
mod unfold;
mod values;
mod writer;

use std::path::{Path, PathBuf};

use roxmltree::Document;

use self::grid::Grid;
use self::locate::Locator;
use self::schemas::Schemas;
pub use self::tree::{Node, NodeKind};
use self::unfold::{Defaults, Unfolding};
use crate::read_xml;

/// BizTalk declares this namespace in every stylesheet that it compiles.
pub(crate) const VARIABLES: &str = "http://schemas.microsoft.com/BizTalk/2003/var";
pub(crate) const CSHARP: &str = "http://schemas.microsoft.com/BizTalk/2003/userCSharp";
/// Holds the built-in functoids, apart from any script of the user's.
pub(crate) const FUNCTOIDS: &str = "urn:waybill:functoids";

type Result<T> = std::result::Result<T, String>;
type Xml<'a> = roxmltree::Node<'a, 'a>;

pub(crate) enum Compiled {
    Generated(String),
    /// The map is this stylesheet.
    Custom(PathBuf),
}

pub(crate) fn compile(path: &Path, schemas: &[PathBuf]) -> Result<Compiled> {
    let text = read_xml(path)?;
    let document = parse(&text)?;
    let (map, locator) = (document.root_element(), Locator::new(path, schemas));
    let custom = child(map, "CustomXSLT").and_then(|custom| custom.attribute("XsltPath"));
    if let Some(custom) = custom.filter(|custom| !custom.is_empty()) {
        return locator.find(path, custom).map(Compiled::Custom);
    }
    let (source, target) = (
        Schemas::read(map, "SrcTree", path, &locator)?,
        Schemas::read(map, "TrgTree", path, &locator)?,
    );
    let (source_files, target_files) = (source.parse()?, target.parse()?);
    let mut source = Unfolding::new(&source, &source_files)?;
    let mut target = Unfolding::new(&target, &target_files)?;
    let mut grid = Grid::read(map, &mut source, &mut target)?;
    let defaults = match map.attribute("GenerateDefaultFixedNodes") {
        Some("RequiredDefaults") => Defaults::Required,
        Some(no) if !is_yes(no) => Defaults::None,
        _ => Defaults::All,
    };
    for (node, value) in target.defaults(defaults)? {
        grid.constants.entry(node).or_insert(value);
    }
    grid.constants.retain(|&node, _| defaults.writes(&target.tree[node]));
    stylesheet::write(map, &grid, &source, &target).map(Compiled::Generated)
}

/// The nodes of a `.btm`'s source schema, the root first. A recursive type is unfolded once.
pub fn source_tree(path: &Path) -> Result<Vec<Node>> {
    let text = read_xml(path)?;
    let document = parse(&text)?;
    let schemas =
        Schemas::read(document.root_element(), "SrcTree", path, &Locator::new(path, &[]))?;
    let files = schemas.parse()?;
    let mut source = Unfolding::new(&schemas, &files)?;
    source.unfold_all()?;
    Ok(source.tree.0)
}

fn parse(text: &str) -> Result<Document<'_>> {
    Document::parse(text).map_err(|error| format!("is not well-formed XML: {error}"))
}

fn children<'a>(parent: Xml<'a>, name: &'a str) -> impl Iterator<Item = Xml<'a>> {
    parent.children().filter(move |node| node.tag_name().name() == name)
}

fn child<'a>(parent: Xml<'a>, name: &'a str) -> Option<Xml<'a>> {
    children(parent, name).next()
}

fn descendants<'a>(parent: Xml<'a>, name: &'a str) -> impl Iterator<Item = Xml<'a>> {
    parent.descendants().filter(move |node| node.tag_name().name() == name)
}

fn is_yes(value: &str) -> bool {
    value.eq_ignore_ascii_case("yes") || value.eq_ignore_ascii_case("true")
}

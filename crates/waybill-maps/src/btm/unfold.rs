//! Builds a schema's tree, only as far as it is needed: types can be recursive, and standards enormous.

use std::collections::HashMap;

use roxmltree::Document;

use super::schemas::Schemas;
use super::tree::{Node, NodeKind, ROOT, Tree};
use super::{Result, Xml, child, descendants, link_path};

const XSD: &str = "http://www.w3.org/2001/XMLSchema";
const MAX_NODES: usize = 1_000_000;
const MAX_DEPTH: usize = 100;

/// Which unlinked nodes are written for the sake of their default or fixed value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Defaults {
    None,
    Required,
    All,
}

impl Defaults {
    pub fn writes(self, node: &Node) -> bool {
        self == Defaults::All || self == Defaults::Required && !node.optional
    }
}

/// A piece of a schema, and the namespace of its file.
#[derive(Clone, Copy, PartialEq)]
struct Part<'a> {
    xml: Xml<'a>,
    namespace: &'a str,
}

/// What the groups around a particle allow.
#[derive(Clone, Copy, Default)]
struct Within {
    optional: bool,
    repeats: bool,
    depth: usize,
}

pub(super) struct Unfolding<'a> {
    pub tree: Tree,
    schemas: &'a Schemas,
    documents: &'a [Document<'a>],
    /// By kind, namespace and name.
    globals: HashMap<(&'a str, &'a str, &'a str), Part<'a>>,
    /// Each node's complex type, and whether its children have been added.
    types: Vec<(Option<Part<'a>>, bool)>,
}

impl<'a> Unfolding<'a> {
    pub fn new(schemas: &'a Schemas, documents: &'a [Document<'a>]) -> Result<Self> {
        let (mut globals, mut elements) = (HashMap::new(), Vec::new());
        for (file, document) in schemas.files.iter().zip(documents) {
            for xml in document.root_element().children() {
                let Some(name) = xml.attribute("name") else { continue };
                let (kind, part) =
                    (xml.tag_name().name(), Part { xml, namespace: &file.namespace });
                globals.entry((kind, part.namespace, name)).or_insert(part);
                elements.extend((kind == "element").then_some((name, part)));
            }
        }
        let mut info = descendants(documents[0].root(), "schemaInfo");
        let wanted = schemas.root.as_deref().or_else(|| info.next()?.attribute("root_reference"));
        let root = elements.iter().find(|(name, _)| wanted.is_none_or(|wanted| wanted == *name));
        let (_, root) =
            root.ok_or(format!("a schema lacks the root element {}", wanted.unwrap_or("")))?;
        let mut this =
            Unfolding { tree: Tree(Vec::new()), schemas, documents, globals, types: Vec::new() };
        this.add(None, *root, Within::default())?;
        Ok(this)
    }

    /// The namespaces in which the schemas declare an element or attribute of this name.
    pub fn namespaces_of(&self, name: &str) -> Vec<&'a str> {
        let mut found = Vec::new();
        for (file, document) in self.schemas.files.iter().zip(self.documents) {
            let declares = |xml: Xml| {
                xml.attribute("name") == Some(name)
                    && matches!(xml.tag_name().name(), "element" | "attribute")
                    && is_qualified(xml)
            };
            if !file.namespace.is_empty() && document.descendants().any(declares) {
                found.push(file.namespace.as_str());
            }
        }
        found
    }

    /// The node that a link's path leads to.
    pub fn resolve(&mut self, path: &str) -> Result<usize> {
        let steps = link_path::steps(path)?;
        let shown: String = steps.iter().skip(1).map(|step| format!("/{}", step.name)).collect();
        if steps.last().is_some_and(link_path::Step::is_group) || shown.contains("<Equivalent>") {
            return Err(format!("a link to a group or a derived type is not supported: {shown}"));
        }
        let missing = || format!("the map links {shown}, which its schema lacks");
        let mut real = steps.iter().enumerate().filter(|(_, step)| !step.is_group());
        // Links keep the steps of a wrapper that the map once had around the root.
        real.find(|(_, root)| root.name == self.tree[ROOT].name).ok_or_else(missing)?;
        let mut node = ROOT;
        for (index, step) in real {
            self.unfold(node)?;
            let fits = |&child: &usize| {
                let child = &self.tree[child];
                child.name == step.name
                    && (child.kind == NodeKind::Any
                        || step.namespace.is_none_or(|uri| uri == child.namespace))
            };
            let mut namesakes: Vec<_> =
                self.tree[node].children.iter().copied().filter(fits).collect();
            // A link survives its element's becoming an attribute.
            if namesakes.len() > 1 {
                namesakes.retain(|&each| {
                    (self.tree[each].kind == NodeKind::Attribute) == step.is_attribute
                });
            }
            let position = match namesakes.len() {
                0 | 1 => 1,
                _ if steps[index - 1].is_group() => {
                    return Err(format!("several groups declare {shown}, which is not supported"));
                }
                _ => step.position.unwrap_or(1),
            };
            node = *namesakes.get(position.wrapping_sub(1)).ok_or_else(missing)?;
        }
        Ok(node)
    }

    /// The nodes that have a value of their own, with that value.
    pub fn defaults(&mut self, which: Defaults) -> Result<Vec<(usize, String)>> {
        let has_value = |xml: Xml| xml.has_attribute("name") && own_value(xml).is_some();
        let any = self.documents.iter().any(|document| document.descendants().any(has_value));
        if which == Defaults::None || !any {
            return Ok(Vec::new());
        }
        self.unfold_all()?;
        let nodes = self.tree.0.iter().enumerate();
        Ok(nodes.filter_map(|(index, node)| Some((index, node.default.clone()?))).collect())
    }

    pub fn unfold_all(&mut self) -> Result<()> {
        let mut node = ROOT;
        while node < self.types.len() {
            let own = self.types[node].0;
            if !self.tree.lineage(node).skip(1).any(|outer| self.types[outer].0 == own) {
                self.unfold(node)?;
            }
            node += 1;
        }
        Ok(())
    }

    fn unfold(&mut self, node: usize) -> Result<()> {
        let (Some(content), false) = self.types[node] else { return Ok(()) };
        if self.tree.lineage(node).count() > MAX_DEPTH {
            return Err(format!("a schema's elements nest more than {MAX_DEPTH} deep"));
        }
        self.types[node].1 = true;
        self.add_content(node, content, Within::default())?;
        let mut children = std::mem::take(&mut self.tree.0[node].children);
        children.sort_by_key(|&child| self.tree[child].kind != NodeKind::Attribute);
        self.tree.0[node].children = children;
        Ok(())
    }

    fn add_content(&mut self, node: usize, content: Part<'a>, within: Within) -> Result<()> {
        if within.depth > MAX_DEPTH {
            return Err("a schema's type or group contains itself".into());
        }
        let within = Within { depth: within.depth + 1, ..within };
        for xml in content.xml.children().filter(|xml| xml.tag_name().namespace() == Some(XSD)) {
            let (part, kind) = (Part { xml, ..content }, xml.tag_name().name());
            let inner = Within {
                optional: within.optional || kind == "choice" || is_optional(xml),
                repeats: within.repeats || repeats(xml),
                ..within
            };
            match kind {
                _ if xml.attribute("use") == Some("prohibited") => {}
                "element" | "attribute" | "any" => self.add(Some(node), part, within)?,
                "group" | "attributeGroup" => {
                    self.add_content(node, self.global(kind, part, "ref")?, inner)?
                }
                "extension" => {
                    if let Some(base) = self.complex_type(part, "base")? {
                        self.add_content(node, base, inner)?;
                    }
                    self.add_content(node, part, inner)?;
                }
                "sequence" | "choice" | "all" | "complexContent" | "simpleContent"
                | "restriction" => {
                    self.add_content(node, part, inner)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, parent: Option<usize>, used: Part<'a>, within: Within) -> Result<()> {
        let tag = used.xml.tag_name().name();
        let declared = match used.xml.attribute("ref") {
            Some(name) if name.starts_with("xml:") => return Ok(()),
            Some(_) => self.global(tag, used, "ref")?,
            None => used,
        };
        let (kind, optional) = match tag {
            "attribute" => (NodeKind::Attribute, used.xml.attribute("use") != Some("required")),
            "any" => (NodeKind::Any, is_optional(used.xml)),
            _ => (NodeKind::Element, is_optional(used.xml)),
        };
        let content = match child(declared.xml, "complexType") {
            Some(xml) => Some(Part { xml, ..declared }),
            None if kind == NodeKind::Element => self.complex_type(declared, "type")?,
            None => None,
        };
        let id = self.types.len();
        if id == MAX_NODES {
            return Err(format!("a schema unfolds to more than {MAX_NODES} nodes"));
        }
        self.types.push((content, false));
        self.tree.0.push(Node {
            kind,
            namespace: if is_qualified(declared.xml) { declared.namespace } else { "" }.into(),
            name: declared.xml.attribute("name").unwrap_or("<Any>").into(),
            parent,
            children: Vec::new(),
            optional: optional || within.optional,
            repeats: repeats(used.xml) || within.repeats,
            in_repeating_group: within.repeats,
            nillable: matches!(declared.xml.attribute("nillable"), Some("true" | "1")),
            is_record: content.is_some(),
            default: own_value(used.xml).or(own_value(declared.xml)).map(String::from),
        });
        if let Some(parent) = parent {
            self.tree.0[parent].children.push(id);
        }
        Ok(())
    }

    /// None for a simple type.
    fn complex_type(&self, part: Part<'a>, attribute: &str) -> Result<Option<Part<'a>>> {
        let is_simple = !part.xml.has_attribute(attribute)
            || qualified_name(part, attribute).0 == XSD
            || self.global("simpleType", part, attribute).is_ok();
        (!is_simple).then(|| self.global("complexType", part, attribute)).transpose()
    }

    fn global(&self, kind: &'a str, part: Part<'a>, attribute: &str) -> Result<Part<'a>> {
        let (namespace, name) = qualified_name(part, attribute);
        // A file with no namespace of its own takes its includer's.
        let find = |namespace| self.globals.get(&(kind, namespace, name)).copied();
        find(namespace)
            .or_else(|| find(part.namespace).filter(|_| namespace.is_empty()))
            .ok_or_else(|| {
                let causes: String =
                    self.schemas.unread.iter().map(|cause| format!("; {cause}")).collect();
                format!("no schema declares {name}{causes}")
            })
    }
}

fn qualified_name<'a>(part: Part<'a>, attribute: &str) -> (&'a str, &'a str) {
    let text = part.xml.attribute(attribute).unwrap_or("");
    let (prefix, name) =
        text.split_once(':').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    (part.xml.lookup_namespace_uri(prefix).unwrap_or(""), name)
}

fn is_qualified(declaration: Xml) -> bool {
    let schema = declaration.document().root_element();
    let default =
        schema.attribute(format!("{}FormDefault", declaration.tag_name().name()).as_str());
    declaration.parent() == Some(schema)
        || declaration.attribute("form").or(default) == Some("qualified")
}

fn own_value(declaration: Xml<'_>) -> Option<&str> {
    declaration.attribute("fixed").or(declaration.attribute("default"))
}

fn is_optional(particle: Xml) -> bool {
    particle.attribute("minOccurs") == Some("0")
}

fn repeats(particle: Xml) -> bool {
    !matches!(particle.attribute("maxOccurs"), None | Some("0" | "1"))
}

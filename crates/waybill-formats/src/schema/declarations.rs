//! Looking up declarations in the text of schemas: a field's default, whether it repeats, a property's type.

use roxmltree::{Document, Node};

use super::files::{self, File, XS};
use crate::xml::{NameTest, Target, XPath};

/// Types and groups that refer to each other are followed no further than this.
const MAX_REFERENCES: usize = 64;

pub(super) type Declaration<'a> = Node<'a, 'a>;

/// The schemas that one file can see.
pub(super) struct Declarations<'a>(Vec<Declaration<'a>>);

#[derive(Default)]
pub(super) struct Facts {
    pub default: Option<String>,
    pub repeats: bool,
    pub built_in_type: Option<String>,
}

impl<'a> Declarations<'a> {
    pub fn new(files: &[File], trees: &'a [Document<'a>], index: usize) -> Self {
        let needed = files::needed(files, index);
        Declarations(needed.into_iter().map(|index| trees[index].root_element()).collect())
    }

    /// What the schema says of the field at `path`. `None` where the path is not a plain chain of declared names.
    pub fn facts(&self, root: Declaration<'a>, path: &XPath) -> Option<Facts> {
        let (mut current, mut repeats) = (root, false);
        for step in path.steps.iter().skip(1) {
            let name = step.among.local.as_ref().or(step.then.local.as_ref())?;
            let (found, many) = self.within(current, "element", name, &mut Vec::new())?;
            (current, repeats) = (found, repeats || (many && step.position.is_none()));
        }
        if let Target::Attribute(NameTest { local, .. }) = &path.target {
            current = self.within(current, "attribute", local.as_ref()?, &mut Vec::new())?.0;
        }
        let value = |node: Declaration<'a>| node.attribute("default").or(node.attribute("fixed"));
        let referred = self.referred(current, "ref", current.tag_name().name());
        let default = value(current).or_else(|| value(referred?)).map(Into::into);
        let built_in_type = self.built_in_type(referred.unwrap_or(current)).map(Into::into);
        path.steps.iter().all(|step| !step.any_depth).then_some(Facts {
            default,
            repeats,
            built_in_type,
        })
    }

    /// The element or attribute `name` in the content of `owner`, and whether it may occur more than once.
    fn within(
        &self,
        owner: Declaration<'a>,
        kind: &str,
        name: &str,
        visited: &mut Vec<Declaration<'a>>,
    ) -> Option<(Declaration<'a>, bool)> {
        if visited.contains(&owner) {
            return None;
        }
        visited.push(owner);
        let elsewhere = [
            self.referred(owner, "ref", owner.tag_name().name()),
            self.referred(owner, "type", "complexType"),
            self.referred(owner, "base", "complexType"),
        ];
        let own = owner.children().filter(|child| child.tag_name().namespace() == Some(XS));
        let in_own = own.into_iter().find_map(|child| {
            let many = !matches!(child.attribute("maxOccurs"), None | Some("0" | "1"));
            match child.tag_name().name() {
                "annotation" => None,
                tag @ ("element" | "attribute") => {
                    let written = child.attribute("name").or(child.attribute("ref"))?;
                    (tag == kind && local_part(written) == name).then_some((child, many))
                }
                _ => self
                    .within(child, kind, name, visited)
                    .map(|(found, inner)| (found, many || inner)),
            }
        });
        in_own.or_else(|| {
            elsewhere
                .into_iter()
                .flatten()
                .find_map(|other| self.within(other, kind, name, visited))
        })
    }

    /// The built-in type that a simple element's type is, or restricts.
    pub fn built_in_type(&self, element: Declaration<'a>) -> Option<&'a str> {
        let (mut current, mut attribute) = (element, "type");
        for _ in 0..MAX_REFERENCES {
            let Some(written) = current.attribute(attribute) else {
                let is_next = |child: &Node<'_, '_>| {
                    ["simpleType", "restriction"].iter().any(|&tag| child.has_tag_name((XS, tag)))
                };
                (current, attribute) = (current.children().find(is_next)?, "base");
                continue;
            };
            if namespace_of(current, written) == XS {
                return Some(local_part(written));
            }
            current = self.referred(current, attribute, "simpleType")?;
        }
        None
    }

    /// The top-level declaration that an attribute of `node` names.
    pub fn referred(
        &self,
        node: Declaration<'a>,
        attribute: &str,
        kind: &str,
    ) -> Option<Declaration<'a>> {
        let written = node.attribute(attribute)?;
        let (namespace, name) = (namespace_of(node, written), local_part(written));
        // A schema with no namespace takes that of the one that includes it.
        let schemas = self.0.iter().filter(|schema| {
            schema.attribute("targetNamespace").is_none_or(|target| target == namespace)
        });
        let redefined = |child: Declaration<'a>| {
            child.has_tag_name((XS, "redefine")).then(|| child.children()).into_iter().flatten()
        };
        let top =
            schemas.flat_map(Node::children).flat_map(|child| redefined(child).chain([child]));
        top.filter(|each| each.has_tag_name((XS, kind)))
            .filter(|each| each.attribute("name") == Some(name))
            // A redefined type has its original, of the same name, as its base.
            .find(|each| attribute != "base" || node.ancestors().all(|above| above != *each))
    }
}

fn local_part(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

fn namespace_of<'a>(node: Declaration<'a>, name: &str) -> &'a str {
    node.lookup_namespace_uri(name.split_once(':').map(|(prefix, _)| prefix)).unwrap_or_default()
}

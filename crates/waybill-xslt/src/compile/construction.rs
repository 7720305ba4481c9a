//! Instructions that make elements and attributes.

use super::Compiler;
use super::element::Element;
use crate::error::Result;
use crate::name::{Binding, Name, XSL};
use crate::program::{Action, Body, ComputedName, Definition, Instruction, NodeName};
use crate::xpath::Expr;

impl Compiler {
    pub(super) fn literal_element(&mut self, element: &Element) -> Result<Action> {
        let mut body = self.used_attribute_sets(element, XSL)?;
        for attribute in element.node.attributes().filter(|attribute| attribute.name().uri != XSL) {
            let name = attribute.name();
            let name = NodeName::Fixed(if name.uri.is_empty() {
                name.clone()
            } else {
                self.aliased(name)
            });
            let value = Definition::Select(self.value_template(element, &attribute.text())?);
            body.push(Instruction {
                action: Action::Attribute { name, value },
                place: element.place().clone(),
            });
        }
        let name = self.aliased(element.node.name());
        let mut in_scope: Vec<Binding> = Vec::new();
        for binding in &element.site.bindings {
            if binding.uri != XSL && !element.inherited.excluded.contains(&binding.uri) {
                in_scope.push(self.aliases.get(&binding.uri).unwrap_or(binding).clone());
            }
        }
        in_scope.retain(|binding| {
            !binding.uri.is_empty() && (binding.prefix != name.prefix() || binding.uri == name.uri)
        });
        let namespaces = in_scope
            .iter()
            .filter(|binding| !self.written_namespaces.contains(binding))
            .cloned()
            .collect();
        let outer = std::mem::replace(&mut self.written_namespaces, in_scope);
        body.extend(self.body(element)?);
        self.written_namespaces = outer;
        Ok(Action::Element { name: NodeName::Fixed(name), namespaces, body })
    }

    fn aliased(&self, name: &Name) -> Name {
        self.aliases.get(&name.uri).map_or_else(|| name.clone(), |alias| name.rebound(alias))
    }

    pub(super) fn computed_element(&mut self, element: &Element) -> Result<Action> {
        let name = self.node_name(element, false)?;
        let mut body = self.used_attribute_sets(element, "")?;
        body.extend(self.detached_body(element)?);
        Ok(Action::Element { name, namespaces: Vec::new(), body })
    }

    pub(super) fn node_name(&mut self, element: &Element, is_attribute: bool) -> Result<NodeName> {
        let name = self.value_template(element, element.required("name")?)?;
        let namespace = self.optional_template(element, "namespace")?;
        let computed = ComputedName { name, namespace, site: element.site.clone(), is_attribute };
        match (computed.name.literal(), computed.namespace.as_ref().map(Expr::literal)) {
            (None, _) | (_, Some(None)) => Ok(NodeName::Computed(computed.into())),
            (Some(qualified), namespace) => computed
                .expand(&qualified, namespace.flatten())
                .map(NodeName::Fixed)
                .ok_or_else(|| {
                    element
                        .error(format!("`{qualified}` is not a valid name with a declared prefix"))
                }),
        }
    }

    /// `namespace` is that of the `use-attribute-sets` attribute itself.
    pub(super) fn used_attribute_sets(&self, element: &Element, namespace: &str) -> Result<Body> {
        let names = element
            .node
            .attribute(namespace, "use-attribute-sets")
            .unwrap_or("")
            .split_ascii_whitespace();
        names
            .map(|name| match self.attribute_sets.get(&element.name(name)?) {
                Some(&set) => Ok(Instruction {
                    action: Action::AttributeSet(set),
                    place: element.place().clone(),
                }),
                None => Err(element.error(format!("no attribute set is named `{name}`"))),
            })
            .collect()
    }
}

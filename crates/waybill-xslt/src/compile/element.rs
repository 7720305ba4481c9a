//! An element of a stylesheet, with what it inherits from its ancestors.

use std::rc::Rc;
use std::sync::Arc;

use smol_str::SmolStr;

use crate::error::{Error, Place, Result};
use crate::name::{self, Name, XSL};
use crate::tree::{Kind, Node, is_blank};
use crate::value::text_to_number;
use crate::xpath::Site;

const MAX_NESTING: usize = 500;

#[derive(Clone)]
pub(super) struct Element {
    pub node: Node,
    pub site: Arc<Site>,
    pub inherited: Rc<Inherited>,
    nesting: usize,
}

#[derive(Clone, Default)]
pub(super) struct Inherited {
    /// The version is not 1.0, so unknown attributes and declarations are ignored.
    pub forwards_compatible: bool,
    pub excluded: Vec<SmolStr>,
    pub extensions: Vec<SmolStr>,
}

impl Element {
    pub fn root(node: Node, file: &str) -> Result<Self> {
        Self::new(node, file.into(), Rc::default(), 0)
    }

    pub fn child(&self, node: Node) -> Result<Self> {
        Self::new(node, self.place().file.clone(), self.inherited.clone(), self.nesting + 1)
    }

    fn new(node: Node, file: Arc<str>, inherited: Rc<Inherited>, nesting: usize) -> Result<Self> {
        let site =
            Arc::new(Site { bindings: node.bindings(), place: Place { file, line: node.line() } });
        let mut element = Self { node, site, inherited, nesting };
        if nesting > MAX_NESTING {
            return Err(element.error(format!("elements nest more than {MAX_NESTING} deep")));
        }
        match element.xsl_name() {
            Some("stylesheet" | "transform") => element.inherit_from_attributes("")?,
            Some(_) => {}
            None => element.inherit_from_attributes(XSL)?,
        }
        element.check_attributes()?;
        Ok(element)
    }

    fn inherit_from_attributes(&mut self, namespace: &str) -> Result<()> {
        if let Some(version) = self.node.attribute(namespace, "version") {
            Rc::make_mut(&mut self.inherited).forwards_compatible = text_to_number(version) != 1.0;
        }
        for attribute in ["exclude-result-prefixes", "extension-element-prefixes"] {
            for prefix in
                self.node.attribute(namespace, attribute).unwrap_or("").split_ascii_whitespace()
            {
                let uri = self.namespace_of(prefix)?;
                let inherited = Rc::make_mut(&mut self.inherited);
                if attribute == "extension-element-prefixes" {
                    inherited.extensions.push(uri.clone());
                }
                inherited.excluded.push(uri);
            }
        }
        Ok(())
    }

    fn check_attributes(&self) -> Result<()> {
        let (namespace, allowed) = match self.xsl_name() {
            _ if self.inherited.forwards_compatible => return Ok(()),
            Some(name) => match instruction_attributes(name).or_else(|| other_attributes(name)) {
                Some(allowed) => ("", allowed),
                None => return Ok(()),
            },
            None => (
                XSL,
                "version exclude-result-prefixes extension-element-prefixes use-attribute-sets",
            ),
        };
        let is_unknown = |name: &Name| {
            name.uri == namespace && !allowed.split(' ').any(|known| known == name.local())
        };
        match self.node.attributes().find(|attribute| is_unknown(attribute.name())) {
            Some(unknown) => Err(self.error(format!(
                "{} has no attribute `{}`",
                self.tag(),
                unknown.name().qualified()
            ))),
            None => Ok(()),
        }
    }

    pub fn place(&self) -> &Place {
        &self.site.place
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::load(message).at(self.place())
    }

    pub fn misplaced(&self) -> Error {
        self.error(format!("{} is not allowed here in XSLT 1.0", self.tag()))
    }

    pub fn tag(&self) -> &str {
        self.node.name().qualified()
    }

    /// The local name, if the element is one of XSLT's.
    pub fn xsl_name(&self) -> Option<&str> {
        (self.node.name().uri == XSL).then(|| self.node.name().local())
    }

    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.node.attribute("", attribute)
    }

    pub fn required(&self, attribute: &str) -> Result<&str> {
        self.get(attribute)
            .ok_or_else(|| self.error(format!("{} needs the attribute `{attribute}`", self.tag())))
    }

    pub fn flag(&self, attribute: &str) -> Result<Option<bool>> {
        match self.get(attribute).map(str::trim_ascii) {
            Some("yes") => Ok(Some(true)),
            Some("no") => Ok(Some(false)),
            Some(_) => Err(self.error(format!("`{attribute}` must be yes or no"))),
            None => Ok(None),
        }
    }

    pub fn name(&self, qualified: &str) -> Result<Name> {
        self.site.name(qualified).map_err(|error| error.at(self.place()))
    }

    pub fn declared_name(&self) -> Result<Name> {
        self.name(self.required("name")?)
    }

    /// The namespace of a prefix, or of `#default`.
    pub fn namespace_of(&self, prefix: &str) -> Result<SmolStr> {
        let uri = name::lookup(&self.site.bindings, if prefix == "#default" { "" } else { prefix });
        uri.cloned().ok_or_else(|| self.error(format!("the prefix `{prefix}` is not declared")))
    }

    /// The children of an element that may hold no text.
    pub fn elements(&self) -> Result<Vec<Self>> {
        let children = self
            .node
            .children()
            .filter(|child| child.kind() == Kind::Element || !is_blank(&child.text()));
        children
            .map(|child| match child.kind() {
                Kind::Element => self.child(child),
                _ => Err(self.error(format!("{} cannot hold text", self.tag()))),
            })
            .collect()
    }

    pub fn check_empty(&self) -> Result<()> {
        self.elements()?.first().map_or(Ok(()), |child| Err(child.misplaced()))
    }

    /// The leading children named `xsl:{name}`, and the nodes after them.
    pub fn split_leading(&self, name: &str) -> Result<(Vec<Self>, Vec<Node>)> {
        let mut leading: Vec<_> = self.node.children().collect();
        let is_named = |node: &Node| node.name().is(XSL, name);
        let run = leading
            .iter()
            .take_while(|node| {
                is_named(node) || (node.kind() == Kind::Text && is_blank(&node.text()))
            })
            .count();
        let rest =
            leading.split_off(leading[..run].iter().rposition(is_named).map_or(0, |last| last + 1));
        Ok((
            leading
                .into_iter()
                .filter(is_named)
                .map(|node| self.child(node))
                .collect::<Result<_>>()?,
            rest,
        ))
    }
}

pub(crate) fn is_instruction(name: &Name) -> bool {
    name.uri == XSL && instruction_attributes(name.local()).is_some()
}

fn instruction_attributes(name: &str) -> Option<&'static str> {
    Some(match name {
        "apply-imports" | "choose" | "comment" | "fallback" => "",
        "apply-templates" => "select mode",
        "attribute" => "name namespace",
        "call-template" | "processing-instruction" => "name",
        "copy" => "use-attribute-sets",
        "copy-of" | "for-each" => "select",
        "element" => "name namespace use-attribute-sets",
        "if" => "test",
        "message" => "terminate",
        "number" => {
            "level count from value format lang letter-value grouping-separator grouping-size"
        }
        "text" => "disable-output-escaping",
        "value-of" => "select disable-output-escaping",
        "variable" => "name select",
        _ => return None,
    })
}

fn other_attributes(name: &str) -> Option<&'static str> {
    Some(match name {
        "attribute-set" => "name use-attribute-sets",
        "decimal-format" => {
            "name decimal-separator grouping-separator infinity minus-sign NaN percent per-mille zero-digit digit pattern-separator"
        }
        "import" | "include" => "href",
        "key" => "name match use",
        "namespace-alias" => "stylesheet-prefix result-prefix",
        "otherwise" => "",
        "output" => {
            "method version encoding omit-xml-declaration standalone doctype-public doctype-system cdata-section-elements indent media-type"
        }
        "param" | "with-param" => "name select",
        "preserve-space" | "strip-space" => "elements",
        "sort" => "select lang data-type order case-order",
        "stylesheet" | "transform" => {
            "id version extension-element-prefixes exclude-result-prefixes"
        }
        "template" => "match name priority mode",
        "when" => "test",
        _ => return None,
    })
}

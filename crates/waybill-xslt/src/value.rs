//! XPath's values and the conversions between them.

use std::ops::Deref;
use std::rc::Rc;

use smol_str::{SmolStr, ToSmolStr};

use crate::error::{Error, Result};
use crate::tree::Node;

#[derive(Clone, Debug)]
pub enum Value {
    Boolean(bool),
    Number(f64),
    Text(SmolStr),
    Nodes(NodeSet),
    /// The root of a result tree fragment.
    Fragment(Node),
}

impl Value {
    /// XPath's `boolean()`.
    pub fn boolean(&self) -> bool {
        match self {
            Self::Boolean(value) => *value,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Text(text) => !text.is_empty(),
            Self::Nodes(nodes) => !nodes.is_empty(),
            Self::Fragment(_) => true,
        }
    }

    /// XPath's `number()`.
    pub fn number(&self) -> f64 {
        match self {
            Self::Boolean(value) => f64::from(*value),
            Self::Number(number) => *number,
            Self::Text(text) => text_to_number(text),
            Self::Nodes(nodes) => {
                nodes.first().map_or(f64::NAN, |node| text_to_number(&node.text()))
            }
            Self::Fragment(root) => text_to_number(&root.text()),
        }
    }

    /// XPath's `string()`.
    pub fn text(&self) -> SmolStr {
        match self {
            Self::Boolean(value) => SmolStr::new_static(if *value { "true" } else { "false" }),
            Self::Number(number) => number_to_text(*number),
            Self::Text(text) => text.clone(),
            Self::Nodes(nodes) => nodes.first().map(|node| node.text().into()).unwrap_or_default(),
            Self::Fragment(root) => root.text().into(),
        }
    }

    pub(crate) fn into_nodes(self) -> Result<NodeSet> {
        match self {
            Self::Nodes(nodes) => Ok(nodes),
            Self::Fragment(_) => Err(Error::run(
                "a result tree fragment is not a node-set: pass it to msxsl:node-set()",
            )),
            _ => Err(Error::run("the expression must give a node-set")),
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Boolean(value)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<Node> for Value {
    fn from(node: Node) -> Self {
        Self::Nodes(node.into())
    }
}

/// Prints a number as `XslCompiledTransform` does: the fewest digits that read back the same, and no exponent.
pub fn number_to_text(number: f64) -> SmolStr {
    if number.is_infinite() {
        SmolStr::new_static(if number > 0.0 { "Infinity" } else { "-Infinity" })
    } else if number == f64::from(number as i32) {
        (number as i32).to_smolstr()
    } else {
        number.to_smolstr()
    }
}

/// Reads a number as XPath does: no plus sign, no exponent, and NaN for anything else.
pub fn text_to_number(text: &str) -> f64 {
    let text = text.trim_ascii();
    let digits = text.strip_prefix('-').unwrap_or(text);
    if digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        text.parse().unwrap_or(f64::NAN)
    } else {
        f64::NAN
    }
}

/// XPath's `round()`: halves go up.
pub(crate) fn round(number: f64) -> f64 {
    let floor = number.floor();
    (if number - floor >= 0.5 { floor + 1.0 } else { floor }).copysign(number)
}

/// Nodes in document order, each once. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct NodeSet(Members);

// Most sets in a map hold one node, and those allocate nothing.
#[derive(Clone, Debug, Default)]
enum Members {
    #[default]
    None,
    One(Node),
    Many(Rc<Vec<Node>>),
}

impl NodeSet {
    /// The caller keeps the order, or restores it with [`Self::order`].
    #[inline]
    pub(crate) fn push(&mut self, node: Node) {
        match &mut self.0 {
            Members::None => self.0 = Members::One(node),
            Members::One(first) => self.0 = Members::Many(Rc::new(vec![first.clone(), node])),
            Members::Many(nodes) => Rc::make_mut(nodes).push(node),
        }
    }

    pub(crate) fn append(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else {
            other.iter().for_each(|node| self.push(node.clone()));
        }
    }

    pub(crate) fn order(&mut self) {
        if let Members::Many(nodes) = &mut self.0
            && !nodes.is_sorted_by(|a, b| a < b)
        {
            let nodes = Rc::make_mut(nodes);
            nodes.sort();
            nodes.dedup();
        }
    }
}

impl Deref for NodeSet {
    type Target = [Node];

    #[inline]
    fn deref(&self) -> &[Node] {
        match &self.0 {
            Members::None => &[],
            Members::One(node) => std::slice::from_ref(node),
            Members::Many(nodes) => nodes,
        }
    }
}

impl From<Node> for NodeSet {
    fn from(node: Node) -> Self {
        Self(Members::One(node))
    }
}

impl FromIterator<Node> for NodeSet {
    fn from_iter<I: IntoIterator<Item = Node>>(nodes: I) -> Self {
        let mut set = Self::default();
        nodes.into_iter().for_each(|node| set.push(node));
        set.order();
        set
    }
}

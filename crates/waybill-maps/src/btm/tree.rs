//! A schema as the tree of elements and attributes that it describes.

use std::ops::Index;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodeKind {
    #[default]
    Element,
    Attribute,
    /// `xs:any`.
    Any,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub kind: NodeKind,
    pub namespace: String,
    pub name: String,
    /// These are indexes into the list that holds the node. Attributes come first.
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// These two take the groups around the node into account.
    pub optional: bool,
    pub repeats: bool,
    pub in_repeating_group: bool,
    pub nillable: bool,
    /// It has a complex type.
    pub is_record: bool,
    /// Its default or fixed value.
    pub default: Option<String>,
}

pub(super) const ROOT: usize = 0;

pub(super) struct Tree(pub Vec<Node>);

impl Index<usize> for Tree {
    type Output = Node;

    fn index(&self, node: usize) -> &Node {
        &self.0[node]
    }
}

impl Tree {
    /// The node, and then its ancestors.
    pub fn lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self[node].parent)
    }

    /// Whether `inner` is `outer` or lies within it.
    pub fn holds(&self, outer: usize, inner: usize) -> bool {
        self.lineage(inner).any(|each| each == outer)
    }

    pub fn common_ancestor(&self, one: usize, other: usize) -> usize {
        self.lineage(one).find(|&each| self.holds(each, other)).unwrap_or(ROOT)
    }

    /// The nodes below `outer`, down to `inner`.
    pub fn descent(&self, outer: usize, inner: usize) -> Vec<usize> {
        let mut nodes: Vec<_> = self.lineage(inner).take_while(|&each| each != outer).collect();
        nodes.reverse();
        nodes
    }

    /// Its path, for people.
    pub fn describe(&self, node: usize) -> String {
        let nodes = std::iter::once(ROOT).chain(self.descent(ROOT, node));
        nodes.map(|each| format!("/{}", self[each].name)).collect()
    }
}

//! Documents generated from a map's source schema.

use fastrand::Rng;
use waybill_maps::{Node, NodeKind};

const VALUES: [&str; 9] =
    ["1", "2.5", "-30", "1200", "true", "false", "text", " a b ", "2024-02-28"];
/// Past this size, nothing optional is added.
const ENOUGH: usize = 200_000;

pub struct Generator<'a> {
    pub tree: &'a [Node],
    /// The map's constants, so that its conditions are sometimes met.
    pub constants: &'a [String],
}

impl Generator<'_> {
    /// Optional nodes are present or absent, repeating ones come up to three times, and any may be empty or nil.
    pub fn instance(&self, seed: u64) -> String {
        let mut xml = String::new();
        self.element(&self.tree[0], &mut Rng::with_seed(seed), &mut xml);
        xml
    }

    fn element(&self, node: &Node, rng: &mut Rng, xml: &mut String) {
        let name = if node.kind == NodeKind::Any { "any" } else { &node.name };
        *xml += &format!("<{name} xmlns=\"{}\"", escape(&node.namespace));
        let children = node.children.iter().map(|&child| &self.tree[child]);
        let (attributes, elements): (Vec<_>, _) =
            children.partition(|child| child.kind == NodeKind::Attribute);
        for (index, Node { name, namespace, optional, .. }) in attributes.into_iter().enumerate() {
            if !optional || rng.u8(..4) > 0 {
                if !namespace.is_empty() {
                    *xml += &format!(" xmlns:a{index}=\"{}\" a{index}:", escape(namespace));
                } else {
                    xml.push(' ');
                }
                *xml += &format!("{name}=\"{}\"", self.value(rng));
            }
        }
        if node.nillable && rng.u8(..4) == 0 {
            *xml += " xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" xsi:nil=\"true\"/>";
            return;
        }
        xml.push('>');
        if elements.is_empty() {
            *xml += &self.value(rng);
        }
        for child in elements {
            let count = match (child.optional, child.repeats) {
                (true, _) if xml.len() > ENOUGH || rng.u8(..4) == 0 => 0,
                (_, true) if xml.len() <= ENOUGH => rng.u8(1..=3),
                _ => 1,
            };
            (0..count).for_each(|_| self.element(child, rng, xml));
        }
        *xml += &format!("</{name}>");
    }

    fn value(&self, rng: &mut Rng) -> String {
        match rng.u8(..8) {
            0 => String::new(),
            1..=3 if !self.constants.is_empty() => {
                escape(&self.constants[rng.usize(..self.constants.len())])
            }
            4 => rng.u16(..).to_string(),
            _ => VALUES[rng.usize(..VALUES.len())].into(),
        }
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}

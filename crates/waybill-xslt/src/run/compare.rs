//! XPath's six comparisons, which hold for a node-set if they hold for any of its nodes.

use foldhash::HashSet;

use super::Run;
use crate::error::Result;
use crate::name::same;
use crate::tree::Node;
use crate::value::{Value, text_to_number};
use crate::xpath::Operator;

impl Run<'_> {
    pub(super) fn compare(
        &mut self,
        left: &Value,
        operator: Operator,
        right: &Value,
    ) -> Result<bool> {
        let is_boolean = |value: &Value| matches!(value, Value::Boolean(_));
        let is_equality = matches!(operator, Operator::Equal | Operator::NotEqual);
        let holds = |a: f64, b: f64| numbers(a, operator, b);
        let (left_nodes, right_nodes) = (nodes_of(left), nodes_of(right));
        if (is_boolean(left) || is_boolean(right))
            && (is_equality || left_nodes.is_some() || right_nodes.is_some())
        {
            return Ok(holds(left.boolean().into(), right.boolean().into()));
        }
        self.spend(
            [left_nodes, right_nodes]
                .into_iter()
                .flatten()
                .flatten()
                .map(|node| 1 + node.weight())
                .sum(),
        )?;
        let texts_hold = |a: &str, b: &str| same(a, b) == (operator == Operator::Equal);
        Ok(match (left_nodes, right_nodes, left, right) {
            (Some(left), Some(right), ..) => sets(left, operator, right),
            (Some(nodes), _, _, Value::Text(text)) | (_, Some(nodes), Value::Text(text), _)
                if is_equality =>
            {
                nodes.iter().any(|node| texts_hold(&node.text(), text))
            }
            (Some(nodes), ..) => {
                let right = right.number();
                nodes.iter().any(|node| holds(number_of(node), right))
            }
            (_, Some(nodes), ..) => {
                let left = left.number();
                nodes.iter().any(|node| holds(left, number_of(node)))
            }
            (.., Value::Text(left), Value::Text(right)) if is_equality => texts_hold(left, right),
            _ => holds(left.number(), right.number()),
        })
    }
}

fn nodes_of(value: &Value) -> Option<&[Node]> {
    match value {
        Value::Nodes(nodes) => Some(nodes),
        Value::Fragment(root) => Some(std::slice::from_ref(root)),
        _ => None,
    }
}

pub(super) fn number_of(node: &Node) -> f64 {
    text_to_number(&node.text())
}

fn numbers(left: f64, operator: Operator, right: f64) -> bool {
    match operator {
        Operator::Equal => left == right,
        Operator::Less => left < right,
        Operator::LessOrEqual => left <= right,
        Operator::Greater => left > right,
        Operator::GreaterOrEqual => left >= right,
        _ => left != right,
    }
}

/// In time that follows the sum of the sizes, and not their product.
fn sets(left: &[Node], operator: Operator, right: &[Node]) -> bool {
    let extreme = |nodes: &[Node], pick: fn(f64, f64) -> f64| {
        nodes.iter().map(number_of).fold(f64::NAN, pick)
    };
    match (operator, left, right) {
        (_, [], _) | (_, _, []) => false,
        (Operator::Equal, [one], many) | (Operator::Equal, many, [one]) => {
            let text = one.text();
            many.iter().any(|node| node.text() == text)
        }
        (Operator::Equal, ..) => {
            let texts: HashSet<_> = left.iter().map(Node::text).collect();
            right.iter().any(|node| texts.contains(&node.text()))
        }
        (Operator::NotEqual, [first, rest @ ..], _) => {
            let text = first.text();
            right.iter().chain(rest).any(|node| node.text() != text)
        }
        (Operator::Less | Operator::LessOrEqual, ..) => {
            numbers(extreme(left, f64::min), operator, extreme(right, f64::max))
        }
        _ => numbers(extreme(left, f64::max), operator, extreme(right, f64::min)),
    }
}

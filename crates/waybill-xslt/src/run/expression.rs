//! Evaluates expressions and location paths.

use smol_str::SmolStr;

use super::{Focus, Run};
use crate::error::{Error, ErrorKind, Result};
use crate::tree::Node;
use crate::value::{NodeSet, Value};
use crate::xpath::{Expr, Operator, Start, Step};

impl<'p> Run<'p> {
    pub fn evaluate(&mut self, expression: &'p Expr, focus: Focus) -> Result<Value> {
        self.spend(1)?;
        match expression {
            Expr::Text(text) => Ok(Value::Text(text.clone())),
            Expr::Number(number) => Ok(Value::Number(*number)),
            Expr::Local(slot) => Ok(self.locals[self.frame + slot].clone()),
            Expr::Global(index) => self.global(*index),
            _ => crate::with_stack(|| self.compound(expression, focus)),
        }
    }

    fn compound(&mut self, expression: &'p Expr, focus: Focus) -> Result<Value> {
        match expression {
            Expr::Path(start, steps) => self.path(start, steps, focus).map(Value::Nodes),
            Expr::Core(function, arguments) => self.core_function(*function, arguments, focus),
            Expr::Chain(first, rest) => self.chain(first, rest, focus),
            Expr::Xslt(function, arguments, site) => {
                self.xslt_function(*function, arguments, site, focus)
            }
            Expr::Host(call, arguments) => self.host_function(*call, arguments, focus),
            Expr::Negate(operand) => Ok(Value::Number(-self.number(operand, focus)?)),
            Expr::Filter(nodes, predicates) => {
                let nodes = self.nodes(nodes, focus)?;
                self.filter(nodes, predicates, focus.current).map(Value::Nodes)
            }
            Expr::Union(parts) => {
                let mut union = NodeSet::default();
                for part in parts {
                    union.append(self.nodes(part, focus)?);
                }
                self.spend(union.len())?;
                union.order();
                Ok(Value::Nodes(union))
            }
            Expr::Text(_) | Expr::Number(_) | Expr::Local(_) | Expr::Global(_) => {
                self.evaluate(expression, focus)
            }
        }
    }

    /// Evaluates an expression whose string-value is about to be read, and charges for that.
    #[inline]
    pub(super) fn atom(&mut self, expression: &'p Expr, focus: Focus) -> Result<Value> {
        let value = self.evaluate(expression, focus)?;
        self.steps += match &value {
            Value::Text(text) => text.len() / 16,
            Value::Nodes(nodes) => nodes.first().map_or(0, Node::weight),
            Value::Fragment(root) => root.weight(),
            Value::Boolean(_) | Value::Number(_) => 0,
        } as u64;
        Ok(value)
    }

    pub(super) fn text(&mut self, expression: &'p Expr, focus: Focus) -> Result<SmolStr> {
        Ok(match self.atom(expression, focus)? {
            Value::Text(text) => text,
            other => other.text(),
        })
    }

    pub(super) fn number(&mut self, expression: &'p Expr, focus: Focus) -> Result<f64> {
        Ok(self.atom(expression, focus)?.number())
    }

    pub(super) fn boolean(&mut self, expression: &'p Expr, focus: Focus) -> Result<bool> {
        if let Expr::Path(Start::Context, steps) = expression
            && let [step] = &**steps
            && step.positional.is_empty()
        {
            return Ok(!self.candidates(step, focus.node, focus.current, 1)?.is_empty());
        }
        Ok(self.evaluate(expression, focus)?.boolean())
    }

    pub(super) fn nodes(&mut self, expression: &'p Expr, focus: Focus) -> Result<NodeSet> {
        self.evaluate(expression, focus)?.into_nodes()
    }

    fn chain(
        &mut self,
        first: &'p Expr,
        rest: &'p [(Operator, Expr)],
        focus: Focus,
    ) -> Result<Value> {
        let mut left = self.evaluate(first, focus)?;
        for (operator, operand) in rest {
            left = match operator {
                Operator::Or => (left.boolean() || self.boolean(operand, focus)?).into(),
                Operator::And => (left.boolean() && self.boolean(operand, focus)?).into(),
                Operator::Add => (left.number() + self.number(operand, focus)?).into(),
                Operator::Subtract => (left.number() - self.number(operand, focus)?).into(),
                Operator::Multiply => (left.number() * self.number(operand, focus)?).into(),
                Operator::Divide => (left.number() / self.number(operand, focus)?).into(),
                Operator::Modulo => (left.number() % self.number(operand, focus)?).into(),
                _ => {
                    let right = self.evaluate(operand, focus)?;
                    self.compare(&left, *operator, &right)?.into()
                }
            };
        }
        Ok(left)
    }

    fn host_function(&mut self, call: usize, arguments: &'p [Expr], focus: Focus) -> Result<Value> {
        let name = &self.program.calls[call];
        let function = self.program.links[call]
            .ok_or_else(|| Error::run(format!("{name} is not available")))?;
        let values = arguments
            .iter()
            .map(|argument| self.atom(argument, focus))
            .collect::<Result<Vec<_>>>()?;
        let value = self.host.call(function, &values).map_err(|detail| {
            Error::new(ErrorKind::Host, format!("{name} failed")).with_detail(detail)
        })?;
        if let Value::Text(text) = &value {
            self.limits.check_size(text.len())?;
        }
        Ok(value)
    }

    fn path(&mut self, start: &'p Start, steps: &'p [Step], focus: Focus) -> Result<NodeSet> {
        let (mut nodes, steps) = match (start, steps) {
            (Start::Context, [first, rest @ ..]) => {
                (self.step(first, focus.node, focus.current)?, rest)
            }
            (Start::Context, []) => (focus.node.clone().into(), steps),
            (Start::Root, _) => (focus.node.root().into(), steps),
            (Start::Nodes(expression), _) => (self.nodes(expression, focus)?, steps),
        };
        for step in steps {
            if let [only] = &*nodes {
                nodes = self.step(step, only, focus.current)?;
                continue;
            }
            let (mut reached, mut distinct) = (NodeSet::default(), 1024);
            for node in nodes.iter() {
                reached.append(self.step(step, node, focus.current)?);
                // Overlapping axes would otherwise pile up duplicates without bound.
                if reached.len() > 2 * distinct {
                    reached.order();
                    distinct = distinct.max(reached.len());
                }
            }
            reached.order();
            nodes = reached;
        }
        Ok(nodes)
    }

    /// The nodes that a step reaches from one node, in document order.
    pub(super) fn step(&mut self, step: &'p Step, from: &Node, current: &Node) -> Result<NodeSet> {
        let wanted = match step.positional.first() {
            Some(Expr::Number(position)) => *position as usize,
            Some(&Expr::Local(slot))
                if let Value::Number(position) = self.locals[self.frame + slot] =>
            {
                position as usize
            }
            _ => usize::MAX,
        };
        let mut nodes = self.candidates(step, from, current, wanted)?;
        if !step.positional.is_empty() {
            nodes = self.filter(nodes, &step.positional, current)?;
        }
        nodes.order();
        Ok(nodes)
    }

    /// The first nodes along the axis that pass the test and the conditions.
    #[inline]
    fn candidates(
        &mut self,
        step: &'p Step,
        from: &Node,
        current: &Node,
        wanted: usize,
    ) -> Result<NodeSet> {
        let (mut nodes, mut walk) = (NodeSet::default(), from.walk(step.axis, &step.test));
        for node in walk.by_ref() {
            if self.meets(&step.conditions, &node, current)? {
                nodes.push(node);
                if nodes.len() >= wanted {
                    break;
                }
            }
        }
        self.spend(walk.visited)?;
        Ok(nodes)
    }

    #[inline]
    pub(super) fn meets(
        &mut self,
        conditions: &'p [Expr],
        node: &Node,
        current: &Node,
    ) -> Result<bool> {
        for condition in conditions {
            if !self.boolean(condition, Focus { current, ..Focus::on(node) })? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn filter(
        &mut self,
        mut nodes: NodeSet,
        predicates: &'p [Expr],
        current: &Node,
    ) -> Result<NodeSet> {
        for predicate in predicates {
            let mut kept = NodeSet::default();
            // These are the same for every node, so `$rows[$n]` need not visit them all.
            let is_constant =
                matches!(predicate, Expr::Number(_) | Expr::Local(_) | Expr::Global(_));
            for focus in Focus::each(&nodes) {
                let keeps = match self.evaluate(predicate, Focus { current, ..focus })? {
                    Value::Number(position) if is_constant => {
                        let index = (position.fract() == 0.0)
                            .then(|| (position as usize).checked_sub(1))
                            .flatten();
                        kept =
                            index.and_then(|index| nodes.get(index)).cloned().into_iter().collect();
                        break;
                    }
                    Value::Number(position) => position == focus.position as f64,
                    other => other.boolean(),
                };
                if keeps {
                    kept.push(focus.node.clone());
                }
            }
            nodes = kept;
        }
        Ok(nodes)
    }
}

//! Matches a node against a pattern, from the last step to the first.

use super::{Focus, Run, address};
use crate::error::Result;
use crate::tree::{Axis, Kind, Node, Test};
use crate::xpath::{Anchor, Pattern, PatternStep, Step};

impl<'p> Run<'p> {
    pub(super) fn matches_any(&mut self, patterns: &'p [Pattern], node: &Node) -> Result<bool> {
        for pattern in patterns {
            if self.matches(pattern, node)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    pub(super) fn matches(&mut self, pattern: &'p Pattern, node: &Node) -> Result<bool> {
        if pattern.steps.last().is_some_and(|last| !last.step.test.accepts(node)) {
            return Ok(false);
        }
        self.matches_steps(&pattern.anchor, &pattern.steps, node, node)
    }

    fn matches_steps(
        &mut self,
        anchor: &'p Anchor,
        steps: &'p [PatternStep],
        node: &Node,
        current: &Node,
    ) -> Result<bool> {
        self.spend(1)?;
        let Some((last, earlier)) = steps.split_last() else {
            return Ok(match anchor {
                Anchor::Anywhere => true,
                Anchor::Root => node.kind() == Kind::Root,
                Anchor::Nodes(call) => {
                    self.nodes(call, Focus::on(node))?.binary_search(node).is_ok()
                }
            });
        };
        if !self.matches_step(&last.step, node, current)? {
            return Ok(false);
        }
        if earlier.is_empty() && matches!(anchor, Anchor::Anywhere) {
            return Ok(true);
        }
        for above in
            node.walk(if last.any_depth { Axis::Ancestor } else { Axis::Parent }, &Test::Any)
        {
            if crate::with_stack(|| self.matches_steps(anchor, earlier, &above, current))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn matches_step(&mut self, step: &'p Step, node: &Node, current: &Node) -> Result<bool> {
        let on_axis = match node.kind() {
            Kind::Root | Kind::Namespace => false,
            kind => (kind == Kind::Attribute) == (step.axis == Axis::Attribute),
        };
        if !on_axis || !step.test.accepts(node) {
            return Ok(false);
        }
        if step.positional.is_empty() {
            return self.meets(&step.conditions, node, current);
        }
        let Some(parent) = node.parent() else { return Ok(false) };
        if let Some((_, children)) =
            self.matched_children.get(&address(step)).filter(|(known, _)| *known == parent)
        {
            return Ok(children.binary_search(node).is_ok());
        }
        let children = self.step(step, &parent, current)?;
        let found = children.binary_search(node).is_ok();
        if step.is_stable {
            self.matched_children.insert(address(step), (parent, children));
        }
        Ok(found)
    }
}

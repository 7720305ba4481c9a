//! Patterns: the expressions that can be matched from a node upward.

use super::{Core, Expr, Start, Step, Xslt};
use crate::tree::{Axis, Test};

/// One alternative of a pattern.
#[derive(Debug)]
pub(crate) struct Pattern {
    pub anchor: Anchor,
    pub steps: Vec<PatternStep>,
}

#[derive(Debug)]
pub(crate) enum Anchor {
    Anywhere,
    Root,
    /// A call of `id()` or `key()`.
    Nodes(Expr),
}

#[derive(Debug)]
pub(crate) struct PatternStep {
    pub step: Step,
    /// Whether `//` comes before it.
    pub any_depth: bool,
}

impl Pattern {
    /// The alternatives of an expression, if it is a pattern.
    pub fn alternatives(expression: Expr) -> Option<Vec<Self>> {
        match expression {
            Expr::Union(parts) => parts.into_iter().map(Self::new).collect(),
            single => Some(vec![Self::new(single)?]),
        }
    }

    fn new(expression: Expr) -> Option<Self> {
        let (start, path) = match expression {
            Expr::Path(start, path) => (start, path),
            call => (Start::Nodes(call.into()), Vec::new()),
        };
        let anchor = match start {
            Start::Context => Anchor::Anywhere,
            Start::Root => Anchor::Root,
            Start::Nodes(call)
                if matches!(*call, Expr::Core(Core::Id, _) | Expr::Xslt(Xslt::Key, ..)) =>
            {
                Anchor::Nodes(*call)
            }
            Start::Nodes(_) => return None,
        };
        let (mut steps, mut any_depth) = (Vec::new(), false);
        for mut step in path {
            match step.axis {
                _ if step.is_any_depth() => {
                    any_depth = true;
                    continue;
                }
                // The parser shortens `//a` to this.
                Axis::Descendant if step.positional.is_empty() => {
                    (step.axis, any_depth) = (Axis::Child, true)
                }
                Axis::Child | Axis::Attribute => {}
                _ => return None,
            }
            steps.push(PatternStep { step, any_depth: std::mem::take(&mut any_depth) });
        }
        (!any_depth).then_some(Self { anchor, steps })
    }

    pub fn default_priority(&self) -> f64 {
        match (&self.anchor, &*self.steps) {
            (Anchor::Anywhere, [PatternStep { step, .. }]) if !step.has_predicates() => {
                match step.test {
                    Test::Name(..) => 0.0,
                    Test::Namespace(..) => -0.25,
                    Test::Any | Test::Kind(_) => -0.5,
                }
            }
            _ => 0.5,
        }
    }

    /// The hash of the one name that can match, if there is just one.
    pub fn name_hash(&self) -> Option<u32> {
        match &self.steps.last()?.step.test {
            Test::Name(_, name) => Some(name.hash),
            _ => None,
        }
    }
}

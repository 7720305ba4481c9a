//! The syntax of XPath 1.0 and of XSLT's patterns.

mod function;
mod lexer;
mod parser;
mod pattern;
mod scope;

use std::sync::Arc;

use smol_str::SmolStr;

pub(crate) use function::{Core, Function, Xslt};
pub(crate) use parser::parse;
pub(crate) use pattern::{Anchor, Pattern, PatternStep};
pub(crate) use scope::{Scope, Site, Symbols};

use crate::tree::{Axis, Test};

#[derive(Debug)]
pub(crate) enum Expr {
    Text(SmolStr),
    Number(f64),
    /// A slot in the template's frame.
    Local(usize),
    Global(usize),
    Negate(Box<Expr>),
    /// Operators of one precedence, applied from the left. A list, so that a long chain is not a deep tree.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    Union(Vec<Expr>),
    Filter(Box<Expr>, Vec<Expr>),
    Path(Start, Vec<Step>),
    Core(Core, Vec<Expr>),
    Xslt(Xslt, Vec<Expr>, Arc<Site>),
    /// An index into the stylesheet's calls.
    Host(usize, Vec<Expr>),
}

#[derive(Debug)]
pub(crate) enum Start {
    Context,
    Root,
    Nodes(Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

/// The predicates are split so that `following::a[@b][1]` stops at its first hit.
#[derive(Debug)]
pub(crate) struct Step {
    pub axis: Axis,
    pub test: Test,
    /// The leading predicates that ignore the position.
    pub conditions: Vec<Expr>,
    /// The predicates from the first that may use it.
    pub positional: Vec<Expr>,
    /// Whether it always reaches the same nodes from a given one.
    pub is_stable: bool,
}

impl Step {
    fn new(axis: Axis, test: Test, mut conditions: Vec<Expr>) -> Self {
        let first = conditions
            .iter()
            .position(|predicate| predicate.may_be_number() || predicate.uses_position());
        let positional = conditions.split_off(first.unwrap_or(conditions.len()));
        Self { axis, test, conditions, positional, is_stable: true }
    }

    fn has_predicates(&self) -> bool {
        !self.conditions.is_empty() || !self.positional.is_empty()
    }

    /// Whether this is the step that `//` stands for.
    fn is_any_depth(&self) -> bool {
        self.axis == Axis::DescendantOrSelf
            && matches!(self.test, Test::Any)
            && !self.has_predicates()
    }
}

impl Operator {
    const ADDITIVE: usize = 4;
    const LEVELS: usize = 6;

    fn precedence(self) -> usize {
        match self {
            Self::Or => 0,
            Self::And => 1,
            Self::Equal | Self::NotEqual => 2,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => 3,
            Self::Add | Self::Subtract => Self::ADDITIVE,
            Self::Multiply | Self::Divide | Self::Modulo => 5,
        }
    }
}

impl Expr {
    pub fn literal(&self) -> Option<SmolStr> {
        if let Self::Text(text) = self { Some(text.clone()) } else { None }
    }

    fn may_be_number(&self) -> bool {
        match self {
            Self::Text(_) | Self::Union(_) | Self::Filter(..) | Self::Path(..) => false,
            Self::Chain(_, rest) => {
                rest.iter().any(|(operator, _)| operator.precedence() >= Operator::ADDITIVE)
            }
            Self::Core(function, _) => function.gives_number(),
            Self::Xslt(function, ..) => *function == Xslt::SystemProperty,
            Self::Number(_)
            | Self::Local(_)
            | Self::Global(_)
            | Self::Negate(_)
            | Self::Host(..) => true,
        }
    }

    fn uses_position(&self) -> bool {
        match self {
            Self::Core(Core::Position | Core::Last, _) => true,
            Self::Negate(inner) | Self::Filter(inner, _) | Self::Path(Start::Nodes(inner), _) => {
                inner.uses_position()
            }
            Self::Chain(first, rest) => {
                first.uses_position() || rest.iter().any(|(_, operand)| operand.uses_position())
            }
            Self::Union(parts)
            | Self::Core(_, parts)
            | Self::Xslt(_, parts, _)
            | Self::Host(_, parts) => parts.iter().any(Self::uses_position),
            Self::Text(_) | Self::Number(_) | Self::Local(_) | Self::Global(_) | Self::Path(..) => {
                false
            }
        }
    }
}

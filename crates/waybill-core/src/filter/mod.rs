//! The filter language of subscriptions and selections.

mod explain;
mod lexer;
mod parser;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

pub use explain::{Cause, Miss, Shortfall};

use crate::{Catalog, Context, Name, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    pub(crate) root: Expression,
    pub(crate) ignore_case: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expression {
    Compare(Name, Operator, Value),
    In(Name, Vec<Value>),
    Exists(Name),
    Not(Box<Expression>),
    And(Vec<Expression>),
    Or(Vec<Expression>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FilterError {
    /// In bytes, from the start of the filter.
    pub offset: usize,
    pub message: String,
    pub help: String,
}

impl Filter {
    /// Reads each constant as the type of the property that it is compared with.
    pub fn parse(text: &str, catalog: &Catalog) -> Result<Filter, FilterError> {
        Ok(Filter { root: parser::parse(text, catalog)?, ignore_case: false })
    }

    pub fn ignoring_case(self, ignore_case: bool) -> Filter {
        Filter { ignore_case, ..self }
    }

    /// As a subscription sees it: by promoted properties alone.
    pub fn matches(&self, context: &Context) -> bool {
        self.holds(&self.root, &|name| context.promoted(name))
    }

    /// As an operator's selection sees it: by every property.
    pub fn selects(&self, context: &Context) -> bool {
        self.holds(&self.root, &|name| context.get(name))
    }

    pub fn properties(&self) -> Vec<&Name> {
        let mut names = Vec::new();
        self.root.each_clause(&mut |name, _| names.push(name));
        names
    }

    fn holds<'a>(
        &self,
        expression: &Expression,
        value_of: &impl Fn(&Name) -> Option<&'a Value>,
    ) -> bool {
        match expression {
            Expression::Compare(name, operator, constant) => value_of(name)
                .and_then(|value| self.compare(value, constant))
                .is_some_and(|order| operator.accepts(order)),
            Expression::In(name, constants) => value_of(name).is_some_and(|value| {
                constants
                    .iter()
                    .any(|constant| self.compare(value, constant) == Some(Ordering::Equal))
            }),
            Expression::Exists(name) => value_of(name).is_some(),
            Expression::Not(inner) => !self.holds(inner, value_of),
            Expression::And(parts) => parts.iter().all(|part| self.holds(part, value_of)),
            Expression::Or(parts) => parts.iter().any(|part| self.holds(part, value_of)),
        }
    }

    fn compare(&self, value: &Value, constant: &Value) -> Option<Ordering> {
        match (value, constant) {
            (Value::String(a), Value::String(b)) if self.ignore_case => Some(
                a.chars().flat_map(char::to_lowercase).cmp(b.chars().flat_map(char::to_lowercase)),
            ),
            _ => value.partial_cmp(constant),
        }
    }
}

impl Expression {
    /// Visits each clause's property, with the values that it is to equal, if any.
    pub(crate) fn each_clause<'a>(&'a self, visit: &mut impl FnMut(&'a Name, &'a [Value])) {
        match self {
            Expression::Compare(name, Operator::Equal, value) => {
                visit(name, std::slice::from_ref(value))
            }
            Expression::In(name, values) => visit(name, values),
            Expression::Compare(name, ..) | Expression::Exists(name) => visit(name, &[]),
            Expression::Not(inner) => inner.each_clause(visit),
            Expression::And(parts) | Expression::Or(parts) => {
                parts.iter().for_each(|part| part.each_clause(visit))
            }
        }
    }
}

impl Operator {
    fn accepts(self, order: Ordering) -> bool {
        match self {
            Operator::Equal => order.is_eq(),
            Operator::NotEqual => order.is_ne(),
            Operator::Less => order.is_lt(),
            Operator::AtMost => order.is_le(),
            Operator::Greater => order.is_gt(),
            Operator::AtLeast => order.is_ge(),
        }
    }
}

impl FilterError {
    fn new(offset: usize, message: impl Into<String>, help: impl Into<String>) -> Self {
        FilterError { offset, message: message.into(), help: help.into() }
    }
}

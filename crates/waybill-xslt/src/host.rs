//! Functions that the embedding program supplies.

use std::fmt;

use crate::error::Place;
use crate::value::Value;

/// One run's host functions and their state.
pub trait Host {
    /// Calls the function that [`Draft::link`](crate::Draft::link) was given the number of.
    /// A failure's text becomes [`Error::detail`](crate::Error::detail).
    fn call(&mut self, function: usize, arguments: &[Value]) -> Result<Value, String>;

    /// Takes the text of an `xsl:message` that does not end the run. It may hold document values.
    fn message(&mut self, _text: &str) {}
}

/// The host for a stylesheet that was linked to no functions.
pub struct NoHost;

impl Host for NoHost {
    fn call(&mut self, _function: usize, _arguments: &[Value]) -> Result<Value, String> {
        Err("the run has no host".into())
    }
}

/// One place where a stylesheet names a function that is not built in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub namespace: String,
    pub prefix: String,
    pub name: String,
    /// The number of arguments, or `None` where `function-available()` only asks about the name.
    pub arity: Option<usize>,
    pub place: Place,
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.prefix.is_empty() { "" } else { ":" };
        write!(f, "{}{colon}{}()", self.prefix, self.name)
    }
}

/// An `msxsl:script` block. It is never run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    pub language: String,
    /// The value of `implements-prefix`, and the namespace that it stands for.
    pub prefix: String,
    pub namespace: String,
    pub source: String,
    pub place: Place,
}

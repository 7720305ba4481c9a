//! XPath outside a stylesheet.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::host::NoHost;
use crate::name::Binding;
use crate::options::Limits;
use crate::program::Program;
use crate::run::{Focus, Run};
use crate::tree::Node;
use crate::value::Value;
use crate::xpath::{self, Expr, Scope, Site, Symbols};

/// A compiled expression, with no variables and no host functions.
pub struct XPath {
    expression: Expr,
    program: Program,
}

impl XPath {
    /// `namespaces` pairs each prefix with its URI.
    pub fn new(source: &str, namespaces: &[(&str, &str)]) -> Result<Self> {
        let bindings = namespaces
            .iter()
            .map(|&(prefix, uri)| Binding { prefix: prefix.into(), uri: uri.into() });
        let site = Arc::new(Site { bindings: bindings.collect(), ..Site::default() });
        let mut symbols = Symbols::default();
        let expression = xpath::parse(source, Scope { site: &site, symbols: &mut symbols })?;
        match symbols.calls.iter().find(|call| call.arity.is_some()) {
            Some(call) => Err(Error::load(format!("{call} is not a built-in function"))),
            None => Ok(Self { expression, program: Program::default() }),
        }
    }

    pub fn evaluate(&self, node: &Node, limits: Limits) -> Result<Value> {
        Run::new(&self.program, node.root(), &mut NoHost, limits)
            .evaluate(&self.expression, Focus::on(node))
    }
}

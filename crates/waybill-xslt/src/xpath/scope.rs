//! Resolves the names in an expression while it is parsed.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Expr, Function, Xslt};
use crate::error::{Error, Place, Result};
use crate::host::Call;
use crate::name::{self, Binding, Name};

/// Where an expression is written.
#[derive(Debug, Default)]
pub(crate) struct Site {
    pub bindings: Vec<Binding>,
    pub place: Place,
}

impl Site {
    pub fn name(&self, qualified: &str) -> Result<Name> {
        name::resolve(&self.bindings, qualified.trim_ascii()).ok_or_else(|| {
            Error::load(format!("`{qualified}` is not a valid name with a declared prefix"))
        })
    }
}

/// The names that a stylesheet's expressions share.
#[derive(Default)]
pub(crate) struct Symbols {
    pub globals: HashMap<Name, usize>,
    /// The variables in scope, by slot.
    pub locals: Vec<Name>,
    pub calls: Vec<Call>,
    /// What `element-available()`, `function-available()` and `system-property()` have asked about.
    pub probed: Vec<Name>,
    /// How many expressions so far depend on more than the context node and the globals.
    pub local_uses: usize,
}

pub(crate) struct Scope<'a> {
    pub site: &'a Arc<Site>,
    pub symbols: &'a mut Symbols,
}

impl Scope<'_> {
    pub(super) fn variable(&mut self, qualified: &str) -> Result<Expr> {
        let name = self.site.name(qualified)?;
        if let Some(slot) = self.symbols.locals.iter().rposition(|local| *local == name) {
            self.symbols.local_uses += 1;
            return Ok(Expr::Local(slot));
        }
        let global = self.symbols.globals.get(&name);
        global
            .map(|&index| Expr::Global(index))
            .ok_or_else(|| Error::load(format!("the variable ${qualified} is not declared")))
    }

    pub(super) fn call(&mut self, qualified: &str, arguments: Vec<Expr>) -> Result<Expr> {
        let name = self.site.name(qualified)?;
        match Function::named(&name) {
            Some((_, arity)) if !arity.contains(&arguments.len()) => Err(Error::load(format!(
                "{qualified}() does not take {} arguments",
                arguments.len()
            ))),
            Some((Function::Core(function), _)) => Ok(Expr::Core(function, arguments)),
            Some((Function::Xslt(function), _)) => {
                if let (
                    Xslt::FunctionAvailable | Xslt::ElementAvailable | Xslt::SystemProperty,
                    [Expr::Text(asked)],
                ) = (function, &*arguments)
                {
                    let asked = self.site.name(asked)?;
                    if function == Xslt::FunctionAvailable
                        && !asked.uri.is_empty()
                        && Function::named(&asked).is_none()
                    {
                        self.note_call(&asked, None);
                    }
                    self.symbols.probed.push(asked);
                }
                self.symbols.local_uses += usize::from(function == Xslt::Current);
                Ok(Expr::Xslt(function, arguments, self.site.clone()))
            }
            None if name.uri.is_empty() && !self.symbols.probed.contains(&name) => Err(
                Error::load(format!("{qualified}() is not a function of XPath 1.0 or XSLT 1.0")),
            ),
            None => Ok(Expr::Host(self.note_call(&name, Some(arguments.len())), arguments)),
        }
    }

    fn note_call(&mut self, name: &Name, arity: Option<usize>) -> usize {
        let (namespace, prefix, place) =
            (name.namespace().into(), name.prefix().into(), self.site.place.clone());
        self.symbols.local_uses += 1;
        self.symbols.calls.push(Call {
            namespace,
            prefix,
            name: name.local().into(),
            arity,
            place,
        });
        self.symbols.calls.len() - 1
    }
}

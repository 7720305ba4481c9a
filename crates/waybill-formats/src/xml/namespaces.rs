//! The namespace declarations in scope.

use smol_str::SmolStr;

use super::syntax::Rule;

pub(super) const XML: &str = "http://www.w3.org/XML/1998/namespace";
pub(super) const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
const XMLNS: &str = "http://www.w3.org/2000/xmlns/";

/// Every name is looked up among these, and every document of an envelope gets a copy of them.
pub(super) const MAX_BINDINGS: usize = 1024;
pub(super) const MAX_BINDING_BYTES: usize = 64 << 10;

pub(super) struct Binding {
    /// Empty for the default namespace.
    pub prefix: SmolStr,
    pub uri: SmolStr,
    /// The size of this binding and all before it.
    total_bytes: usize,
}

/// Stands for a namespace while its declaration is in scope.
#[derive(Clone, Copy)]
pub(super) enum Namespace {
    None,
    Xml,
    Bound(usize),
}

#[derive(Default)]
pub(super) struct Namespaces {
    bindings: Vec<Binding>,
    /// Changes whenever the bindings do.
    pub version: u64,
}

impl Namespaces {
    pub fn declare(&mut self, prefix: &str, uri: &str) -> Result<(), Rule> {
        if prefix == "xmlns" || uri == XMLNS || (prefix == "xml") != (uri == XML) {
            return Err("the prefixes `xml` and `xmlns`, and their namespaces, cannot be rebound");
        }
        if uri.is_empty() && !prefix.is_empty() {
            return Err("a prefix cannot be bound to an empty namespace");
        }
        let total_bytes = self.total_bytes() + prefix.len() + uri.len();
        self.bindings.push(Binding { prefix: prefix.into(), uri: uri.into(), total_bytes });
        self.version += 1;
        Ok(())
    }

    fn total_bytes(&self) -> usize {
        self.bindings.last().map_or(0, |last| last.total_bytes)
    }

    pub fn is_over_limit(&self) -> bool {
        self.bindings.len() > MAX_BINDINGS || self.total_bytes() > MAX_BINDING_BYTES
    }

    pub fn count(&self) -> usize {
        self.bindings.len()
    }

    pub fn truncate(&mut self, count: usize) {
        if count < self.bindings.len() {
            self.bindings.truncate(count);
            self.version += 1;
        }
    }

    /// The empty prefix finds the default namespace.
    pub fn find(&self, prefix: &str) -> Result<Namespace, Rule> {
        // Most names have no prefix, and `memcmp` is slow on empty strings with some processors.
        let binds = |binding: &Binding| match prefix.is_empty() {
            true => binding.prefix.is_empty(),
            false => binding.prefix == prefix,
        };
        match self.bindings.iter().rposition(binds) {
            Some(index) => Ok(Namespace::Bound(index)),
            None if prefix.is_empty() => Ok(Namespace::None),
            None if prefix == "xml" => Ok(Namespace::Xml),
            None => Err("a prefix in this tag has no `xmlns:` declaration"),
        }
    }

    pub fn uri(&self, namespace: Namespace) -> &str {
        match namespace {
            Namespace::None => "",
            Namespace::Xml => XML,
            Namespace::Bound(index) => &self.bindings[index].uri,
        }
    }

    /// Those of the first `count` bindings that no later one hides, outermost first.
    pub fn in_force(&self, count: usize) -> Vec<&Binding> {
        let mut seen = foldhash::HashSet::default();
        let innermost_first = self.bindings.iter().enumerate().rev();
        let mut visible: Vec<_> = innermost_first
            .filter(|(index, binding)| seen.insert(&binding.prefix) && *index < count)
            .map(|(_, binding)| binding)
            .filter(|binding| !binding.uri.is_empty())
            .collect();
        visible.reverse();
        visible
    }
}

//! Qualified names and namespace bindings.

use std::hash::{BuildHasher, Hash, Hasher};

use smol_str::{SmolStr, format_smolstr};
use xmlparser::XmlCharExt;

pub(crate) const XML: &str = "http://www.w3.org/XML/1998/namespace";
pub(crate) const XSL: &str = "http://www.w3.org/1999/XSL/Transform";
pub(crate) const MSXSL: &str = "urn:schemas-microsoft-com:xslt";
pub(crate) const EXSL: &str = "http://exslt.org/common";

/// A name in a namespace. The prefix takes no part in comparisons.
#[derive(Clone, Debug, Default)]
pub struct Name {
    qualified: SmolStr,
    pub(crate) uri: SmolStr,
    local_at: u32,
    /// Of the local part, so that most mismatches cost one comparison.
    pub(crate) hash: u32,
}

impl Name {
    pub(crate) fn new(qualified: &str, uri: SmolStr) -> Self {
        let local_at = qualified.bytes().position(|byte| byte == b':').map_or(0, |colon| colon + 1);
        let hash = hash(&qualified[local_at..]) as u32;
        Self { qualified: qualified.into(), uri, local_at: local_at as u32, hash }
    }

    pub(crate) fn plain(name: &str) -> Self {
        Self::new(name, SmolStr::default())
    }

    pub(crate) fn rebound(&self, binding: &Binding) -> Self {
        match binding.prefix.as_str() {
            "" => Self::new(self.local(), binding.uri.clone()),
            prefix => Self::new(&format_smolstr!("{prefix}:{}", self.local()), binding.uri.clone()),
        }
    }

    #[inline]
    pub fn qualified(&self) -> &str {
        &self.qualified
    }

    #[inline]
    pub fn prefix(&self) -> &str {
        &self.qualified[..(self.local_at as usize).saturating_sub(1)]
    }

    #[inline]
    pub fn local(&self) -> &str {
        &self.qualified[self.local_at as usize..]
    }

    #[inline]
    pub fn namespace(&self) -> &str {
        &self.uri
    }

    pub(crate) fn is(&self, namespace: &str, local: &str) -> bool {
        self.local() == local && self.uri == namespace
    }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && same(self.local(), other.local()) && same(&self.uri, &other.uri)
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.hash);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Binding {
    pub prefix: SmolStr,
    pub uri: SmolStr,
}

static NO_NAMESPACE: SmolStr = SmolStr::new_static("");
static XML_NAMESPACE: SmolStr = SmolStr::new_static(XML);

/// The namespace of a prefix. Later bindings hide earlier ones.
#[inline]
pub(crate) fn lookup<'a>(bindings: &'a [Binding], prefix: &str) -> Option<&'a SmolStr> {
    match bindings.iter().rev().find(|binding| same(&binding.prefix, prefix)) {
        Some(binding) => Some(&binding.uri),
        None if prefix.is_empty() => Some(&NO_NAMESPACE),
        None => (prefix == "xml").then_some(&XML_NAMESPACE),
    }
}

/// Expands a QName, to which the default namespace does not apply.
pub(crate) fn resolve(bindings: &[Binding], qualified: &str) -> Option<Name> {
    match prefix_of(qualified)? {
        "" => Some(Name::plain(qualified)),
        prefix => Some(Name::new(qualified, lookup(bindings, prefix)?.clone())),
    }
}

/// The prefix, perhaps empty, of a valid QName.
pub(crate) fn prefix_of(qualified: &str) -> Option<&str> {
    match qualified.split_once(':') {
        Some((prefix, local)) => (is_ncname(prefix) && is_ncname(local)).then_some(prefix),
        None => is_ncname(qualified).then_some(""),
    }
}

pub(crate) fn is_ncname(text: &str) -> bool {
    !text.is_empty() && ncname_length(text) == text.len()
}

/// The length of the colon-free name that `text` starts with.
pub(crate) fn ncname_length(text: &str) -> usize {
    if !text.starts_with(|first: char| first.is_xml_name_start()) {
        return 0;
    }
    text.find(|c: char| c == ':' || !c.is_xml_name()).unwrap_or(text.len())
}

/// `==`, without its call of `memcmp` on an empty string's dangling pointer, which stalls x86 processors.
#[inline]
pub(crate) fn same(a: &str, b: &str) -> bool {
    a.len() == b.len() && (a.is_empty() || a == b)
}

pub(crate) fn hash(text: &str) -> u64 {
    foldhash::fast::FixedState::default().hash_one(text)
}

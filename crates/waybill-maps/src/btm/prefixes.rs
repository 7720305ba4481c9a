//! The stylesheet's namespace prefixes.

use std::collections::BTreeMap;

use super::unfold::Unfolding;
use super::writer::escape;
use super::{CSHARP, FUNCTOIDS, Result, VARIABLES};

const BIZTALK: &str = "http://schemas.microsoft.com/BizTalk/2003";
pub(super) const SOURCE: &str = "s";
pub(super) const TARGET: &str = "ns";
pub(super) const ASSEMBLY: &str = "assembly";

pub(super) struct Prefixes(BTreeMap<String, String>);

impl Prefixes {
    /// Inline XSLT uses prefixes that BizTalk chose, such as `s1` and `ns0`, and that the map does not record.
    /// Each is bound to the namespace that declares the names which follow it.
    pub fn new(inline: &[&str], source: &Unfolding, target: &Unfolding) -> Result<Self> {
        let fixed = [
            ("xsl", "http://www.w3.org/1999/XSL/Transform"),
            ("msxsl", "urn:schemas-microsoft-com:xslt"),
            ("var", VARIABLES),
            ("functoid", FUNCTOIDS),
            ("userCSharp", CSHARP),
            ("userVB", &format!("{BIZTALK}/userVB")),
            ("userJScript", &format!("{BIZTALK}/userJScript")),
        ];
        let mut bound: BTreeMap<_, _> =
            fixed.map(|(prefix, uri)| (prefix.to_owned(), uri.to_owned())).into();
        let mut used: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for text in inline {
            let words = text.split(|c: char| !c.is_alphanumeric() && !"_-.:".contains(c));
            for (prefix, name) in words.filter_map(|word| word.rsplit("::").next()?.split_once(':'))
            {
                if !text.contains(&format!("xmlns:{prefix}=")) {
                    used.entry(prefix).or_default().push(name);
                }
            }
        }
        let root = &target.tree[super::tree::ROOT].namespace;
        bound.extend((!root.is_empty()).then(|| ("ns0".to_owned(), root.clone())));
        for (prefix, names) in used {
            let sides: &[&Unfolding] = match prefix.trim_end_matches(|c: char| c.is_ascii_digit()) {
                _ if bound.contains_key(prefix) => continue,
                "ScriptNS" => {
                    bound.insert(prefix.into(), format!("{BIZTALK}/{prefix}"));
                    continue;
                }
                SOURCE => &[source],
                _ => &[target, source],
            };
            if let Some(uri) = declaring(prefix, &names, sides)? {
                bound.insert(prefix.into(), uri.into());
            }
        }
        let mut prefixes = Prefixes(bound);
        if inline.iter().any(|text| text.contains("xsi:")) {
            prefixes.xsi();
        }
        Ok(prefixes)
    }

    /// `name` with a prefix for `namespace` that begins with `stem`.
    pub fn qualify(&mut self, stem: &str, namespace: &str, name: &str) -> String {
        if namespace.is_empty() {
            return name.into();
        }
        let fits = |prefix: &String| self.0.get(prefix).is_some_and(|uri| uri == namespace);
        let mut series = (0..).map(|number| format!("{stem}{number}"));
        let known = self.0.keys().find(|prefix| prefix.starts_with(stem) && fits(prefix)).cloned();
        let prefix = known
            .or_else(|| series.find(|prefix| !self.0.contains_key(prefix)))
            .expect("the series is endless");
        self.0.insert(prefix.clone(), namespace.into());
        format!("{prefix}:{name}")
    }

    /// The name of the attribute that marks a nil element.
    pub fn xsi(&mut self) -> &'static str {
        self.0.insert("xsi".into(), "http://www.w3.org/2001/XMLSchema-instance".into());
        "xsi:nil"
    }

    /// The attributes of `xsl:stylesheet` that declare the prefixes, and keep all but the target's out of the result.
    pub fn declarations(&self) -> String {
        let is_kept = |prefix: &str| prefix.starts_with(TARGET) || prefix == "xsi";
        let kept: Vec<_> =
            self.0.iter().filter(|(prefix, _)| is_kept(prefix)).map(|(_, uri)| uri).collect();
        let excluded = self.0.iter().filter(|(_, uri)| !kept.contains(uri));
        let excluded: Vec<_> = excluded.map(|(prefix, _)| prefix.as_str()).collect();
        let declared =
            self.0.iter().map(|(prefix, uri)| format!("\n    xmlns:{prefix}=\"{}\"", escape(uri)));
        format!(
            "{}\n    exclude-result-prefixes=\"{}\"",
            declared.collect::<String>(),
            excluded.join(" ")
        )
    }
}

/// The one namespace that declares the most of `names`.
fn declaring<'a>(
    prefix: &str,
    names: &[&str],
    sides: &[&Unfolding<'a>],
) -> Result<Option<&'a str>> {
    for side in sides {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for namespace in names.iter().flat_map(|name| side.namespaces_of(name)) {
            *counts.entry(namespace).or_default() += 1;
        }
        let most = counts.values().copied().max();
        counts.retain(|_, count| Some(*count) == most);
        match Vec::from_iter(counts.into_keys())[..] {
            [] => {}
            [only] => return Ok(Some(only)),
            [one, other, ..] => {
                return Err(format!(
                    "in its inline XSLT, the prefix {prefix} could mean {one} or {other}: declare it there, with xmlns:{prefix}"
                ));
            }
        }
    }
    Ok(None)
}

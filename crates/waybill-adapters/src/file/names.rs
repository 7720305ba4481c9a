//! Which names are messages, on the way in and on the way out.

use std::fmt::Write;

use waybill_config::Problem;
use waybill_core::{Failure, Message};

use crate::template::{Field, Macro, Template};

pub(super) const CONTEXT_SUFFIX: &str = ".context.json";
const MAX_BYTES: usize = 255;
const TEMPORARY_SUFFIXES: [&str; 9] =
    [".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".swp", ".bts-wip", "~"];
const SYSTEM_FILES: [&str; 2] = ["thumbs.db", "desktop.ini"];

/// Whether the name is a hidden, temporary, system or context file's.
pub(super) fn is_reserved(name: &str) -> bool {
    name.starts_with('.')
        || name.starts_with("~$")
        || SYSTEM_FILES.iter().any(|system| name.eq_ignore_ascii_case(system))
        || (TEMPORARY_SUFFIXES.iter().chain([&CONTEXT_SUFFIX]))
            .any(|suffix| without_suffix(name.as_bytes(), suffix).is_some())
}

/// Ignores the suffix's case.
pub(super) fn without_suffix<'a>(name: &'a [u8], suffix: &str) -> Option<&'a [u8]> {
    let (stem, end) = name.split_at(name.len().checked_sub(suffix.len())?);
    end.eq_ignore_ascii_case(suffix.as_bytes()).then_some(stem)
}

pub(crate) struct NameTemplate {
    template: Template,
    max_bytes: usize,
}

impl NameTemplate {
    pub fn new(text: &str, with_context: bool) -> Result<Self, Problem> {
        let max_bytes = MAX_BYTES - if with_context { CONTEXT_SUFFIX.len() } else { 0 };
        let name = NameTemplate { template: Template::with_macros(text)?, max_bytes };
        match name.objection(&name.template.sample()) {
            Some(why) => Err(Problem::error(why)
                .help("write a name such as %MessageID%.xml, and put the path in `folder`")),
            None => Ok(name),
        }
    }

    pub async fn render(&self, message: &Message) -> Result<String, Failure> {
        let name = self.template.render(message, append).await?;
        self.objection(&name).map_or(Ok(name), |why| Err(self.template.refuse(why)))
    }

    fn objection(&self, name: &str) -> Option<&'static str> {
        if name.trim().is_empty() {
            Some("a file's name cannot be empty")
        } else if name.contains(|c: char| c == '/' || c == '\\' || c.is_control()) {
            Some("a file's name cannot hold a path or a control character")
        } else if is_reserved(name) {
            Some("a file's name cannot be that of a hidden, temporary or context file")
        } else if name.len() > self.max_bytes {
            Some("a file's name, and its context file's, can be at most 255 bytes long")
        } else {
            None
        }
    }
}

/// Percent-encodes what a name cannot hold here or on a Windows share.
fn append(name: &mut String, field: &Field, value: &str) -> Result<(), &'static str> {
    // A source file's name has already proved usable, and should come out as it went in.
    let is_a_name = matches!(field, Field::Macro(_, Macro::SourceFileName));
    let escaped = if is_a_name { "/\\" } else { "/\\<>:|\"?*;" };
    for c in value.chars().take(MAX_BYTES + 1) {
        if c.is_control() || escaped.contains(c) {
            let _ = write!(name, "%{:02X}", u32::from(c));
        } else {
            name.push(c);
        }
    }
    Ok(())
}

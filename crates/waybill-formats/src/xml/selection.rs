//! Finding a document's schema among those that a step accepts.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use waybill_config::Problem;
use waybill_core::code;

use super::flaw::Flaw;
use super::reader::Reader;
use crate::schema::{Root, Schemas, files_if_ambiguous};

/// `namespace#Root`, or the bare name where there is no namespace.
pub(crate) fn message_type(namespace: &str, root: &str) -> String {
    if namespace.is_empty() { root.into() } else { [namespace, "#", root].concat() }
}

pub(super) struct Selection {
    schemas: Arc<Schemas>,
    /// Empty where the step lists no schemas.
    listed: HashMap<String, Listed>,
}

struct Listed {
    /// Its first place in the step's list.
    rank: usize,
    roots: Vec<Arc<Root>>,
}

/// What a root element says a document is.
pub(super) struct Identity<'a> {
    pub message_type: String,
    pub root: Result<&'a Root, Flaw>,
    /// Whether any loaded schema declares it, accepted or not.
    pub is_known: bool,
    pub rank: usize,
}

impl Selection {
    pub fn new(entries: &[String], schemas: &Arc<Schemas>) -> Result<Self, Problem> {
        let mut listed = HashMap::<String, Listed>::default();
        for (rank, entry) in entries.iter().enumerate() {
            let roots = roots_named(entry, schemas)
                .map_err(|problem| problem.at(["schemas", &rank.to_string()]))?;
            for root in roots {
                let same_type = listed.entry(root.message_type.clone());
                same_type.or_insert(Listed { rank, roots: Vec::new() }).roots.push(root);
            }
        }
        Ok(Selection { schemas: schemas.clone(), listed })
    }

    /// Identifies the document whose root element `reader` stands at.
    pub fn identify(&self, reader: &Reader) -> Identity<'_> {
        self.identify_among(reader, !self.listed.is_empty())
    }

    /// The same, taking any loaded schema for a type that the step does not list.
    pub fn identify_freely(&self, reader: &Reader) -> Identity<'_> {
        self.identify_among(reader, false)
    }

    fn identify_among(&self, reader: &Reader, only_listed: bool) -> Identity<'_> {
        let name = reader.tree().name();
        let message_type = message_type(name.namespace, name.local);
        let (rank, roots) = match self.listed.get(&message_type) {
            Some(listed) => (Some(listed.rank), &listed.roots[..]),
            None => (None, self.schemas.roots(&message_type)),
        };
        let root = if only_listed && rank.is_none() {
            let rule = format!("the message type {message_type} is not among the step's `schemas`");
            Err(reader.flaw(code::TYPE_NOT_LISTED, rule))
        } else if let Some(files) = files_if_ambiguous(roots) {
            let rule = format!(
                "the message type {message_type} is ambiguous; pick one of these in the step's \
                 `schemas`: {files}"
            );
            Err(reader.flaw(code::AMBIGUOUS_SCHEMA, rule))
        } else {
            roots.first().map(Arc::as_ref).ok_or_else(|| {
                let rule = format!("no loaded schema declares the message type {message_type}");
                reader.flaw(code::UNKNOWN_MESSAGE_TYPE, rule)
            })
        };
        Identity { message_type, root, is_known: !roots.is_empty(), rank: rank.unwrap_or(0) }
    }
}

pub(crate) fn roots_named(entry: &str, schemas: &Schemas) -> Result<Vec<Arc<Root>>, Problem> {
    let by_type = schemas.roots(entry);
    if !by_type.is_empty() {
        return Ok(by_type.to_vec());
    }
    let by_file = Path::new(entry).canonicalize().map(|file| schemas.roots_in(&file));
    by_file.ok().filter(|roots| !roots.is_empty()).ok_or_else(|| {
        Problem::error(format!("`{entry}` is neither a loaded message type nor a file of one")).help(
            "write `namespace#Root` or the path of an .xsd file, and list the file or its folder \
             in the top-level `schemas`",
        )
    })
}

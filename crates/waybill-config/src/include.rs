//! Reading a file and those that it includes into one tree.

use std::collections::HashSet;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use indexmap::map::Entry;

use crate::deserialize::read;
use crate::fault::Fault;
use crate::parse::parse;
use crate::sources::SourceFile;
use crate::text::read_text;
use crate::tree::{Entries, Node, Place, Value};
use crate::variables::{Environment, Variables};
use crate::{Mode, Sources};

const MAX_DEPTH: usize = 32;

/// Reads the configuration at `path`. With `only`, every other top-level key is skipped, along with its faults.
pub(crate) fn read_tree(
    path: &Path,
    mode: Mode,
    environment: Environment<'_>,
    only: Option<&[&str]>,
) -> (Sources, Vec<Fault>) {
    let mut reader = Reader {
        mode,
        environment,
        only,
        files: Vec::new(),
        merged: Entries::new(),
        faults: Vec::new(),
        open: Vec::new(),
        seen: HashSet::new(),
    };
    if let Err(fault) = reader.file(path) {
        reader.faults.push(fault);
    }
    if reader.files.is_empty() {
        reader.files.push(SourceFile::new(path.into(), String::new()));
    }
    (
        Sources {
            files: reader.files,
            root: Node { value: Value::Map(reader.merged), ..Node::default() },
        },
        reader.faults,
    )
}

struct Reader<'a> {
    mode: Mode,
    environment: Environment<'a>,
    only: Option<&'a [&'a str]>,
    files: Vec<SourceFile>,
    merged: Entries,
    faults: Vec<Fault>,
    /// The chain of files that led to the one being read.
    open: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
}

impl Reader<'_> {
    fn file(&mut self, path: &Path) -> Result<(), Fault> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        if self.open.contains(&identity) {
            return Err(Fault::new("the files include each other in a cycle", "remove this entry"));
        }
        if self.open.len() > MAX_DEPTH {
            let message = format!("includes are nested more than {MAX_DEPTH} deep");
            return Err(Fault::new(message, "list the files in one `include`"));
        }
        if !self.seen.insert(identity.clone()) {
            return Ok(());
        }
        let text = read_text(path).map_err(|error| self.unreadable(path, &error))?;
        let index = self.files.len();
        self.files.push(SourceFile::new(path.into(), text));

        let mut entries = self.top_level(index)?;
        let include = entries.shift_remove("include");
        for (key, mut node) in entries {
            if self.only.is_none_or(|only| only.contains(&key.as_str())) {
                self.faults.extend(self.substitute(&mut node));
                self.merge(key, node);
            }
        }
        if let Some(include) = include {
            self.open.push(identity);
            self.include(include, path.parent().unwrap_or(path));
            self.open.pop();
        }
        Ok(())
    }

    fn include(&mut self, mut list: Node, directory: &Path) {
        let mut faults = self.substitute(&mut list);
        match read(PhantomData::<Vec<PathBuf>>, &list) {
            Ok(paths) => {
                for (index, path) in paths.iter().enumerate() {
                    let entry = list.nearest(&[index.to_string()]);
                    if !entry.is_unset() {
                        faults.extend(
                            self.file(&directory.join(path))
                                .err()
                                .map(|fault| fault.at(entry.place)),
                        );
                    }
                }
            }
            Err(fault) => faults.push(fault),
        }
        if self.only.is_none() {
            self.faults.append(&mut faults);
        }
    }

    fn top_level(&self, index: usize) -> Result<Entries, Fault> {
        let file = &self.files[index];
        let root = parse(&file.text, index, file).or_else(|fault| {
            let rest = self.only.and_then(|only| blank_other_keys(&file.text, only));
            rest.map_or(Err(fault), |rest| parse(&rest, index, file))
        })?;
        match root.value {
            Value::Map(entries) => Ok(entries),
            Value::Null => Ok(Entries::new()),
            _ => Err(Fault::new(
                "a configuration is a map",
                "start with a key such as `receive_ports:`",
            )
            .at(root.place)),
        }
    }

    fn substitute(&self, node: &mut Node) -> Vec<Fault> {
        let directory = self.files[node.place.file].directory();
        let mut variables = Variables {
            environment: self.environment,
            mode: self.mode,
            directory,
            faults: Vec::new(),
        };
        variables.substitute(node);
        variables.faults
    }

    /// Sections merge, but their entries do not: two ports of one name are a mistake far more often than a plan.
    fn merge(&mut self, key: String, node: Node) {
        let mut section = match self.merged.entry(key) {
            Entry::Occupied(section) => section,
            Entry::Vacant(vacant) => {
                vacant.insert(node);
                return;
            }
        };
        let (key, first_place, place) =
            (section.key().clone(), section.get().key_place(), node.key_place());
        let mut clash = |name: &str, first: Place, second: Place| {
            let (here, there) =
                (self.files[second.file].describe(second), self.files[first.file].describe(first));
            let message = format!("`{}` is set both at {there} and at {here}", name.escape_debug());
            self.faults.push(Fault::new(message, "remove or rename one of them").at(second));
        };
        match (&mut section.get_mut().value, node.value) {
            (_, Value::Null) => {}
            (Value::Null, value) => *section.get_mut() = Node { value, ..node },
            (Value::List(items), Value::List(more)) => items.extend(more),
            (Value::Map(entries), Value::Map(more)) => {
                for (name, node) in more {
                    match entries.get(&name) {
                        Some(first) => {
                            clash(&format!("{key}.{name}"), first.key_place(), node.key_place())
                        }
                        None => entries.extend([(name, node)]),
                    }
                }
            }
            _ => clash(&key, first_place, place),
        }
    }

    fn unreadable(&self, path: &Path, error: &std::io::Error) -> Fault {
        if self.open.is_empty() {
            let help =
                "name a readable UTF-8 file with `-c FILE`, or create one with `waybill init`";
            Fault::new(format!("cannot read {}: {error}", path.display()), help)
        } else {
            Fault::new(
                format!("cannot read this file: {error}"),
                "name a readable UTF-8 file, relative to this one",
            )
        }
    }
}

/// Turns every top-level block but `include` and those of `keys` into spaces, so that a syntax error there does not
/// matter and offsets stay the same. Gives `None` for a file that is not laid out in such blocks.
fn blank_other_keys(text: &str, keys: &[&str]) -> Option<String> {
    let mut keeping = None;
    let mut rest = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        if line.starts_with(|c: char| c.is_alphabetic() || c == '"' || c == '\'') {
            let key = line.split(':').next().unwrap_or(line).trim().trim_matches(['"', '\'']);
            keeping = Some(key == "include" || keys.contains(&key));
        }
        if keeping == Some(true) {
            rest.push_str(line);
        } else {
            rest.extend(line.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        }
    }
    keeping.map(|_| rest)
}

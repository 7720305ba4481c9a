//! The XML schemas of a configuration, with BizTalk's annotations.

mod annotations;
mod blank;
mod declarations;
mod files;
mod json;
mod layout;
mod locate;
mod patterns;
mod properties;
mod shape;
mod unit;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use waybill_config::{Config, IndexMap, Problem};
use waybill_core::{Definition, Name, PropertyType};

use self::annotations::Annotations;
use self::declarations::{Declaration, Declarations};
use self::files::File;
pub(crate) use self::json::JsonSchema;
use self::properties::Properties;
pub(crate) use self::shape::{Shape, Shapes};
pub(crate) use self::unit::Compiled;
use self::unit::Unit;
use crate::xml::{Field, XPath};

/// A message type, as one schema declares it.
pub(crate) struct Root {
    pub message_type: String,
    /// The file that holds the declaration. It is `unit`'s, or one that it includes.
    file: PathBuf,
    pub unit: Arc<Unit>,
    /// Where an envelope holds its documents.
    pub body: Option<XPath>,
    pub fields: Vec<Field>,
    /// An envelope with nothing in it. Empty for any other type.
    pub blank: String,
}

#[derive(Default)]
pub struct Schemas {
    roots: HashMap<String, Vec<Arc<Root>>>,
    properties: BTreeMap<String, Definition>,
    prefixes: IndexMap<String, String>,
    warnings: Vec<Problem>,
    files: Arc<[File]>,
    json_files: Vec<PathBuf>,
}

impl Schemas {
    /// Reads and compiles the files under `schemas`, and those that they import. Only errors are returned as such.
    pub fn load(config: &Config) -> Result<Schemas, Vec<Problem>> {
        let mut problems = Vec::new();
        let mut schemas = Schemas { prefixes: config.prefixes.clone(), ..Schemas::default() };
        let entries = [config.schemas.clone(), layout::named_by_steps(config)].concat();
        let files = files::read(&entries, &mut schemas.json_files, &mut problems);
        if !problems.iter().any(Problem::is_error) {
            schemas.compile(&files, &mut problems);
        }
        // A file that several import has its faults found several times.
        let mut seen = BTreeSet::new();
        problems.retain(|problem| seen.insert(problem.message.clone()));
        let (errors, warnings): (Vec<_>, _) = problems.into_iter().partition(Problem::is_error);
        if errors.is_empty() { Ok(Schemas { warnings, files, ..schemas }) } else { Err(errors) }
    }

    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }

    /// What property schemas declare: each property's name, its type, and whether it is sensitive.
    pub fn properties(&self) -> impl Iterator<Item = (Name, PropertyType, bool)> {
        self.properties.iter().map(|(name, each)| (Name::new(name), each.kind, each.sensitive))
    }

    /// The properties that annotations promote.
    pub fn promoted(&self) -> impl Iterator<Item = Name> {
        let fields = self.roots.values().flatten().flat_map(|root| &root.fields);
        let names = fields.filter(|field| field.promoted).map(|field| field.name.as_str());
        names.collect::<BTreeSet<_>>().into_iter().map(Name::new)
    }

    pub(crate) fn prefixes(&self) -> &IndexMap<String, String> {
        &self.prefixes
    }

    pub(crate) fn roots(&self, message_type: &str) -> &[Arc<Root>] {
        self.roots.get(message_type).map_or(&[], Vec::as_slice)
    }

    /// The message types that a file declares or includes. `file` is canonical.
    pub(crate) fn roots_in(&self, file: &Path) -> Vec<Arc<Root>> {
        let roots = self.roots.values().flatten();
        roots.filter(|root| root.file == file || root.unit.path() == file).cloned().collect()
    }

    fn trees(&self) -> Vec<roxmltree::Document<'_>> {
        self.files.iter().map(|file| file.parse().expect("it parsed when it was read")).collect()
    }

    /// The top-level element of a message type, and the declarations that it can see.
    fn declaration<'a>(
        &self,
        root: &Root,
        trees: &'a [roxmltree::Document<'a>],
    ) -> (Declaration<'a>, Declarations<'a>) {
        let index = |path: &Path| {
            self.files.iter().position(|file| file.path == path).expect("a root's file is loaded")
        };
        let name = root.message_type.rsplit('#').next();
        let element = (trees[index(&root.file)].root_element().children()).find(|node| {
            node.has_tag_name((files::XS, "element")) && node.attribute("name") == name
        });
        let declarations = Declarations::new(&self.files, trees, index(root.unit.path()));
        (element.expect("its file declares it"), declarations)
    }

    fn compile(&mut self, files: &Arc<[File]>, problems: &mut Vec<Problem>) {
        let trees: Vec<_> =
            files.iter().map(|file| file.parse().expect("it parsed when it was read")).collect();
        let mut properties = Properties::read(files, &trees, &self.prefixes, problems);
        // An included file may be complete only within its includer, so those come first.
        let mut order: Vec<usize> = (0..files.len()).collect();
        order.sort_by_cached_key(|&index| Reverse(files::included(files, index).len()));
        let mut included = BTreeSet::new();
        for index in order {
            let unit = Arc::new(Unit::new(files, index));
            if let Err(problem) = unit.check() {
                problems.extend((!included.contains(&index)).then_some(problem));
                continue;
            }
            included.extend(files::included(files, index));
            let declarations = Declarations::new(files, &trees, index);
            let (prefixes, properties) = (&self.prefixes, &mut properties);
            let mut annotations =
                Annotations { files, trees: &trees, declarations, prefixes, properties, problems };
            for root in annotations.roots(index, &unit) {
                self.roots.entry(root.message_type.clone()).or_default().push(Arc::new(root));
            }
        }
        self.properties = properties.into_definitions();
        let by_type: BTreeMap<_, _> = self.roots.iter().collect();
        for (message_type, roots) in by_type {
            let Some(list) = files_if_ambiguous(roots) else { continue };
            let message = format!("the message type {message_type} is declared in each of {list}");
            let help = "such a message fails, unless its step's `schemas` names one of the files";
            problems.push(roots[0].unit.file().place(Problem::warning(message).help(help)));
        }
    }
}

/// The files, as a list for people, if `roots` come from more than one.
pub(crate) fn files_if_ambiguous(roots: &[Arc<Root>]) -> Option<String> {
    if roots.iter().skip(1).all(|root| root.file == roots[0].file) {
        return None;
    }
    let files: BTreeSet<_> = roots.iter().map(|root| root.file.to_string_lossy()).collect();
    Some(Vec::from_iter(files).join(", "))
}

//! Finding and reading schema files, and the files that they refer to.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use roxmltree::{Node, ParsingOptions};
use walkdir::WalkDir;
use waybill_config::Problem;
use waybill_core::{Body, BodyWriter, Document};

use super::{locate, patterns};
use crate::stop::Stop;
use crate::text::Charset;
use crate::xml::declared_encoding;

pub(super) const XS: &str = "http://www.w3.org/2001/XMLSchema";
const BIZTALK: &str = "http://schemas.microsoft.com/BizTalk/2003";
const MAX_BYTES: u64 = 256 << 20;

pub(super) struct File {
    /// Canonical.
    pub path: PathBuf,
    /// The index in `schemas` of the entry that led to it.
    entry: usize,
    /// With its patterns rewritten for the validator.
    pub text: String,
    /// The target namespace; empty for none.
    pub namespace: String,
    pub references: Vec<Reference>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Import,
    /// Also a redefinition.
    Include,
    /// BizTalk's import of a property schema.
    Properties,
}

pub(super) struct Reference {
    pub kind: Kind,
    pub location: Option<String>,
    pub namespace: String,
    /// What promotions call a property schema.
    pub prefix: String,
    pub line: u32,
    /// The files that it was resolved to.
    pub targets: Vec<usize>,
}

impl File {
    pub fn parse(&self) -> Result<roxmltree::Document<'_>, roxmltree::Error> {
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        roxmltree::Document::parse_with_options(&self.text, options)
    }

    /// Points a problem at this file's entry in the configuration.
    pub fn place(&self, problem: Problem) -> Problem {
        problem.at(["schemas", &self.entry.to_string()])
    }

    /// The same, with this file and a line of it in front of the message.
    pub fn at_line(&self, line: u32, problem: Problem) -> Problem {
        let message = format!("{}, line {line}: {}", self.path.display(), problem.message);
        self.place(Problem { message, offset: None, ..problem })
    }

    fn read(path: PathBuf, entry: usize) -> Result<File, Problem> {
        let mut file =
            File { path, entry, text: String::new(), namespace: String::new(), references: vec![] };
        file.text = read_text(&file.path).map_err(|stop| match stop {
            Stop::Io(error) => unreadable(&file.path, entry, &error),
            Stop::Failed(failure) => file.at_line(
                failure.line.unwrap_or(1) as u32,
                Problem::error("the file is not in the encoding that it declares")
                    .help("save it as UTF-8, or as UTF-16 with a byte order mark"),
            ),
        })?;
        let tree = file.parse().map_err(|error| {
            let problem = Problem::error(format!("ill-formed XML: {error}"));
            file.at_line(error.pos().row, problem.help("correct the file"))
        })?;
        let schema = tree.root_element();
        if !schema.has_tag_name((XS, "schema")) {
            let problem = Problem::error("this is not an XML schema")
                .help(format!("a schema's root element is `schema`, in the namespace {XS}"));
            return Err(file.at_line(line_of(schema), problem));
        }
        let namespace = schema.attribute("targetNamespace").unwrap_or_default().to_owned();
        let (references, text) = (references(schema, &namespace), patterns::rewrite(&tree));
        Ok(File { text, namespace, references, ..file })
    }
}

/// Every file under `entries`, and every file that those refer to, with references resolved.
/// JSON files are only listed, in `json`.
pub(super) fn read(
    entries: &[PathBuf],
    json: &mut Vec<PathBuf>,
    problems: &mut Vec<Problem>,
) -> Arc<[File]> {
    let mut queue = Vec::new();
    for (entry, path) in entries.iter().enumerate() {
        match list(path, entry) {
            Ok(mut paths) => {
                json.extend(paths.extract_if(.., |path| has_extension(path, "json")));
                queue.extend(paths.into_iter().map(|path| (path, entry)));
            }
            Err(problem) => problems.push(problem),
        }
    }
    queue.reverse();
    let (mut files, mut seen) = (Vec::new(), foldhash::HashSet::default());
    let mut referred = Vec::new();
    while let Some((path, entry)) = queue.pop().or_else(|| referred.pop()) {
        if !seen.insert(path.clone()) {
            continue;
        }
        match File::read(path, entry) {
            Ok(file) => {
                let paths = file.references.iter().filter_map(|each| locate::by_path(&file, each));
                referred.extend(paths.map(|path| (path, entry)));
                files.push(file);
            }
            Err(problem) => problems.push(problem),
        }
    }
    if !problems.iter().any(Problem::is_error) {
        locate::resolve(&mut files, problems);
    }
    files.into()
}

pub(super) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn list(path: &Path, entry: usize) -> Result<Vec<PathBuf>, Problem> {
    let at = ["schemas".into(), entry.to_string()];
    let mut paths = Vec::new();
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let visible = |found: &walkdir::DirEntry| {
        found.depth() == 0 || !found.file_name().as_encoded_bytes().starts_with(b".")
    };
    for found in walk.filter_entry(visible) {
        let found = match found {
            Ok(found) => found,
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => {
                let path = error.path().unwrap_or(path).to_owned();
                let error = error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into());
                return Err(unreadable(&path, entry, &error));
            }
        };
        let is_schema = ["xsd", "json"].iter().any(|ending| has_extension(found.path(), ending));
        if found.file_type().is_file() && (found.depth() == 0 || is_schema) {
            let real = found.path().canonicalize();
            paths.push(real.map_err(|error| unreadable(found.path(), entry, &error))?);
        }
    }
    if paths.is_empty() {
        let message = format!("{} holds no .xsd file or JSON Schema", path.display());
        return Err(Problem::warning(message)
            .help("add schemas to it, or remove the entry")
            .at(at));
    }
    Ok(paths)
}

fn unreadable(path: &Path, entry: usize, error: &io::Error) -> Problem {
    Problem::error(format!("cannot read {}: {error}", path.display()))
        .help("name an .xsd file or a folder of them, relative to the configuration file")
        .at(["schemas", &entry.to_string()])
}

pub(super) fn read_text(path: &Path) -> Result<String, Stop> {
    if path.metadata()?.len() > MAX_BYTES {
        return Err(io::Error::other("it is larger than 256 MiB").into());
    }
    let file = Document { body: Body::from(std::fs::read(path)?), ..Document::default() };
    let charset = Charset::of(&file, None, declared_encoding)?;
    let text = charset.decode(&file.body, BodyWriter::default())?;
    Ok(io::read_to_string(text.open()?)?)
}

fn references(schema: Node<'_, '_>, own_namespace: &str) -> Vec<Reference> {
    let reference = |node: Node<'_, '_>, kind, location, namespace: Option<&str>| Reference {
        kind,
        location: node.attribute(location).filter(|text| !text.is_empty()).map(Into::into),
        namespace: namespace.unwrap_or_default().into(),
        prefix: node.attribute("prefix").unwrap_or_default().into(),
        line: line_of(node),
        targets: Vec::new(),
    };
    let standard = schema.children().filter_map(|node| match node.tag_name().name() {
        "import" => {
            Some(reference(node, Kind::Import, "schemaLocation", node.attribute("namespace")))
        }
        "include" | "redefine" => {
            Some(reference(node, Kind::Include, "schemaLocation", Some(own_namespace)))
        }
        _ => None,
    });
    let properties = annotations(schema, "namespace")
        .map(|node| reference(node, Kind::Properties, "location", node.attribute("uri")));
    standard.chain(properties).collect()
}

/// BizTalk's annotations of one name on a schema or a declaration.
pub(super) fn annotations<'a, 'input>(
    owner: Node<'a, 'input>,
    name: &'static str,
) -> impl Iterator<Item = Node<'a, 'input>> {
    let own = owner.children().filter(|child| child.has_tag_name((XS, "annotation")));
    own.flat_map(|annotation| annotation.descendants())
        .filter(move |node| node.has_tag_name((BIZTALK, name)))
}

/// An attribute of the annotation `name`.
pub(super) fn annotation<'a>(
    owner: Node<'a, '_>,
    name: &'static str,
    attribute: &str,
) -> Option<&'a str> {
    annotations(owner, name).find_map(|node| node.attribute(attribute))
}

/// BizTalk writes `yes` for some flags and `true` for others.
pub(super) fn is_set(flag: Option<&str>) -> bool {
    flag.is_some_and(|flag| ["yes", "true", "1"].iter().any(|on| flag.eq_ignore_ascii_case(on)))
}

pub(super) fn line_of(node: Node<'_, '_>) -> u32 {
    node.document().text_pos_at(node.range().start).row
}

/// A file, and those that it includes or redefines, however indirectly.
pub(super) fn included(files: &[File], start: usize) -> Vec<usize> {
    reach(files, start, |kind| kind == Kind::Include)
}

/// A file, and all that it needs to compile.
pub(super) fn needed(files: &[File], start: usize) -> Vec<usize> {
    reach(files, start, |kind| kind != Kind::Properties)
}

fn reach(files: &[File], start: usize, follow: impl Fn(Kind) -> bool) -> Vec<usize> {
    let (mut reached, mut next) = (vec![start], 0);
    while let Some(&index) = reached.get(next) {
        let references = files[index].references.iter().filter(|each| follow(each.kind));
        for &target in references.flat_map(|each| &each.targets) {
            if !reached.contains(&target) {
                reached.push(target);
            }
        }
        next += 1;
    }
    reached
}

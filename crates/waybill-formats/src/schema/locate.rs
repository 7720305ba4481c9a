//! Resolving the locations that schemas give: Windows paths, .NET type names, URLs. Nothing is fetched.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use waybill_config::Problem;

use super::files::{File, Kind, Reference, XS};

/// The validator knows these without a file.
const BUILT_IN: [&str; 4] = [
    XS,
    "http://www.w3.org/2001/XMLSchema-instance",
    xsd_schema::XML_NAMESPACE,
    xsd_schema::XLINK_NAMESPACE,
];

/// The file that the location names as a path, read as Windows would: either slash, and any case.
pub(super) fn by_path(from: &File, reference: &Reference) -> Option<PathBuf> {
    let written = reference.location.as_deref()?.trim();
    let follow = |location: &str| {
        let start = if location.starts_with('/') { Path::new("/") } else { from.path.parent()? };
        let parts = location.split(['/', '\\']).filter(|part| !part.is_empty());
        parts.into_iter().try_fold(start.to_owned(), child)?.canonicalize().ok()
    };
    let found =
        follow(written).or_else(|| follow(&percent_decode_str(written).decode_utf8().ok()?));
    found.filter(|path| path.is_file())
}

fn child(folder: PathBuf, name: &str) -> Option<PathBuf> {
    let exact = folder.join(name);
    if exact.exists() {
        return Some(exact);
    }
    let name = name.to_lowercase();
    let entries = folder.read_dir().ok()?.flatten();
    let alike = entries.filter(|entry| entry.file_name().to_string_lossy().to_lowercase() == name);
    alike.map(|entry| entry.path()).min()
}

/// Fills in the targets of every reference.
pub(super) fn resolve(files: &mut [File], problems: &mut Vec<Problem>) {
    for from in 0..files.len() {
        for index in 0..files[from].references.len() {
            let reference = &files[from].references[index];
            match targets(files, from, reference) {
                Ok(targets) => files[from].references[index].targets = targets,
                Err(problem) => problems.push(files[from].at_line(reference.line, problem)),
            }
        }
    }
}

fn targets(files: &[File], from: usize, reference: &Reference) -> Result<Vec<usize>, Problem> {
    let Reference { kind, location, namespace, .. } = reference;
    if let Some(path) = by_path(&files[from], reference) {
        return Ok(files.iter().position(|file| file.path == path).into_iter().collect());
    }
    let fits = |file: &File| {
        file.namespace == *namespace || (*kind == Kind::Include && file.namespace.is_empty())
    };
    let in_namespace: Vec<_> =
        (0..files.len()).filter(|&index| index != from && fits(&files[index])).collect();
    let Some(location) = location else { return Ok(nearest(files, from, in_namespace)) };

    let named = in_namespace.iter().copied().filter(|&index| is_named(&files[index], location));
    let mut candidates = nearest(files, from, named.collect());
    if candidates.is_empty() && *kind != Kind::Include && !namespace.is_empty() {
        candidates = in_namespace;
    }
    match candidates.len() {
        1 => Ok(candidates),
        // Whether a property schema is needed shows when something is promoted to it.
        _ if *kind == Kind::Properties => Ok(candidates),
        0 if BUILT_IN.contains(&namespace.as_str()) && *kind == Kind::Import => Ok(candidates),
        0 => Err(Problem::error(format!("cannot find the schema `{location}`")).help(
            "put a copy of it under `schemas`, or correct `schemaLocation`; nothing is fetched",
        )),
        _ => {
            let paths: Vec<_> =
                candidates.iter().map(|&index| files[index].path.to_string_lossy()).collect();
            Err(Problem::error(format!("`{location}` could be any of {}", paths.join(", ")))
                .help("write the path of one of them in `schemaLocation`"))
        }
    }
}

/// Whether a location ends in the file's name, or is the .NET type that BizTalk would make of the file.
fn is_named(file: &File, location: &str) -> bool {
    let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "_");
    let stem = plain(&file.path.file_stem().unwrap_or_default().to_string_lossy());
    let last = location.rsplit(['/', '\\']).next().unwrap_or(location).to_lowercase();
    match last.strip_suffix(".xsd") {
        Some(name) => plain(name) == stem,
        // An assembly's name may follow the type's, after a comma.
        None => {
            last.split(',').next().and_then(|name| name.rsplit('.').next()).map(plain) == Some(stem)
        }
    }
}

/// The candidates that share most of their path with `from`.
fn nearest(files: &[File], from: usize, mut candidates: Vec<usize>) -> Vec<usize> {
    let shared = |&index: &usize| {
        files[index].path.iter().zip(&files[from].path).take_while(|(a, b)| a == b).count()
    };
    let most = candidates.iter().map(shared).max();
    candidates.retain(|index| Some(shared(index)) == most);
    candidates
}

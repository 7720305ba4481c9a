//! Finds the files that a map or schema names, by Windows path or by .NET type name.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Result, child, descendants, parse};
use crate::{has_extension, read_xml};

/// How many folders above the map's are searched, and how many entries in each.
const MAX_ASCENT: usize = 3;
const MAX_ENTRIES: usize = 100_000;

pub(super) struct Locator {
    /// Nearest first, each with its files once they have been listed.
    areas: Vec<(PathBuf, OnceCell<Vec<PathBuf>>)>,
}

impl Locator {
    pub fn new(map: &Path, schemas: &[PathBuf]) -> Self {
        let map = map.canonicalize().unwrap_or_else(|_| map.into());
        let mut areas = schemas.to_vec();
        for (ascent, folder) in map.ancestors().skip(1).take(MAX_ASCENT + 1).enumerate() {
            // Folders such as /tmp and /home hold other people's files.
            if ascent > 0 && folder.components().count() <= 2 {
                break;
            }
            areas.push(folder.into());
            let is_top = |entry: fs::DirEntry| {
                has_extension(&entry.path(), "sln")
                    || entry.file_name() == ".git"
                    || entry.file_name() == "waybill.yaml"
            };
            if fs::read_dir(folder).into_iter().flatten().flatten().any(is_top) {
                break;
            }
        }
        Locator { areas: areas.into_iter().map(|area| (area, OnceCell::new())).collect() }
    }

    /// The file that `location` means, when it is written in the file `base`.
    pub fn find(&self, base: &Path, location: &str) -> Result<PathBuf> {
        let location = location.replace("%20", " ");
        let segments: Vec<_> =
            location.split(['/', '\\']).filter(|each| !each.is_empty()).collect();
        let folder = Path::new(".").join(base.parent().unwrap_or(base));
        let direct = segments.iter().fold(folder, |folder, name| entry(&folder, name));
        if direct.is_file() {
            return Ok(direct);
        }
        let name = Path::new(segments.last().copied().unwrap_or(""));
        let is_path = ["xsd", "xsl", "xslt"].iter().any(|ending| has_extension(name, ending));
        let type_name = location.split('+').next().unwrap_or("");
        for (area, files) in &self.areas {
            let files = files.get_or_init(|| list(area));
            let found = if is_path {
                let same = |file: &&PathBuf| {
                    file.file_name().is_some_and(|each| each.eq_ignore_ascii_case(name))
                };
                files.iter().filter(same).cloned().collect()
            } else {
                of_type(files, type_name)
            };
            if let Some(file) = closest(found, &location)? {
                return Ok(file);
            }
        }
        Err(format!("cannot find {location}: put it near the map, or in a folder of `schemas`"))
    }
}

fn entry(folder: &Path, name: &str) -> PathBuf {
    let exact = folder.join(name);
    if exact.exists() {
        return exact;
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let alike = entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(name));
    alike.map(|entry| entry.path()).min().unwrap_or(exact)
}

fn list(area: &Path) -> Vec<PathBuf> {
    let walk = WalkDir::new(area).sort_by_file_name().into_iter().filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    walk.flatten().take(MAX_ENTRIES).map(walkdir::DirEntry::into_path).collect()
}

/// The schemas that a project file gives this type name, or else those whose file is named like the type.
fn of_type(files: &[PathBuf], type_name: &str) -> Vec<PathBuf> {
    let projects = files.iter().filter(|file| has_extension(file, "btproj"));
    let declared: Vec<_> = projects.filter_map(|project| in_project(project, type_name)).collect();
    if !declared.is_empty() {
        return declared;
    }
    let last = words(type_name.rsplit('.').next().unwrap_or(""));
    let is_named = |file: &&PathBuf| {
        has_extension(file, "xsd")
            && words(&file.file_stem().unwrap_or_default().to_string_lossy()) == last
    };
    files.iter().filter(is_named).cloned().collect()
}

fn in_project(project: &Path, type_name: &str) -> Option<PathBuf> {
    let text = read_xml(project).ok()?;
    let document = parse(&text).ok()?;
    let schema = descendants(document.root(), "Schema").find(|&schema| {
        let part = |name| child(schema, name).and_then(|node| node.text()).unwrap_or("");
        format!("{}.{}", part("Namespace"), part("TypeName")).eq_ignore_ascii_case(type_name)
    })?;
    let segments = schema.attribute("Include")?.split('\\');
    Some(segments.fold(project.parent()?.to_owned(), |folder, name| entry(&folder, name)))
        .filter(|file| file.is_file())
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// The file whose path shares most words with `location`. Equally close ones must be copies.
fn closest(mut files: Vec<PathBuf>, location: &str) -> Result<Option<PathBuf>> {
    let wanted = words(location);
    let score = |file: &PathBuf| {
        let has = words(&file.to_string_lossy());
        wanted.iter().filter(|word| has.contains(word)).count()
    };
    let best = files.iter().map(score).max();
    files.retain(|file| Some(score(file)) == best);
    match files.iter().skip(1).find(|other| read_xml(other) != read_xml(&files[0])) {
        Some(other) => Err(format!(
            "{location} could be {} or {}: name the right one's folder in `schemas`",
            files[0].display(),
            other.display()
        )),
        None => Ok(files.into_iter().next()),
    }
}

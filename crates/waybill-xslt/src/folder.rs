//! The one folder that a stylesheet may read.

use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::tree::decode;

/// Failures name the rule and not the reference, which a source document may have supplied.
#[derive(Clone, Debug, Default)]
pub(crate) struct Folder(Option<PathBuf>);

const OUTSIDE: &str = "only relative paths within the stylesheet's folder can be read";

impl Folder {
    pub fn new(root: Option<&Path>) -> Self {
        Self(root.map(|root| Path::new(".").join(root)))
    }

    /// The path within the folder that `reference` means, when it is written in the file `base`.
    pub fn resolve(base: &str, reference: &str) -> Result<String, String> {
        let reference =
            percent_decode_str(reference.trim_ascii()).decode_utf8().map_err(|_| OUTSIDE)?;
        if reference.is_empty() {
            return Ok(base.into());
        }
        let reference = reference.strip_prefix("file:").unwrap_or(&reference);
        if reference.contains(':') || reference.starts_with(['/', '\\']) {
            return Err(OUTSIDE.into());
        }
        let mut segments: Vec<_> = base.split('/').collect();
        segments.pop();
        for segment in reference.split(['/', '\\']) {
            match segment {
                "" | "." => {}
                ".." => drop(segments.pop().ok_or(OUTSIDE)?),
                _ => segments.push(segment),
            }
        }
        Ok(segments.join("/"))
    }

    pub fn read(&self, path: &str) -> Result<String, String> {
        let root = self.0.as_ref().ok_or("the stylesheet has no folder to read from")?;
        let describe = |error: std::io::Error| error.kind().to_string();
        let root = root.canonicalize().map_err(describe)?;
        let file =
            path.split('/').fold(root.clone(), |folder, name| entry_ignoring_case(&folder, name));
        // A symbolic link must not lead out either.
        let file = file.canonicalize().map_err(describe)?;
        if !file.starts_with(&root) || !file.is_file() {
            return Err(OUTSIDE.into());
        }
        let bytes = fs::read(file).map_err(describe)?;
        Ok(decode(&bytes).map_err(|error| error.to_string())?.into_owned())
    }
}

/// Stylesheets written on Windows spell file names in any case.
fn entry_ignoring_case(folder: &Path, name: &str) -> PathBuf {
    let exact = folder.join(name);
    if exact.exists() {
        return exact;
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().eq_ignore_ascii_case(name))
        .map(|entry| entry.path())
        .min()
        .unwrap_or(exact)
}

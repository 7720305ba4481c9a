//! The manual says what the product does.

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.chain(["README.md", "ARCHITECTURE.md"].map(|name| root().join(name)));
    let pages = paths.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_failure_code_is_explained() {
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    let source = fs::read_to_string(root().join("crates/waybill-core/src/code.rs")).unwrap();
    let codes: Vec<&str> = source.split('"').skip(1).step_by(2).collect();
    let unexplained: Vec<_> = codes.iter().filter(|code| !manual.contains(**code)).collect();
    assert!(!codes.is_empty() && unexplained.is_empty(), "{unexplained:?}");
    let distinct: std::collections::BTreeSet<_> = codes.iter().collect();
    assert_eq!(distinct.len(), codes.len(), "two causes share a code");
}

#[test]
fn every_link_leads_to_a_file() {
    let mut broken = Vec::new();
    for (page, text) in pages() {
        let prose: String = text.split('`').step_by(2).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        let local = targets.filter(|target| !target.is_empty() && !target.contains("://"));
        broken
            .extend(local.map(|target| page.with_file_name(target)).filter(|path| !path.exists()));
    }
    assert!(broken.is_empty(), "{broken:?}");
}

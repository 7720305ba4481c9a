use std::fs;
use std::path::{Path, PathBuf};

use waybill_config::{Mode, json_schema, reference};

use crate::Project;

fn docs(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name)
}

#[test]
fn the_generated_docs_are_current() {
    for (name, text) in
        [("reference.md", reference()), ("waybill.schema.json", format!("{:#}\n", json_schema()))]
    {
        if std::env::var_os("UPDATE_DOCS").is_some() {
            fs::write(docs(name), &text).unwrap();
        }
        let is_current = fs::read_to_string(docs(name)).is_ok_and(|committed| committed == text);
        assert!(
            is_current,
            "docs/{name} is stale: run `UPDATE_DOCS=1 cargo test -p waybill-config`"
        );
    }
}

#[test]
fn every_key_in_the_reference_has_a_type_and_a_meaning() {
    for row in reference().lines().filter(|line| line.starts_with("| `")) {
        assert!(
            !row.ends_with("|  |") && !row.split('|').nth(2).unwrap().trim().is_empty(),
            "{row}"
        );
    }
}

#[test]
fn the_examples_in_the_guide_load() {
    let guide = fs::read_to_string(docs("configuration.md")).unwrap();
    let examples: Vec<_> =
        guide.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(!examples.is_empty());
    for example in examples {
        Project::new(example)
            .file("billing/ports.yaml", "")
            .file("node.yaml", "")
            .load(Mode::Check)
            .unwrap();
    }
}

//! Configurations as users write them, loaded from real files.
#![allow(clippy::unwrap_used, reason = "helpers of tests may panic too")]

mod access;
mod checks;
mod errors;
mod files;
mod generated;
mod ports;
mod properties;
mod settings;
mod variables;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use waybill_config::{Config, Loaded, LocatedProblem, Mode, Problems, load_with};

/// A folder with a `waybill.yaml`, and the variables that it is loaded with.
struct Project {
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Project {
    fn new(configuration: impl AsRef<[u8]>) -> Self {
        Self { folder: TempDir::new().unwrap(), variables: Vec::new() }
            .file("waybill.yaml", configuration)
    }

    fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    fn variable(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn load(&self, mode: Mode) -> Result<Loaded, Problems> {
        let environment = |name: &str| {
            self.variables.iter().find(|each| each.0 == name).map(|each| each.1.clone())
        };
        load_with(self.path("waybill.yaml"), mode, environment)
    }

    fn config(&self) -> Config {
        self.load(Mode::Run).unwrap().config
    }

    fn problems(&self) -> Problems {
        self.load(Mode::Run).unwrap_err()
    }

    #[track_caller]
    fn problem(&self) -> LocatedProblem {
        let problems = self.problems();
        assert_eq!(problems.len(), 1, "{problems}");
        problems.into_iter().next().unwrap()
    }
}

/// Expects one error, where `marked` has its `»`, that says `words` in its message or its cure.
#[track_caller]
fn assert_refused(marked: &str, words: &str) {
    let problem = Project::new(marked.replace('»', "")).problem();
    let said = format!("{}: {}", problem.message, problem.help.as_ref().unwrap());
    assert!(said.contains(words), "{marked}\n{said}");
    assert_eq!((problem.line, problem.column), position_of_mark(marked), "{marked}\n{said}");
}

fn position_of_mark(marked: &str) -> (usize, usize) {
    let before = marked.split_once('»').unwrap().0;
    (before.matches('\n').count() + 1, before.rsplit('\n').next().unwrap().chars().count() + 1)
}

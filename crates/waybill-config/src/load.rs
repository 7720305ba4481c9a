//! From a path to checked settings.

use std::marker::PhantomData;
use std::path::Path;

use crate::deserialize::read;
use crate::fault::Fault;
use crate::include::read_tree;
use crate::tree::{Node, Value};
use crate::variables::Environment;
use crate::{Config, NodeConfig, Problems, Sources, checks, paths};

/// Why a configuration is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// To look at it: an unset variable is a warning, and a stand-in takes its place.
    Check,
    /// To run it: an unset variable is an error.
    Run,
}

/// A configuration that has no errors.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub config: Config,
    pub warnings: Problems,
    pub sources: Sources,
}

/// Loads and checks the configuration at `path`.
pub fn load(path: impl AsRef<Path>, mode: Mode) -> Result<Loaded, Problems> {
    load_with(path, mode, process_environment)
}

/// As [`load`], with the variables that `environment` gives in place of the process's own.
pub fn load_with(
    path: impl AsRef<Path>,
    mode: Mode,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Loaded, Problems> {
    let mut loaded = load_unchecked(path.as_ref(), mode, &environment, None)?;
    let mut problems = checks::check(&loaded.config, &loaded.sources);
    problems.retain(|problem| !loaded.sources.root.nearest(&problem.path).is_unset());
    loaded.warnings.extend(loaded.sources.locate(problems));
    if loaded.warnings.has_errors() { Err(loaded.warnings) } else { Ok(loaded) }
}

/// Reads only `data`, `listen`, `admin` and `tls`, so that a command finds the broker while the rest is half edited.
pub fn load_node(path: impl AsRef<Path>) -> Result<NodeConfig, Problems> {
    let only = ["data", "listen", "admin", "tls"];
    let Config { file, data, listen, admin, tls, .. } =
        load_unchecked(path.as_ref(), Mode::Run, &process_environment, Some(&only))?.config;
    Ok(NodeConfig { file, data, listen, admin, tls })
}

fn process_environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

fn load_unchecked(
    path: &Path,
    mode: Mode,
    environment: Environment<'_>,
    only: Option<&[&str]>,
) -> Result<Loaded, Problems> {
    let (mut sources, faults) = read_tree(path, mode, environment, only);
    let mut problems = sources.report(faults);
    if problems.has_errors() {
        return Err(problems);
    }
    if let Value::Map(entries) = &mut sources.root.value {
        // No stand-in would pass for an address, and the defaults serve.
        entries
            .retain(|key, node| !(matches!(key.as_str(), "listen" | "admin") && node.is_unset()));
    }
    match read(PhantomData::<Config>, &sources.root) {
        Ok(mut config) => {
            let empty = paths::make_absolute(&mut config, &sources);
            problems.extend(sources.locate(empty));
            if problems.has_errors() {
                Err(problems)
            } else {
                Ok(Loaded { config, warnings: problems, sources })
            }
        }
        Err(_) => {
            problems.extend(sources.report(faults_of_each_part(&sources.root)));
            Err(problems)
        }
    }
}

/// Serde stops at the first fault. Reading each top-level key, and each port, alone finds one in each.
fn faults_of_each_part(root: &Node) -> Vec<Fault> {
    let alone = |parent: &Node, key: &String, node: Node| {
        parent.with_value(Value::Map([(key.clone(), node)].into()))
    };
    let Value::Map(sections) = &root.value else { return Vec::new() };
    let mut faults = Vec::new();
    for (key, section) in sections {
        let parts = match (key.as_str(), &section.value) {
            (
                "receive_ports" | "send_ports" | "send_port_groups" | "applications"
                | "orchestrations",
                Value::Map(entries),
            ) => entries.iter().map(|(name, node)| alone(section, name, node.clone())).collect(),
            _ => vec![section.clone()],
        };
        faults.extend(
            parts
                .into_iter()
                .filter_map(|part| read(PhantomData::<Config>, &alone(root, key, part)).err()),
        );
    }
    faults
}

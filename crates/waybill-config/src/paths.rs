//! Making each path absolute, against the file that holds it.

use std::path::{Path, PathBuf};

use crate::{
    Config, Location, Problem, ReceiveStep, Source, Sources, Transport, ValidateStep, XmlStep,
};

/// Returns a problem for each empty path, which would otherwise mean the configuration's own folder.
pub(crate) fn make_absolute(config: &mut Config, sources: &Sources) -> Vec<Problem> {
    let mut files = sources.files.iter().map(|file| file.absolute.clone());
    config.file = files.next().unwrap_or_default();
    config.include = files.collect();

    let mut paths = Paths { sources, problems: Vec::new() };
    paths.resolve(&mut config.data, &["data"], &[]);
    for (index, schema) in config.schemas.iter_mut().enumerate() {
        paths.resolve(schema, &["schemas"], &[&index.to_string()]);
    }
    for (port_name, port) in &mut config.receive_ports {
        for (name, location) in &mut port.locations {
            paths.location(location, &["receive_ports", port_name, "locations", name]);
        }
    }
    for (name, port) in &mut config.send_ports {
        paths.transport(&mut port.to, &["send_ports", name, "to"]);
        if let Some(backup) = &mut port.backup {
            paths.transport(&mut backup.to, &["send_ports", name, "backup", "to"]);
        }
    }
    for (application_name, application) in &mut config.applications {
        for (name, component) in &mut application.components {
            paths.transport(
                &mut component.to,
                &["applications", application_name, "components", name, "to"],
            );
            if let Some(class) = &mut component.exception_class {
                paths.transport(
                    class,
                    &["applications", application_name, "components", name, "exception_class"],
                );
            }
        }
    }
    paths.problems
}

struct Paths<'a> {
    sources: &'a Sources,
    problems: Vec<Problem>,
}

impl Paths<'_> {
    fn resolve(&mut self, path: &mut PathBuf, owner: &[&str], keys: &[&str]) {
        let at = [owner, keys].concat();
        if path.as_os_str().is_empty() {
            self.problems.push(
                Problem::error("this path is empty")
                    .help("write a path, relative to this file")
                    .at(&at),
            );
        }
        *path = join(self.sources.directory(&at), &path);
    }

    fn location(&mut self, location: &mut Location, at: &[&str]) {
        if let Source::File(file) = &mut location.from {
            self.resolve(&mut file.folder, at, &["from", "file", "folder"]);
        }
        for step in &mut location.pipeline {
            if let ReceiveStep::Xml(XmlStep { schemas, .. })
            | ReceiveStep::Validate(ValidateStep { schemas, .. }) = step
            {
                for schema in schemas.iter_mut().filter(|schema| is_schema_file(schema)) {
                    self.resolve_text(schema, at);
                }
            }
        }
    }

    fn transport(&mut self, transport: &mut Transport, at: &[&str]) {
        match transport {
            Transport::File(file) => self.resolve(&mut file.folder, at, &["file", "folder"]),
            Transport::Script(script) => self.resolve(script, at, &["script"]),
            Transport::Command(command) => {
                command.directory = self.sources.directory(at).into();
                if let Some(program) =
                    command.run.first_mut().filter(|program| program.contains('/'))
                {
                    self.resolve_text(program, at);
                }
            }
            Transport::Http(_) | Transport::Pull => {}
        }
    }

    fn resolve_text(&self, path: &mut String, at: &[&str]) {
        *path = join(self.sources.directory(at), &path).to_string_lossy().into_owned();
    }
}

/// Going by components drops each `.` and a trailing slash, so equal paths look equal.
fn join(directory: &Path, path: impl AsRef<Path>) -> PathBuf {
    directory.join(path).components().collect()
}

/// A message type is `namespace#Root`, or a bare root name.
fn is_schema_file(entry: &str) -> bool {
    Path::new(entry).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xsd"))
}

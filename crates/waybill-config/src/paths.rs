//! Making each path absolute, against the file that holds it.

use std::path::{Path, PathBuf};

use crate::{
    Config, MapFile, Problem, ReceivePort, ReceiveStep, SendPort, SendStep, Source, Sources,
    Transport, ValidateStep, XmlAssembleStep, XmlStep,
};

/// Returns a problem for each empty path, which would otherwise mean the configuration's own folder.
pub(crate) fn make_absolute(config: &mut Config, sources: &Sources) -> Vec<Problem> {
    let mut files = sources.files.iter().map(|file| file.absolute.clone());
    config.file = files.next().unwrap_or_default();
    config.include = files.collect();

    let mut paths = Paths { sources, problems: Vec::new() };
    paths.resolve(&mut config.data, &["data"], &[]);
    paths.each(&mut config.schemas, &["schemas"]);
    paths.access(config);
    for (name, port) in &mut config.receive_ports {
        paths.receive_port(port, name);
    }
    for (name, port) in &mut config.send_ports {
        paths.send_port(port, name);
    }
    for (name, orchestration) in &mut config.orchestrations {
        paths.resolve(&mut orchestration.script, &["orchestrations", name], &["script"]);
        paths.maps(&mut orchestration.maps, &["orchestrations", name]);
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

    fn each(&mut self, paths: &mut [PathBuf], at: &[&str]) {
        for (index, path) in paths.iter_mut().enumerate() {
            self.resolve(path, at, &[&index.to_string()]);
        }
    }

    fn optional(&mut self, path: &mut Option<PathBuf>, at: &[&str]) {
        if let Some(path) = path {
            self.resolve(path, at, &[]);
        }
    }

    fn access(&mut self, config: &mut Config) {
        if let Some(tls) = &mut config.tls {
            self.resolve(&mut tls.cert, &["tls"], &["cert"]);
            self.resolve(&mut tls.key, &["tls"], &["key"]);
            self.optional(&mut tls.client_ca, &["tls", "client_ca"]);
        }
        for (name, certificate) in &mut config.certificates {
            self.resolve(&mut certificate.cert, &["certificates", name], &["cert"]);
            self.optional(&mut certificate.key, &["certificates", name, "key"]);
        }
        for (name, party) in &mut config.parties {
            self.optional(&mut party.certificate, &["parties", name, "certificate"]);
        }
    }

    fn receive_port(&mut self, port: &mut ReceivePort, port_name: &str) {
        self.maps(&mut port.maps, &["receive_ports", port_name]);
        if let Some(two_way) = &mut port.two_way {
            let at = ["receive_ports", port_name, "two_way"];
            self.maps(&mut two_way.maps, &at);
            self.send_steps(&mut two_way.pipeline, &at);
        }
        for (name, location) in &mut port.locations {
            let at = ["receive_ports", port_name, "locations", name];
            if let Source::File(file) = &mut location.from {
                self.resolve(&mut file.folder, &at, &["from", "file", "folder"]);
            }
            self.receive_steps(&mut location.pipeline, &at);
        }
    }

    fn send_port(&mut self, port: &mut SendPort, name: &str) {
        self.transport(&mut port.to, &["send_ports", name, "to"]);
        self.maps(&mut port.maps, &["send_ports", name]);
        self.send_steps(&mut port.pipeline, &["send_ports", name]);
        if let Some(backup) = &mut port.backup {
            self.transport(&mut backup.to, &["send_ports", name, "backup", "to"]);
        }
        if let Some(two_way) = &mut port.two_way {
            let at = ["send_ports", name, "two_way"];
            self.maps(&mut two_way.maps, &at);
            self.receive_steps(&mut two_way.pipeline, &at);
        }
    }

    fn maps(&mut self, maps: &mut [MapFile], owner: &[&str]) {
        for (index, map) in maps.iter_mut().enumerate() {
            self.resolve(&mut map.file, owner, &["maps", &index.to_string(), "file"]);
        }
    }

    fn receive_steps(&mut self, steps: &mut [ReceiveStep], owner: &[&str]) {
        for (index, step) in steps.iter_mut().enumerate() {
            let index = index.to_string();
            let at = [owner, &["pipeline", &index, step.key()]].concat();
            match step {
                ReceiveStep::Xml(XmlStep { schemas, .. })
                | ReceiveStep::Validate(ValidateStep { schemas, .. }) => {
                    schemas.iter_mut().for_each(|schema| self.schema(schema, &at));
                }
                ReceiveStep::Smime(smime) => {
                    self.each(&mut smime.trust, &[&at[..], &["trust"]].concat());
                    self.each(&mut smime.crl, &[&at[..], &["crl"]].concat());
                }
                ReceiveStep::Script(script) => self.resolve(script, &at, &[]),
                ReceiveStep::FlatFile(crate::FlatFileStep { schema, header, trailer, .. }) => {
                    let schemas = [schema].into_iter().chain(header).chain(trailer);
                    schemas.for_each(|schema| self.schema(schema, &at));
                }
                ReceiveStep::Json(crate::JsonStep { schema, .. })
                | ReceiveStep::Csv(crate::CsvStep { schema, .. }) => {
                    schema.iter_mut().for_each(|file| self.resolve(file, &at, &["schema"]));
                }
                ReceiveStep::JsonToXml(_)
                | ReceiveStep::Lines(_)
                | ReceiveStep::ResolveParty(_) => {}
            }
        }
    }

    fn send_steps(&mut self, steps: &mut [SendStep], owner: &[&str]) {
        for (index, step) in steps.iter_mut().enumerate() {
            let index = index.to_string();
            let at = [owner, &["pipeline", &index, step.key()]].concat();
            match step {
                SendStep::Xml(XmlAssembleStep { envelope: Some(envelope), .. }) => {
                    self.schema(envelope, &at)
                }
                SendStep::Script(script) => self.resolve(script, &at, &[]),
                SendStep::FlatFile(crate::FlatFileAssembleStep {
                    schema, header, trailer, ..
                }) => {
                    let schemas = schema.iter_mut().chain(header).chain(trailer);
                    schemas.for_each(|schema| self.schema(schema, &at));
                }
                SendStep::Xml(_) | SendStep::Csv(_) | SendStep::Json(_) | SendStep::Smime(_) => {}
            }
        }
    }

    fn schema(&self, entry: &mut String, at: &[&str]) {
        if is_schema_file(entry) {
            self.resolve_text(entry, at);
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
            Transport::Dynamic(dynamic) => {
                dynamic.directory = self.sources.directory(at).into();
                for (index, entry) in dynamic.allow.iter_mut().enumerate() {
                    let (scheme, path) = entry.split_once("://").unwrap_or(("file", entry));
                    if scheme.eq_ignore_ascii_case("file") {
                        let mut folder = PathBuf::from(path);
                        self.resolve(&mut folder, at, &["dynamic", "allow", &index.to_string()]);
                        *entry = folder.to_string_lossy().into_owned();
                    }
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

//! Rules for receive locations.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Checker;
use crate::{FileSource, HttpSource, Location, ReceiveStep, Source};

impl Checker<'_> {
    pub(super) fn receive_ports(&mut self) {
        let (mut paths, mut folders) = (HashMap::new(), HashMap::new());
        for (port_name, port) in &self.config.receive_ports {
            for (name, location) in &port.locations {
                let at = ["receive_ports", port_name, "locations", name];
                let (first, keys, what) = match &location.from {
                    Source::Http(http) => {
                        self.http_source(location, http, &at);
                        (paths.insert(&http.path, at), ["from", "http", "path"], "path")
                    }
                    Source::File(file) => {
                        self.file_source(location, file, &at);
                        let files = (real(&file.folder), file.mask.to_lowercase());
                        (folders.insert(files, at), ["from", "file", "folder"], "folder and mask")
                    }
                };
                if let Some(first @ [_, port, _, name]) = first {
                    let place = self.sources.describe(&first);
                    let message =
                        format!("location `{name}` of `{port}`, at {place}, has the same {what}");
                    self.refuse(
                        &at,
                        &keys,
                        message,
                        "change one: a message comes in through one location",
                    );
                }
                self.above_zero(location.max_size == 0, &at, &["max_size"]);
                self.pipeline(&location.pipeline, &at);
            }
        }
    }

    fn http_source(&mut self, location: &Location, http: &HttpSource, at: &[&str]) {
        let keys = ["from", "http", "path"];
        if !http.path.starts_with('/') {
            self.refuse(
                at,
                &keys,
                "an HTTP path must start with `/`",
                "write the path alone, such as `/orders`",
            );
        } else if http.path.starts_with("/pull/") || http.path.starts_with("/apps/") {
            self.refuse(
                at,
                &keys,
                "paths under `/pull/` and `/apps/` are Waybill's own",
                "choose another path",
            );
        } else if http
            .path
            .contains(|c: char| c.is_whitespace() || c.is_control() || c == '?' || c == '#')
        {
            self.refuse(
                at,
                &keys,
                "an HTTP path cannot hold a space, `?` or `#`",
                "write the path alone",
            );
        }
        if !location.anonymous && !self.config.listen.ip().to_canonical().is_loopback() {
            let message =
                "`listen` is not a loopback address, so this location would be open to the network";
            self.refuse(
                at,
                &[],
                message,
                "add `anonymous: true` to the location to allow that, or listen on 127.0.0.1",
            );
        }
    }

    fn file_source(&mut self, location: &Location, file: &FileSource, at: &[&str]) {
        for (key, text) in [("mask", Some(&file.mask)), ("marker", file.marker.as_ref())] {
            if text.is_some_and(|text| text.is_empty() || text.contains(['/', '\\'])) {
                let help = "write part of a file's name, and put the path in `folder`";
                self.refuse(
                    at,
                    &["from", "file", key],
                    format!("`{key}` cannot be empty or hold a path"),
                    help,
                );
            }
        }
        self.above_zero(file.poll.is_zero(), at, &["from", "file", "poll"]);
        if location.anonymous {
            self.refuse(at, &["anonymous"], "only an HTTP location takes `anonymous`", "remove it");
        }
        if self.takes_own_files(file) {
            let message = "this location would take and remove Waybill's own files";
            let help = "watch a folder that is not `data` and holds no configuration file";
            self.refuse(at, &["from", "file", "folder"], message, help);
        }
    }

    fn takes_own_files(&self, file: &FileSource) -> bool {
        let folder = real(&file.folder);
        let ending = file.mask.trim_end_matches(".*").strip_prefix('*');
        let takes =
            |own: &Path| ending.is_some_and(|ending| own.to_string_lossy().ends_with(ending));
        let mut own_files = self.sources.files.iter().filter(|own| takes(&own.absolute));
        folder == real(&self.config.data) || own_files.any(|own| real(own.directory()) == folder)
    }

    fn pipeline(&mut self, steps: &[ReceiveStep], at: &[&str]) {
        let disassemblers =
            steps.iter().enumerate().filter(|(_, step)| !matches!(step, ReceiveStep::Validate(_)));
        for (count, (index, _)) in disassemblers.enumerate() {
            if count > 0 {
                let help = "keep one of `xml`, `json` and `lines`";
                self.refuse(
                    at,
                    &["pipeline", &index.to_string()],
                    "a pipeline takes one disassembler",
                    help,
                );
            } else if index > 0 {
                self.refuse(
                    at,
                    &["pipeline", "0"],
                    "`validate` must follow the disassembler",
                    "move it down",
                );
            }
        }
    }
}

/// Sees through links and `..` where the folder already exists.
fn real(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| folder.into())
}

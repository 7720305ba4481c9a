//! Rules for receive locations.

use std::collections::HashMap;
use std::path::Path;

use super::{Checker, real};
use crate::{FileSource, HttpSource, Location, Source};

impl Checker<'_> {
    pub(super) fn receive_ports(&mut self) {
        let (mut paths, mut folders) = (HashMap::new(), HashMap::new());
        for (port_name, port) in &self.config.receive_ports {
            if let Some(two_way) = &port.two_way {
                let at = ["receive_ports", port_name, "two_way"];
                self.above_zero(two_way.timeout.is_zero(), &at, &["timeout"]);
                self.send_pipeline(&two_way.pipeline, &at);
            }
            for (name, location) in &port.locations {
                let at = ["receive_ports", port_name, "locations", name];
                let (first, keys, what) = match &location.from {
                    Source::Http(http) => {
                        self.http_source(location, http, &at);
                        (paths.insert(&http.path, at), ["from", "http", "path"], "path")
                    }
                    Source::File(file) => {
                        self.file_source(location, file, &at);
                        if port.two_way.is_some() {
                            let help = "use `http`, or move the location to a one-way port";
                            self.refuse(&at, &["from"], "a folder cannot answer a request", help);
                        }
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
                self.receive_pipeline(&location.pipeline, &at);
                self.window(location.window.as_ref(), &at);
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
        self.callers(&location.allow, at, "allow");
        if location.anonymous && !location.allow.is_empty() {
            let message = "`anonymous` lets in those whom `allow` keeps out";
            self.refuse(at, &["anonymous"], message, "keep one of them");
        }
        if !location.anonymous
            && location.allow.is_empty()
            && !self.config.listen.ip().to_canonical().is_loopback()
        {
            let message =
                "`listen` is not a loopback address, so this location would be open to the network";
            self.refuse(
                at,
                &[],
                message,
                "add `allow: [PARTY]` or `anonymous: true` to the location, or listen on 127.0.0.1",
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
        for (key, is_set) in
            [("anonymous", location.anonymous), ("allow", !location.allow.is_empty())]
        {
            if is_set {
                self.refuse(
                    at,
                    &[key],
                    format!("only an HTTP location takes `{key}`"),
                    "remove it",
                );
            }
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
}

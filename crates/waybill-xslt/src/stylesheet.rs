//! Loading, linking and running a stylesheet.

use std::fs;
use std::path::Path;

use crate::error::{Error, ErrorKind, Result};
use crate::folder::Folder;
use crate::host::{Call, Host, Script};
use crate::name::Name;
use crate::options::Options;
use crate::output::{Charset, Output};
use crate::program::Program;
use crate::tree::{Kind, Test, decode};
use crate::xpath::Anchor;
use crate::{compile, run};

/// A compiled stylesheet whose host functions are not yet linked.
pub struct Draft(Program);

impl Draft {
    /// Compiles a file. Its folder is the only one that it may read.
    pub fn from_file(path: &Path) -> Result<Self> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::load(format!("cannot read {}: {cause}", path.display()))
        };
        let bytes = fs::read(path).map_err(|error| unreadable(&error))?;
        let text = decode(&bytes).map_err(|error| unreadable(&error))?;
        Self::from_text(
            &text,
            &path.file_name().unwrap_or_default().to_string_lossy(),
            path.parent(),
        )
    }

    /// Compiles text as if it were the file `name` in `folder`. With no folder, it can read no file.
    pub fn from_text(text: &str, name: &str, folder: Option<&Path>) -> Result<Self> {
        compile::compile(text, name, Folder::new(folder)).map(Self)
    }

    /// The `msxsl:script` blocks of all modules.
    pub fn scripts(&self) -> &[Script] {
        &self.0.scripts
    }

    /// Every use of a function that is not built in.
    pub fn calls(&self) -> &[Call] {
        &self.0.calls
    }

    /// The document elements that templates name, as `match="/order"` does.
    pub fn root_elements(&self) -> Vec<&Name> {
        let mut names = Vec::new();
        for rule in self.0.modes.iter().take(1).flat_map(|mode| &mode.rules) {
            if let (Anchor::Root, [only]) = (&rule.pattern.anchor, &rule.pattern.steps[..])
                && let (false, Test::Name(Kind::Element, name)) = (only.any_depth, &only.step.test)
                && !names.contains(&name)
            {
                names.push(name);
            }
        }
        names
    }

    /// Makes the result UTF-8, whatever `xsl:output` says.
    pub fn in_utf8(mut self) -> Self {
        self.0.style.charset = Charset::Utf8;
        self
    }

    /// Asks for the number that [`Host::call`] is to get for each call. If any has none, the error lists them all,
    /// except those that the stylesheet tests with `function-available()`.
    pub fn link(self, resolve: impl FnMut(&Call) -> Option<usize>) -> Result<Stylesheet> {
        let Self(mut program) = self;
        program.links = program.calls.iter().map(resolve).collect();
        let probes: Vec<_> = program.calls.iter().filter(|call| call.arity.is_none()).collect();
        // A call with no namespace compiles only after a probe.
        let is_probed = |call: &Call| {
            call.namespace.is_empty()
                || probes
                    .iter()
                    .any(|probe| probe.name == call.name && probe.namespace == call.namespace)
        };
        let unlinked = program
            .calls
            .iter()
            .zip(&program.links)
            .filter(|(call, link)| link.is_none() && !is_probed(call));
        let missing: Vec<_> = unlinked.map(|(call, _)| call.clone()).collect();
        if missing.is_empty() { Ok(Stylesheet(program)) } else { Err(Error::missing(missing)) }
    }
}

/// A stylesheet ready to run, on any number of threads at once.
pub struct Stylesheet(Program);

impl Stylesheet {
    /// Transforms a document in the encoding that its byte order mark or declaration gives.
    pub fn transform(
        &self,
        source: &[u8],
        host: &mut dyn Host,
        options: &Options,
    ) -> Result<Output> {
        self.transform_text(&decode(source)?, host, options)
    }

    /// Transforms a document that is already text, whatever encoding it declares.
    pub fn transform_text(
        &self,
        source: &str,
        host: &mut dyn Host,
        options: &Options,
    ) -> Result<Output> {
        run::transform(&self.0, source, host, options).map_err(|error| match error.kind() {
            ErrorKind::Source => error,
            _ => error.at(&self.0.start),
        })
    }
}

//! A fault in XML, before its line is counted.

use std::io;

use waybill_core::Failure;

use crate::cursor::{Locator, Position};
use crate::stop::{Stop, failure};

#[derive(Debug)]
pub(crate) struct Flaw {
    pub code: &'static str,
    pub offset: u64,
    /// Empty outside the root element.
    pub path: String,
    /// Never holds a value from the message.
    pub rule: String,
    /// The validator's own words, which do.
    pub detail: String,
}

impl Flaw {
    /// A flaw with no place of its own.
    pub fn of_document(code: &'static str, rule: impl Into<String>) -> Flaw {
        Flaw { code, offset: 0, path: String::new(), rule: rule.into(), detail: String::new() }
    }

    /// `aside` follows the position in the description.
    pub fn at(&self, position: Position, aside: &str) -> Failure {
        let Flaw { code, path, rule, detail, .. } = self;
        let comma = if path.is_empty() { "" } else { ", " };
        failure(code, format!("{position}{aside}{comma}{path}: {rule}"))
            .with_detail(detail)
            .at_line(position.line)
    }
}

/// Why reading cannot go on.
#[derive(Debug)]
pub(super) enum Halt {
    Flaw(Box<Flaw>),
    Stop(Box<Stop>),
}

impl Halt {
    pub fn locate(self, locator: &mut Locator<'_>) -> Stop {
        match self {
            Halt::Stop(stop) => *stop,
            Halt::Flaw(flaw) => match locator.locate(flaw.offset) {
                Ok(position) => flaw.at(position, "").into(),
                Err(error) => error.into(),
            },
        }
    }

    /// Makes a flaw's offset count from the start of an enclosing body.
    pub fn moved(mut self, to: impl FnOnce(u64) -> u64) -> Halt {
        if let Halt::Flaw(flaw) = &mut self {
            flaw.offset = to(flaw.offset);
        }
        self
    }
}

impl From<Flaw> for Halt {
    fn from(flaw: Flaw) -> Self {
        Halt::Flaw(Box::new(flaw))
    }
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Halt::Stop(Box::new(error.into()))
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Halt::Stop(Box::new(failure.into()))
    }
}

/// Joins steps into a path. A long one loses its start, so that the rule still fits in the description.
pub(super) fn path(steps: impl Iterator<Item = impl AsRef<str>>) -> String {
    const MAX: usize = 400;
    let path = steps.fold(String::new(), |path, step| path + "/" + step.as_ref());
    match path.len().checked_sub(MAX) {
        Some(excess) => format!("…{}", &path[path.ceil_char_boundary(excess)..]),
        None => path,
    }
}

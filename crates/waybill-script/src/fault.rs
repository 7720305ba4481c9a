//! How a run went wrong, and the words for it.

use rquickjs::{Ctx, FromJs, Object, Value};
use waybill_core::{Class, Failure, Stage, code};

use crate::LoadError;
use crate::log::one_line;
use crate::program::Program;
use crate::watch::Limit;

pub(crate) const MAX_NAME: usize = 64;

pub(crate) enum Fault {
    Threw(Thrown),
    /// With the error that stopped the script, if there was one.
    Exceeded(Limit, Thrown),
    /// A promise is pending, and no job is left that could settle it.
    Stuck,
    /// The host itself failed.
    Internal(rquickjs::Error),
}

/// What `describe` in errors.js says of a thrown value.
#[derive(Default)]
pub(crate) struct Thrown {
    pub name: String,
    pub message: String,
    stack: String,
    code: String,
    permanent: bool,
}

impl<'js> FromJs<'js> for Thrown {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        let described = Object::from_js(ctx, value)?;
        Ok(Thrown {
            name: described.get("name")?,
            message: described.get("message")?,
            stack: described.get("stack")?,
            code: described.get("code")?,
            permanent: described.get("permanent")?,
        })
    }
}

impl Thrown {
    /// Whether QuickJS threw it for a bound of its own, which the watch need not have seen.
    pub fn limit(&self, memory: usize) -> Option<Limit> {
        match (self.name.as_str(), self.message.as_str()) {
            ("RangeError", "Maximum call stack size exceeded") => Some(Limit::Stack),
            ("InternalError", "string too long" | "out of memory")
            | ("RangeError", "invalid string length") => Some(Limit::Memory(memory)),
            _ => None,
        }
    }

    /// The innermost file and line that are the script's own.
    pub fn place<'a>(&'a self, program: &'a Program) -> Option<(&'a str, u64)> {
        self.frames(program).next().map(|(_, file, line)| (file, line))
    }

    /// The frames in the script's own files, innermost first: the text, the file and the line.
    fn frames<'a>(&'a self, program: &'a Program) -> impl Iterator<Item = (&'a str, &'a str, u64)> {
        self.stack.lines().filter_map(|frame| {
            let mut files = program.modules.iter().map(|module| module.name.as_str());
            files.find_map(|file| Some((frame, file, frame_line(frame, file)?)))
        })
    }
}

/// The line in a stack frame, `at NAME (FILE:LINE:COLUMN)` or `at FILE:LINE:COLUMN`, if it is in `file`.
pub(crate) fn frame_line(frame: &str, file: &str) -> Option<u64> {
    let (rest, _column) = frame.rsplit_once(':')?;
    let (rest, line) = rest.rsplit_once(':')?;
    let before = rest.strip_suffix(file)?;
    (before.ends_with(" (") || before.trim() == "at").then(|| line.parse().ok())?
}

impl Fault {
    /// `doing` is the subject of the description, such as "method `withdraw`".
    pub fn into_failure(self, program: &Program, stage: Stage, doing: &str) -> Failure {
        let (class, code) = match &self {
            Fault::Threw(thrown) => (
                if thrown.permanent { Class::Permanent } else { Class::Transient },
                if thrown.code.is_empty() { code::SCRIPT_ERROR } else { &thrown.code },
            ),
            Fault::Exceeded(..) => (Class::Transient, code::SCRIPT_LIMIT),
            Fault::Stuck => (Class::Transient, code::SCRIPT_ERROR),
            Fault::Internal(_) => (Class::Transient, code::INTERNAL),
        };
        let (file, line) = self.place(program);
        let place = line.map_or_else(|| format!("in {file}"), |line| format!("at {file}:{line}"));
        let description = format!("{doing} {} {place}", self.predicate());
        let mut failure = Failure::new(class, &one_line(code, MAX_NAME), stage, description);
        if let Fault::Threw(thrown) | Fault::Exceeded(_, thrown) = &self {
            let own_words = matches!(self, Fault::Threw(_)).then_some(thrown.message.as_str());
            let frames = thrown.frames(program).map(|(frame, ..)| frame);
            let detail: Vec<_> = own_words.into_iter().chain(frames).collect();
            failure = failure.with_detail(&detail.join("\n"));
        }
        match line {
            Some(line) => failure.at_line(line),
            None => failure,
        }
    }

    /// No message is in hand at load, so the error's own words are safe to show.
    pub fn into_load_error(self, program: &Program) -> LoadError {
        let mut cause = format!("the module's top level {}", self.predicate());
        if let Fault::Threw(thrown) = &self {
            cause = format!("{cause}: {}", thrown.message);
        }
        let (file, line) = self.place(program);
        let help = "Code at the top level runs at load and before every message: it must finish, \
                    and has no `ctx`, `require` or other part of Node.";
        LoadError::new(&program.folder.join(file), line, &cause, help)
    }

    fn predicate(&self) -> String {
        match self {
            Fault::Threw(thrown) => format!("threw {}", one_line(&thrown.name, MAX_NAME)),
            Fault::Exceeded(limit, _) => format!("exceeded {limit}"),
            Fault::Stuck => "waits for a promise that can never settle".into(),
            Fault::Internal(error) => format!("could not be run ({error})"),
        }
    }

    fn place<'a>(&'a self, program: &'a Program) -> (&'a str, Option<u64>) {
        let innermost = match self {
            Fault::Threw(thrown) | Fault::Exceeded(_, thrown) => thrown.place(program),
            Fault::Stuck | Fault::Internal(_) => None,
        };
        innermost.map_or((program.entry(), None), |(file, line)| (file, Some(line)))
    }
}

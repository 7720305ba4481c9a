//! The text that was loaded, kept so that a problem found later can be shown in it.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::fault::Fault;
use crate::report::{Excerpt, LocatedProblem};
use crate::tree::{Node, Place, Scalar, Value};
use crate::{Problem, Problems, Severity};

/// How much of a long line is shown on each side of a problem, in bytes.
const EXCERPT_REACH: usize = 120;
/// A shorter value is no secret, and hiding it would garble the words and numbers that happen to contain it.
const SHORTEST_SECRET: usize = 4;

/// The files of a configuration and the settings in them.
#[derive(Clone, Default)]
pub struct Sources {
    pub(crate) files: Vec<SourceFile>,
    pub(crate) root: Node,
}

#[derive(Clone)]
pub(crate) struct SourceFile {
    /// The path as the user gave it.
    pub name: PathBuf,
    pub absolute: PathBuf,
    pub text: String,
    line_starts: Vec<usize>,
}

impl Sources {
    /// Finds each problem's file and line. A path that is not in the text resolves to its nearest ancestor.
    ///
    /// A variable's value is taken out of the message. A problem with a value that holds an unset variable, which only
    /// [`Mode::Check`](crate::Mode::Check) lets through, becomes a warning: ask [`Problems::has_errors`] afterwards.
    pub fn locate(&self, problems: Vec<Problem>) -> Problems {
        Problems(problems.into_iter().map(|problem| self.locate_one(problem)).collect())
    }

    /// The absolute folder of the file that holds the setting at `path`.
    pub fn directory(&self, path: &[impl AsRef<str>]) -> &Path {
        self.files
            .get(self.root.nearest(path).place.file)
            .map_or(Path::new(""), SourceFile::directory)
    }

    /// `file:line:column` of the setting at `path`.
    pub fn describe(&self, path: &[impl AsRef<str>]) -> String {
        let place = self.root.nearest(path).highlight();
        self.files.get(place.file).map(|file| file.describe(place)).unwrap_or_default()
    }

    pub(crate) fn report(&self, faults: Vec<Fault>) -> Problems {
        Problems(
            faults
                .into_iter()
                .map(|fault| self.show(*fault.problem, fault.place.unwrap_or_default()))
                .collect(),
        )
    }

    fn locate_one(&self, mut problem: Problem) -> LocatedProblem {
        let node = self.root.nearest(&problem.path);
        let mut place = node.highlight();
        if let (Value::Scalar(scalar), Some(offset)) = (&node.value, problem.offset) {
            let written = self.files[place.file].slice(place);
            if let Some(offset) = find_in_written(written, scalar, offset) {
                place.start += offset;
                place.end = place.start
                    + written[offset..].find([' ', '\n']).unwrap_or(written.len() - offset);
            }
        }
        if node.is_unset() {
            problem.severity = Severity::Warning;
        }
        // A problem with a port that is gone is about no value, and a walk of all ports for each would be quadratic.
        let section = self.root.nearest(&problem.path[..usize::from(problem.path.len() > 1)]);
        if !std::ptr::eq(node, section) {
            node.walk(0, &mut |node, _| hide_values(node, &mut problem));
        }
        self.show(problem, place)
    }

    fn show(&self, problem: Problem, place: Place) -> LocatedProblem {
        let file = self.files.get(place.file);
        let (line, column) = file.map_or((1, 1), |file| file.position(place));
        LocatedProblem {
            severity: problem.severity,
            file: file.map(|file| file.name.display().to_string()).unwrap_or_default(),
            line,
            column,
            message: problem.message,
            help: problem.help,
            excerpt: file.and_then(|file| file.excerpt(place)),
        }
    }
}

/// Names the files only: the values may be secrets.
impl fmt::Debug for Sources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.files.iter().map(|file| &file.name)).finish()
    }
}

fn hide_values(node: &Node, problem: &mut Problem) {
    let Value::Scalar(scalar) = &node.value else { return };
    for each in scalar
        .substitutions
        .iter()
        .filter(|each| !each.unset && each.range.len() >= SHORTEST_SECRET)
    {
        for text in std::iter::once(&mut problem.message).chain(&mut problem.help) {
            *text = text.replace(&scalar.text[each.range.clone()], &each.reference);
        }
    }
}

/// Where `offset` of a scalar's value is in its YAML. Quotes, escapes and folded lines only add characters, so the
/// value is matched against the YAML one character at a time.
fn find_in_written(written: &str, scalar: &Scalar, offset: usize) -> Option<usize> {
    let mut rest = written.char_indices().skip(usize::from(written.starts_with(['"', '\''])));
    let mut after = rest.clone().next()?.0;
    for wanted in scalar.written_before(offset).chars().filter(|c| !c.is_whitespace()) {
        after = rest.find(|(_, c)| *c == wanted)?.0 + wanted.len_utf8();
    }
    Some(rest.find(|(_, c)| !c.is_whitespace()).map_or(after, |(index, _)| index))
}

impl SourceFile {
    pub fn new(name: PathBuf, text: String) -> Self {
        let line_starts = std::iter::once(0)
            .chain(text.match_indices('\n').map(|(index, _)| index + 1))
            .collect();
        Self {
            absolute: std::path::absolute(&name).unwrap_or_else(|_| name.clone()),
            name,
            text,
            line_starts,
        }
    }

    pub fn directory(&self) -> &Path {
        self.absolute.parent().unwrap_or(&self.absolute)
    }

    pub fn slice(&self, place: Place) -> &str {
        self.text.get(place.start..place.end).unwrap_or_default()
    }

    pub fn describe(&self, place: Place) -> String {
        let (line, column) = self.position(place);
        format!("{}:{line}:{column}", self.name.display())
    }

    /// The line's number and start, and the start of `place`. The end of the file counts as the end of its last line.
    fn line_of(&self, place: Place) -> (usize, usize, usize) {
        let start = self.text.floor_char_boundary(place.start.min(self.text.trim_end().len()));
        let line = self.line_starts.partition_point(|line_start| *line_start <= start);
        (line, self.line_starts[line - 1], start)
    }

    fn position(&self, place: Place) -> (usize, usize) {
        let (line, line_start, start) = self.line_of(place);
        (line, self.text[line_start..start].chars().count() + 1)
    }

    fn excerpt(&self, place: Place) -> Option<Excerpt> {
        let (line, line_start, start) = self.line_of(place);
        let line_end = self.line_starts.get(line).map_or(self.text.len(), |next| next - 1);
        let from =
            self.text.floor_char_boundary(start.saturating_sub(EXCERPT_REACH)).max(line_start);
        let to = self.text.floor_char_boundary(start + EXCERPT_REACH).min(line_end);
        let text = self.text[from..to].replace(|c: char| c.is_ascii_control(), " ");
        let underline = (start - from..place.end.clamp(start, to) - from).into();
        (!text.is_empty()).then_some(Excerpt { text, underline })
    }
}

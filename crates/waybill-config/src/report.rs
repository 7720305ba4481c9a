//! Problems with their file and line, for people and for programs.

use std::fmt::{self, Display};

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError,
    MietteSpanContents, SourceCode, SourceSpan, SpanContents,
};
use serde::Serialize;

use crate::Severity;

/// Located problems. `Display` gives the report, and `Serialize` an array.
#[derive(Clone, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Problems(pub(crate) Vec<LocatedProblem>);

/// A problem and where it is. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LocatedProblem {
    pub severity: Severity,
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub help: Option<String>,
    #[serde(skip)]
    pub(crate) excerpt: Option<Excerpt>,
}

/// The line as it is in the file, so with no variable's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Excerpt {
    pub text: String,
    pub underline: SourceSpan,
}

impl Problems {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn has_errors(&self) -> bool {
        self.iter().any(|problem| problem.severity == Severity::Error)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, LocatedProblem> {
        self.0.iter()
    }
}

impl IntoIterator for Problems {
    type Item = LocatedProblem;
    type IntoIter = std::vec::IntoIter<LocatedProblem>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Extend<LocatedProblem> for Problems {
    fn extend<I: IntoIterator<Item = LocatedProblem>>(&mut self, more: I) {
        self.0.extend(more);
    }
}

impl Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut theme = GraphicalTheme::unicode_nocolor();
        theme.characters.error = "error:".into();
        theme.characters.warning = "warning:".into();
        let handler =
            GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_context_lines(0);
        for (index, problem) in self.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            handler.render_report(f, problem)?;
        }
        Ok(())
    }
}

/// The report, so that `expect` and `?` in a test show it.
impl fmt::Debug for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Problems {}

impl Display for LocatedProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for LocatedProblem {}

impl Diagnostic for LocatedProblem {
    fn severity(&self) -> Option<miette::Severity> {
        Some(match self.severity {
            Severity::Error => miette::Severity::Error,
            Severity::Warning => miette::Severity::Warning,
        })
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.help.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(std::iter::once(LabeledSpan::underline(self.excerpt.as_ref()?.underline))))
    }
}

/// Given the whole file, miette would scan it from the top for every problem.
impl SourceCode for LocatedProblem {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let text = self.excerpt.as_ref().ok_or(MietteError::OutOfBounds)?.text.as_bytes();
        let span = (0, text.len()).into();
        Ok(Box::new(MietteSpanContents::new_named(
            self.file.clone(),
            text,
            span,
            self.line - 1,
            self.column - 1,
            1,
        )))
    }
}

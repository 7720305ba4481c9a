//! The place of a failure in its body.

use serde::{Deserialize, Serialize};
use waybill_core::{Body, Failure};

/// A larger body is neither quoted nor compared.
pub(super) const MAX_TEXT: u64 = 64 << 20;
const LINES_AROUND: usize = 2;
const WIDTH: usize = 120;

/// Lines and columns count from 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub column: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excerpt {
    pub lines: Vec<ExcerptLine>,
    /// How many characters of each line are left out in front.
    pub skipped: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExcerptLine {
    pub number: usize,
    pub text: String,
}

impl Position {
    /// A description starts with its line and column, where it has them.
    pub(super) fn of(failure: &Failure) -> Option<Position> {
        let column = failure
            .description
            .split_once(", column ")
            .and_then(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
        Some(Position { line: failure.line? as usize, column })
    }
}

impl Excerpt {
    pub(super) fn new(body: &Body, Position { line, column }: Position) -> Option<Excerpt> {
        let skipped = column.filter(|column| *column > WIDTH - 20).map_or(0, |at| at - WIDTH / 2);
        let lines: Vec<ExcerptLine> = (1..)
            .zip(text_of(body)?.lines())
            .take(line + LINES_AROUND)
            .skip(line.saturating_sub(LINES_AROUND + 1))
            .map(|(number, text)| ExcerptLine {
                number,
                text: text.chars().skip(skipped).take(WIDTH).collect(),
            })
            .collect();
        (!lines.is_empty()).then_some(Excerpt { lines, skipped })
    }
}

/// For showing only: a byte that is not text becomes U+FFFD.
pub(super) fn text_of(body: &Body) -> Option<String> {
    Some(encoding_rs::UTF_8.decode(&body.load(MAX_TEXT).ok()?).0.into_owned())
}

//! Aligned columns. The last one gives way where a row would be too wide.

use std::fmt::{self, Display};
use std::ops::Range;

use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter};

use super::printable;

const WIDTH: usize = 100;
const GAP: &str = "  ";
const NARROWEST: usize = 24;

#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<String>>,
    margin: &'static str,
    numbers: Range<usize>,
    clipped: bool,
}

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl Display>) -> Self {
        let mut table = Table::plain();
        table.row(headings.into_iter().map(|heading| heading.to_string().to_uppercase()));
        table
    }

    /// With no headings.
    pub fn plain() -> Self {
        Table::default()
    }

    pub fn indented(self) -> Self {
        Table { margin: GAP, ..self }
    }

    /// Aligns these columns to the right.
    pub fn numbers(self, numbers: Range<usize>) -> Self {
        Table { numbers, ..self }
    }

    /// Keeps each row to one line.
    pub fn clipped(self) -> Self {
        Table { clipped: true, ..self }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Display>) {
        let clean = |cell: String| printable(&cell.replace(['\r', '\n', '\t'], " "));
        self.rows.push(cells.into_iter().map(|cell| clean(cell.to_string())).collect());
    }

    fn widths(&self) -> Vec<usize> {
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let cells = |column| self.rows.iter().filter_map(move |row| row.get(column));
        (0..columns)
            .map(|at| cells(at).map(|cell| display_width(cell)).max().unwrap_or(0))
            .collect()
    }

    fn line(&self, row: &[String], widths: &[usize]) -> String {
        let mut line = self.margin.to_owned();
        for (column, (cell, width)) in row.iter().zip(widths).enumerate() {
            let padding = " ".repeat(width - display_width(cell));
            if self.numbers.contains(&column) {
                line.extend([&padding, cell, GAP]);
            } else if column + 1 < widths.len() {
                line.extend([cell, &padding, GAP]);
            } else {
                line += &self.fit(cell, display_width(&line));
            }
        }
        line.trim_end().into()
    }

    fn fit(&self, text: &str, start: usize) -> String {
        // Paths and ids stay whole, so that they can be copied.
        let options = Options::new(WIDTH.saturating_sub(start + 1).max(NARROWEST))
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation)
            .break_words(self.clipped);
        match textwrap::wrap(text, options).as_slice() {
            [first, _, ..] if self.clipped => format!("{first}…"),
            lines => lines.join(&format!("\n{:start$}", "")),
        }
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths = self.widths();
        let lines: Vec<String> = self.rows.iter().map(|row| self.line(row, &widths)).collect();
        f.write_str(&lines.join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_and_numbers_line_up() {
        let mut table = Table::new(["name", "n", "note"]).numbers(1..2);
        table.row(["注文", "120", "two\nlines"]);
        table.row(["a", "7", ""]);
        assert_eq!(table.to_string(), "NAME    N  NOTE\n注文  120  two lines\na       7");
    }

    #[test]
    fn a_long_last_cell_is_wrapped_or_clipped_to_the_width() {
        for (mut table, lines) in [(Table::plain(), 3), (Table::plain().clipped(), 1)] {
            table.row(["id", &"word ".repeat(50)]);
            let text = table.to_string();
            assert_eq!(text.lines().count(), lines);
            assert!(text.lines().all(|line| display_width(line) <= WIDTH), "{text}");
        }
    }
}

//! Finding the header, and reading the delimiter and the names of the columns from it.

use std::cmp::Reverse;

use foldhash::HashSet;
use waybill_core::code;

use super::row::{Dialect, Row};
use crate::cursor::Locator;
use crate::plain::is_plain_name;
use crate::records::{Text, line_length};
use crate::stop::{Stop, failure, no_data};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many rows are looked at to find the header, and to see that rows fit it.
const SAMPLE: usize = 20;
/// Each rejected row carries a copy of all up to the header's end.
const MAX_HEADER: usize = 1 << 20;

pub(super) struct HeaderRules {
    pub delimiter: Option<u8>,
    pub skip: u32,
    /// The names, where the file has no header.
    pub columns: Vec<String>,
    /// The columns that the settings and the schema name.
    pub known: Vec<String>,
    /// Those that a file must have.
    pub required: Vec<String>,
}

pub(super) struct Header {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// As written, with no line end. Empty if the file has none.
    pub line: Vec<u8>,
    /// Where the rows start.
    pub end: usize,
}

/// One way of reading a row as the header.
struct Reading {
    header: Header,
    start: usize,
    open_quote: bool,
    /// Of the rows that follow: how many were looked at, and how many fit.
    rows: usize,
    fitting: usize,
    next_fits: bool,
}

impl Header {
    fn has_numbers(&self) -> bool {
        self.names.iter().any(|name| is_numeric(name))
    }

    /// Whether a column from `first` on has no name.
    fn has_gap(&self, first: usize) -> bool {
        self.names.iter().enumerate().skip(first).any(|(index, name)| *name == unnamed(index))
    }
}

/// A number, a date or a time.
fn is_numeric(cell: &str) -> bool {
    cell.bytes().any(|byte| byte.is_ascii_digit())
        && cell.bytes().all(|byte| byte.is_ascii_digit() || b" .,-+/:%".contains(&byte))
}

fn unnamed(index: usize) -> String {
    format!("column {}", index + 1)
}

impl HeaderRules {
    /// `head` is the start of `text`'s body.
    pub fn find(&self, head: &[u8], text: &Text) -> Result<Header, Stop> {
        let mut at = text.start;
        for _ in 0..(self.skip as usize).min(head.len()) {
            at += line_length(&head[at..]);
        }
        let mut delimiters = DELIMITERS.to_vec();
        // Excel's own way of naming the delimiter.
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', named, b'\r' | b'\n', ..] = head[at..]
        {
            (delimiters, at) = (vec![named], at + line_length(&head[at..]));
        }
        delimiters = self.delimiter.map_or(delimiters, |set| vec![set]);
        let refuse = |at: usize, why: &str| -> Result<Header, Stop> {
            let line = Locator::new(&text.body).locate(at as u64)?.line;
            Err(failure(code::BAD_CSV_HEADER, format!("line {line}: {why}")).at_line(line).into())
        };
        let first = self.best(head, at, &delimiters).ok_or_else(no_data)?;
        let (reading, tied) = match self.missing(&first.0.header) {
            None => self.known_below(&first.0.header, head, &delimiters).unwrap_or(first),
            Some(name) => {
                let mut below = self.below(head, first.0.header.end, &delimiters);
                match below.find(|(reading, _)| self.missing(&reading.header).is_none()) {
                    Some(found) => found,
                    None => {
                        text.check(&head[..first.0.header.end], 0)?;
                        return refuse(
                            first.0.start,
                            &format!("the header has no column `{name}`"),
                        );
                    }
                }
            }
        };
        text.check(&head[..reading.header.end], 0)?;
        match self.objection(&reading, tied, head) {
            Some(why) => refuse(reading.start, &why),
            None => Ok(reading.header),
        }
    }

    /// How failures name each column. A first row that looks like data is not quoted.
    pub fn labels(&self, header: &Header) -> Vec<String> {
        let is_known = |name: &String| !self.columns.is_empty() || self.known.contains(name);
        let is_plain = header.names.iter().all(|name| is_known(name) || is_plain_name(name));
        let label = |(index, name): (usize, &String)| {
            if is_plain || is_known(name) { format!("`{name}`") } else { (index + 1).to_string() }
        };
        header.names.iter().enumerate().map(label).collect()
    }

    fn count_known(&self, header: &Header) -> usize {
        header.names.iter().filter(|name| self.known.contains(name)).count()
    }

    /// Where `first` has none of the schema's names, a row below it that has.
    fn known_below(
        &self,
        first: &Header,
        head: &[u8],
        delimiters: &[u8],
    ) -> Option<(Reading, bool)> {
        if self.known.is_empty() || !self.columns.is_empty() || self.count_known(first) > 0 {
            return None;
        }
        // One value of a row may be such a name by chance.
        self.below(head, first.end, delimiters).find(|(Reading { header, .. }, _)| {
            self.count_known(header) > usize::from(header.has_numbers())
        })
    }

    /// The rows from `at` on, each read as the header.
    fn below(
        &self,
        head: &[u8],
        at: usize,
        delimiters: &[u8],
    ) -> impl Iterator<Item = (Reading, bool)> {
        let next = |(above, _): &(Reading, bool)| self.best(head, above.header.end, delimiters);
        std::iter::successors(self.best(head, at, delimiters), next).take(SAMPLE)
    }

    fn missing(&self, header: &Header) -> Option<&String> {
        self.required.iter().find(|name| !header.names.contains(name))
    }

    fn objection(&self, reading: &Reading, tied: bool, head: &[u8]) -> Option<String> {
        let Header { names, end, .. } = &reading.header;
        let mut seen = HashSet::default();
        let is_unsure = self.required.is_empty() && self.columns.is_empty();
        Some(if *end > MAX_HEADER {
            "the header ends more than 1 MiB into the file".into()
        } else if reading.open_quote {
            "a quote in the header is not closed at the end of its field".into()
        } else if tied {
            "more than one delimiter fits the header; name one in the step's `delimiter`".into()
        } else if is_unsure
            && (self.is_title(reading, head) || (reading.rows > 1 && reading.fitting == 0))
        {
            "the rows do not have the fields of this line; if it is a title above the header, \
             set the step's `skip` to the number of lines to pass over"
                .into()
        } else if is_unsure && self.is_spread_title(&reading.header, head) {
            "this line has an empty cell, and the next looks like the header; if it is a title, \
             set the step's `skip` to the number of lines to pass over, and if not, name its columns"
                .into()
        } else {
            let repeated = names.iter().position(|name| !seen.insert(name))?;
            format!("column {} has the name of an earlier column", repeated + 1)
        })
    }

    /// Whether a row below makes a better header: it is wider, and most rows fit it.
    fn is_title(&self, reading: &Reading, head: &[u8]) -> bool {
        let Header { names, end, .. } = &reading.header;
        let fits_few = names.len() == 1 || reading.fitting * 2 < reading.rows;
        if !fits_few && reading.next_fits {
            return false;
        }
        let delimiters = self.delimiter.map_or(DELIMITERS.to_vec(), |set| vec![set]);
        // Decimal commas can make most rows fit a title, but not the header right under it.
        let candidates =
            self.below(head, *end, &delimiters).take(if fits_few { SAMPLE } else { 1 });
        let least = names.len() + usize::from(fits_few);
        candidates
            .map(|(below, _)| below)
            .any(|below| below.header.names.len() >= least && below.fitting * 2 > below.rows)
    }

    /// Whether it is a title that a spreadsheet spread over the columns: it has a gap, and the next row is all words.
    fn is_spread_title(&self, header: &Header, head: &[u8]) -> bool {
        if !header.has_gap(1) || self.count_known(header) > 0 {
            return false;
        }
        let delimiter = [header.dialect.delimiter];
        let rows: Vec<_> =
            self.below(head, header.end, &delimiter).map(|(row, _)| row.header).collect();
        let [next, rest @ ..] = &rows[..] else { return false };
        let is_words =
            next.names.len() == header.names.len() && !next.has_gap(0) && !next.has_numbers();
        // A table of words may have an unnamed column too, so it takes a date here or numbers below.
        let is_dated =
            header.names.iter().any(|name| is_numeric(name) && name.parse::<u32>().is_err());
        is_words && !rest.is_empty() && (is_dated || rest.iter().all(Header::has_numbers))
    }

    /// The best reading of the first row from `at`, and whether another is as good.
    fn best(&self, head: &[u8], at: usize, delimiters: &[u8]) -> Option<(Reading, bool)> {
        let mut readings: Vec<_> =
            delimiters.iter().filter_map(|delimiter| self.read(head, at, *delimiter)).collect();
        // A row of delimiters is blank only to its own delimiter.
        let start = readings.iter().map(|reading| reading.start).max()?;
        if readings.iter().any(|reading| reading.start < start) {
            return self.best(head, start, delimiters);
        }
        let merit = |reading: &Reading| {
            let width = reading.header.names.len();
            (
                !reading.open_quote,
                self.missing(&reading.header).is_none(),
                width > 1,
                reading.fitting,
                width,
            )
        };
        readings.sort_by_key(|reading| Reverse(merit(reading)));
        let tied = matches!(&readings[..], [one, other, ..]
            if merit(one) == merit(other) && one.header.names != other.header.names);
        Some((readings.swap_remove(0), tied))
    }

    fn read(&self, head: &[u8], mut start: usize, delimiter: u8) -> Option<Reading> {
        let (mut row, mut dialect) = (Row::default(), Dialect { delimiter, padded: true });
        loop {
            row.read(head.get(start..).filter(|rest| !rest.is_empty())?, dialect);
            if !row.is_blank(&head[start..]) {
                break;
            }
            start += row.length;
        }
        let (line, open_quote) = (&head[start..start + row.length], row.open_quote.is_some());
        let header = if self.columns.is_empty() {
            let cells = &row.cells[..row.width(line)];
            let is_padded = |at: usize| matches!(line[..at], [.., b' '] | [.., b' ', b'"']);
            dialect.padded =
                cells.len() > 1 && cells[1..].iter().all(|cell| is_padded(cell.range.start));
            let names = cells.iter().enumerate().map(|(index, cell)| {
                self.name(
                    String::from_utf8_lossy(&line[cell.range.clone()]).replace("\"\"", "\"").trim(),
                    index,
                )
            });
            Header {
                dialect,
                names: names.collect(),
                line: line.trim_ascii_end().into(),
                end: start + row.length,
            }
        } else {
            dialect.padded = false;
            Header { dialect, names: self.columns.clone(), line: Vec::new(), end: start }
        };
        let (mut at, mut rows, mut fitting) = (header.end, 0, 0);
        let mut next_fits = true;
        while at < head.len() && rows < SAMPLE {
            row.read(&head[at..], dialect);
            if !row.is_blank(&head[at..]) {
                rows += 1;
                fitting += usize::from(row.fits(&head[at..], header.names.len()));
                next_fits &= fitting > 0;
            }
            at += row.length;
        }
        let open_quote = open_quote && self.columns.is_empty();
        Some(Reading { header, start, open_quote, rows, fitting, next_fits })
    }

    /// A known column keeps its own spelling, whatever the header's case.
    fn name(&self, written: &str, index: usize) -> String {
        if written.is_empty() {
            return unnamed(index);
        }
        let same = self.known.iter().find(|known| *known == written);
        let lower = written.to_lowercase();
        let alike = || self.known.iter().find(|known| known.to_lowercase() == lower);
        same.or_else(alike).map_or(written, String::as_str).to_owned()
    }
}

//! Parsing records by descent. What is optional is tried, and undone if it does not fit.

use std::io;

use waybill_core::{Body, Failure, code};

use super::layout::{Delimiter, Kind, Layout, Node, Order, Record};
use super::strays::Stray;
use super::xml::Xml;
use crate::cursor::Position;
use crate::records::{MAX_RECORD, Window};
use crate::stop::failure;

const TOO_FEW: &str = "the record ends before this";
const NO_TAG: &str = "its tag and delimiter are not here, and no other record fits";
const TOO_MANY: &str = "the record goes on after its last field";
pub(super) const NO_RECORD: &str = "no record of the schema fits here";

pub(super) struct Parser<'a> {
    pub layout: &'a Layout,
    pub window: Window,
    pub at: usize,
    pub xml: Xml,
    /// The furthest that an attempt got, which is what a failure names.
    pub miss: Option<Miss<'a>>,
    pub error: Option<io::Error>,
    /// The delimiters of the open records, outermost first.
    pub enclosing: Vec<&'a Delimiter>,
    /// What must not be taken for a row.
    pub strays: &'a [Stray<'a>],
    /// What may come later in each open record, with that record's delimiter.
    followers: Vec<(&'a [Node], Option<&'a Delimiter>)>,
}

/// The text does not fit. `Parser::miss` says why.
pub(super) struct Missed;
pub(super) type Parsed<T = ()> = Result<T, Missed>;

#[derive(Clone, Copy)]
pub(super) struct Miss<'a> {
    pub at: usize,
    record: &'a str,
    field: &'a str,
    rule: &'static str,
    /// Something optional was merely absent.
    is_weak: bool,
}

/// An open record.
pub(super) struct Frame<'a> {
    pub name: &'a str,
    pub record: &'a Record,
    /// How many children it has had.
    count: usize,
    /// How many fields its text holds, where the schema looks ahead.
    available: Option<usize>,
    /// Positions that the last field left to the next, since a character would have been split.
    pub owed: usize,
    /// Where its start tag takes attributes, and one that is not yet there.
    tag_end: usize,
    pub attribute: Vec<u8>,
}

impl Miss<'_> {
    pub fn failure(&self, position: Position) -> Failure {
        let part = |what, name: &str| {
            if name.is_empty() { String::new() } else { format!(", {what} `{name}`") }
        };
        let (record, field) = (part("record", self.record), part("field", self.field));
        failure(code::BAD_RECORD, format!("{position}{record}{field}: {}", self.rule))
            .at_line(position.line)
    }
}

impl<'a> Parser<'a> {
    /// A parser of the first `size` bytes of `text`.
    pub fn new(layout: &'a Layout, text: &Body, size: usize) -> io::Result<Self> {
        let window = Window::open(text, size, MAX_RECORD)?;
        let (xml, enclosing) = (Xml::default(), Vec::new());
        // The next document may follow.
        let followers = vec![(layout.root.leaders(), None)];
        Ok(Parser {
            layout,
            window,
            at: 0,
            xml,
            miss: None,
            error: None,
            enclosing,
            strays: &[],
            followers,
        })
    }

    pub fn rest(&self) -> &[u8] {
        self.window.from(self.at)
    }

    pub fn miss(
        &mut self,
        record: &'a str,
        field: &'a str,
        rule: &'static str,
        is_weak: bool,
    ) -> Missed {
        if self.miss.is_none_or(|last| self.at > last.at || (self.at == last.at && last.is_weak)) {
            self.miss = Some(Miss { at: self.at, record, field, rule, is_weak });
        }
        Missed
    }

    pub fn record(&mut self, node: &'a Node, record: &'a Record) -> Parsed {
        if !self.has_tag(record) {
            return Err(self.miss(&node.name, "", NO_TAG, true));
        }
        let start = self.xml.len();
        self.xml.open(&node.opening, self.at);
        self.at += if record.positional { 0 } else { record.tag.len() };
        let depth = self.enclosing.len();
        self.enclosing.extend(record.delimiter.iter().chain(&record.repeating));
        let (name, opened) = (node.name.as_str(), self.xml.len());
        let mut frame = Frame {
            name,
            record,
            count: 0,
            available: None,
            owed: 0,
            tag_end: opened - 1,
            attribute: Vec::new(),
        };
        if self.layout.looks_ahead
            && !record.positional
            && record.children.iter().all(|child| child.field().is_some())
        {
            frame.available = self.count_fields(&frame);
        }
        let parsed = self.sequence(&record.children, &mut frame);
        self.enclosing.truncate(depth);
        parsed?;
        let drops_empty = self.layout.suppress_empty_nodes || !self.layout.generate_empty_nodes;
        if !(drops_empty && start > 0 && self.xml.len() == opened && self.xml.cut_back(start)) {
            self.xml.close(name);
        }
        Ok(())
    }

    fn sequence(&mut self, nodes: &'a [Node], frame: &mut Frame<'a>) -> Parsed {
        for (index, node) in nodes.iter().enumerate() {
            let later = &nodes[index + 1..];
            let followers = if node.max > 1 { &nodes[index..] } else { later };
            self.followers.push((followers, frame.record.delimiter.as_ref()));
            let parsed = self.repeat(node, later, frame);
            self.followers.pop();
            parsed?;
            if !frame.attribute.is_empty() {
                if !self.xml.insert(frame.tag_end, &frame.attribute) {
                    return Err(self.miss(
                        frame.name,
                        &node.name,
                        "an attribute stands over 8 MiB into its record",
                        false,
                    ));
                }
                frame.tag_end += std::mem::take(&mut frame.attribute).len();
            }
        }
        Ok(())
    }

    fn repeat(&mut self, node: &'a Node, later: &[Node], frame: &mut Frame<'a>) -> Parsed {
        let needed = frame.available.map_or(0, |_| later.iter().map(|node| node.min).sum());
        for count in 0..node.max {
            if let Err(error) = self.window.slide(self.at).and_then(|()| self.xml.spill()) {
                self.error = Some(error);
                return Err(Missed);
            }
            if count < node.min {
                self.occurrence(node, count > 0, false, frame)?;
            } else if frame.available.is_some_and(|available| frame.count + needed >= available)
                || !self.attempt(frame, |parser, frame| {
                    parser.occurrence(node, count > 0, true, frame)
                })?
            {
                break;
            }
        }
        Ok(())
    }

    /// Whether `parse` fits and takes something. If not, it is undone.
    fn attempt(
        &mut self,
        frame: &mut Frame<'a>,
        parse: impl FnOnce(&mut Self, &mut Frame<'a>) -> Parsed,
    ) -> Parsed<bool> {
        let (at, length, count, owed) = (self.at, self.xml.len(), frame.count, frame.owed);
        if parse(self, frame).is_ok() && (self.at > at || (count == 0 && frame.count > 0)) {
            return Ok(true);
        }
        if self.error.is_some() || at < self.window.start() || !self.xml.cut_back(length) {
            return Err(Missed);
        }
        frame.attribute.clear();
        (self.at, frame.count, frame.owed) = (at, count, owed);
        Ok(false)
    }

    fn occurrence(
        &mut self,
        node: &'a Node,
        is_repeat: bool,
        optional: bool,
        frame: &mut Frame<'a>,
    ) -> Parsed {
        match &node.kind {
            Kind::Sequence(nodes) => self.sequence(nodes, frame),
            Kind::Choice(nodes) => {
                for node in nodes {
                    self.followers.push((nodes, frame.record.delimiter.as_ref()));
                    let fits = self.attempt(frame, |parser, frame| {
                        parser.sequence(std::slice::from_ref(node), frame)
                    });
                    self.followers.pop();
                    if fits? {
                        return Ok(());
                    }
                }
                if nodes.iter().any(|node| node.min == 0) {
                    Ok(())
                } else {
                    Err(self.miss("", "", NO_RECORD, true))
                }
            }
            _ => self.child(node, is_repeat, optional, frame),
        }
    }

    /// A field or a record, with the delimiter before or after it.
    fn child(
        &mut self,
        node: &'a Node,
        is_repeat: bool,
        optional: bool,
        frame: &mut Frame<'a>,
    ) -> Parsed {
        let Record { delimiter, repeating, order, suppress_trailing, .. } = frame.record;
        let is_over = match frame.record.delimiter_before(frame.count == 0, is_repeat) {
            Some(before) => !self.take(before),
            None => {
                *order == Order::Postfix
                    && delimiter.as_ref().is_some_and(|own| self.is_at_outer(own))
            }
        };
        if is_over {
            return match node.field() {
                Some(field) if *suppress_trailing && !optional && self.is_at_boundary() => {
                    self.write_empty(node, field, frame)
                }
                Some(_) => Err(self.miss(frame.name, &node.name, TOO_FEW, optional)),
                None => Err(self.miss(&node.name, "", "it is missing", optional)),
            };
        }
        frame.count += 1;
        match &node.kind {
            Kind::Record(record) => self.inner_record(node, record, optional, frame)?,
            Kind::Field(field) => self.field(node, field, optional, frame)?,
            _ => unreachable!("a group has no delimiters of its own"),
        }
        let Some(delimiter) = delimiter else { return Ok(()) };
        let ended = match order {
            Order::Postfix => {
                let repeats = node.max > 1
                    && repeating.as_ref().is_some_and(|own| own.find(self.rest()).is_some());
                repeats || self.take(delimiter) || self.take_last(delimiter)
            }
            _ => self.is_at_boundary(),
        };
        match node.field() {
            _ if ended => Ok(()),
            None if !self.is_at_end() => Err(self.miss(&node.name, "", TOO_MANY, false)),
            _ => Err(self.miss(frame.name, &node.name, "its delimiter does not follow it", false)),
        }
    }

    fn inner_record(
        &mut self,
        node: &'a Node,
        record: &'a Record,
        optional: bool,
        frame: &Frame<'a>,
    ) -> Parsed {
        let (delimiter, is_tagged) = (frame.record.delimiter.as_ref(), node.is_tagged());
        let by_line = delimiter.is_some_and(Delimiter::is_line_end);
        if by_line && (is_tagged || node.max > 1) {
            self.skip_blank_lines();
        }
        if self.is_at_boundary()
            && (optional || by_line || self.is_at_end())
            && !self.is_at_own(record)
        {
            // An optional record that is left out may keep its delimiter.
            let keeps_its_place = optional && !is_tagged && node.max == 1 && !self.is_at_end();
            if keeps_its_place {
                return Ok(());
            }
            if optional || by_line {
                return Err(self.miss(&node.name, "", "it is missing", optional));
            }
        }
        if !is_tagged && self.belongs_to_a_follower(delimiter) {
            return Err(self.miss(&node.name, "", "it is missing", optional));
        }
        let may_be_stray = !is_tagged && !self.strays.is_empty() && delimiter.is_some();
        if may_be_stray && delimiter == self.separator() && self.meets_a_stray(node) {
            return Err(Missed);
        }
        self.record(node, record)?;
        if record.positional && !frame.record.positional && delimiter.is_some() {
            self.skip_trailing_spaces();
        }
        Ok(())
    }

    /// A record with no tag fits nearly anything, so it yields to a later one whose tag is here.
    fn belongs_to_a_follower(&mut self, delimiter: Option<&Delimiter>) -> bool {
        (0..self.followers.len()).any(|index| {
            let (nodes, theirs) = self.followers[index];
            let is_level = theirs.is_none() || delimiter.is_none() || theirs == delimiter;
            is_level && nodes.iter().any(|node| self.starts(node, true))
        })
    }

    /// Whether a tag that can start `node` is here. If `wholly`, a record of fields must also fit.
    pub fn starts(&mut self, node: &'a Node, wholly: bool) -> bool {
        match node.record().filter(|record| !record.tag.is_empty()) {
            None => node.leaders().iter().any(|leader| self.starts(leader, wholly)),
            Some(record) if !self.has_tag(record) => false,
            Some(record)
                if wholly && record.children.iter().all(|child| child.field().is_some()) =>
            {
                self.fits(node, record)
            }
            Some(_) => true,
        }
    }

    /// Tries a record, and undoes it.
    pub fn fits(&mut self, node: &'a Node, record: &'a Record) -> bool {
        let (at, miss, xml) = (self.at, self.miss, std::mem::take(&mut self.xml));
        let fits = self.record(node, record).is_ok() && {
            self.skip_trailing_spaces();
            self.is_at_boundary() || self.enclosing.is_empty()
        };
        if at < self.window.start() {
            self.error =
                Some(io::Error::new(io::ErrorKind::InvalidData, "a record is longer than 8 MiB"));
            return false;
        }
        (self.at, self.miss, self.xml) = (at, miss, xml);
        fits
    }
}

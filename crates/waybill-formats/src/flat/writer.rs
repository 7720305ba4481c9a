//! Writing an XML document as a flat file. A value is never cut, and never left to pass for a delimiter.

use std::borrow::Cow;
use std::io::Write;

use waybill_core::{Body, BodyWriter, code};

use super::layout::{Delimiter, Field, Kind, Layout, Node, Order, Record};
use crate::stop::Stop;
use crate::xml::Elements;

const CHUNK: usize = 64 << 10;

struct Writer<'a> {
    layout: &'a Layout,
    elements: Elements,
    text: String,
    sink: &'a mut BodyWriter,
    enclosing: Vec<&'a Delimiter>,
}

/// An open record.
struct Frame<'a> {
    record: &'a Record,
    /// A positional record that the document leaves out is written blank.
    is_present: bool,
    attributes: Vec<(String, String)>,
    count: usize,
    /// The text of empty children, which is written if anything follows.
    pending: String,
}

pub(super) fn write(layout: &Layout, xml: &Body, sink: &mut BodyWriter) -> Result<(), Stop> {
    let elements = Elements::open(xml)?;
    if elements.message_type() != layout.schema.message_type {
        let rule = format!(
            "the flat file's schema is for {}, not for this root",
            layout.schema.message_type
        );
        return Err(elements.refuse(code::NO_SCHEMA_TO_ASSEMBLE, &rule));
    }
    let mut writer = Writer { layout, elements, text: String::new(), sink, enclosing: Vec::new() };
    writer.record(layout.root.record().expect("a layout's root is a record"), true)?;
    writer.elements.finish()?;
    Ok(writer.sink.write_all(writer.text.as_bytes())?)
}

impl<'a> Writer<'a> {
    fn record(&mut self, record: &'a Record, is_present: bool) -> Result<(), Stop> {
        let attributes = if is_present { self.elements.enter() } else { Vec::new() };
        let is_declared = |name: &str| {
            record.children.iter().any(|child| {
                child.name == name && child.field().is_some_and(|field| field.is_attribute)
            })
        };
        if let Some((name, _)) = attributes.iter().find(|(name, _)| !is_declared(name)) {
            return Err(self.elements.refuse(
                code::INVALID_DOCUMENT,
                &format!("the schema has no attribute `{name}` here"),
            ));
        }
        let mut frame = Frame { record, is_present, attributes, count: 0, pending: String::new() };
        let (start, depth) = (self.text.len(), self.enclosing.len());
        self.text += if record.positional { "" } else { &record.tag };
        self.enclosing.extend(record.delimiter.iter().chain(&record.repeating));
        record.children.iter().try_for_each(|node| self.repeat(node, &mut frame))?;
        self.enclosing.truncate(depth);
        if !record.suppress_trailing {
            self.text += &frame.pending;
        }
        if is_present {
            self.elements.leave()?;
        }
        if record.positional && !record.tag.is_empty() {
            self.place_tag(record, start)?;
        }
        Ok(())
    }

    fn is_next(&mut self, node: &Node, frame: &Frame<'_>) -> Result<bool, Stop> {
        Ok(frame.is_present && self.elements.peek()?.is_some_and(|name| node.starts_with(name)))
    }

    fn repeat(&mut self, node: &'a Node, frame: &mut Frame<'a>) -> Result<(), Stop> {
        if let Some(field) = node.field().filter(|field| field.is_attribute) {
            let value = frame
                .attributes
                .iter()
                .find(|(name, _)| *name == node.name)
                .map(|(_, value)| value.clone());
            return self.field(node, field, value, false, frame);
        }
        let mut count = 0;
        while count < node.max && self.is_next(node, frame)? {
            self.occurrence(node, count > 0, frame)?;
            count += 1;
        }
        // What is missing keeps its place, unless it is known by its tag or could repeat.
        let places = if node.is_tagged() { 0 } else { node.min.max(usize::from(node.max == 1)) };
        for count in count..places {
            match &node.kind {
                Kind::Field(field) => self.field(node, field, None, count > 0, frame)?,
                Kind::Record(record) if frame.record.positional => self.record(record, false)?,
                Kind::Sequence(nodes) => {
                    nodes.iter().try_for_each(|node| self.repeat(node, frame))?
                }
                _ => self.place(node, "", true, count > 0, frame)?,
            }
        }
        Ok(())
    }

    fn occurrence(
        &mut self,
        node: &'a Node,
        is_repeat: bool,
        frame: &mut Frame<'a>,
    ) -> Result<(), Stop> {
        match &node.kind {
            Kind::Sequence(nodes) => nodes.iter().try_for_each(|node| self.repeat(node, frame)),
            Kind::Choice(nodes) => {
                let name = self.elements.peek()?.unwrap_or_default();
                let chosen =
                    nodes.iter().find(|node| node.starts_with(name)).expect("one of them is next");
                self.repeat(chosen, frame)
            }
            Kind::Field(field) => {
                let mut value = String::new();
                self.elements.enter();
                self.elements.peek_keeping(&mut value)?;
                self.elements.leave()?;
                self.field(node, field, Some(value), is_repeat, frame)
            }
            Kind::Record(record) => {
                let before = delimiter_before(is_repeat, frame);
                self.text.extend([&std::mem::take(&mut frame.pending), before]);
                self.record(record, true)?;
                let after = self.delimiter_after(node, frame)?;
                self.text += after;
                // A positional record is held until its tag is in place.
                if self.text.len() > CHUNK && !frame.record.positional {
                    self.sink.write_all(self.text.as_bytes())?;
                    self.text.clear();
                }
                Ok(())
            }
        }
    }

    fn field(
        &mut self,
        node: &Node,
        field: &Field,
        value: Option<String>,
        is_repeat: bool,
        frame: &mut Frame<'a>,
    ) -> Result<(), Stop> {
        let is_missing = value.is_none() && field.default.is_empty();
        let value = value.unwrap_or_else(|| field.default.clone());
        let text = match is_missing && !frame.record.positional {
            true => String::new(),
            false => self.spell(field, &value, frame.record).map_err(|rule| {
                self.elements
                    .refuse(code::CONVERSION, &format!("the value of `{}` {rule}", node.name))
            })?,
        };
        self.place(node, &text, value.is_empty() && !frame.record.positional, is_repeat, frame)
    }

    fn place(
        &mut self,
        node: &Node,
        text: &str,
        is_empty: bool,
        is_repeat: bool,
        frame: &mut Frame<'a>,
    ) -> Result<(), Stop> {
        if is_empty && !frame.record.preserve_empty {
            return Ok(());
        }
        let (before, after) =
            (delimiter_before(is_repeat, frame), self.delimiter_after(node, frame)?);
        frame.pending.extend([before, text, after]);
        if !is_empty {
            self.text += &frame.pending;
            frame.pending.clear();
        }
        Ok(())
    }

    fn delimiter_after(&mut self, node: &Node, frame: &Frame<'a>) -> Result<&'a str, Stop> {
        let Record { delimiter: Some(delimiter), order: Order::Postfix, repeating, .. } =
            frame.record
        else {
            return Ok("");
        };
        let repeats = repeating.is_some() && node.max > 1 && self.is_next(node, frame)?;
        Ok(if repeats { "" } else { &delimiter.0 })
    }

    fn spell(&self, field: &Field, value: &str, record: &Record) -> Result<String, String> {
        let layout = self.layout;
        let mut value = Cow::Borrowed(if field.is_text { value } else { value.trim_ascii() });
        if let Some(format) = field.date_format.as_ref().filter(|_| !value.is_empty()) {
            value = format.write(&value).ok_or("is not a date or time of its type")?.into();
        }
        if let Some(case) = layout.case {
            value = case(&value).into();
        }
        if value.chars().any(|character| {
            layout.restricted.iter().any(|range| range.contains(&character.into()))
        }) {
            return Err("holds a character that the schema restricts".into());
        }
        let length: usize = value.chars().map(|character| layout.width(character)).sum();
        if record.positional && length > field.length {
            return Err(format!("is longer than its {} positions", field.length));
        }
        // A blank number would read back as zero.
        let pad = field.pad.filter(|_| !value.is_empty() || field.is_text).unwrap_or(' ');
        let fill =
            |pad: char, positions: usize| pad.to_string().repeat(positions / layout.width(pad));
        let padding = fill(
            pad,
            if record.positional { field.length } else { field.min_length }.saturating_sub(length),
        );
        let padded = match value.strip_prefix('-').filter(|_| pad == '0' && !field.is_text) {
            Some(digits) if field.right_justified => ["-", &padding, digits].concat(),
            _ if field.right_justified => padding + &value,
            _ => value.into_owned() + &padding,
        };
        let (wrap, escape) = if record.positional {
            (None, None)
        } else {
            (field.wrap.as_deref(), record.escape.as_deref())
        };
        let (mut text, mut rest) = (fill(' ', field.offset) + wrap.unwrap_or(""), padded.as_str());
        while let Some(first) = rest.chars().next() {
            let own =
                [wrap, escape].into_iter().flatten().find(|special| rest.starts_with(special));
            let delimiter = self
                .enclosing
                .iter()
                .filter(|_| wrap.is_none())
                .filter_map(|each| each.find(rest.as_bytes()))
                .max();
            let special = own.map(str::len).or(delimiter);
            if special.is_some() {
                text += escape.or(wrap).ok_or(
                    "holds a delimiter, and the schema has no wrap or escape character for it",
                )?;
            }
            let (taken, after) = rest.split_at(special.unwrap_or(first.len_utf8()));
            (text, rest) = (text + taken, after);
        }
        Ok(text + wrap.unwrap_or(""))
    }

    /// The tag goes in a gap that the fields leave for it, or is part of a field already.
    fn place_tag(&mut self, record: &Record, start: usize) -> Result<(), Stop> {
        let mut column = 0;
        let found = self.text[start..].char_indices().find(|(_, character)| {
            let is_there = column >= record.tag_offset;
            column += self.layout.width(*character);
            is_there
        });
        let from = found.map_or(self.text.len(), |(at, _)| start + at);
        if self.text[from..].starts_with(&record.tag) {
            return Ok(());
        }
        let positions: usize =
            record.tag.chars().map(|character| self.layout.width(character)).sum();
        let to = self.text.len().min(from + positions / self.layout.width(' '));
        if self.text.as_bytes()[from..to].iter().any(|byte| *byte != b' ') {
            return Err(self
                .elements
                .refuse(code::CONVERSION, "a value stands where the record's tag belongs"));
        }
        self.text.replace_range(from..to, &record.tag);
        Ok(())
    }
}

fn delimiter_before<'a>(is_repeat: bool, frame: &mut Frame<'a>) -> &'a str {
    frame.count += 1;
    frame.record.delimiter_before(frame.count == 1, is_repeat).map_or("", |delimiter| &delimiter.0)
}

//! Builds a document from events in document order.

use std::cell::Cell;
use std::rc::Rc;

use foldhash::HashMap;
use smol_str::SmolStr;

use super::{Document, Kind, Node, Record, is_blank};
use crate::name::{self, Binding, Name, XML};

thread_local! {
    static DOCUMENTS_BUILT: Cell<u64> = const { Cell::new(0) };
}

pub(crate) struct Builder {
    pub(super) document: Document,
    /// By the hash of the qualified name. A collision only stores a name twice.
    known_names: HashMap<u64, u32>,
    pub(super) open: u32,
}

impl Builder {
    /// Keeps every offset within 32 bits.
    pub const MAX_BYTES: usize = 2 << 30;

    pub fn new(expected_bytes: usize) -> Self {
        let document = Document {
            serial: DOCUMENTS_BUILT.replace(DOCUMENTS_BUILT.get() + 1),
            records: Vec::with_capacity(4 + expected_bytes / 12),
            names: vec![Name::default(), Name::plain("xml")],
            text: String::with_capacity(64 + expected_bytes / 2),
            ..Document::default()
        };
        let mut builder = Self { document, known_names: HashMap::default(), open: 0 };
        if expected_bytes > 0 {
            builder.known_names.reserve(48);
            builder.document.names.reserve(48);
        }
        let root = Record {
            kind: Kind::Root,
            raw: false,
            name: 0,
            hash: 0,
            parent: u32::MAX,
            content: 2..2,
            text: 0..0,
            scope: 0,
        };
        builder.document.records.push(root);
        builder.push(Kind::Namespace, 1, XML);
        builder
    }

    #[inline]
    fn intern(&mut self, qualified: &str, uri: &SmolStr) -> u32 {
        let names = &mut self.document.names;
        let known = self.known_names.entry(name::hash(qualified)).or_default();
        let name = &names[*known as usize];
        if !name::same(name.qualified(), qualified) || !name::same(&name.uri, uri) {
            *known = names.len() as u32;
            names.push(Name::new(qualified, uri.clone()));
        }
        *known
    }

    #[inline]
    fn push(&mut self, kind: Kind, name: u32, text: &str) -> u32 {
        let document = &mut self.document;
        let (index, start) = (document.records.len() as u32, document.text.len() as u32);
        document.text.push_str(text);
        document.records.push(Record {
            kind,
            raw: false,
            name,
            hash: document.names[name as usize].hash,
            parent: self.open,
            content: index + 1..index + 1,
            text: start..document.text.len() as u32,
            scope: document.record(self.open).scope,
        });
        index
    }

    #[inline]
    fn open_record(&mut self) -> &mut Record {
        &mut self.document.records[self.open as usize]
    }

    #[inline]
    pub(super) fn open_name(&self) -> &Name {
        &self.document.names[self.document.record(self.open).name as usize]
    }

    #[inline]
    pub fn start(&mut self, qualified: &str, uri: &SmolStr, declarations: &[Binding]) {
        let name = self.intern(qualified, uri);
        self.open = self.push(Kind::Element, name, "");
        for binding in declarations {
            let prefix = self.intern(&binding.prefix, &SmolStr::default());
            let index = self.push(Kind::Namespace, prefix, &binding.uri);
            self.open_record().content.start = index + 1;
            self.open_record().scope = self.open;
        }
    }

    #[inline]
    pub fn attribute(&mut self, qualified: &str, uri: &SmolStr, value: &str) {
        let name = self.intern(qualified, uri);
        self.open_record().content.start = self.push(Kind::Attribute, name, value) + 1;
    }

    /// Whether the attribute just added repeats an earlier one of its element.
    pub(super) fn last_attribute_repeats(&self) -> bool {
        let Some((last, earlier)) = self.document.records[self.open as usize..].split_last() else {
            return false;
        };
        let name = |record: &Record| &self.document.names[record.name as usize];
        earlier.iter().any(|other| {
            other.hash == last.hash && other.kind == Kind::Attribute && name(other) == name(last)
        })
    }

    #[inline]
    pub fn end(&mut self) {
        self.open_record().content.end = self.document.records.len() as u32;
        self.open = self.open_record().parent;
    }

    #[inline]
    pub fn text(&mut self, text: &str, raw: bool) {
        match self.document.records.last_mut() {
            _ if text.is_empty() => {}
            Some(last)
                if last.kind == Kind::Text && last.parent == self.open && last.raw == raw =>
            {
                self.document.text.push_str(text);
                last.text.end = self.document.text.len() as u32;
            }
            _ => {
                let index = self.push(Kind::Text, 0, text);
                self.document.records[index as usize].raw = raw;
            }
        }
    }

    /// Takes back the text just added if it is all whitespace.
    pub(super) fn drop_blank_text(&mut self) {
        if let Some(last) = self.document.records.last()
            && last.kind == Kind::Text
            && last.parent == self.open
            && is_blank(self.document.text_of(last))
        {
            self.document.text.truncate(last.text.start as usize);
            self.document.records.pop();
        }
    }

    pub fn comment(&mut self, text: &str) {
        self.push(Kind::Comment, 0, text);
    }

    pub fn instruction(&mut self, target: &str, data: &str) {
        let name = self.intern(target, &SmolStr::default());
        self.push(Kind::ProcessingInstruction, name, data);
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.document.text.len() + self.document.records.len() * size_of::<Record>()
    }

    pub fn finish(mut self) -> Node {
        self.end();
        Node { document: Rc::new(self.document), index: 0, declaration: 0 }
    }
}

//! YAML text to a tree of placed nodes.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Parser, ScanError, Span, StrInput};

use crate::fault::Fault;
use crate::sources::SourceFile;
use crate::tree::{Entries, Node, Place, Scalar, Value};

const MAX_DEPTH: usize = 64;
/// Anchors and aliases copy nodes, and a few nested ones could fill any memory.
const MAX_COPIED_BYTES: usize = 256 << 20;

const QUOTE_IT: &str = "put a value in single quotes if it starts with one of * % ! & @ { [ \" or holds `: `, \
                        and also if it holds ${…} or {…} inside braces or brackets";

/// Parses `text`, which is the text of `source` or has the same offsets.
pub(crate) fn parse(text: &str, file: usize, source: &SourceFile) -> Result<Node, Fault> {
    let mut reader = Reader {
        events: Parser::new_from_str(text),
        file,
        source,
        anchors: HashMap::new(),
        copied_bytes: 0,
    };
    let root = reader
        .node(0)?
        .unwrap_or(Node { place: Place { file, start: 0, end: 0 }, ..Node::default() });
    while let Some(another) = reader.node(0)? {
        if !matches!(another.value, Value::Null) {
            let help =
                "remove the `---` above, or move what follows it to a file named in `include`";
            return Err(Fault::new("the file holds a second YAML document", help).at(another.place));
        }
    }
    Ok(root)
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    file: usize,
    source: &'a SourceFile,
    anchors: HashMap<usize, Node>,
    copied_bytes: usize,
}

impl Reader<'_> {
    /// The next node, or `None` at the end of the enclosing collection or of the file.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Fault> {
        let (event, span) = loop {
            match self.events.next().transpose().map_err(|error| self.syntax_error(&error))? {
                None | Some((Event::MappingEnd { .. } | Event::SequenceEnd { .. }, _)) => {
                    return Ok(None);
                }
                Some((event, span)) if event.is_node() => break (event, span),
                Some(_) => {}
            }
        };
        let place = self.place(span);
        if depth > MAX_DEPTH {
            return Err(too_deep().at(place));
        }
        if event.tag().is_some_and(|tag| !tag.is_yaml_core_schema()) {
            return Err(Fault::new("YAML reads a leading `!` as a tag", QUOTE_IT).at(place));
        }
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar { value, tag: None, .. } if self.is_null(&value, place) => Value::Null,
            Event::Scalar { value, .. } => {
                Value::Scalar(Scalar { text: value.into_owned(), ..Scalar::default() })
            }
            Event::SequenceStart { .. } => Value::List(
                std::iter::from_fn(|| self.node(depth + 1).transpose())
                    .collect::<Result<_, _>>()?,
            ),
            Event::MappingStart { .. } => Value::Map(self.entries(depth + 1)?),
            alias => self.alias(alias.alias_id(), depth).map_err(|fault| fault.at(place))?,
        };
        let node = Node { place, key: None, value };
        if let Some(anchor) = anchor {
            self.copied_bytes +=
                weigh(&node, depth, self.copied_bytes).map_err(|fault| fault.at(place))?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn entries(&mut self, depth: usize) -> Result<Entries, Fault> {
        let mut entries = Entries::new();
        while let Some(key) = self.node(depth)? {
            let Value::Scalar(Scalar { text: name, .. }) = key.value else {
                return Err(Fault::new("a key must be text", QUOTE_IT).at(key.place));
            };
            let value = Node { key: Some(key.place), ..self.node(depth)?.unwrap_or_default() };
            if let Some(first) = entries.get(&name) {
                let first = self.source.describe(first.key_place());
                let message = format!("the key `{}` is given twice", name.escape_debug());
                return Err(Fault::new(
                    message,
                    format!("remove or rename this one or the one at {first}"),
                )
                .at(key.place));
            }
            entries.insert(name, value);
        }
        if let Some(inherited) = entries.shift_remove("<<") {
            inherit(&mut entries, inherited)?;
        }
        Ok(entries)
    }

    fn alias(&mut self, anchor: Option<usize>, depth: usize) -> Result<Value, Fault> {
        let node = anchor.and_then(|anchor| self.anchors.get(&anchor));
        let node = node.ok_or_else(|| {
            Fault::new("this alias is inside its own anchor", "refer to another anchor")
        })?;
        self.copied_bytes += weigh(node, depth, self.copied_bytes)?;
        Ok(node.value.clone())
    }

    fn is_null(&self, text: &str, place: Place) -> bool {
        matches!(text, "~" | "null" | "Null" | "NULL")
            && !self.source.slice(place).starts_with(['"', '\''])
    }

    fn place(&self, span: Span) -> Place {
        let range = span.byte_range().unwrap_or_default();
        Place { file: self.file, start: range.start, end: range.end }
    }

    fn syntax_error(&self, error: &ScanError) -> Fault {
        let help = match error.kind() {
            ErrorKind::TabNotAllowed
            | ErrorKind::TabInBlockIndentation
            | ErrorKind::TabInIndentation => "indent with spaces".into(),
            ErrorKind::UnknownQuotedScalarEscape | ErrorKind::InvalidQuotedScalarHexEscape => {
                "use single quotes, within which a backslash is an ordinary character".into()
            }
            ErrorKind::UnknownAnchor
            | ErrorKind::MissingAnchorOrAliasName
            | ErrorKind::UnexpectedCharacter { .. } => QUOTE_IT.into(),
            _ => format!(
                "check the indentation, brackets and quotes here and just above; {QUOTE_IT}"
            ),
        };
        Fault::new(format!("this is not valid YAML: {}", error.info()), help)
            .at(self.place(Span::empty(*error.marker())))
    }
}

/// YAML's merge key: `<<: *defaults` supplies the keys that the map lacks.
fn inherit(entries: &mut Entries, from: Node) -> Result<(), Fault> {
    match from.value {
        Value::List(maps) => maps.into_iter().try_for_each(|map| inherit(entries, map)),
        Value::Map(inherited) => {
            for (key, node) in inherited {
                entries.entry(key).or_insert(node);
            }
            Ok(())
        }
        _ => Err(Fault::new("`<<` takes a map", "write `<<: *NAME`, where `&NAME` marks a map")
            .at(from.place)),
    }
}

/// The bytes that a copy of `node` takes, if it is within the limits.
fn weigh(node: &Node, depth: usize, copied_bytes: usize) -> Result<usize, Fault> {
    let (mut bytes, mut deepest) = (0, 0);
    node.walk(depth, &mut |node, depth| {
        deepest = depth.max(deepest);
        bytes += size_of::<Node>();
        match &node.value {
            Value::Scalar(scalar) => bytes += scalar.text.len(),
            Value::Map(entries) => bytes += entries.keys().map(String::len).sum::<usize>(),
            Value::Null | Value::List(_) => {}
        }
    });
    if deepest > MAX_DEPTH {
        return Err(too_deep());
    }
    if copied_bytes + bytes > MAX_COPIED_BYTES {
        return Err(Fault::new(
            "aliases expand to more than 256MiB",
            "use fewer aliases within anchors",
        ));
    }
    Ok(bytes)
}

fn too_deep() -> Fault {
    Fault::new(
        format!("this is nested more than {MAX_DEPTH} deep"),
        "look for brackets that are never closed",
    )
}

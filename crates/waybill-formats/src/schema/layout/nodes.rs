//! Turning declarations into a layout's records and fields.

use super::info::{Fault, Info};
use crate::dates::{DateFormat, Moment};
use crate::flat::layout::{Delimiter, Field, Kind, Node, Order, Record};
use crate::schema::declarations::{Declaration, Declarations};
use crate::schema::files::XS;

const MAX_DEPTH: usize = 64;
const MAX_NODES: usize = 200_000;
const ORDERS: [(&str, Order); 3] =
    [("prefix", Order::Prefix), ("infix", Order::Infix), ("postfix", Order::Postfix)];

pub(super) struct Builder<'a, 'b> {
    declarations: Declarations<'a>,
    schema: &'b Info<'a>,
    nodes: usize,
    pub stops: [bool; 256],
}

/// What a declaration stands in.
#[derive(Clone, Copy)]
struct Within<'a> {
    namespace: &'a str,
    positional: bool,
    depth: usize,
}

/// A node, and its `sequence_number`.
type Numbered = (Node, usize);

impl<'a, 'b> Builder<'a, 'b> {
    pub fn new(declarations: Declarations<'a>, schema: &'b Info<'a>) -> Self {
        let stops = std::array::from_fn(|byte| matches!(byte as u8, b'\r' | b'\n' | 0x1A));
        Builder { declarations, schema, nodes: 0, stops }
    }

    pub fn root(&mut self, element: Declaration<'a>) -> Result<Node, Fault<'a>> {
        let (node, _) =
            self.named(element, Within { namespace: "", positional: false, depth: 0 })?;
        if node.record().is_some() {
            Ok(node)
        } else {
            Err(Fault::new(element, "the root must be a record, not a field"))
        }
    }

    /// An element or an attribute.
    fn named(&mut self, used: Declaration<'a>, within: Within<'a>) -> Result<Numbered, Fault<'a>> {
        let tag = used.tag_name().name();
        let declared = self.declarations.referred(used, "ref", tag).unwrap_or(used);
        let (name, namespace) =
            (declared.attribute("name").unwrap_or_default(), namespace(declared));
        let mut uri = Vec::new();
        crate::xml::push_escaped(&mut uri, namespace);
        let uri = String::from_utf8(uri).expect("escaping keeps it UTF-8");
        let (opening, (min, max)) = match tag {
            "attribute" => {
                let opening = match namespace {
                    "" => format!(" {name}=\""),
                    _ => format!(" xmlns:a{0}=\"{uri}\" a{0}:{name}=\"", self.nodes),
                };
                (opening, (usize::from(used.attribute("use") == Some("required")), 1))
            }
            _ if namespace == within.namespace => (format!("<{name}"), occurs(used)),
            _ => (format!("<{name} xmlns=\"{uri}\""), occurs(used)),
        };
        self.nodes += 1;
        let complex = children(declared).find(|child| child.tag_name().name() == "complexType");
        let (kind, info) = match complex
            .or_else(|| self.declarations.referred(declared, "type", "complexType"))
        {
            Some(complex) => {
                let info = Info::of(&[used, declared, complex], "recordInfo")?;
                (Kind::Record(self.record(complex, &info, Within { namespace, ..within })?), info)
            }
            None => {
                let info = Info::of(&[used, declared], "fieldInfo")?;
                (Kind::Field(self.field(used, declared, &info, within)?), info)
            }
        };
        Ok((Node { name: name.into(), opening, min, max, kind }, info.number("sequence_number")?))
    }

    fn record(
        &mut self,
        complex: Declaration<'a>,
        info: &Info<'a>,
        within: Within<'a>,
    ) -> Result<Record, Fault<'a>> {
        let positional =
            info.choice("structure", &[("delimited", false), ("positional", true)])? == Some(true);
        if within.positional && !positional {
            return Err(Fault::new(complex, "a positional record cannot hold a delimited one"));
        }
        let mut numbered = Vec::new();
        self.content(complex, Within { positional, ..within }, &mut numbered)?;
        // Elements keep the order that makes them valid. Attributes go among them by their numbers.
        let (attributes, mut numbered): (Vec<_>, Vec<_>) = numbered
            .into_iter()
            .partition(|(node, _)| node.field().is_some_and(|field| field.is_attribute));
        for attribute in attributes {
            let later =
                numbered.iter().position(|(_, number)| attribute.1 > 0 && *number > attribute.1);
            numbered.insert(later.unwrap_or(numbered.len()), attribute);
        }
        let tag = info.text("tag_name").unwrap_or_default().to_owned();
        let conditional = if tag.is_empty() { Order::Infix } else { Order::Prefix };
        let order = |info: &Info<'a>, key| match info.text(key) {
            Some("conditional" | "conditional_default") => Ok(Some(conditional)),
            _ => info.choice(key, &ORDERS),
        };
        let has_fields = numbered.iter().filter(|(node, _)| node.field().is_some()).count() > 1;
        let mut special = |text: Option<String>| {
            text.filter(|_| !positional)
                .inspect(|text| self.stops[usize::from(text.as_bytes()[0])] = true)
        };
        Ok(Record {
            children: numbered.into_iter().map(|(node, _)| node).collect(),
            positional,
            tag_offset: if positional { info.number("tag_offset")? } else { 0 },
            tag,
            delimiter: special(info.characters("child_delimiter", self.schema, has_fields)?)
                .map(Delimiter),
            repeating: special(info.characters("repeating_delimiter", self.schema, false)?)
                .map(Delimiter),
            order: order(info, "child_order")?
                .or(order(self.schema, "default_child_order")?)
                .unwrap_or(conditional),
            escape: special(info.character("escape_char", self.schema)?),
            preserve_empty: info.flag("preserve_delimiter_for_empty_data", true)?,
            suppress_trailing: info.flag("suppress_trailing_delimiters", false)?,
        })
    }

    fn content(
        &mut self,
        owner: Declaration<'a>,
        within: Within<'a>,
        nodes: &mut Vec<Numbered>,
    ) -> Result<(), Fault<'a>> {
        let within = Within { depth: within.depth + 1, ..within };
        if within.depth > 2 * MAX_DEPTH || self.nodes > MAX_NODES {
            return Err(Fault::new(
                owner,
                "records hold themselves, are nested over 64 deep, or have over 200,000 fields",
            ));
        }
        let is_choice = owner.tag_name().name() == "choice";
        for (attribute, kind) in [("base", "complexType"), ("ref", owner.tag_name().name())] {
            if let Some(other) = self
                .declarations
                .referred(owner, attribute, kind)
                .filter(|_| owner.tag_name().name() != "restriction")
            {
                self.content(other, within, nodes)?;
            }
        }
        for child in children(owner) {
            match child.tag_name().name() {
                "annotation" => {}
                "element" | "attribute" => nodes.push(self.named(child, within)?),
                "complexContent" | "extension" | "restriction" | "attributeGroup" => {
                    self.content(child, within, nodes)?
                }
                "sequence" | "all" | "group" if occurs(child) == (1, 1) && !is_choice => {
                    self.content(child, within, nodes)?
                }
                tag @ ("sequence" | "all" | "group" | "choice") => {
                    let (mut inner, (min, max)) = (Vec::new(), occurs(child));
                    self.content(child, within, &mut inner)?;
                    let inner = inner.into_iter().map(|(node, _)| node).collect();
                    let kind =
                        if tag == "choice" { Kind::Choice(inner) } else { Kind::Sequence(inner) };
                    let number = Info::of(&[child], "groupInfo")?.number("sequence_number")?;
                    nodes.push((
                        Node { name: String::new(), opening: String::new(), min, max, kind },
                        number,
                    ));
                }
                other => {
                    return Err(Fault::new(
                        child,
                        format!("`{other}` has no place in a flat file"),
                    ));
                }
            }
        }
        nodes.retain(|(node, _)| node.max > 0);
        Ok(())
    }

    fn field(
        &self,
        used: Declaration<'a>,
        declared: Declaration<'a>,
        info: &Info<'a>,
        within: Within<'a>,
    ) -> Result<Field, Fault<'a>> {
        let built_in = self.declarations.built_in_type(declared).unwrap_or("string");
        let moment =
            [("date", Moment::Date), ("time", Moment::Time), ("dateTime", Moment::DateTime)]
                .into_iter()
                .find(|(name, _)| *name == built_in);
        let date_format = info
            .text("datetime_format")
            .zip(moment)
            .map(|(pattern, (_, moment))| DateFormat::new(pattern, moment));
        let (offset, length) = if within.positional {
            (info.number("pos_offset")?, info.number("pos_length")?)
        } else {
            (0, 0)
        };
        if within.positional && info.text("pos_length").is_none() {
            return Err(Fault::new(used, "a field of a positional record needs `pos_length`"));
        }
        let pad = info.character("pad_char", self.schema)?.and_then(|text| text.chars().next());
        let default = [used, declared]
            .into_iter()
            .find_map(|node| node.attribute("default").or(node.attribute("fixed")));
        Ok(Field {
            is_attribute: used.tag_name().name() == "attribute",
            is_text: ["string", "normalizedString", "token", "anyURI", "anyType", "anySimpleType"]
                .contains(&built_in),
            default: default.unwrap_or_default().into(),
            right_justified: info.choice("justification", &[("left", false), ("right", true)])?
                == Some(true),
            pad: pad.or((info.text("pad_char_type") != Some("none")).then_some(' ')),
            offset,
            length,
            min_length: info.number("min_length_with_pad")?,
            wrap: info.character("wrap_char", self.schema)?,
            date_format: date_format
                .transpose()
                .map_err(|_| info.unsupported("datetime_format"))?,
        })
    }
}

fn children(owner: Declaration<'_>) -> impl Iterator<Item = Declaration<'_>> {
    owner.children().filter(|child| child.tag_name().namespace() == Some(XS))
}

fn occurs(node: Declaration<'_>) -> (usize, usize) {
    let bound =
        |key| node.attribute(key).map_or(1, |text| text.trim().parse().unwrap_or(usize::MAX));
    (bound("minOccurs"), bound("maxOccurs"))
}

fn namespace(declared: Declaration<'_>) -> &str {
    let schema = declared.document().root_element();
    let form = declared
        .attribute("form")
        .or(schema.attribute(format!("{}FormDefault", declared.tag_name().name()).as_str()));
    let is_qualified = declared.parent() == Some(schema) || form == Some("qualified");
    schema.attribute("targetNamespace").filter(|_| is_qualified).unwrap_or_default()
}

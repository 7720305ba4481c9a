//! Promoted and distinguished fields: gathering their values as a document is read.

use waybill_core::{Catalog, Context, Name, PropertyType, code};

use super::flaw::Flaw;
use super::matcher::Matcher;
use super::reader::{MAX_TOKEN, Reader, Token};
use super::syntax::is_blank;
use super::xpath::{Target, XPath};

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: Name,
    pub path: XPath,
    /// Otherwise it is distinguished: written as text, and not routed on.
    pub promoted: bool,
    /// The schema's default or fixed value.
    pub default: Option<String>,
    /// The XML Schema type that the field has or restricts, where that is known.
    pub built_in_type: Option<String>,
}

/// An open element whose text is a field's value.
struct Capture {
    field: usize,
    depth: usize,
    text: String,
    is_nil: bool,
}

pub(super) struct Collector<'a> {
    matcher: Matcher<'a>,
    captures: Vec<Capture>,
    values: Values<'a>,
}

struct Values<'a> {
    fields: Vec<&'a Field>,
    catalog: &'a Catalog,
    found: Vec<Found>,
    context: Context,
    flaw: Option<Flaw>,
}

#[derive(Clone, PartialEq)]
enum Found {
    Missing,
    /// The field is there, and has no value.
    Void,
    Text(String),
}

impl<'a> Collector<'a> {
    pub fn new(fields: Vec<&'a Field>, catalog: &'a Catalog) -> Self {
        let matcher = Matcher::new(fields.iter().map(|field| &field.path).collect());
        let found = vec![Found::Missing; fields.len()];
        let values = Values { fields, catalog, found, context: Context::default(), flaw: None };
        Collector { matcher, captures: Vec::new(), values }
    }

    pub fn see(&mut self, token: Token, reader: &Reader) {
        if self.values.fields.is_empty() || self.values.flaw.is_some() {
            return;
        }
        match token {
            Token::Start => self.start(reader),
            Token::Text => {
                let depth = reader.tree().depth();
                for capture in self.captures.iter_mut().filter(|each| each.depth == depth) {
                    capture.text.push_str(reader.text());
                    if capture.text.len() > MAX_TOKEN {
                        self.values.refuse(capture.field, reader, "it is longer than 128 MiB");
                    }
                }
            }
            Token::End => self.end(reader),
        }
    }

    fn start(&mut self, reader: &Reader) {
        let Collector { matcher, captures, values } = self;
        let tree = reader.tree();
        if let Some(parent) =
            captures.iter().find(|each| values.fields[each.field].path.target == Target::Element)
        {
            return values.refuse(parent.field, reader, "it holds elements, not a single value");
        }
        matcher.enter(tree.name(), |field| match &values.fields[field].path.target {
            Target::Attribute(test) => {
                for (_, value) in tree.attributes().filter(|(name, _)| test.matches(*name)) {
                    values.record(field, Found::Text(value.into()), reader);
                }
            }
            Target::Element | Target::Text => {
                let is_nil = matches!(tree.xsi("nil").map(str::trim), Some("true" | "1"));
                captures.push(Capture { field, depth: tree.depth(), text: String::new(), is_nil });
            }
        });
    }

    fn end(&mut self, reader: &Reader) {
        self.matcher.leave();
        while let Some(capture) = self.captures.pop_if(|each| each.depth == reader.tree().depth()) {
            let Field { default, path, .. } = self.values.fields[capture.field];
            let found = match default {
                _ if capture.is_nil => Found::Void,
                _ if !capture.text.is_empty() => Found::Text(capture.text),
                Some(default) if reader.is_self_closed() => Found::Text(default.clone()),
                Some(_) => Found::Void,
                None if path.target == Target::Text => continue,
                None => Found::Text(capture.text),
            };
            self.values.record(capture.field, found, reader);
        }
    }

    /// The properties that the fields set, defaults included.
    pub fn finish(self) -> Result<Context, Flaw> {
        let Values { fields, catalog, found, mut context, flaw } = self.values;
        if let Some(flaw) = flaw {
            return Err(flaw);
        }
        let missing = fields.into_iter().zip(found).filter(|(_, found)| *found == Found::Missing);
        for (field, _) in missing {
            let Some(default) = &field.default else { continue };
            set(field, default, catalog, &mut context).map_err(|rule| {
                Flaw::of_document(code::CONVERSION, format!("{rule} (it is the schema's default)"))
            })?;
        }
        Ok(context)
    }
}

impl Values<'_> {
    fn record(&mut self, field: usize, found: Found, reader: &Reader) {
        if self.found[field] != Found::Missing {
            if self.found[field] != found {
                let why =
                    "it occurs more than once, with different values; give its path a position";
                self.refuse(field, reader, why);
            }
            return;
        }
        if let Found::Text(text) = &found
            && let Err(rule) = set(self.fields[field], text, self.catalog, &mut self.context)
        {
            self.flaw.get_or_insert_with(|| reader.flaw(code::CONVERSION, rule));
        }
        self.found[field] = found;
    }

    fn refuse(&mut self, field: usize, reader: &Reader, why: &str) {
        let rule = match self.fields[field] {
            Field { promoted: true, name, .. } => format!("cannot promote {name}: {why}"),
            _ => format!("cannot read a distinguished field: {why}"),
        };
        self.flaw.get_or_insert_with(|| reader.flaw(code::CONVERSION, rule));
    }
}

fn set(field: &Field, text: &str, catalog: &Catalog, context: &mut Context) -> Result<(), String> {
    if !field.promoted {
        context.write(field.name.clone(), text);
    } else if !is_blank(text) || catalog.get(&field.name).kind == PropertyType::String {
        catalog.promote(context, &field.name, text).map_err(|failure| failure.description)?;
    }
    Ok(())
}

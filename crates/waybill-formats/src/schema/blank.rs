//! An envelope with nothing in it yet, written from its schema.

use std::fmt::Write;

use quick_xml::escape::escape;

use super::declarations::{Declaration, Declarations};
use super::files::XS;
use crate::xml::{Target, XPath};

/// A type that contains itself is followed no further than this.
const MAX_DEPTH: usize = 32;

struct Blank<'a, 'b> {
    declarations: &'b Declarations<'a>,
    /// Optional parts are left out, unless one of these paths names them.
    wanted: &'b [&'b XPath],
}

/// The attributes and the children of one element.
#[derive(Default)]
struct Content {
    attributes: String,
    children: String,
}

pub(super) fn blank<'a>(
    declarations: &Declarations<'a>,
    root: Declaration<'a>,
    wanted: &[&XPath],
) -> String {
    let mut text = String::new();
    Blank { declarations, wanted }.element(root, 0, &mut text);
    text
}

impl<'a> Blank<'a, '_> {
    fn element(&self, declared: Declaration<'a>, depth: usize, text: &mut String) {
        let declared = self.declarations.referred(declared, "ref", "element").unwrap_or(declared);
        let mut content = Content::default();
        let name = qualified_name(declared, "elementFormDefault", "ns0", &mut content.attributes);
        self.content(declared, depth + 1, &mut content);
        let Content { attributes, children } = content;
        write!(text, "<{name}{attributes}>{children}{}</{name}>", given_value(declared))
            .expect("a string takes any text");
    }

    fn content(&self, owner: Declaration<'a>, depth: usize, content: &mut Content) {
        let kind = owner.tag_name().name();
        let is_extension = kind == "extension";
        let elsewhere = [
            self.declarations.referred(owner, "ref", kind),
            self.declarations.referred(owner, "type", "complexType"),
            self.declarations.referred(owner, "base", "complexType").filter(|_| is_extension),
        ];
        let mut parts: Vec<_> =
            owner.children().filter(|child| child.tag_name().namespace() == Some(XS)).collect();
        parts.retain(|part| part.tag_name().name() != "annotation");
        if kind == "choice" {
            parts = parts
                .iter()
                .find(|part| self.is_wanted(**part))
                .or(parts.first())
                .into_iter()
                .copied()
                .collect();
        }
        for part in elsewhere.into_iter().flatten().chain(parts).filter(|_| depth < MAX_DEPTH) {
            match part.tag_name().name() {
                "element" if part.attribute("minOccurs") != Some("0") || self.is_wanted(part) => {
                    self.element(part, depth, &mut content.children);
                }
                "attribute"
                    if part.attribute("use") == Some("required") || self.is_wanted(part) =>
                {
                    let declared =
                        self.declarations.referred(part, "ref", "attribute").unwrap_or(part);
                    let prefix = format!("a{}", content.attributes.len());
                    let name = qualified_name(
                        declared,
                        "attributeFormDefault",
                        &prefix,
                        &mut content.attributes,
                    );
                    write!(content.attributes, " {name}=\"{}\"", given_value(declared))
                        .expect("a string takes any text");
                }
                "element" | "attribute" => {}
                _ if part.attribute("minOccurs") == Some("0")
                    && !part.descendants().any(|inner| self.is_wanted(inner)) => {}
                _ => self.content(part, depth + 1, content),
            }
        }
    }

    fn is_wanted(&self, declared: Declaration<'a>) -> bool {
        let Some(written) = declared.attribute("name").or(declared.attribute("ref")) else {
            return false;
        };
        let name = written.rsplit(':').next();
        self.wanted.iter().any(|path| {
            let attribute =
                if let Target::Attribute(test) = &path.target { Some(test) } else { None };
            let tests =
                path.steps.iter().flat_map(|step| [&step.among, &step.then]).chain(attribute);
            tests.into_iter().any(|test| test.local.as_deref() == name)
        })
    }
}

/// A prefix, and never a default namespace, so that the document put inside keeps its own names.
fn qualified_name(
    declared: Declaration,
    default_form: &str,
    prefix: &str,
    attributes: &mut String,
) -> String {
    let (schema, name) =
        (declared.document().root_element(), declared.attribute("name").unwrap_or_default());
    let is_qualified = declared.parent() == Some(schema)
        || declared.attribute("form").or(schema.attribute(default_form)) == Some("qualified");
    let Some(namespace) = schema.attribute("targetNamespace").filter(|_| is_qualified) else {
        return name.into();
    };
    write!(attributes, " xmlns:{prefix}=\"{}\"", escape(namespace))
        .expect("a string takes any text");
    format!("{prefix}:{name}")
}

fn given_value(declared: Declaration) -> String {
    escape(declared.attribute("fixed").unwrap_or_default()).into_owned()
}

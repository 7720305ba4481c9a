//! The `json_to_xml` step.

use std::borrow::Cow;
use std::fmt::Write;

use waybill_config::{JsonToXmlStep, Problem};
use waybill_core::{Document, Failure, Output, Stage, Step, code};

use super::members::{Members, load};
use crate::records::document_context;
use crate::stop::{Stop, failure};
use crate::text::{Charset, UNDECLARED};
use crate::xml::{is_name, push_escaped};

/// Each level reads its text again, so depth multiplies the time.
pub(super) const MAX_DEPTH: usize = 64;
/// The name of the items of an array that has no key.
const ITEM: &str = "item";

pub(crate) struct ToXml {
    root: String,
    /// The root's namespace declaration.
    declaration: Vec<u8>,
}

impl Step for ToXml {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        if input.extracted {
            return output.emit(input);
        }
        match self.convert(&input, output) {
            Ok(document) => output.emit(document),
            Err(stop) => Err(Failure { stage: Stage::Decode, ..stop.into_failure(output) }),
        }
    }
}

impl ToXml {
    pub fn new(JsonToXmlStep { root, namespace }: &JsonToXmlStep) -> Result<Self, Problem> {
        if !is_name(root) {
            return Err(Problem::error("this is not an XML name")
                .help("write one such as `Order`")
                .at(["root"]));
        }
        let Some(namespace) = namespace.as_ref().filter(|namespace| !namespace.is_empty()) else {
            return Ok(ToXml { root: root.clone(), declaration: Vec::new() });
        };
        let mut declaration = b" xmlns:ns0=\"".to_vec();
        if !push_escaped(&mut declaration, namespace) {
            return Err(Problem::error("this holds a control character")
                .help("remove it")
                .at(["namespace"]));
        }
        declaration.push(b'"');
        Ok(ToXml { root: format!("ns0:{root}"), declaration })
    }

    fn convert(&self, input: &Document, output: &dyn Output) -> Result<Document, Stop> {
        let text =
            Charset::of(input, None, UNDECLARED)?.decode(&input.body, output.body_writer())?;
        super::check(&text)?;
        let bytes = load(&text)??;
        let json = str::from_utf8(&bytes).expect("it was decoded").trim_ascii();
        let mut xml = Vec::with_capacity(2 * json.len());
        element(&mut xml, &self.root, &self.declaration, json, 0).map_err(|why| {
            failure(code::CONVERSION, format!("cannot turn the JSON into XML: {why}"))
        })?;
        let mut writer = output.body_writer();
        std::io::Write::write_all(&mut writer, &xml)?;
        Ok(Document {
            context: document_context(input, "application/xml"),
            body: writer.finish()?,
            extracted: false,
        })
    }
}

fn element(
    xml: &mut Vec<u8>,
    name: &str,
    declaration: &[u8],
    json: &str,
    depth: usize,
) -> Result<(), &'static str> {
    if depth > MAX_DEPTH {
        return Err("it is nested more than 64 deep");
    }
    xml.extend([b"<", name.as_bytes(), declaration].concat());
    let members = match json.as_bytes()[0] {
        b'{' => {
            let Members(members) = serde_json::from_str(json).map_err(|_| HALF_A_PAIR)?;
            members.into_iter().map(|(key, value)| (key, value.get())).collect()
        }
        b'[' => vec![(ITEM.to_owned(), json)],
        _ => vec![("#text".to_owned(), json)],
    };
    let members = members.iter().filter(|(_, value)| *value != "null");
    let (attributes, content): (Vec<_>, Vec<_>) = members.partition(|(key, value)| {
        key.len() > 1 && key.starts_with('@') && !value.starts_with(['{', '['])
    });
    for (key, value) in attributes {
        xml.extend([" ", &xml_name(&key[1..]), "=\""].concat().bytes());
        scalar(xml, value)?;
        xml.push(b'"');
    }
    xml.push(b'>');
    for (key, value) in content {
        if value.starts_with('[') {
            let items: Vec<&serde_json::value::RawValue> =
                serde_json::from_str(value).map_err(|_| HALF_A_PAIR)?;
            let name = xml_name(key);
            items.iter().try_for_each(|item| element(xml, &name, b"", item.get(), depth + 1))?;
        } else if key == "#text" && !value.starts_with('{') {
            scalar(xml, value)?;
        } else {
            element(xml, &xml_name(key), b"", value, depth + 1)?;
        }
    }
    xml.extend(["</", name, ">"].concat().bytes());
    if xml.len() as u64 > 4 * super::members::MAX_DOCUMENT {
        Err("the XML would be over 256 MiB")
    } else {
        Ok(())
    }
}

const HALF_A_PAIR: &str = "a string holds half of a surrogate pair";

fn scalar(xml: &mut Vec<u8>, json: &str) -> Result<(), &'static str> {
    let text = match json.starts_with('"') {
        true => Cow::Owned(serde_json::from_str(json).map_err(|_| HALF_A_PAIR)?),
        false => Cow::Borrowed(json),
    };
    push_escaped(xml, &text)
        .then_some(())
        .ok_or("a string holds a character that XML does not allow")
}

/// A character that a name cannot hold is written `_x0020_`, as .NET does. So is an empty key, as `_x0000_`.
fn xml_name(key: &str) -> Cow<'_, str> {
    if is_name(key) {
        return key.into();
    }
    let mut name = String::new();
    for (index, character) in key.chars().chain(key.is_empty().then_some('\0')).enumerate() {
        if is_name(&format!("{}{character}", if index == 0 { "" } else { "a" })) {
            name.push(character);
        } else {
            write!(name, "_x{:04X}_", u32::from(character)).expect("a string takes any text");
        }
    }
    name.into()
}

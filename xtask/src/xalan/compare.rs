//! Compares a result with Xalan's, through parsers that the processor does not use.
//!
//! Only what XSLT leaves to the serializer may differ: the XML declaration, prefixes, the order of attributes, the
//! form of escapes and empty tags, line ends, and whitespace between tags where the stylesheet allows indenting.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use encoding_rs::Encoding;
use html5gum::{DefaultEmitter, Token, Tokenizer};
use waybill_xslt::{Method, Output};

#[derive(Debug, PartialEq)]
enum Item {
    Doctype(String),
    Start { name: String, attributes: BTreeMap<String, String>, namespaces: BTreeSet<String> },
    End(String),
    Text(String),
    Comment(String),
    Instruction(String, String),
}

pub fn same(output: &Output, expected: &[u8]) -> Result<()> {
    let encoding = Encoding::for_label(output.encoding.as_bytes()).context("unknown encoding")?;
    let [actual, expected] =
        [&*output.bytes, expected].map(|bytes| encoding.decode(bytes).0.replace("\r\n", "\n"));
    let items = |text: &str| {
        let mut items = match output.method {
            Method::Text => return vec![Item::Text(text.into())],
            Method::Html => html(text),
            Method::Xml => xml(text),
        };
        if output.may_indent {
            items.retain(|item| !matches!(item, Item::Text(text) if text.trim_ascii().is_empty()));
        }
        items
    };
    let (actual, expected) = (items(&actual), items(&expected));
    match (0..actual.len().max(expected.len()))
        .find(|&index| actual.get(index) != expected.get(index))
    {
        Some(index) => {
            let [actual, expected] =
                [actual, expected].map(|items| format!("{:?}", items.get(index)));
            bail!("got {actual:.200}, expected {expected:.200}")
        }
        None => Ok(()),
    }
}

/// A result that is not well-formed, as `disable-output-escaping` can make it, is compared as text.
fn xml(text: &str) -> Vec<Item> {
    let body = text
        .strip_prefix("<?xml ")
        .and_then(|rest| rest.split_once("?>"))
        .map_or(text, |(_, body)| body);
    let (mut items, mut body) = (Vec::new(), body.to_owned());
    if let Some(start) = body.find("<!DOCTYPE")
        && let Some(length) = body[start..].find('>')
    {
        items.push(Item::Doctype(body.drain(start..=start + length).collect()));
    }
    match roxmltree::Document::parse(&format!("<result>{body}</result>")) {
        Ok(document) => {
            let top = document.root_element();
            let is_document = top.children().any(|node| node.is_element());
            let is_padding = |node: &roxmltree::Node| {
                is_document
                    && node.is_text()
                    && node.text().is_some_and(|text| text.trim_ascii().is_empty())
            };
            top.children()
                .filter(|node| !is_padding(node))
                .for_each(|node| xml_node(node, &mut items));
        }
        Err(_) => items.push(Item::Text(body.trim_ascii().replace(" />", "/>"))),
    }
    items
}

fn xml_node(node: roxmltree::Node, items: &mut Vec<Item>) {
    let expanded =
        |namespace: Option<&str>, local: &str| format!("{{{}}}{local}", namespace.unwrap_or(""));
    if node.is_element() {
        let name = expanded(node.tag_name().namespace(), node.tag_name().name());
        let attributes = node
            .attributes()
            .map(|a| (expanded(a.namespace(), a.name()), a.value().into()))
            .collect();
        let namespaces = node
            .namespaces()
            .map(|namespace| namespace.uri().to_owned())
            .filter(|uri| !uri.is_empty())
            .collect();
        items.push(Item::Start { name: name.clone(), attributes, namespaces });
        node.children().for_each(|child| xml_node(child, items));
        items.push(Item::End(name));
    } else if let Some(instruction) = node.pi() {
        items.push(Item::Instruction(
            instruction.target.into(),
            instruction.value.unwrap_or("").into(),
        ));
    } else {
        let text = node.text().unwrap_or("").into();
        items.push(if node.is_comment() { Item::Comment(text) } else { Item::Text(text) });
    }
}

fn html(text: &str) -> Vec<Item> {
    let string = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut items = Vec::new();
    for token in Tokenizer::new_with_emitter(text, emitter).flatten() {
        match token {
            Token::StartTag(tag) => {
                let name = string(&tag.name);
                let mut attributes: BTreeMap<_, _> = tag
                    .attributes
                    .iter()
                    .map(|(name, value)| (string(name), string(value)))
                    .collect();
                // The names of encodings ignore case.
                if name == "meta" && attributes.contains_key("http-equiv") {
                    attributes.values_mut().for_each(|value| value.make_ascii_lowercase());
                }
                items.push(Item::Start {
                    name: name.clone(),
                    attributes,
                    namespaces: BTreeSet::new(),
                });
                items.extend(tag.self_closing.then_some(Item::End(name)));
            }
            Token::EndTag(tag) => items.push(Item::End(string(&tag.name))),
            Token::String(text)
                if text.trim_ascii().is_empty()
                    && matches!(items.last(), Some(Item::Doctype(_))) => {}
            Token::String(text) => items.push(Item::Text(string(&text))),
            Token::Comment(text) => items.push(Item::Comment(string(&text))),
            Token::Doctype(doctype) => items.push(Item::Doctype(format!(
                "{:?} {:?}",
                doctype.public_identifier, doctype.system_identifier
            ))),
            Token::Error(_) => {}
        }
    }
    items
}

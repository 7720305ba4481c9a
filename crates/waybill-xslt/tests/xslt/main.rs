//! The processor as a caller meets it.

#![cfg(test)]

mod files;
mod hosts;
mod instructions;
mod limits;
mod output;
mod properties;
mod xpath;

use waybill_xslt::{Draft, Error, NoHost, Options, Stylesheet};

/// A stylesheet whose declarations start on line 2.
fn module(declarations: &str) -> String {
    let namespaces = r#"xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:msxsl="urn:schemas-microsoft-com:xslt" xmlns:user="urn:user""#;
    format!(
        "<xsl:stylesheet version='1.0' {namespaces} exclude-result-prefixes='msxsl user'>\n{declarations}</xsl:stylesheet>"
    )
}

fn at_root(body: &str) -> String {
    format!("<xsl:template match='/'>{body}</xsl:template>")
}

fn draft(declarations: &str) -> Result<Draft, Error> {
    Draft::from_text(&module(declarations), "map.xsl", None)
}

fn load(declarations: &str) -> Result<Stylesheet, Error> {
    draft(declarations)?.link(|_| None)
}

/// The result, without its XML declaration.
fn apply(stylesheet: &Stylesheet, source: &str, options: &Options) -> Result<String, Error> {
    let text =
        String::from_utf8(stylesheet.transform(source.as_bytes(), &mut NoHost, options)?.bytes)
            .unwrap();
    Ok(text.replacen(r#"<?xml version="1.0" encoding="utf-8"?>"#, "", 1))
}

fn run(declarations: &str, source: &str) -> Result<String, Error> {
    apply(&load(declarations)?, source, &Options::default())
}

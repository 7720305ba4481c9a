//! Top-level elements that only set things: output, decimal formats and whitespace.

use super::Compiler;
use super::element::Element;
use super::modules::Declaration;
use crate::error::Result;
use crate::format::DecimalFormat;
use crate::name::{self, Name};
use crate::output::{Charset, Method};
use crate::program::SpaceRule;
use crate::tree::{Kind, Test};

impl Compiler {
    pub(super) fn output(&mut self, element: &Element) -> Result<()> {
        let style = &mut self.program.style;
        style.method = match element.get("method").map(str::trim_ascii) {
            None => style.method,
            Some("xml") => Some(Method::Xml),
            Some("html") => Some(Method::Html),
            Some("text") => Some(Method::Text),
            Some(other) => {
                return Err(element.error(format!("the output method `{other}` is not supported")));
            }
        };
        if let Some(label) = element.get("encoding") {
            style.charset = Charset::named(label)
                .ok_or_else(|| element.error(format!("the encoding `{label}` is not supported")))?;
        }
        style.omit_declaration =
            element.flag("omit-xml-declaration")?.unwrap_or(style.omit_declaration);
        style.indent = element.flag("indent")?.or(style.indent);
        style.standalone = element.flag("standalone")?.or(style.standalone);
        for (attribute, setting) in [
            ("doctype-public", &mut style.doctype_public),
            ("doctype-system", &mut style.doctype_system),
            ("media-type", &mut style.media_type),
        ] {
            if let Some(value) = element.get(attribute) {
                *setting = Some(value.into());
            }
        }
        for qualified in
            element.get("cdata-section-elements").unwrap_or("").split_ascii_whitespace()
        {
            let uri = element.namespace_of(name::prefix_of(qualified).unwrap_or(qualified))?;
            style.cdata_elements.push(Name::new(qualified, uri));
        }
        Ok(())
    }

    pub(super) fn decimal_format(&mut self, element: &Element) -> Result<()> {
        let mut format = DecimalFormat::STANDARD;
        for (attribute, symbol) in [
            ("decimal-separator", &mut format.decimal_separator),
            ("grouping-separator", &mut format.grouping_separator),
            ("minus-sign", &mut format.minus_sign),
            ("percent", &mut format.percent),
            ("per-mille", &mut format.per_mille),
            ("zero-digit", &mut format.zero_digit),
            ("digit", &mut format.digit),
            ("pattern-separator", &mut format.pattern_separator),
        ] {
            if let Some(value) = element.get(attribute) {
                *symbol = value
                    .parse()
                    .map_err(|_| element.error(format!("`{attribute}` must be one character")))?;
            }
        }
        format.infinity = element.get("infinity").map_or(format.infinity, Into::into);
        format.not_a_number = element.get("NaN").map_or(format.not_a_number, Into::into);
        let name =
            element.get("name").map(|name| element.name(name)).transpose()?.unwrap_or_default();
        match self.program.decimal_formats.insert(name, format.clone()) {
            Some(earlier) if earlier != format => {
                Err(element.error("this decimal format is already declared differently"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn space_rules(&mut self, declaration: &Declaration, strips: bool) -> Result<()> {
        let element = &declaration.element;
        for name in element.required("elements")?.split_ascii_whitespace() {
            let (test, priority) = match name.strip_suffix(":*") {
                Some(prefix) => {
                    (Test::Namespace(Kind::Element, element.namespace_of(prefix)?), -0.25)
                }
                None if name == "*" => (Test::Any, -0.5),
                None => (Test::Name(Kind::Element, element.name(name)?), 0.0),
            };
            self.program.space_rules.push(SpaceRule {
                test,
                strips,
                precedence: declaration.precedence,
                priority,
            });
        }
        Ok(())
    }
}

//! The functions that XSLT adds to XPath.

use smol_str::format_smolstr;

use super::{Focus, Run};
use crate::compile::is_instruction;
use crate::error::{Error, Result};
use crate::format::DecimalFormat;
use crate::name::{self, Name, XSL};
use crate::tree::{Builder, Node};
use crate::value::Value;
use crate::xpath::{Expr, Function, Site, Xslt};

impl<'p> Run<'p> {
    pub(super) fn xslt_function(
        &mut self,
        function: Xslt,
        arguments: &'p [Expr],
        site: &Site,
        focus: Focus,
    ) -> Result<Value> {
        Ok(match function {
            Xslt::Current => focus.current.clone().into(),
            Xslt::Document => Value::Nodes(self.document_function(arguments, site, focus)?),
            Xslt::Key => {
                let name = self.name(&arguments[0], site, focus)?;
                let values = self.texts(&arguments[1], focus)?;
                Value::Nodes(self.key_function(&name, &values, focus.node)?)
            }
            Xslt::FormatNumber => self.format_number(arguments, site, focus)?.into(),
            Xslt::UnparsedEntityUri => {
                let entity = self.text(&arguments[0], focus)?;
                focus
                    .node
                    .document
                    .unparsed_entities
                    .get(&*entity)
                    .map_or("", String::as_str)
                    .into()
            }
            Xslt::GenerateId => self
                .node_or_context(arguments, focus)?
                .map_or("".into(), |node| self.generate_id(&node)),
            Xslt::SystemProperty => match self.name(&arguments[0], site, focus)? {
                name if name.is(XSL, "version") => 1.0.into(),
                name if name.is(XSL, "vendor") => "Waybill".into(),
                _ => "".into(),
            },
            Xslt::ElementAvailable => {
                let mut name = self.name(&arguments[0], site, focus)?;
                name.uri = name::lookup(&site.bindings, name.prefix()).cloned().unwrap_or_default();
                is_instruction(&name).into()
            }
            Xslt::FunctionAvailable => {
                let name = self.name(&arguments[0], site, focus)?;
                let mut calls = self.program.calls.iter().zip(&self.program.links);
                (Function::named(&name).is_some()
                    || calls
                        .any(|(call, link)| link.is_some() && name.is(&call.namespace, &call.name)))
                .into()
            }
            Xslt::NodeSet => match self.evaluate(&arguments[0], focus)? {
                Value::Fragment(root) => root.into(),
                nodes @ Value::Nodes(_) => nodes,
                other => {
                    let mut builder = Builder::new(0);
                    builder.text(&other.text(), false);
                    Value::Nodes(builder.finish().children().collect())
                }
            },
            Xslt::ObjectType => match self.evaluate(&arguments[0], focus)? {
                Value::Boolean(_) => "boolean".into(),
                Value::Number(_) => "number".into(),
                Value::Text(_) => "string".into(),
                Value::Nodes(_) => "node-set".into(),
                Value::Fragment(_) => "RTF".into(),
            },
        })
    }

    fn name(&mut self, argument: &'p Expr, site: &Site, focus: Focus) -> Result<Name> {
        name::resolve(&site.bindings, &self.text(argument, focus)?).ok_or_else(|| {
            Error::run("a function was given an invalid name, or one with an undeclared prefix")
        })
    }

    fn format_number(
        &mut self,
        arguments: &'p [Expr],
        site: &Site,
        focus: Focus,
    ) -> Result<String> {
        let (number, pattern) =
            (self.number(&arguments[0], focus)?, self.text(&arguments[1], focus)?);
        let name = arguments
            .get(2)
            .map(|name| self.name(name, site, focus))
            .transpose()?
            .unwrap_or_default();
        match self.program.decimal_formats.get(&name) {
            Some(format) => format.format(number, &pattern),
            None if arguments.len() == 2 => DecimalFormat::STANDARD.format(number, &pattern),
            None => Err(Error::run("format-number() names a decimal format that is not declared")),
        }
    }

    fn generate_id(&mut self, node: &Node) -> Value {
        let ((serial, index, declaration), next) = (node.identity(), self.document_numbers.len());
        let document = self.document_numbers.entry(serial).or_insert(next);
        Value::Text(format_smolstr!("ID{document}N{index}S{declaration}"))
    }
}

//! Runs the content of templates.

use std::borrow::Cow;

use smol_str::SmolStr;

use super::{Focus, Run};
use crate::error::{Error, ErrorKind, Result};
use crate::name::{self, Name};
use crate::output::{Emitter, Sink};
use crate::program::{Action, Branch, Definition, Instruction, NodeName, Sort, Variable};
use crate::tree::{Builder, Kind, Node};
use crate::value::Value;
use crate::xpath::Expr;

impl<'p> Run<'p> {
    pub(super) fn body(
        &mut self,
        body: &'p [Instruction],
        focus: Focus,
        out: &mut Emitter<'_, 'p>,
    ) -> Result<()> {
        let outer_locals = self.locals.len();
        crate::with_stack(|| {
            body.iter().try_for_each(|Instruction { action, place }| {
                self.perform(action, focus, out)
                    .and_then(|()| self.limits.check_size(out.bytes()))
                    .map_err(|error| error.at(place))
            })
        })?;
        self.locals.truncate(outer_locals);
        Ok(())
    }

    fn perform(
        &mut self,
        action: &'p Action,
        focus: Focus,
        out: &mut Emitter<'_, 'p>,
    ) -> Result<()> {
        self.spend(1)?;
        match action {
            Action::Text { text, raw } => out.text(text, *raw),
            Action::ValueOf { select, raw } => match self.atom(select, focus)? {
                Value::Nodes(nodes) => {
                    out.text(&nodes.first().map(Node::text).unwrap_or_default(), *raw)
                }
                Value::Text(text) => out.text(&text, *raw),
                other => out.text(&other.text(), *raw),
            },
            Action::Element { name, namespaces, body } => {
                out.start(self.node_name(name, focus)?, namespaces)?;
                self.body(body, focus, out)?;
                out.end()
            }
            Action::Attribute { name, value } => {
                let name = self.node_name(name, focus)?;
                let value = match value {
                    Definition::Select(expression) => self.text(expression, focus)?,
                    Definition::Content(body) => self.text_of_body(body, focus)?,
                };
                out.attribute(name, value)
            }
            Action::AttributeSet(set) => {
                self.in_frame(|run| run.body(&run.program.attribute_sets[*set], focus, out))
            }
            Action::Comment(body) => out.comment(&self.text_of_body(body, focus)?),
            Action::ProcessingInstruction { target, body } => {
                let target = self.text(target, focus)?;
                if !name::is_ncname(&target) || target.eq_ignore_ascii_case("xml") {
                    return Err(Error::run("the name of a processing instruction is invalid"));
                }
                out.instruction(&target, &self.text_of_body(body, focus)?)
            }
            Action::Copy { attribute_sets, body } => self.copy(attribute_sets, body, focus, out),
            Action::CopyOf(select) => self.copy_of(select, focus, out),
            Action::Variable(definition) => {
                let value = self.define(definition, focus)?;
                self.locals.push(value);
                Ok(())
            }
            Action::Choose(branches) => self.choose(branches, focus, out),
            Action::ForEach { select, sorts, body } => {
                let rule = self.rule.take();
                self.for_each(select, sorts, focus, |run, focus| run.body(body, focus, out))?;
                self.rule = rule;
                Ok(())
            }
            Action::ApplyTemplates { select, mode, sorts, arguments } => {
                let arguments = self.arguments(arguments, focus)?;
                self.for_each(select, sorts, focus, |run, focus| {
                    run.apply(focus, *mode, &arguments, out)
                })
            }
            Action::ApplyImports => self.apply_imports(focus, out),
            Action::CallTemplate { template, arguments } => {
                let arguments = self.arguments(arguments, focus)?;
                self.call(*template, &arguments, focus, out)
            }
            Action::Number(numbering) => out.text(&self.numbering(numbering, focus)?, false),
            Action::Message { body, terminate } => self.message(body, *terminate, focus),
            Action::Unavailable(name) => {
                Err(Error::run(format!("{} is not supported", name.qualified())))
            }
        }
    }

    fn for_each(
        &mut self,
        select: &'p Expr,
        sorts: &'p [Sort],
        focus: Focus,
        mut visit: impl FnMut(&mut Self, Focus) -> Result<()>,
    ) -> Result<()> {
        let nodes = self.nodes(select, focus)?;
        self.spend(nodes.len())?;
        let ordered = if sorts.is_empty() {
            Cow::Borrowed(&*nodes)
        } else {
            Cow::Owned(self.sort(&nodes, sorts, focus)?)
        };
        Focus::each(&ordered).try_for_each(|focus| visit(self, focus))
    }

    fn choose(
        &mut self,
        branches: &'p [Branch],
        focus: Focus,
        out: &mut Emitter<'_, 'p>,
    ) -> Result<()> {
        for Branch { test, body, place } in branches {
            if test
                .as_ref()
                .map_or(Ok(true), |test| self.boolean(test, focus))
                .map_err(|error| error.at(place))?
            {
                return self.body(body, focus, out);
            }
        }
        Ok(())
    }

    fn copy(
        &mut self,
        attribute_sets: &'p [Instruction],
        body: &'p [Instruction],
        focus: Focus,
        out: &mut Emitter<'_, 'p>,
    ) -> Result<()> {
        out.copy_shallow(focus.node)?;
        match focus.node.kind() {
            kind @ (Kind::Root | Kind::Element) => {
                self.body(attribute_sets, focus, out)?;
                self.body(body, focus, out)?;
                if kind == Kind::Element { out.end() } else { Ok(()) }
            }
            _ => self.spend(focus.node.weight()),
        }
    }

    fn copy_of(&mut self, select: &'p Expr, focus: Focus, out: &mut Emitter<'_, 'p>) -> Result<()> {
        let nodes = match self.evaluate(select, focus)? {
            Value::Nodes(nodes) => nodes,
            Value::Fragment(root) => root.into(),
            other => return out.text(&other.text(), false),
        };
        nodes.iter().try_for_each(|node| {
            self.spend(1 + node.weight())?;
            out.copy_deep(node)?;
            self.limits.check_size(out.bytes())
        })
    }

    fn message(&mut self, body: &'p [Instruction], terminate: bool, focus: Focus) -> Result<()> {
        let content = self.fragment(body, focus)?;
        if terminate {
            return Err(Error::new(ErrorKind::Terminated, "xsl:message ended the run")
                .with_detail(content.text()));
        }
        self.host.message(&content.text());
        Ok(())
    }

    #[inline]
    fn node_name(&mut self, name: &'p NodeName, focus: Focus) -> Result<Cow<'p, Name>> {
        let computed = match name {
            NodeName::Fixed(name) => return Ok(Cow::Borrowed(name)),
            NodeName::Computed(computed) => computed,
        };
        let qualified = self.text(&computed.name, focus)?;
        let namespace =
            computed.namespace.as_ref().map(|namespace| self.text(namespace, focus)).transpose()?;
        computed
            .expand(&qualified, namespace)
            .map(Cow::Owned)
            .ok_or_else(|| Error::run("a computed name is invalid, or has an undeclared prefix"))
    }

    pub(super) fn variable(&mut self, variable: &'p Variable, focus: Focus) -> Result<Value> {
        self.define(&variable.value, focus).map_err(|error| error.at(&variable.place))
    }

    fn define(&mut self, definition: &'p Definition, focus: Focus) -> Result<Value> {
        match definition {
            Definition::Select(expression) => self.evaluate(expression, focus),
            Definition::Content(body) => self.fragment(body, focus).map(Value::Fragment),
        }
    }

    fn fragment(&mut self, body: &'p [Instruction], focus: Focus) -> Result<Node> {
        // On the heap, to keep the frames of a deep recursion small.
        let mut builder = Box::new(Builder::new(0));
        self.body(body, focus, &mut Emitter::new(Sink::Tree(&mut builder)))?;
        self.spend(builder.bytes() / 16)?;
        Ok(builder.finish())
    }

    fn text_of_body(&mut self, body: &'p [Instruction], focus: Focus) -> Result<SmolStr> {
        if let [Instruction { action: Action::ValueOf { select, .. }, place }] = body {
            return self.text(select, focus).map_err(|error| error.at(place));
        }
        let mut text = String::new();
        self.body(body, focus, &mut Emitter::new(Sink::Text(&mut text)))?;
        Ok(text.into())
    }
}

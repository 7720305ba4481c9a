//! Chooses and enters templates.

use std::ops::Range;

use super::{Focus, Run};
use crate::error::{Error, Result};
use crate::name::Name;
use crate::output::Emitter;
use crate::program::Variable;
use crate::tree::{Kind, Node};
use crate::value::Value;

pub(super) type Argument<'p> = (&'p Name, Value);

impl<'p> Run<'p> {
    pub(super) fn arguments(
        &mut self,
        arguments: &'p [Variable],
        focus: Focus,
    ) -> Result<Vec<Argument<'p>>> {
        arguments
            .iter()
            .map(|argument| Ok((&argument.name, self.variable(argument, focus)?)))
            .collect()
    }

    pub(super) fn apply(
        &mut self,
        focus: Focus,
        mode: usize,
        arguments: &[Argument],
        out: &mut Emitter<'_, 'p>,
    ) -> Result<()> {
        self.apply_within(0..usize::MAX, focus, mode, arguments, out)
    }

    pub(super) fn apply_imports(&mut self, focus: Focus, out: &mut Emitter<'_, 'p>) -> Result<()> {
        let (template, mode) = self
            .rule
            .ok_or_else(|| Error::run("xsl:apply-imports has no current template rule here"))?;
        let template = &self.program.templates[template];
        self.apply_within(template.lowest_import..template.precedence, focus, mode, &[], out)
    }

    fn apply_within(
        &mut self,
        precedences: Range<usize>,
        focus: Focus,
        mode: usize,
        arguments: &[Argument],
        out: &mut Emitter<'_, 'p>,
    ) -> Result<()> {
        let Some(template) = self.best_template(focus.node, mode, precedences)? else {
            return self.built_in_template(focus.node, mode, out);
        };
        let outer = self.rule.replace((template, mode));
        self.call(template, arguments, focus, out)?;
        self.rule = outer;
        Ok(())
    }

    fn best_template(
        &mut self,
        node: &Node,
        mode: usize,
        precedences: Range<usize>,
    ) -> Result<Option<usize>> {
        let program = self.program;
        let mode = &program.modes[mode];
        let candidates = mode.by_name.get(&node.name().hash).unwrap_or(&mode.general);
        self.spend(1 + candidates.len())?;
        for rule in candidates.iter().map(|&index| &mode.rules[index]) {
            if precedences.contains(&program.templates[rule.template].precedence)
                && self.matches(&rule.pattern, node).map_err(|error| error.at(&rule.place))?
            {
                return Ok(Some(rule.template));
            }
        }
        Ok(None)
    }

    fn built_in_template(
        &mut self,
        node: &Node,
        mode: usize,
        out: &mut Emitter<'_, 'p>,
    ) -> Result<()> {
        match node.kind() {
            Kind::Root | Kind::Element => {
                let children: Vec<_> = node.children().collect();
                self.in_frame(|run| {
                    Focus::each(&children).try_for_each(|focus| run.apply(focus, mode, &[], out))
                })
            }
            Kind::Text | Kind::Attribute => {
                out.text(&node.text(), false)?;
                self.limits.check_size(out.bytes())
            }
            Kind::Comment | Kind::ProcessingInstruction | Kind::Namespace => Ok(()),
        }
    }

    pub(super) fn call(
        &mut self,
        template: usize,
        arguments: &[Argument],
        focus: Focus,
        out: &mut Emitter<'_, 'p>,
    ) -> Result<()> {
        let template = &self.program.templates[template];
        self.in_frame(|run| {
            for parameter in &template.parameters {
                let value = match arguments.iter().find(|(name, _)| **name == parameter.name) {
                    Some((_, value)) => value.clone(),
                    None => run.variable(parameter, focus)?,
                };
                run.locals.push(value);
            }
            run.body(&template.body, focus, out)
        })
    }
}

//! Turns a stylesheet's modules into a program.

mod construction;
mod declarations;
mod element;
mod instructions;
mod modules;
mod settings;

use foldhash::HashMap;
use smol_str::SmolStr;

pub(crate) use element::is_instruction;

use self::element::Element;
use crate::error::{Error, Place, Result};
use crate::folder::Folder;
use crate::name::{Binding, Name};
use crate::program::{Mode, Program, Template};
use crate::xpath::{self, Core, Expr, Pattern, Scope, Symbols};

#[derive(Default)]
struct Compiler {
    program: Program,
    symbols: Symbols,
    named_templates: HashMap<Name, usize>,
    attribute_sets: HashMap<Name, usize>,
    modes: HashMap<Name, usize>,
    /// By the namespace that the stylesheet uses.
    aliases: HashMap<SmolStr, Binding>,
    /// The namespaces that the enclosing literal element has already written.
    written_namespaces: Vec<Binding>,
}

pub(crate) fn compile(text: &str, name: &str, folder: Folder) -> Result<Program> {
    let start = Place { file: name.into(), line: 1 };
    let program = Program { folder, start, modes: vec![Mode::default()], ..Program::default() };
    let mut compiler = Compiler { program, ..Compiler::default() };
    let declarations = modules::load(text, name, &mut compiler.program)?;
    compiler.declarations(&declarations)?;
    let Compiler { mut program, symbols, .. } = compiler;
    program.calls = symbols.calls;
    program.modes.iter_mut().for_each(|mode| index_rules(mode, &program.templates));
    // Among equals the last wins, and the sort is stable.
    program.space_rules.reverse();
    program
        .space_rules
        .sort_by(|a, b| b.precedence.cmp(&a.precedence).then(b.priority.total_cmp(&a.priority)));
    Ok(program)
}

fn index_rules(mode: &mut Mode, templates: &[Template]) {
    let precedence = |template: usize| templates[template].precedence;
    mode.rules.reverse();
    mode.rules.sort_by(|a, b| {
        precedence(b.template).cmp(&precedence(a.template)).then(b.priority.total_cmp(&a.priority))
    });
    for (index, rule) in mode.rules.iter().enumerate() {
        match rule.pattern.name_hash() {
            Some(hash) => {
                mode.by_name.entry(hash).or_insert_with(|| mode.general.clone()).push(index)
            }
            None => mode
                .by_name
                .values_mut()
                .chain([&mut mode.general])
                .for_each(|rules| rules.push(index)),
        }
    }
}

impl Compiler {
    fn expression(&mut self, element: &Element, source: &str) -> Result<Expr> {
        xpath::parse(source, Scope { site: &element.site, symbols: &mut self.symbols })
            .map_err(|error| error.at(element.place()))
    }

    fn required_expression(&mut self, element: &Element, attribute: &str) -> Result<Expr> {
        self.expression(element, element.required(attribute)?)
    }

    fn pattern(&mut self, element: &Element, source: &str) -> Result<Vec<Pattern>> {
        Pattern::alternatives(self.expression(element, source)?)
            .ok_or_else(|| element.error(format!("`{source}` is not a pattern")))
    }

    fn optional_template(&mut self, element: &Element, attribute: &str) -> Result<Option<Expr>> {
        element.get(attribute).map(|source| self.value_template(element, source)).transpose()
    }

    /// Compiles an attribute value template. One with no expression in it gives `Expr::Text`.
    fn value_template(&mut self, element: &Element, source: &str) -> Result<Expr> {
        let (mut parts, mut literal, mut rest) = (Vec::new(), String::new(), source);
        while let Some(at) = rest.find(['{', '}']) {
            let (brace, after) = rest[at..].split_at(1);
            literal.push_str(&rest[..at]);
            if let Some(after) = after.strip_prefix(brace) {
                literal.push_str(brace);
                rest = after;
                continue;
            }
            let end = closing_brace(after).filter(|_| brace == "{");
            let end = end.ok_or_else(|| {
                Error::load(format!("the braces in `{source}` do not pair")).at(element.place())
            })?;
            if !literal.is_empty() {
                parts.push(Expr::Text(std::mem::take(&mut literal).into()));
            }
            parts.push(self.expression(element, &after[..end])?);
            rest = &after[end + 1..];
        }
        literal.push_str(rest);
        if !literal.is_empty() || parts.is_empty() {
            parts.push(Expr::Text(literal.into()));
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expr::Core(Core::Concat, parts) })
    }

    fn mode(&mut self, element: &Element) -> Result<usize> {
        let Some(name) = element.get("mode") else { return Ok(0) };
        Ok(*self.modes.entry(element.name(name)?).or_insert_with(|| {
            self.program.modes.push(Mode::default());
            self.program.modes.len() - 1
        }))
    }
}

/// The first `}` outside a string literal.
fn closing_brace(text: &str) -> Option<usize> {
    let mut quote = None;
    text.bytes().position(|byte| {
        match quote {
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            Some(open) if open == byte => quote = None,
            _ => {}
        }
        quote.is_none() && byte == b'}'
    })
}

//! Top-level elements: templates, variables, keys and attribute sets.

use foldhash::HashMap;

use super::Compiler;
use super::element::Element;
use super::modules::Declaration;
use crate::error::Result;
use crate::host::Script;
use crate::name::{Binding, MSXSL, Name};
use crate::program::{Global, Key, Rule, Template};
use crate::value::text_to_number;

impl Compiler {
    pub(super) fn declarations(&mut self, declarations: &[Declaration]) -> Result<()> {
        // Names first, since each may be used before it is declared.
        let templates = strongest(declarations, &["template"])?;
        let globals = strongest(declarations, &["variable", "param"])?;
        for (slot, (name, _)) in globals.iter().enumerate() {
            self.symbols.globals.insert(name.clone(), slot);
        }
        // A template's number is that of its declaration.
        self.named_templates = templates.into_iter().collect();
        self.program.templates.resize_with(declarations.len(), Template::default);
        for Declaration { element, .. } in declarations {
            match element.xsl_name() {
                Some("namespace-alias") => self.namespace_alias(element)?,
                Some("attribute-set") => {
                    let next = self.attribute_sets.len();
                    self.attribute_sets.entry(element.declared_name()?).or_insert(next);
                }
                _ => {}
            }
        }
        self.program.attribute_sets.resize_with(self.attribute_sets.len(), Vec::new);
        for (_, index) in globals {
            self.global(&declarations[index].element)?;
        }
        declarations
            .iter()
            .enumerate()
            .try_for_each(|(index, declaration)| self.declaration(index, declaration))
    }

    fn declaration(&mut self, index: usize, declaration: &Declaration) -> Result<()> {
        let element = &declaration.element;
        match element.xsl_name() {
            _ if declaration.is_simplified => self.template(index, declaration),
            Some("template") => self.template(index, declaration),
            Some("variable" | "param" | "namespace-alias") => Ok(()),
            Some("attribute-set") => self.attribute_set(element),
            Some("key") => self.key(element),
            Some("output") => self.output(element),
            Some("decimal-format") => self.decimal_format(element),
            Some(name @ ("strip-space" | "preserve-space")) => {
                self.space_rules(declaration, name == "strip-space")
            }
            Some(_) if element.inherited.forwards_compatible => Ok(()),
            None if element.node.name().is(MSXSL, "script") => self.script(element),
            None if !element.node.name().uri.is_empty() => Ok(()),
            _ => Err(element.misplaced()),
        }
    }

    fn template(&mut self, index: usize, declaration: &Declaration) -> Result<()> {
        let &Declaration { ref element, precedence, lowest_import, is_simplified } = declaration;
        let mut template = Template { precedence, lowest_import, ..Template::default() };
        if is_simplified {
            self.rules(element, "/", None, 0, index)?;
            self.instruction(element, &mut template.body)?;
        } else {
            if let Some(pattern) = element.get("match") {
                let (priority, mode) =
                    (element.get("priority").map(text_to_number), self.mode(element)?);
                self.rules(element, pattern, priority, mode, index)?;
            } else if element.get("name").is_none() {
                return Err(element.error("xsl:template needs `match` or `name`"));
            }
            let (parameters, content) = element.split_leading("param")?;
            template.parameters =
                parameters.iter().map(|parameter| self.local(parameter)).collect::<Result<_>>()?;
            template.body = self.sequence(element, content)?;
            self.symbols.locals.clear();
        }
        self.program.templates[index] = template;
        Ok(())
    }

    fn rules(
        &mut self,
        element: &Element,
        pattern: &str,
        priority: Option<f64>,
        mode: usize,
        template: usize,
    ) -> Result<()> {
        if priority.is_some_and(f64::is_nan) {
            return Err(element.error("`priority` must be a number"));
        }
        for pattern in self.pattern(element, pattern)? {
            let priority = priority.unwrap_or_else(|| pattern.default_priority());
            self.program.modes[mode].rules.push(Rule {
                pattern,
                priority,
                template,
                place: element.place().clone(),
            });
        }
        Ok(())
    }

    fn global(&mut self, element: &Element) -> Result<()> {
        let earlier_calls = self.symbols.calls.len();
        let variable = self.variable(element)?;
        let (is_parameter, calls_host) =
            (element.xsl_name() == Some("param"), self.symbols.calls.len() > earlier_calls);
        self.program.globals.push(Global { variable, is_parameter, calls_host });
        Ok(())
    }

    fn attribute_set(&mut self, element: &Element) -> Result<()> {
        let mut body = self.used_attribute_sets(element, "")?;
        for child in element.elements()? {
            if child.xsl_name() != Some("attribute") {
                return Err(child.misplaced());
            }
            self.instruction(&child, &mut body)?;
        }
        self.program.attribute_sets[self.attribute_sets[&element.declared_name()?]].extend(body);
        Ok(())
    }

    fn key(&mut self, element: &Element) -> Result<()> {
        let key = Key {
            patterns: self.pattern(element, element.required("match")?)?,
            value: self.required_expression(element, "use")?,
        };
        self.program.keys.entry(element.declared_name()?).or_default().push(key);
        element.check_empty()
    }

    fn namespace_alias(&mut self, element: &Element) -> Result<()> {
        let prefix = element.required("result-prefix")?;
        let result = Binding {
            uri: element.namespace_of(prefix)?,
            prefix: if prefix == "#default" { "" } else { prefix }.into(),
        };
        self.aliases.insert(element.namespace_of(element.required("stylesheet-prefix")?)?, result);
        Ok(())
    }

    fn script(&mut self, element: &Element) -> Result<()> {
        let prefix = element.required("implements-prefix")?;
        self.program.scripts.push(Script {
            language: element.get("language").unwrap_or("JScript").into(),
            prefix: prefix.into(),
            namespace: element.namespace_of(prefix)?.into(),
            source: element.node.text().into(),
            place: element.place().clone(),
        });
        Ok(())
    }
}

/// For each name that the given kinds of element declare, the declaration with the highest precedence, in order.
fn strongest(declarations: &[Declaration], kinds: &[&str]) -> Result<Vec<(Name, usize)>> {
    let mut by_name = HashMap::default();
    for (index, Declaration { element, precedence, .. }) in declarations.iter().enumerate() {
        let Some(kind) = element.xsl_name().filter(|kind| kinds.contains(kind)) else { continue };
        if kind == "template" && element.get("name").is_none() {
            continue;
        }
        let name = element.declared_name()?;
        if let Some(earlier) =
            by_name.insert(name.clone(), index).map(|earlier| &declarations[earlier])
            && earlier.precedence == *precedence
        {
            return Err(element.error(format!(
                "`{}` is already declared at {}",
                name.qualified(),
                earlier.element.place()
            )));
        }
    }
    let mut winners: Vec<_> = by_name.into_iter().collect();
    winners.sort_by_key(|(_, index)| *index);
    Ok(winners)
}

//! `${VAR}`, `${VAR:-default}` and `${file:PATH}`. They are replaced in parsed values, so none can add structure.

use std::path::Path;

use crate::fault::Fault;
use crate::text::read_text;
use crate::tree::{Node, Place, Scalar, Substitution, Value};
use crate::{Mode, Severity};

const MAX_NESTING: usize = 8;
const FORMS: &str =
    "write ${NAME}, ${NAME:-default} or ${file:PATH}; for a literal `${`, write `$${`";

/// Looks up an environment variable.
pub(crate) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(crate) struct Variables<'a> {
    pub environment: Environment<'a>,
    pub mode: Mode,
    /// The folder of the file that holds the values.
    pub directory: &'a Path,
    pub faults: Vec<Fault>,
}

impl Variables<'_> {
    pub fn substitute(&mut self, node: &mut Node) {
        match &mut node.value {
            Value::Map(entries) => entries.values_mut().for_each(|child| self.substitute(child)),
            Value::List(items) => items.iter_mut().for_each(|child| self.substitute(child)),
            Value::Scalar(scalar) if scalar.text.contains("${") => {
                match self.expand(&scalar.text, node.place, 0) {
                    Ok(expanded) => *scalar = expanded,
                    Err(fault) => self.faults.push(fault.at(node.place)),
                }
            }
            Value::Scalar(_) | Value::Null => {}
        }
    }

    fn expand(&mut self, mut rest: &str, place: Place, nesting: usize) -> Result<Scalar, Fault> {
        if nesting > MAX_NESTING {
            return Err(Fault::new(
                format!("variables are nested more than {MAX_NESTING} deep"),
                FORMS,
            ));
        }
        let mut scalar = Scalar::default();
        while let Some(start) = rest.find("${") {
            let (before, reference) = rest.split_at(start);
            scalar.text.push_str(before);
            if before.ends_with('$') {
                scalar.text.push('{');
                rest = &reference[2..];
                continue;
            }
            let end = closing_brace(reference)
                .ok_or_else(|| Fault::new("`${` has no closing `}`", FORMS))?;
            let (value, unset) = self.look_up(&reference[2..end], place, nesting)?;
            let range = scalar.text.len()..scalar.text.len() + value.len();
            scalar.substitutions.push(Substitution {
                reference: reference[..=end].into(),
                range,
                unset,
            });
            scalar.text.push_str(&value);
            rest = &reference[end + 1..];
        }
        scalar.text.push_str(rest);
        Ok(scalar)
    }

    /// The value of what is between the braces, and whether it is only a stand-in.
    fn look_up(
        &mut self,
        inside: &str,
        place: Place,
        nesting: usize,
    ) -> Result<(String, bool), Fault> {
        if let Some(written) = inside.strip_prefix("file:") {
            let path = self.expand(written, place, nesting + 1)?;
            return Ok(if path.is_unset() {
                (path.text, true)
            } else {
                self.read(&path.text, written, place)
            });
        }
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(Fault::new("a variable's name holds only letters, digits and `_`", FORMS));
        }
        match ((self.environment)(name), default) {
            (Some(value), None) => Ok((value, false)),
            (Some(value), Some(_)) if !value.is_empty() => Ok((value, false)),
            (_, Some(default)) => {
                let scalar = self.expand(default, place, nesting + 1)?;
                let unset = scalar.is_unset();
                Ok((scalar.text, unset))
            }
            (None, None) => {
                let help = format!(
                    "set it in the broker's environment, or give a default: ${{{name}:-VALUE}}"
                );
                self.report_unset(
                    Fault::new(format!("the variable `{name}` is not set"), help).at(place),
                );
                Ok((name.into(), true))
            }
        }
    }

    fn read(&mut self, path: &str, written: &str, place: Place) -> (String, bool) {
        match read_text(&self.directory.join(path)) {
            Ok(text) => (text.trim_end_matches('\n').into(), false),
            Err(error) => {
                let help = "create the file; its path is relative to this configuration file";
                self.report_unset(
                    Fault::new(format!("cannot read `{written}`: {error}"), help).at(place),
                );
                ("unset".into(), true)
            }
        }
    }

    fn report_unset(&mut self, mut fault: Fault) {
        if self.mode == Mode::Check {
            fault.problem.severity = Severity::Warning;
        }
        self.faults.push(fault);
    }
}

/// Braces nest, so that a default can hold a template or another variable.
fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 0;
    text.bytes().position(|byte| {
        open += i32::from(byte == b'{') - i32::from(byte == b'}');
        byte == b'}' && open == 0
    })
}

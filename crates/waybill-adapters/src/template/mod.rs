//! Text with fields that each message fills in. The user of a template says how a value is escaped.

mod macros;
mod parse;
mod pointer;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt;

use waybill_config::Problem;
use waybill_core::{Class, Failure, Message, Name, code};

pub(crate) use macros::Macro;

#[derive(Debug, PartialEq)]
pub(crate) struct Template(Vec<Part>);

#[derive(Debug, PartialEq)]
enum Part {
    Text(String),
    Field(Field),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Field {
    Property(Name),
    /// A JSON Pointer.
    Body(String),
    Macro(&'static str, Macro),
}

impl Template {
    pub fn new(text: &str) -> Result<Self, Problem> {
        parse::parts(text, &['{', '}']).map(Template)
    }

    /// A template that also takes `%Macro%`s, as a file name does.
    pub fn with_macros(text: &str) -> Result<Self, Problem> {
        parse::parts(text, &['{', '}', '%']).map(Template)
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.0.iter().filter_map(|part| match part {
            Part::Field(field) => Some(field),
            Part::Text(_) => None,
        })
    }

    /// The text before the first field.
    pub fn prefix(&self) -> &str {
        match self.0.first() {
            Some(Part::Text(text)) => text,
            _ => "",
        }
    }

    /// The result if every value were harmless, for checking the rest at load.
    pub fn sample(&self) -> String {
        let pieces = self.0.iter().map(|part| match part {
            Part::Text(text) => text.as_str(),
            Part::Field(_) => "0",
        });
        pieces.collect()
    }

    /// `append` adds a field's value to the text so far, or says why it cannot.
    pub async fn render(
        &self,
        message: &Message,
        append: impl Fn(&mut String, &Field, &str) -> Result<(), &'static str>,
    ) -> Result<String, Failure> {
        let mut text = String::new();
        for part in &self.0 {
            match part {
                Part::Text(literal) => text.push_str(literal),
                Part::Field(field) => {
                    let value = field.value(message).await?;
                    append(&mut text, field, &value).map_err(|why| unusable(field, why))?;
                }
            }
        }
        Ok(text)
    }

    /// The failure for a result that breaks a rule as a whole.
    pub fn refuse(&self, why: &str) -> Failure {
        unusable(self.fields().map(Field::to_string).collect::<Vec<_>>().join(" and "), why)
    }
}

impl Field {
    async fn value<'a>(&self, message: &'a Message) -> Result<Cow<'a, str>, Failure> {
        match self {
            Field::Property(name) => property(message, name),
            Field::Body(pointer) => {
                pointer::find(&message.body, pointer).await?.map(Cow::Owned).map_err(String::from)
            }
            Field::Macro(_, meaning) => meaning.value(message),
        }
        .map_err(|why| unusable(self, &why))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Field::Property(name) => write!(f, "{{{name}}}"),
            Field::Body(pointer) => write!(f, "{{body:{pointer}}}"),
            Field::Macro(name, _) => write!(f, "%{name}%"),
        }
    }
}

fn property<'a>(message: &'a Message, name: &Name) -> Result<Cow<'a, str>, String> {
    let value =
        message.context.get(name).ok_or_else(|| format!("the message has no property {name}"))?;
    Ok(value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed))
}

fn unusable(field: impl fmt::Display, why: &str) -> Failure {
    crate::failure(Class::Permanent, code::TEMPLATE, format!("cannot fill in {field}: {why}"))
}

use foldhash::HashMap;

use crate::names::BUILT_IN;
use crate::{Context, Failure, Name, PropertyType, Stage, Value, code};

pub const MAX_PROMOTED_CHARS: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Definition {
    pub kind: PropertyType,
    pub sensitive: bool,
}

/// The type of every known property. An unknown one is a string.
#[derive(Clone, Debug, PartialEq)]
pub struct Catalog(HashMap<Name, Definition>);

impl Default for Catalog {
    fn default() -> Self {
        let built_in = BUILT_IN
            .iter()
            .map(|&(name, kind, _)| (Name::new(name), Definition { kind, sensitive: false }));
        Catalog(built_in.collect())
    }
}

impl Catalog {
    /// The names that Waybill promotes by itself.
    pub fn built_in_promotions() -> impl Iterator<Item = Name> {
        BUILT_IN.iter().filter(|(.., promoted)| *promoted).map(|(name, ..)| Name::new(name))
    }

    pub fn define(&mut self, name: Name, definition: Definition) {
        self.0.insert(name, definition);
    }

    pub fn find(&self, name: &Name) -> Option<Definition> {
        self.0.get(name).copied()
    }

    pub fn get(&self, name: &Name) -> Definition {
        self.find(name).unwrap_or_default()
    }

    /// Whether the property is kept from those who may not see bodies. A distinguished field is a piece of one.
    pub fn reveals_body(&self, name: &Name) -> bool {
        name.starts_with('/') || self.get(name).sensitive
    }

    /// Promotes text from a message as the property's type. The failure never quotes the text.
    pub fn promote(&self, context: &mut Context, name: &Name, text: &str) -> Result<(), Failure> {
        let refuse = |why: String| Failure::permanent(code::CONVERSION, Stage::Disassemble, why);
        if text.len() > MAX_PROMOTED_CHARS && text.chars().nth(MAX_PROMOTED_CHARS).is_some() {
            return Err(refuse(format!(
                "cannot promote {name}: its value is longer than {MAX_PROMOTED_CHARS} characters"
            )));
        }
        let kind = self.get(name).kind;
        let value = kind
            .parse(text)
            .ok_or_else(|| refuse(format!("cannot promote {name}: its value is not {kind}")))?;
        context.promote(name.clone(), value);
        Ok(())
    }

    /// Brings a stored context up to date with types that were declared since it was promoted.
    pub fn retype(&self, context: &mut Context) -> Result<(), Failure> {
        let stale: Vec<(Name, Value)> = context
            .iter()
            .filter(|property| {
                property.promoted && property.value.kind() != self.get(&property.name).kind
            })
            .map(|property| (property.name.clone(), property.value.clone()))
            .collect();
        stale.iter().try_for_each(|(name, value)| self.promote(context, name, &value.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overlong_promotion_fails_by_name_and_is_never_cut() {
        let (catalog, name, mut context) =
            (Catalog::default(), Name::new("Order.Note"), Context::default());
        catalog.promote(&mut context, &name, &"ä".repeat(256)).unwrap();
        let failure = catalog.promote(&mut context, &name, &"x".repeat(257)).unwrap_err();
        assert!(failure.description.contains("Order.Note") && !failure.description.contains("xxx"));
    }
}

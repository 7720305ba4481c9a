//! Why a filter does not match.

use serde::{Deserialize, Serialize};

use super::{Expression, Filter, Operator};
use crate::{Context, Name, PropertyType, Value};

/// The fewest clauses that would have to hold for the filter to match.
#[derive(Debug, Default)]
pub struct Shortfall {
    pub misses: Vec<Miss>,
    /// How many of the clauses beside them do hold.
    pub held: usize,
}

#[derive(Debug)]
pub struct Miss {
    pub clause: String,
    pub property: Name,
    pub wanted: Vec<Value>,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Case,
    Blanks,
    CaseAndBlanks,
    /// The two are of different types, or are one number written in two ways and compared as text.
    Type,
    Unpromoted,
    Absent,
    /// It holds, under a `not`.
    Excluded,
    Value,
}

impl Shortfall {
    /// A slip of spelling is nearer than a missing property, and that is nearer than another value.
    pub fn distance(&self) -> usize {
        let of = |miss: &Miss| match miss.cause {
            Cause::Case | Cause::Blanks | Cause::CaseAndBlanks | Cause::Type => 1,
            Cause::Unpromoted => 2,
            Cause::Absent | Cause::Excluded | Cause::Value => 5,
        };
        self.misses.iter().map(of).sum()
    }
}

impl Filter {
    /// It has no misses exactly when the filter matches.
    pub fn shortfall(&self, context: &Context) -> Shortfall {
        self.explain(&self.root, true, context)
    }

    /// What keeps `expression` from being `wanted`.
    fn explain(&self, expression: &Expression, wanted: bool, context: &Context) -> Shortfall {
        let (property, clause, constants) = match expression {
            Expression::Not(inner) => return self.explain(inner, !wanted, context),
            Expression::And(parts) | Expression::Or(parts) => {
                let each = parts.iter().map(|part| self.explain(part, wanted, context));
                if matches!(expression, Expression::And(_)) != wanted {
                    return each.min_by_key(Shortfall::distance).unwrap_or_default();
                }
                return each.fold(Shortfall::default(), |mut all, part| {
                    all.misses.extend(part.misses);
                    Shortfall { held: all.held + part.held, ..all }
                });
            }
            clause if self.holds(clause, &|name| context.promoted(name)) == wanted => {
                return Shortfall { misses: Vec::new(), held: 1 };
            }
            Expression::Compare(name, operator, value) => {
                let clause = format!("{name} {} {}", operator.symbol(), value.quoted());
                (name, clause, std::slice::from_ref(value))
            }
            Expression::In(name, values) => {
                let listed: Vec<String> = values.iter().map(Value::quoted).collect();
                (name, format!("{name} in [{}]", listed.join(", ")), values.as_slice())
            }
            Expression::Exists(name) => (name, format!("exists {name}"), [].as_slice()),
        };
        let equates =
            matches!(expression, Expression::In(..) | Expression::Compare(_, Operator::Equal, _));
        let cause = match context.property(property) {
            _ if !wanted => Cause::Excluded,
            None => Cause::Absent,
            Some(found) if !found.promoted => Cause::Unpromoted,
            Some(found) if constants.iter().any(|one| one.kind() != found.value.kind()) => {
                Cause::Type
            }
            Some(found) => (constants.iter().filter(|_| equates))
                .find_map(|constant| self.slip(found.value.as_str()?, constant.as_str()?))
                .unwrap_or(Cause::Value),
        };
        let clause = if wanted { clause } else { format!("not {clause}") };
        let miss = Miss { clause, property: property.clone(), wanted: constants.to_vec(), cause };
        Shortfall { misses: vec![miss], held: 0 }
    }

    fn slip(&self, found: &str, wanted: &str) -> Option<Cause> {
        let bare = |text: &str| text.split_whitespace().collect::<String>();
        let number = |text| PropertyType::Decimal.parse(text);
        if found.to_lowercase() == wanted.to_lowercase() {
            Some(Cause::Case)
        } else if bare(found) == bare(wanted) {
            Some(Cause::Blanks)
        } else if bare(found).to_lowercase() == bare(wanted).to_lowercase() {
            Some(if self.ignore_case { Cause::Blanks } else { Cause::CaseAndBlanks })
        } else {
            (number(found)? == number(wanted)?).then_some(Cause::Type)
        }
    }
}

impl Operator {
    fn symbol(self) -> &'static str {
        match self {
            Operator::Equal => "==",
            Operator::NotEqual => "!=",
            Operator::Less => "<",
            Operator::AtMost => "<=",
            Operator::Greater => ">",
            Operator::AtLeast => ">=",
        }
    }
}

impl Value {
    /// As a filter writes it, so that blanks show.
    pub fn quoted(&self) -> String {
        match self {
            Value::String(_) | Value::DateTime(_) => format!("{:?}", self.to_string()),
            _ => self.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalog;

    fn causes(filter: &str, context: &Context) -> Vec<Cause> {
        let filter = Filter::parse(filter, &Catalog::default()).unwrap();
        let misses = filter.shortfall(context).misses;
        assert_eq!(misses.is_empty(), filter.matches(context));
        misses.iter().map(|miss| miss.cause).collect()
    }

    #[test]
    fn each_kind_of_miss_is_told_apart_and_the_nearest_branch_is_chosen() {
        let mut context = Context::default();
        context.promote("A.Region".into(), "eu ");
        context.promote("A.Total".into(), "100.0");
        context.write("A.Note".into(), "x");
        for (filter, expected) in [
            (r#"A.Region == "EU ""#, &[Cause::Case][..]),
            (r#"A.Region in ["us", "eu"]"#, &[Cause::Blanks]),
            (r#"A.Region == "US" or A.Region == "EU""#, &[Cause::CaseAndBlanks]),
            ("A.Total == 100 and exists A.Note", &[Cause::Type, Cause::Unpromoted]),
            (r#"A.Other != "x""#, &[Cause::Absent]),
            ("not (exists A.Total or exists A.Other)", &[Cause::Excluded]),
            ("not (exists A.Total and exists A.Other)", &[]),
            (r#"A.Region != "eu ""#, &[Cause::Value]),
        ] {
            assert_eq!(causes(filter, &context), expected, "{filter}");
        }
    }
}
